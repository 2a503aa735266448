// std::mutex with the annotations that let clang check what it guards. absl::Mutex has them too, but Debian's build of
// it gives false reports under ThreadSanitizer.
#pragma once

#include <absl/base/thread_annotations.h>

#include <mutex>

namespace berth {

class ABSL_LOCKABLE Mutex {
 private:
  friend class Lock;
  std::mutex mutex_;
};

class ABSL_SCOPED_LOCKABLE Lock {
 public:
  explicit Lock(Mutex& mutex) ABSL_EXCLUSIVE_LOCK_FUNCTION(mutex) : lock_(mutex.mutex_) {}
  ~Lock() ABSL_UNLOCK_FUNCTION() = default;

  // For a condition variable.
  std::unique_lock<std::mutex>& native() { return lock_; }

 private:
  std::unique_lock<std::mutex> lock_;
};

}  // namespace berth
