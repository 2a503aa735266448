// Controllers' timers. One that comes due is disarmed, and then its controller is told.
#pragma once

#include <array>
#include <set>

#include "engine/state/notes.h"

namespace berth::state {

enum class Clock {
  // Counts only time that berth has seen pass. For whatever frees room or evicts.
  kHold,
  // Also gains the wall time that a restart took. For backoff.
  kRetry,
  // Unix time, which may jump. For schedules that name a time of day.
  kWall,
};
inline constexpr std::array kClocks = {Clock::kHold, Clock::kRetry, Clock::kWall};

// A timer and a note of the same topic and subject share one stored record. While the timer is armed, a note of zero
// reads as no note.
struct TimerKind : Topic {
  Clock clock;
};

struct Due {
  bool operator==(const Due&) const = default;

  Clock clock;
  int64_t ms;
};

// Marks work that was too much for one commit, and goes on in the next.
inline constexpr Due kNextCommit{Clock::kRetry, -1};

class Timers {
 public:
  const Due* Find(const TimerKind& kind, std::string_view subject) const {
    return timers_.empty() ? nullptr : FindByKey(kind.KeyOf(subject));
  }
  const Due* FindByKey(std::string_view key) const {
    const auto found = timers_.find(key);
    return found == timers_.end() ? nullptr : &found->second;
  }

  // Visits the subjects that begin with `prefix`, in order.
  template <typename Visitor>
  void ForEach(const TimerKind& kind, std::string_view prefix, Visitor visit) const {
    if (timers_.empty()) return;
    const std::string start = kind.KeyOf(prefix);
    for (auto at = timers_.lower_bound(start); at != timers_.end() && at->first.starts_with(start); ++at) {
      visit(std::string_view(at->first).substr(kind.name.size() + 1));
    }
  }

  // When the first on that clock is due, and its key; or null.
  const std::pair<int64_t, std::string_view>* First(Clock clock) const {
    const auto& due = by_clock_[static_cast<size_t>(clock)];
    return due.empty() ? nullptr : &*due.begin();
  }

  void Set(std::string_view key, std::optional<Due> due) {
    if (const auto old = timers_.find(key); old != timers_.end()) {
      by_clock_[static_cast<size_t>(old->second.clock)].erase({old->second.ms, old->first});
      timers_.erase(old);
    }
    if (due) by_clock_[static_cast<size_t>(due->clock)].emplace(due->ms, timers_.emplace(key, *due).first->first);
  }

 private:
  std::map<std::string, Due, std::less<>> timers_;
  std::array<std::set<std::pair<int64_t, std::string_view>>, kClocks.size()> by_clock_;
};

// When an assumed pod loses its room, on the hold clock. These are not stored: they follow from its records.
struct Deadline {
  auto operator<=>(const Deadline&) const = default;

  int64_t due_ms;
  // The bind that was sent and not confirmed; or 0 for a wait at Permit.
  uint64_t bind;
  std::string pod_key;
};

}  // namespace berth::state
