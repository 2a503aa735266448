// When to ask the API server again.
#pragma once

#include <chrono>
#include <mutex>
#include <stop_token>

namespace berth::kube {

using Clock = std::chrono::steady_clock;
using Duration = Clock::duration;
using Instant = Clock::time_point;

// False if stopped first.
bool SleepUntil(Instant when, const std::stop_token& stop);

// Delays that double, with jitter so that clients do not return to a restarted server all at once.
class Backoff {
 public:
  Duration Next();
  void Reset() { delay_ = kFirst; }

 private:
  static constexpr Duration kFirst = std::chrono::milliseconds(200);
  static constexpr Duration kLongest = std::chrono::seconds(8);

  Duration delay_ = kFirst;
};

// Spaces the requests of the clients that share it. Thread-safe.
class Pacer {
 public:
  // No limit but the server's own.
  Pacer() = default;
  Pacer(double per_second, int burst);

  // Waits for the caller's turn. False if stopped first.
  bool Admit(const std::stop_token& stop);
  // For Retry-After.
  void Pause(Duration length);

 private:
  Instant TakeTurn();
  Instant paused_until();

  const Duration interval_{};
  const Duration head_start_{};
  std::mutex mutex_;
  Instant next_turn_;
  Instant paused_until_;
};

}  // namespace berth::kube
