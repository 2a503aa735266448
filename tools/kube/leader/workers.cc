#include "tools/kube/leader/workers.h"

namespace berth::kube {

Workers::Workers(Context& context, Pacer& pacer, int count) {
  threads_.reserve(count);
  for (int i = 0; i < count; ++i) {
    threads_.emplace_back([this, &context, &pacer](const std::stop_token& stop) { Work(context, pacer, stop); });
  }
}

void Workers::Submit(Job job) {
  const std::lock_guard lock(mutex_);
  jobs_.push_back(std::move(job));
  submitted_.notify_one();
}

size_t Workers::waiting() const {
  const std::lock_guard lock(mutex_);
  return jobs_.size();
}

void Workers::DropWaiting() {
  const std::lock_guard lock(mutex_);
  jobs_.clear();
}

void Workers::AwaitIdle(Instant deadline) {
  std::unique_lock lock(mutex_);
  finished_.wait_until(lock, deadline, [this] { return jobs_.empty() && running_ == 0; });
}

void Workers::Work(Context& context, Pacer& pacer, const std::stop_token& stop) {
  Client client(context.api, pacer, stop);
  std::unique_lock lock(mutex_);
  while (submitted_.wait(lock, stop, [this] { return !jobs_.empty(); }) && !stop.stop_requested()) {
    const Job job = std::move(jobs_.front());
    jobs_.pop_front();
    ++running_;
    lock.unlock();
    client.OnlyWhile([&context] { return context.leading(); });
    job(client);
    lock.lock();
    --running_;
    finished_.notify_all();
  }
}

}  // namespace berth::kube
