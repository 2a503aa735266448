// The event loop. In each round every part says what it waits for, and the host sleeps until the first of those.
#pragma once

#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <optional>
#include <vector>

#include "check.h"

using Clock = std::chrono::steady_clock;

// Closes its file descriptor.
class Descriptor {
 public:
  explicit Descriptor(int number) : number_(number) {}
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor() { close(number_); }

  int get() const { return number_; }

 private:
  int number_;
};

class Waits {
 public:
  void Until(Clock::time_point time) { until_ = std::min(time, until_.value_or(time)); }
  void UntilReadable(int descriptor) { descriptors_.push_back({.fd = descriptor, .events = POLLIN, .revents = 0}); }
  // Whether that time has come. If not, waits for it.
  bool Reached(Clock::time_point time) {
    if (Clock::now() >= time) return true;
    Until(time);
    return false;
  }

  void Sleep() {
    using std::chrono::milliseconds;
    int timeout_ms = -1;
    if (until_) timeout_ms = std::clamp<int64_t>(ceil<milliseconds>(*until_ - Clock::now()).count(), 0, INT32_MAX);
    const int ready = poll(descriptors_.data(), descriptors_.size(), timeout_ms);
    if (errno != EINTR) Check(ready, "poll");
  }

 private:
  std::optional<Clock::time_point> until_;
  std::vector<pollfd> descriptors_;
};
