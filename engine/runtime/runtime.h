// What is behind a Scheduler: the core, the store, and the lock that keeps them in step.
#pragma once

#include <condition_variable>
#include <memory>

#include "berth/scheduler.h"
#include "engine/core/core.h"
#include "engine/runtime/alarm.h"
#include "engine/runtime/loop.h"
#include "engine/runtime/operator_service.h"
#include "schema/base/status_macros.h"
#include "storage/store.h"

namespace berth {

class Runtime {
 public:
  // Recovers `store`. Crash tests give one that is on a disk of their own.
  static absl::StatusOr<std::unique_ptr<Scheduler>> Recover(Options options, std::unique_ptr<storage::Store> store);
  absl::StatusOr<std::unique_ptr<Scheduler>> Fork() ABSL_LOCKS_EXCLUDED(mutex_);
  ~Runtime();

  // Runs `change` on the core, and commits what it wrote.
  template <typename Change>
  auto Write(Change change) -> decltype(change(std::declval<core::Core&>())) {
    const Lock lock(mutex_);
    try {
      BERTH_RETURN_IF_ERROR(CheckWritable());
      core_->AdvanceTime(MomentOf(options_.clock()));
      auto result = change(*core_);
      if (!result.ok() && !core_->has_records()) return result;
      // Only a failed read of the store can stop a change half way.
      if (!result.ok()) return Fail(StatusOf(result));
      BERTH_RETURN_IF_ERROR(CommitAll());
      return result;
    } catch (const std::exception& exception) {
      return Abandon(exception);
    }
  }

  // The lock is only ever released with everything on disk, so `look` sees nothing that a crash could undo.
  template <typename Look>
  auto Read(Look look) -> decltype(look(std::declval<const report::Reporter&>())) {
    const Lock lock(mutex_);
    if (!failure_.ok()) return failure_;
    try {
      auto result = look(core_->reporter());
      core_->CheckUnchanged();
      return result;
    } catch (const std::exception& exception) {
      return Abandon(exception);
    }
  }

  // The last commit, to be read without the lock.
  absl::StatusOr<std::unique_ptr<storage::Snapshot>> TakeSnapshot() {
    return Read([&](const report::Reporter&) { return store_->TakeSnapshot(); });
  }
  // Only within Read or Write.
  const storage::Store& store() const { return *store_; }

  absl::StatusOr<StepResult> Step(Time now, size_t max_attempts) ABSL_LOCKS_EXCLUDED(mutex_);
  absl::Status Start(Scheduler::Handler handler) ABSL_LOCKS_EXCLUDED(mutex_);
  void Stop() { loop_.Stop(); }
  // Options::serve_operators. The service calls `scheduler`, so that must end it before it is destroyed.
  absl::Status ServeOperators(Scheduler& scheduler);
  void StopServing() { operators_.reset(); }
  absl::StatusOr<int> Descriptor() ABSL_LOCKS_EXCLUDED(mutex_);
  // Tells the loop's thread and the descriptor that a step is due. Only under the lock.
  void Rouse() {
    loop_.Rouse();
    alarm_.Ring();
  }

  // As of the last call that has ended, so that they wait for no step and no extender.
  Metrics metrics() const ABSL_LOCKS_EXCLUDED(published_mutex_);
  StoreInfo info() const ABSL_LOCKS_EXCLUDED(published_mutex_);

  // Returns when the last commit is another, or the scheduler has failed.
  void AwaitCommitAfter(uint64_t commit, std::chrono::milliseconds longest) const ABSL_LOCKS_EXCLUDED(published_mutex_);

  const std::string& host() const { return options_.host; }
  bool has_log() const { return static_cast<bool>(options_.log); }
  void Log(LogLevel level, std::string_view message) const;
  Time Now() const { return options_.clock(); }

 private:
  Runtime(Options options, std::unique_ptr<storage::Store> store, std::shared_ptr<Mutex> mutex);

  static const absl::Status& StatusOf(const absl::Status& status) { return status; }
  template <typename Value>
  static const absl::Status& StatusOf(const absl::StatusOr<Value>& result) {
    return result.status();
  }

  // `parent` is the header of the scheduler that this is a fork of, or null.
  static absl::StatusOr<std::unique_ptr<Scheduler>> Recover(std::unique_ptr<Runtime> runtime,
                                                            const core::Header* parent);
  absl::Status RecoverCore(const core::Header* parent) ABSL_LOCKS_EXCLUDED(mutex_);
  void PublishFailure() noexcept ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  core::Moment MomentOf(Time time) const;
  absl::Status CheckWritable() const ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  absl::Status Commit() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  // Also the further commits of controllers that had more to do than one can hold.
  absl::Status CommitAll() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void Publish() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  // Every later call fails with this.
  absl::Status Fail(absl::Status status) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  // The same after an exception, which means no memory or a broken invariant, and leaves the core half changed.
  absl::Status Abandon(const std::exception& exception) noexcept ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  // One commit's worth of scheduling. Sets `more` if there is more to do at once.
  absl::StatusOr<StepResult> StepOnce(Time now, size_t& attempts_left, bool& more) ABSL_LOCKS_EXCLUDED(mutex_);
  // Takes out of `effects` the binds that an extender has settled. Returns whether there were any.
  absl::StatusOr<bool> RunBinders(std::vector<Effect>& effects) ABSL_LOCKS_EXCLUDED(mutex_);

  const Options options_;
  // Its calls are made under `mutex_`; those of its snapshots are not.
  const std::shared_ptr<storage::Store> store_;

  // A host's plugins are never called from two threads at once, so a fork that has any shares its parent's mutex.
  const std::shared_ptr<Mutex> shared_mutex_;
  Mutex& mutex_ = *shared_mutex_;
  std::unique_ptr<core::Core> core_ ABSL_GUARDED_BY(mutex_);
  absl::Status failure_ ABSL_GUARDED_BY(mutex_);
  // Why this visitor must not schedule for the store's host.
  absl::Status cannot_schedule_ ABSL_GUARDED_BY(mutex_);
  Metrics::Histogram commit_latency_ ABSL_GUARDED_BY(mutex_);
  // Used under `mutex_`.
  Alarm alarm_;
  // Set by recovery.
  uint64_t boot_ = 0;
  bool has_binders_ = false;

  mutable Mutex published_mutex_ ABSL_ACQUIRED_AFTER(mutex_);
  mutable std::condition_variable published_;
  bool has_failed_ ABSL_GUARDED_BY(published_mutex_) = false;
  Metrics metrics_ ABSL_GUARDED_BY(published_mutex_);
  StoreInfo info_ ABSL_GUARDED_BY(published_mutex_);

  Loop loop_;
  std::unique_ptr<OperatorService> operators_;
};

int64_t WallMs(Time time);

// Internal. It has no message if there is no memory even for that.
absl::Status NoMemory() noexcept;

// For the calls that do their work outside Read and Write. An exception there leaves nothing half changed.
template <typename Call>
auto Contain(Call call) -> decltype(call()) {
  try {
    return call();
  } catch (const std::bad_alloc&) {
    return NoMemory();
  }
}

}  // namespace berth
