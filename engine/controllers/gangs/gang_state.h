// What berth remembers of a gang, by its key, "dialect/namespace/name/subgroup". docs/architecture.md has a diagram.
#pragma once

#include <set>
#include <string>

#include "engine/controllers/controller.h"

namespace berth::controllers {

// How far it has come.
enum class GangPhase {
  // berth has placed no member.
  kUnplaced,
  // Members are placed, and the minimum is not bound yet.
  kForming,
  // It lost a member while forming. If it is still short when kGangTimeout fires, the rest are evicted.
  kShort,
  // It has been bound at its minimum, and a member is still placed. Members are tried alone from here on.
  // If they run to completion and too few are left, kGangBreaks is set, and the rest are evicted when it fires.
  kStarted,
  // It had started, and its last members are being evicted. If the host refuses one, it counts as started again.
  kLeaving,
};

// How long it has gone without room.
enum class GangWait {
  kNone,
  // It has failed to fit. When kGangStarves fires, it is starving.
  kWaiting,
  // It may collect room as soon as no other gang does, unless one has starved for longer.
  kStarving,
  // It holds nominations for the room that it needs, until it starts or could not fit any more.
  kCollecting,
};

inline constexpr state::TimerKind kGangTimeout{{"gang-forming"}, state::Clock::kHold};
inline constexpr state::TimerKind kGangStarves{{"gang-waiting"}, state::Clock::kHold};
inline constexpr state::TimerKind kGangBreaks{{"started-gang"}, state::Clock::kHold};

struct GangKey {
  explicit GangKey(std::string_view key)
      : group(key.substr(0, key.rfind('/'))), subgroup(key.substr(key.rfind('/') + 1)) {}

  std::string_view group;
  std::string_view subgroup;
};

class GangStates {
 public:
  GangStates(const State& state, Actions& actions) : state_(state), actions_(actions) {}

  GangPhase PhaseOf(std::string_view key) const;
  GangWait WaitOf(std::string_view key) const;
  // `timeout_ms` is for entering kShort and kWaiting. Staying in one keeps its timer.
  void SetPhase(std::string_view key, GangPhase phase, int64_t timeout_ms = 0);
  void SetWait(std::string_view key, GangWait wait, int64_t timeout_ms = 0);

  // How many members of a started gang have succeeded, and been deleted since.
  int64_t DepartedFrom(std::string_view key) const;
  void AddDeparted(std::string_view key);

  // The subgroups of the group that are in any state but kUnplaced and kNone.
  std::set<std::string> NotedSubgroups(std::string_view group_key) const;
  // The key of the one gang that is collecting, or empty.
  std::string Collector() const;
  // The keys of those that began to starve before that time on the hold clock, longest first.
  std::vector<std::string> Starving(int64_t before_ms = INT64_MAX) const;
  int64_t StarvingSince(std::string_view key) const;

 private:
  const State& state_;
  Actions& actions_;
};

}  // namespace berth::controllers
