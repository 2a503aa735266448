// Named deadlines on the two logical clocks.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>

namespace berth::core {

// The in-memory form of fb::Timer.
struct Timer {
  std::optional<int64_t> due_ms;
  bool on_retry_clock = false;
  int64_t count = 0;
};

class Timers {
 public:
  void Set(std::string_view key, const std::optional<Timer>& timer) {
    if (const auto old = timers_.find(key); old != timers_.end()) {
      if (old->second.due_ms) due_[old->second.on_retry_clock].erase({*old->second.due_ms, old->first});
      timers_.erase(old);
    }
    if (!timer) return;
    const std::string& name = timers_.emplace(key, *timer).first->first;
    if (timer->due_ms) due_[timer->on_retry_clock].emplace(*timer->due_ms, name);
  }

  const Timer* Find(std::string_view key) const {
    const auto found = timers_.find(key);
    return found == timers_.end() ? nullptr : &found->second;
  }

  // In key order.
  template <typename Visitor>
  void ForEach(std::string_view prefix, Visitor visit) const {
    for (auto at = timers_.lower_bound(prefix); at != timers_.end() && at->first.starts_with(prefix); ++at) {
      visit(at->first, at->second);
    }
  }

  // When the first on that clock is due, and its key; or null.
  const std::pair<int64_t, std::string_view>* First(bool on_retry_clock) const {
    return due_[on_retry_clock].empty() ? nullptr : &*due_[on_retry_clock].begin();
  }

 private:
  std::map<std::string, Timer, std::less<>> timers_;
  std::array<std::set<std::pair<int64_t, std::string_view>>, 2> due_;
};

}  // namespace berth::core
