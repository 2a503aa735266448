#include "engine/controllers/workloads/workload_notes.h"

#include <absl/strings/numbers.h>

namespace berth::workloads {
namespace {

// The names are stored.
constexpr std::pair<std::string_view, int64_t Notes::*> kNoteFields[] = {
    {"revision", &Notes::revision},
    {"revised-at", &Notes::revised_at},
    {"adopted-by-name", &Notes::adopted_by_name},
    {"error", &Notes::error},
    {"failures-met", &Notes::failures_met},
    {"backoffs", &Notes::backoffs},
    {"backed-off-ms", &Notes::backed_off_ms},
    {"succeeded", &Notes::succeeded},
    {"failed", &Notes::failed},
    {"end", &Notes::end},
};
constexpr std::string_view kCompletedWord = "completed-";

}  // namespace

std::string SubjectOf(std::string_view key, std::string_view uid, std::string_view field) {
  return Cat(key, "/", uid, "/", field);
}

std::string_view WorkloadOf(std::string_view subject) {
  subject = subject.substr(0, subject.rfind('/'));
  return subject.substr(0, subject.rfind('/'));
}

Notes ReadNotes(const State& state, std::string_view key, std::string_view uid) {
  Notes notes;
  const std::string prefix = SubjectOf(key, uid, "");
  state.notes().ForEach(kWorkloadNotes, prefix, [&](std::string_view name, int64_t value) {
    name.remove_prefix(prefix.size());
    for (const auto& [field_name, field] : kNoteFields) {
      if (name == field_name) notes.*field = value;
    }
    uint32_t word = 0;
    if (name.starts_with(kCompletedWord) && absl::SimpleAtoi(ToAbsl(name.substr(kCompletedWord.size())), &word)) {
      notes.completed[word] = value;
    }
  });
  return notes;
}

void WriteNotes(const State& state, Actions& actions, std::string_view key, std::string_view uid, const Notes& notes) {
  const auto write = [&](std::string_view name, int64_t value) {
    const std::string subject = SubjectOf(key, uid, name);
    value == 0 ? actions.DeleteNote(kWorkloadNotes, subject) : actions.PutNote(kWorkloadNotes, subject, value);
  };
  Notes stored = ReadNotes(state, key, uid);
  for (const auto& [name, field] : kNoteFields) {
    if (notes.*field != stored.*field) write(name, notes.*field);
  }
  for (const auto& [word, bits] : notes.completed) {
    if (bits != stored.completed[word]) write(Cat(kCompletedWord, word), bits);
  }
}

void DeleteNotes(const State& state, Actions& actions, std::string_view key, std::string_view uid) {
  const std::string prefix = SubjectOf(key, uid, "");
  std::vector<std::string> subjects;
  state.notes().ForEach(kWorkloadNotes, prefix,
                        [&](std::string_view subject, int64_t) { subjects.emplace_back(subject); });
  state.timers().ForEach(kWorkloadTimer, prefix, [&](std::string_view subject) { subjects.emplace_back(subject); });
  for (const std::string& subject : subjects) {
    actions.CancelTimer(kWorkloadTimer, subject);
    actions.DeleteNote(kWorkloadNotes, subject);
  }
}

std::vector<std::string> NotedUids(const State& state, std::string_view key) {
  std::vector<std::string> uids;
  state.notes().ForEach(kWorkloadNotes, Cat(key, "/"), [&](std::string_view subject, int64_t) {
    const std::string_view uid = SplitKey(subject.substr(key.size() + 1)).first;
    if (uids.empty() || uids.back() != uid) uids.emplace_back(uid);
  });
  return uids;
}

}  // namespace berth::workloads
