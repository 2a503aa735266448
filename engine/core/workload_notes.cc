#include "engine/core/workload_notes.h"

#include <absl/strings/numbers.h>

namespace berth::core {
namespace {

using workloads::Notes;

// The names are stored.
constexpr std::pair<std::string_view, int64_t Notes::*> kNoteFields[] = {
    {"revision", &Notes::revision},
    {"revised-at", &Notes::revised_at},
    {"adopted-by-name", &Notes::adopted_by_name},
    {"failures-met", &Notes::failures_met},
    {"backoffs", &Notes::backoffs},
    {"backed-off-ms", &Notes::backed_off_ms},
    {"succeeded", &Notes::succeeded},
    {"failed", &Notes::failed},
    {"end", &Notes::end},
};
constexpr std::string_view kCompletedWord = "completed-";

}  // namespace

std::string NoteKey(std::string_view key, std::string_view uid, std::string_view note) {
  return Cat(kWorkloadNotes, key, "/", uid, "/", note);
}

std::string_view WorkloadOfNote(std::string_view note_key) {
  note_key.remove_prefix(kWorkloadNotes.size());
  note_key = note_key.substr(0, note_key.rfind('/'));
  return note_key.substr(0, note_key.rfind('/'));
}

Notes ReadNotes(const State& state, std::string_view key, std::string_view uid) {
  Notes notes;
  const std::string prefix = NoteKey(key, uid, "");
  state.timers.ForEach(prefix, [&](std::string_view name, const Timer& record) {
    name.remove_prefix(prefix.size());
    for (const auto& [field_name, field] : kNoteFields) {
      if (name == field_name) notes.*field = record.count;
    }
    uint32_t word = 0;
    if (name.starts_with(kCompletedWord) && absl::SimpleAtoi(ToAbsl(name.substr(kCompletedWord.size())), &word)) {
      notes.completed[word] = record.count;
    }
  });
  return notes;
}

void WriteNotes(State& state, Journal& journal, std::string_view key, std::string_view uid, const Notes& notes) {
  const auto write = [&](std::string_view name, int64_t value) {
    const std::string note_key = NoteKey(key, uid, name);
    value == 0 ? journal.DeleteTimer(note_key) : journal.PutTimer(note_key, {.count = value});
  };
  Notes stored = ReadNotes(state, key, uid);
  for (const auto& [name, field] : kNoteFields) {
    if (notes.*field != stored.*field) write(name, notes.*field);
  }
  for (const auto& [word, bits] : notes.completed) {
    if (bits != stored.completed[word]) write(Cat(kCompletedWord, word), bits);
  }
}

void DeleteNotes(State& state, Journal& journal, std::string_view key, std::string_view uid) {
  std::vector<std::string> records;
  state.timers.ForEach(NoteKey(key, uid, ""), [&](const std::string& name, const Timer&) { records.push_back(name); });
  for (const std::string& name : records) journal.DeleteTimer(name);
}

std::vector<std::string> NotedUids(const State& state, std::string_view key) {
  std::vector<std::string> uids;
  const std::string prefix = Cat(kWorkloadNotes, key, "/");
  state.timers.ForEach(prefix, [&](std::string_view name, const Timer&) {
    const std::string_view uid = SplitKey(name.substr(prefix.size())).first;
    if (uids.empty() || uids.back() != uid) uids.emplace_back(uid);
  });
  return uids;
}

}  // namespace berth::core
