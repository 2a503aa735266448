#include "tools/kube/api/pacing.h"

#include <algorithm>
#include <condition_variable>
#include <random>

namespace berth::kube {

bool SleepUntil(Instant when, const std::stop_token& stop) {
  if (when > Clock::now()) {
    std::mutex mutex;
    std::unique_lock lock(mutex);
    std::condition_variable_any().wait_until(lock, stop, when, [] { return false; });
  }
  return !stop.stop_requested();
}

Duration Backoff::Next() {
  std::random_device random;
  const Duration jitter(std::uniform_int_distribution<Duration::rep>(0, delay_.count() / 4)(random));
  const Duration delay = delay_ + jitter;
  delay_ = std::min(2 * delay_, kLongest);
  return delay;
}

Pacer::Pacer(double per_second, int burst)
    : interval_(per_second > 0 ? std::chrono::ceil<Duration>(std::chrono::duration<double>(1 / per_second))
                               : Duration()),
      head_start_(interval_ * (burst - 1)) {}

bool Pacer::Admit(const std::stop_token& stop) {
  for (Instant when = TakeTurn(); SleepUntil(when, stop);) {
    when = paused_until();
    if (when <= Clock::now()) return true;
  }
  return false;
}

void Pacer::Pause(Duration length) {
  const std::lock_guard lock(mutex_);
  paused_until_ = std::max(paused_until_, Clock::now() + length);
}

Instant Pacer::TakeTurn() {
  const std::lock_guard lock(mutex_);
  const Instant turn = std::max(next_turn_, Clock::now() - head_start_);
  next_turn_ = turn + interval_;
  return turn;
}

Instant Pacer::paused_until() {
  const std::lock_guard lock(mutex_);
  return paused_until_;
}

}  // namespace berth::kube
