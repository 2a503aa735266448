// How other threads hand work to the one that decides.
#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <stop_token>
#include <vector>

#include "tools/kube/api/pacing.h"

namespace berth::kube {

class Inbox {
 public:
  void Post(std::function<void()> work) {
    const std::lock_guard lock(mutex_);
    posted_.push_back(std::move(work));
    arrived_.notify_one();
  }

  // Runs what has been posted, in order, first waiting until `deadline` if nothing has.
  void Run(Instant deadline, const std::stop_token& stop) {
    std::vector<std::function<void()>> taken;
    {
      std::unique_lock lock(mutex_);
      arrived_.wait_until(lock, stop, deadline, [this] { return !posted_.empty(); });
      taken.swap(posted_);
    }
    for (const std::function<void()>& work : taken) work();
  }

 private:
  std::mutex mutex_;
  std::condition_variable_any arrived_;
  std::vector<std::function<void()>> posted_;
};

}  // namespace berth::kube
