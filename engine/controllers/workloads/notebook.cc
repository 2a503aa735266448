#include "engine/controllers/workloads/notebook.h"

#include <absl/strings/numbers.h>

namespace berth::workloads {
namespace {

constexpr state::NoteTable<std::string> kWorkloadTexts{{kWorkloadNotes.name}};

}  // namespace

std::string_view WorkloadOf(std::string_view subject) {
  subject = subject.substr(0, subject.rfind('/'));
  return subject.substr(0, subject.rfind('/'));
}

std::vector<std::string> NotedUids(const State& state, std::string_view key) {
  std::vector<std::string> uids;
  const std::string start = kWorkloadNotes.KeyOf(Cat(key, "/"));
  // '0' is the character after '/', so each step passes over all the notes of one UID.
  for (std::string_view at = state.notes().FirstKeyFrom(start); at.starts_with(start);
       at = state.notes().FirstKeyFrom(Cat(start, uids.back(), "0"))) {
    uids.emplace_back(SplitKey(at.substr(start.size())).first);
  }
  return uids;
}

int64_t NoteReader::Get(std::string_view field) const {
  const state::Note* note = state_.notes().FindByKey(Cat(kWorkloadNotes.name, "/", prefix_, field));
  return note == nullptr ? 0 : note->number;
}

std::string_view NoteReader::Text(std::string_view field) const {
  const state::Note* note = state_.notes().FindByKey(Cat(kWorkloadNotes.name, "/", prefix_, field));
  return note == nullptr ? std::string_view() : note->text;
}

bool NoteReader::IsArmed(std::string_view field) const {
  return state_.timers().Find(kWorkloadTimer, SubjectOf(field)) != nullptr;
}

void NoteReader::ForEach(std::string_view stem, absl::FunctionRef<void(int64_t, int64_t)> visit) const {
  const std::string start = SubjectOf(stem);
  state_.notes().ForEach(kWorkloadNotes, start, [&](std::string_view subject, int64_t value) {
    int64_t number = 0;
    if (absl::SimpleAtoi(ToAbsl(subject.substr(start.size())), &number) && number >= 0) visit(number, value);
  });
}

void Notebook::Set(std::string_view field, int64_t value) {
  value == 0 ? actions_.DeleteNote(kWorkloadNotes, SubjectOf(field))
             : actions_.PutNote(kWorkloadNotes, SubjectOf(field), value);
}

void Notebook::SetText(std::string_view field, std::string_view text) {
  if (Text(field) == text) return;
  text.empty() ? actions_.DeleteNote(kWorkloadTexts, SubjectOf(field))
               : actions_.PutNote(kWorkloadTexts, SubjectOf(field), std::string(text));
}

void Notebook::Arm(std::string_view field, Clock clock, int64_t delay_ms) {
  actions_.SetTimer({{kWorkloadTimer.name}, clock}, SubjectOf(field), delay_ms);
}

void Notebook::Clear() {
  std::vector<std::string> subjects;
  state().notes().ForEach(kWorkloadNotes, SubjectOf(""),
                          [&](std::string_view subject, int64_t) { subjects.emplace_back(subject); });
  state().timers().ForEach(kWorkloadTimer, SubjectOf(""),
                           [&](std::string_view subject) { subjects.emplace_back(subject); });
  for (const std::string& subject : subjects) {
    actions_.CancelTimer(kWorkloadTimer, subject);
    actions_.DeleteNote(kWorkloadNotes, subject);
  }
}

}  // namespace berth::workloads
