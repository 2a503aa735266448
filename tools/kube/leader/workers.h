// Threads that write to the API server, each on its own connection.
#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

#include "tools/kube/api/client.h"
#include "tools/kube/mirror/context.h"

namespace berth::kube {

// Jobs start in order, and send nothing unless we lead. Destruction drops waiting jobs and interrupts running ones.
class Workers {
 public:
  using Job = std::function<void(Client&)>;

  Workers(Context& context, Pacer& pacer, int count);

  void Submit(Job job);
  size_t waiting() const;
  void DropWaiting();
  // Returns once no job waits or runs, or at `deadline`.
  void AwaitIdle(Instant deadline);

 private:
  void Work(Context& context, Pacer& pacer, const std::stop_token& stop);

  mutable std::mutex mutex_;
  std::condition_variable_any submitted_;
  std::condition_variable finished_;
  std::deque<Job> jobs_;
  int running_ = 0;
  std::vector<std::jthread> threads_;
};

}  // namespace berth::kube
