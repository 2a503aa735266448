#include "engine/controllers/gangs/gang_state.h"

namespace berth::controllers {
namespace {

// How the states are stored; kShort, kWaiting and kCollecting are their timers. The numbers are stored too.
enum class Forming { kUnderWay = 0, kHadStarted = 1 };
constexpr state::NoteTable<Forming> kFormingNotes{{"gang-forming"}};
constexpr state::NoteTable<state::Flag> kStartedNotes{{"gang-started"}};
constexpr state::NoteTable<state::Flag> kStarvingNotes{{"gang-waiting"}};

}  // namespace

GangPhase GangStates::PhaseOf(std::string_view key) const {
  if (state_.notes().Find(kStartedNotes, key)) return GangPhase::kStarted;
  if (state_.timers().Find(kGangTimeout, key) != nullptr) return GangPhase::kShort;
  const std::optional<Forming> forming = state_.notes().Find(kFormingNotes, key);
  if (!forming) return GangPhase::kUnplaced;
  return forming == Forming::kHadStarted ? GangPhase::kLeaving : GangPhase::kForming;
}

GangWait GangStates::WaitOf(std::string_view key) const {
  if (state_.timers().Find(kGangStopsCollecting, key) != nullptr) return GangWait::kCollecting;
  if (state_.timers().Find(kGangStarves, key) != nullptr) return GangWait::kWaiting;
  return state_.notes().Find(kStarvingNotes, key) ? GangWait::kStarving : GangWait::kNone;
}

void GangStates::SetPhase(std::string_view key, GangPhase phase, int64_t timeout_ms) {
  if (phase == PhaseOf(key)) return;
  actions_.CancelTimer(kGangTimeout, key);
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
  actions_.CancelTimer(kGangStopsCollecting, key);
  const bool starving = wait == GangWait::kStarving || wait == GangWait::kCollecting;
  starving ? actions_.PutNote(kStarvingNotes, key, {}) : actions_.DeleteNote(kStarvingNotes, key);
  if (wait == GangWait::kWaiting) actions_.SetTimer(kGangStarves, key, timeout_ms);
  if (wait == GangWait::kCollecting) actions_.SetTimer(kGangStopsCollecting, key, timeout_ms);
}

std::set<std::string> GangStates::NotedSubgroups(std::string_view group_key) const {
  const std::string prefix = Cat(group_key, "/");
  std::set<std::string> subgroups;
  const auto add = [&](std::string_view key, auto... /*value*/) { subgroups.emplace(key.substr(prefix.size())); };
  state_.notes().ForEach(kFormingNotes, prefix, add);
  state_.notes().ForEach(kStartedNotes, prefix, add);
  state_.notes().ForEach(kStarvingNotes, prefix, add);
  for (const state::TimerKind& kind : {kGangTimeout, kGangStarves, kGangStopsCollecting})
    state_.timers().ForEach(kind, prefix, add);
  return subgroups;
}

std::string GangStates::Collector() const {
  std::string collector;
  state_.timers().ForEach(kGangStopsCollecting, "", [&](std::string_view key) { collector = key; });
  return collector;
}

std::vector<std::string> GangStates::Starving() const {
  std::vector<std::string> keys;
  state_.notes().ForEach(kStarvingNotes, "", [&](std::string_view key, state::Flag) { keys.emplace_back(key); });
  return keys;
}

}  // namespace berth::controllers
