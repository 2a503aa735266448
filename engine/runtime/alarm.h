// The descriptor of Scheduler::Descriptor. Until a host asks for it there is none, and the other calls do nothing.
#pragma once

#include <absl/status/statusor.h>

#include <chrono>
#include <optional>

namespace berth {

// Not thread-safe.
class Alarm {
 public:
  Alarm() = default;
  Alarm(const Alarm&) = delete;
  Alarm& operator=(const Alarm&) = delete;
  ~Alarm();

  // It is readable at first.
  absl::StatusOr<int> Descriptor();
  // Makes it readable, until the next Set.
  void Ring() noexcept;
  // Makes it readable after `delay` and not before; without one, never.
  void Set(std::optional<std::chrono::milliseconds> delay) noexcept;

 private:
  int timer_ = -1;
  bool ringing_ = false;
};

}  // namespace berth
