#include "storage/rocks/worker.h"

#include <algorithm>
#include <exception>
#include <new>
#include <system_error>

#include "storage/rocks/host_process.h"

namespace berth::storage {
namespace {

bool IsFlush(const Worker::Job& job) { return job.priority == rocksdb::Env::HIGH; }

// Returns the cause if it threw.
const char* RunJob(const Worker::Job& job) {
  try {
    job.run(job.argument);
  } catch (const std::bad_alloc&) {
    return "out of memory";
  } catch (const std::exception&) {
    return "RocksDB's background work ended in an exception";
  }
  static std::once_flag first_job;
  std::call_once(first_job, ExitGuard::CoverNewStatics);
  return nullptr;
}

}  // namespace

void Worker::Add(const Job& job) {
  const std::lock_guard lock(mutex_);
  jobs_.push_back(job);
  changed_.notify_all();
  if (thread_.joinable() || stop_cause_ != nullptr) return;
  try {
    const SignalsBlocked blocked;
    thread_ = std::thread([this] { RunJobs(); });
  } catch (const std::system_error&) {
    stop_cause_ = "cannot start a thread";
  }
}

int Worker::Cancel(void* tag, rocksdb::Env::Priority priority) {
  const std::lock_guard lock(mutex_);
  return static_cast<int>(jobs_.remove_if([&](const Job& job) {
    if (job.tag != tag || job.priority != priority) return false;
    if (job.cancel != nullptr) job.cancel(job.argument);
    return true;
  }));
}

void Worker::AwaitFlushes() {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return stop_cause_ != nullptr || (!flushing_ && std::ranges::none_of(jobs_, IsFlush)); });
}

void Worker::Stop(const char* cause) {
  const std::lock_guard lock(mutex_);
  if (stop_cause_ == nullptr) stop_cause_ = cause;
  changed_.notify_all();
}

void Worker::Join() {
  Stop("it is closed");
  if (thread_.joinable()) thread_.join();
}

const char* Worker::stop_cause() const {
  const std::lock_guard lock(mutex_);
  return stop_cause_;
}

bool Worker::job_threw() const {
  const std::lock_guard lock(mutex_);
  return job_threw_;
}

void Worker::RunJobs() {
  std::unique_lock lock(mutex_);
  while (true) {
    changed_.wait(lock, [&] { return stop_cause_ != nullptr || !jobs_.empty(); });
    if (stop_cause_ != nullptr) return;
    const ExitGuard guard;
    if (guard.admitted()) {
      const Job job = jobs_.front();
      jobs_.pop_front();
      flushing_ = IsFlush(job);
      lock.unlock();
      const char* const thrown = RunJob(job);
      lock.lock();
      flushing_ = false;
      job_threw_ = thrown != nullptr;
      if (job_threw_) stop_cause_ = thrown;
    } else {
      stop_cause_ = kExiting;
    }
    changed_.notify_all();
  }
}

}  // namespace berth::storage
