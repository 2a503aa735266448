#include "engine/controllers/gangs/gang_state.h"

namespace berth::controllers {
namespace {

// How the states are stored; kShort and kWaiting are their timers. The numbers are stored too.
enum class Forming { kUnderWay = 0, kHadStarted = 1 };
constexpr state::NoteTable<Forming> kFormingNotes{{"gang-forming"}};
// See DepartedFrom.
constexpr state::NoteTable<int64_t> kStartedNotes{{"gang-started"}};
// Since when, on the hold clock.
constexpr state::NoteTable<int64_t> kStarvingNotes{{"gang-waiting"}};
constexpr state::NoteTable<bool> kCollectingNotes{{"gang-collecting"}};

}  // namespace

GangPhase GangStates::PhaseOf(std::string_view key) const {
  if (state_.notes().Find(kStartedNotes, key)) return GangPhase::kStarted;
  if (state_.timers().Find(kGangTimeout, key) != nullptr) return GangPhase::kShort;
  const std::optional<Forming> forming = state_.notes().Find(kFormingNotes, key);
  if (!forming) return GangPhase::kUnplaced;
  return forming == Forming::kHadStarted ? GangPhase::kLeaving : GangPhase::kForming;
}

GangWait GangStates::WaitOf(std::string_view key) const {
  if (state_.notes().Find(kCollectingNotes, key)) return GangWait::kCollecting;
  if (state_.timers().Find(kGangStarves, key) != nullptr) return GangWait::kWaiting;
  return state_.notes().Find(kStarvingNotes, key) ? GangWait::kStarving : GangWait::kNone;
}

void GangStates::SetPhase(std::string_view key, GangPhase phase, int64_t timeout_ms) {
  if (phase == PhaseOf(key)) return;
  actions_.CancelTimer(kGangTimeout, key);
  if (phase != GangPhase::kStarted) actions_.CancelTimer(kGangBreaks, key);
  phase == GangPhase::kStarted ? actions_.PutNote(kStartedNotes, key, {}) : actions_.DeleteNote(kStartedNotes, key);
  if (phase == GangPhase::kForming || phase == GangPhase::kLeaving) {
    actions_.PutNote(kFormingNotes, key, phase == GangPhase::kLeaving ? Forming::kHadStarted : Forming::kUnderWay);
  } else {
    actions_.DeleteNote(kFormingNotes, key);
  }
  if (phase == GangPhase::kShort) actions_.SetTimer(kGangTimeout, key, timeout_ms);
}

void GangStates::SetWait(std::string_view key, GangWait wait, int64_t timeout_ms) {
  if (wait == WaitOf(key)) return;
  actions_.CancelTimer(kGangStarves, key);
  wait == GangWait::kCollecting ? actions_.PutNote(kCollectingNotes, key, true)
                                : actions_.DeleteNote(kCollectingNotes, key);
  const bool starving = wait == GangWait::kStarving || wait == GangWait::kCollecting;
  starving ? actions_.PutNote(kStarvingNotes, key, StarvingSince(key)) : actions_.DeleteNote(kStarvingNotes, key);
  if (wait == GangWait::kWaiting) actions_.SetTimer(kGangStarves, key, timeout_ms);
}

int64_t GangStates::DepartedFrom(std::string_view key) const {
  return state_.notes().Find(kStartedNotes, key).value_or(0);
}

void GangStates::AddDeparted(std::string_view key) {
  if (const auto departed = state_.notes().Find(kStartedNotes, key))
    actions_.PutNote(kStartedNotes, key, *departed % INT32_MAX + 1);
}

std::set<std::string> GangStates::NotedSubgroups(std::string_view group_key) const {
  const std::string prefix = Cat(group_key, "/");
  std::set<std::string> subgroups;
  const auto add = [&](std::string_view key, auto... /*value*/) { subgroups.emplace(key.substr(prefix.size())); };
  state_.notes().ForEach(kFormingNotes, prefix, add);
  state_.notes().ForEach(kStartedNotes, prefix, add);
  state_.notes().ForEach(kStarvingNotes, prefix, add);
  for (const state::TimerKind& kind : {kGangTimeout, kGangStarves}) state_.timers().ForEach(kind, prefix, add);
  return subgroups;
}

std::string GangStates::Collector() const {
  std::string collector;
  state_.notes().ForEach(kCollectingNotes, "", [&](std::string_view key, bool) { collector = key; });
  return collector;
}

std::vector<std::string> GangStates::Starving(int64_t before_ms) const {
  std::set<std::pair<int64_t, std::string_view>> by_age;
  state_.notes().ForEach(kStarvingNotes, "", [&](std::string_view key, int64_t since_ms) {
    if (since_ms < before_ms) by_age.emplace(since_ms, key);
  });
  std::vector<std::string> keys;
  keys.reserve(by_age.size());
  for (const auto& [since_ms, key] : by_age) keys.emplace_back(key);
  return keys;
}

int64_t GangStates::StarvingSince(std::string_view key) const {
  return state_.notes().Find(kStarvingNotes, key).value_or(state_.Now(state::Clock::kHold));
}

}  // namespace berth::controllers
