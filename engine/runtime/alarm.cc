#include "engine/runtime/alarm.h"

#include <sys/timerfd.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

namespace berth {

Alarm::~Alarm() {
  if (timer_ >= 0) close(timer_);
}

absl::StatusOr<int> Alarm::Descriptor() {
  if (timer_ >= 0) return timer_;
  timer_ = timerfd_create(CLOCK_MONOTONIC, TFD_NONBLOCK | TFD_CLOEXEC);
  if (timer_ < 0) return absl::InternalError("making the descriptor: " + std::generic_category().message(errno));
  Ring();
  return timer_;
}

void Alarm::Ring() noexcept {
  if (!ringing_) Set(std::chrono::milliseconds(0));
}

void Alarm::Set(std::optional<std::chrono::milliseconds> delay) noexcept {
  if (timer_ < 0) return;
  ringing_ = delay == std::chrono::milliseconds(0);
  // Setting a timer also makes it unreadable. A time of zero would disarm it, hence the nanosecond.
  itimerspec timer{};
  if (delay) {
    timer.it_value.tv_sec = delay->count() / 1000;
    timer.it_value.tv_nsec = delay->count() % 1000 * 1'000'000 + 1;
  }
  timerfd_settime(timer_, 0, &timer, nullptr);
}

}  // namespace berth
