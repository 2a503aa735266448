// The thread of Scheduler::Start, or the one that serves operators. It takes no signal, and never aborts its host: not
// when that exits without closing, nor when the handler ends the thread.
#pragma once

#include <absl/status/status.h>

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <functional>
#include <optional>
#include <thread>

#include "engine/runtime/mutex.h"

namespace berth {

class Loop {
 public:
  struct Next {
    bool ends = false;
    // Unset: until it is roused.
    std::optional<std::chrono::milliseconds> sleep;
  };
  using Turn = std::function<Next()>;

  Loop() = default;
  // For turns that block: `interrupt` is called, on any thread, to have the one under way end.
  explicit Loop(std::function<void()> interrupt) : interrupt_(std::move(interrupt)) {}
  ~Loop();

  // Runs `turn` again and again. It may call any of these three.
  absl::Status Start(Turn turn) ABSL_LOCKS_EXCLUDED(mutex_);
  // Waits for the turn to end, unless that is the caller.
  void Stop() ABSL_LOCKS_EXCLUDED(mutex_);
  // Has another turn follow at once.
  void Rouse() ABSL_LOCKS_EXCLUDED(mutex_);

 private:
  void Run(const Turn& turn, uint64_t run) ABSL_LOCKS_EXCLUDED(mutex_);
  void AskToEnd() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  static void StopAllAtExit();

  const std::function<void()> interrupt_;
  std::atomic<bool> was_started_ = false;
  Mutex mutex_;
  std::condition_variable changed_;
  bool roused_ ABSL_GUARDED_BY(mutex_) = false;
  // Odd while the loop is to run. A thread ends when this is no longer what it was started with.
  uint64_t run_ ABSL_GUARDED_BY(mutex_) = 0;
  // What `run_` is once the thread that ended last has been stopped.
  uint64_t ended_run_ ABSL_GUARDED_BY(mutex_) = 0;
  // The latest. It joins the one before, which may still be in its handler.
  std::thread thread_ ABSL_GUARDED_BY(mutex_);
  // The one that is running now.
  std::thread::id running_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace berth
