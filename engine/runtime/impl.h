// What is behind a Scheduler: the core, the store, and the lock that keeps them in step.
#pragma once

#include <condition_variable>
#include <memory>
#include <mutex>
#include <thread>
#include <tuple>

#include "berth/scheduler.h"
#include "engine/core/core.h"
#include "storage/rocks/open.h"
#include "storage/store.h"

namespace berth {

class Scheduler::Impl {
 public:
  // Recovers `store`. Crash tests give one that is on a disk of their own.
  static absl::StatusOr<std::unique_ptr<Impl>> Recover(Options options, std::unique_ptr<storage::Store> store);

  // Runs `change` on the core, and commits what it wrote.
  template <typename Change>
  auto Write(Change change) -> decltype(change(std::declval<core::Core&>())) {
    const std::lock_guard lock(mutex_);
    if (absl::Status status = CheckWritable(); !status.ok()) return status;
    return Contain([&]() -> decltype(change(*core_)) {
      AdvanceTime(options_.clock());
      auto result = change(*core_);
      if (!result.ok()) return result;
      if (absl::Status status = Commit(); !status.ok()) return status;
      return result;
    });
  }

  template <typename Change>
  absl::Status WritePod(const ObjectRef& ref, std::string_view if_uid, Change change) {
    return Write([&](core::Core& core) {
      const absl::StatusOr<core::Pod*> pod = core.FindPod(ref, if_uid);
      return pod.ok() ? change(core, **pod) : pod.status();
    });
  }

  // The lock is only ever released with everything on disk, so `look` sees nothing that a crash could undo.
  template <typename Look>
  auto Read(Look look) -> decltype(look(std::declval<core::Core&>())) {
    const std::lock_guard lock(mutex_);
    if (!failure_.ok()) return failure_;
    return Contain([&] { return look(*core_); });
  }

  absl::StatusOr<StepResult> Step(Time now, size_t max_attempts);
  absl::Status Start(Handler handler);
  void Stop();

  Metrics metrics();
  StoreInfo info();
  void Log(LogLevel level, std::string_view message) const;
  Time Now() const { return options_.clock(); }
  // Only under the lock.
  const storage::Store& store() const { return *store_; }

 private:
  // An exception, which means no memory, may leave the core half changed. So it counts as a failed write.
  template <typename Call>
  auto Contain(Call call) -> decltype(call()) {
    try {
      return call();
    } catch (const std::exception& exception) {
      return Fail(exception);
    }
  }
  absl::Status Fail(const std::exception& exception) {
    changed_.notify_all();
    return failure_ = absl::InternalError(Cat(exception.what(), "; open the store again"));
  }

  // One commit's worth of scheduling.
  absl::StatusOr<StepResult> StepOnce(Time now, size_t& attempts_left);
  // Takes out of `effects` the binds that an extender has settled. Returns whether there were any.
  absl::StatusOr<bool> RunBinders(std::vector<Effect>& effects);
  void RunLoop(const Handler& handler, uint64_t run);
  absl::Status CheckWritable() const;
  void AdvanceTime(Time now);
  absl::Status Commit();

  Options options_;
  std::unique_ptr<storage::Store> store_;
  std::unique_ptr<core::Core> core_;
  // Why this visitor must not schedule for the store's host.
  absl::Status cannot_schedule_;

  std::mutex mutex_;
  absl::Status failure_;
  std::chrono::steady_clock::time_point clock_read_;

  std::condition_variable changed_;
  uint64_t commits_ = 0;
  // Odd while the loop is to run. A loop ends when this is no longer what it was started with.
  uint64_t run_ = 0;
  // What `run_` is once the loop that ended last has been stopped.
  uint64_t ended_run_ = 0;
  // The latest loop's. It joins the one before, which may still be in its handler.
  std::thread thread_;
  // The one that is running now.
  std::thread::id loop_thread_;
};

// The settings that a store has, if it has been written to.
absl::StatusOr<std::optional<core::Settings>> ReadSettings(const storage::Store& store);
// Makes a core for them. Plugins that the store's host has and `options` lacks are stood in for, and named in
// `missing`.
absl::StatusOr<std::unique_ptr<core::Core>> MakeCore(const core::Settings& settings, Options options,
                                                     std::vector<std::string>& warnings,
                                                     std::vector<std::string>& missing);
absl::Status LoadRecords(const storage::Store& store, core::Core& core);

int64_t WallMs(Time time);

}  // namespace berth
