// Stepping, committing, and the thread that does both.
#include <bit>

#include "engine/core/inspect.h"
#include "engine/runtime/impl.h"
#include "schema/base/status_macros.h"

namespace berth {
namespace {

using std::chrono::milliseconds;

// Decisions share a sync up to here. It bounds memory, and how long other calls wait for the lock.
constexpr size_t kAttemptsPerCommit = 4096;
constexpr size_t kBytesPerCommit = 2 << 20;

void Observe(Metrics::Histogram& histogram, std::chrono::steady_clock::duration duration) {
  const auto microseconds = std::chrono::ceil<std::chrono::microseconds>(duration).count();
  const size_t bucket = std::bit_width(static_cast<uint64_t>(std::max<int64_t>(microseconds - 1, 0)));
  ++histogram.buckets[std::min(bucket, std::size(histogram.buckets) - 1)];
  ++histogram.count;
  histogram.sum_seconds += std::chrono::duration<double>(duration).count();
}

}  // namespace

Time Time::Now() { return {std::chrono::system_clock::now(), std::chrono::steady_clock::now()}; }

void Scheduler::Impl::Log(LogLevel level, std::string_view message) const {
  if (options_.log) framework::Guard([&] { options_.log(level, message); }, [](const std::string&) {});
}

absl::Status Scheduler::Impl::CheckWritable() const {
  return options_.mode == OpenMode::kReadOnly ? absl::FailedPreconditionError("the store was opened read-only")
                                              : failure_;
}

void Scheduler::Impl::AdvanceTime(Time now) {
  // Whole milliseconds are taken, and the rest is left for next time.
  const milliseconds elapsed = std::max(std::chrono::floor<milliseconds>(now.monotonic - clock_read_), milliseconds(0));
  clock_read_ += elapsed;
  core_->AdvanceTime(WallMs(now), elapsed.count());
}

absl::Status Scheduler::Impl::Commit() {
  const RecordBatch& batch = core_->journal().Seal();
  if (batch.empty()) return absl::OkStatus();
  const auto start = std::chrono::steady_clock::now();
  failure_ = store_->Commit(batch);
  ++commits_;
  changed_.notify_all();
  if (!failure_.ok()) {
    Log(LogLevel::kError, ToStd(failure_.message()));
    return failure_;
  }
  Observe(core_->metrics().commit_latency, std::chrono::steady_clock::now() - start);
  core_->Committed();
  return absl::OkStatus();
}

absl::StatusOr<StepResult> Scheduler::Impl::StepOnce(Time now, size_t& attempts_left) {
  const std::lock_guard lock(mutex_);
  BERTH_RETURN_IF_ERROR(CheckWritable());
  BERTH_RETURN_IF_ERROR(cannot_schedule_);
  return Contain([&]() -> absl::StatusOr<StepResult> {
    AdvanceTime(now);
    core_->FireTimers();
    for (size_t i = 0; i < kAttemptsPerCommit && attempts_left > 0 && core_->journal().byte_size() < kBytesPerCommit;
         ++i) {
      if (!core_->ScheduleNext()) break;
      --attempts_left;
    }
    BERTH_RETURN_IF_ERROR(Commit());
    StepResult result{core_->state().effects.TakeOffers()};
    if (const std::optional<int64_t> idle_ms = core_->IdleMs()) result.again_in = milliseconds(*idle_ms);
    return result;
  });
}

absl::StatusOr<bool> Scheduler::Impl::RunBinders(std::vector<Effect>& effects) {
  const framework::Framework& framework = core_->state().framework;
  if (std::ranges::none_of(framework.extenders, [](const Extender& extender) { return !!extender.bind; })) return false;
  Batch::Contents settlements;
  std::erase_if(effects, [&](Effect& effect) {
    const Extender* binder = nullptr;
    if (effect.type == EffectType::kBind) {
      const std::lock_guard lock(mutex_);
      const core::OpenEffect* open = core_->state().effects.Find(effect.id);
      if (open == nullptr) return true;
      for (const Extender& extender : framework.extenders) {
        if (binder == nullptr && extender.bind && framework.Concerns(extender, *open->pod->shape)) binder = &extender;
      }
    }
    if (binder == nullptr) return false;
    std::string reason;
    const Outcome outcome = framework::Guard([&] { return binder->bind(effect, reason); },
                                             [](const std::string&) { return Outcome::kSent; });
    settlements.changes.emplace_back(Batch::Contents::Settle{effect.id, outcome, std::move(reason)});
    effect.sent = outcome == Outcome::kSent;
    return !effect.sent;
  });
  if (settlements.changes.empty()) return false;
  BERTH_RETURN_IF_ERROR(Write([&](core::Core& core) { return core.Commit(std::move(settlements)); }).status());
  return true;
}

absl::StatusOr<StepResult> Scheduler::Impl::Step(Time now, size_t max_attempts) try {
  StepResult all;
  bool more = true;
  while (more) {
    BERTH_ASSIGN_OR_RETURN(StepResult part, StepOnce(now, max_attempts));
    BERTH_ASSIGN_OR_RETURN(const bool settled, RunBinders(part.effects));
    if (all.effects.empty()) {
      all.effects = std::move(part.effects);
    } else {
      std::ranges::move(part.effects, std::back_inserter(all.effects));
    }
    all.again_in = part.again_in;
    more = settled || (max_attempts > 0 && part.again_in == milliseconds(0));
  }
  return all;
} catch (const std::exception& exception) {
  // Effects that were taken to be offered are lost with it, and only Open offers them again.
  const std::lock_guard lock(mutex_);
  return Fail(exception);
}

void Scheduler::Impl::RunLoop(const Handler& handler, uint64_t run) {
  std::unique_lock lock(mutex_);
  loop_thread_ = std::this_thread::get_id();
  while (run_ == run) {
    const uint64_t commits_seen = commits_;
    lock.unlock();
    absl::StatusOr<StepResult> step = Step(Now(), kAttemptsPerCommit);
    if (!step.ok() || !step->effects.empty()) {
      framework::Guard([&] { step.ok() ? handler(std::move(step->effects)) : handler(step.status()); },
                       [&](const std::string& cause) { Log(LogLevel::kError, "the handler threw: " + cause); });
    }
    if (!step.ok()) return;
    lock.lock();
    const auto roused = [&] { return run_ != run || commits_ != commits_seen || !failure_.ok(); };
    if (step->again_in) {
      changed_.wait_for(lock, std::min<milliseconds>(*step->again_in, std::chrono::hours(24)), roused);
    } else {
      changed_.wait(lock, roused);
    }
  }
}

absl::Status Scheduler::Impl::Start(Handler handler) {
  if (!handler) return absl::InvalidArgumentError("Start needs a handler");
  const std::lock_guard lock(mutex_);
  BERTH_RETURN_IF_ERROR(CheckWritable());
  if (run_ % 2 == 1) return absl::FailedPreconditionError("the scheduler has been started already");
  const uint64_t run = ++run_;
  // A loop that stopped itself is still to be joined.
  const auto earlier = std::make_shared<std::thread>(std::move(thread_));
  try {
    thread_ = std::thread([this, run, earlier, handler = std::move(handler)] {
      if (earlier->joinable()) earlier->join();
      RunLoop(handler, run);
      const std::lock_guard ending(mutex_);
      loop_thread_ = {};
      ended_run_ = run + 1;
      changed_.notify_all();
    });
  } catch (const std::system_error& error) {
    --run_;
    thread_ = std::move(*earlier);
    return absl::InternalError(Cat("starting the loop's thread: ", error.what()));
  }
  return absl::OkStatus();
}

void Scheduler::Impl::Stop() {
  std::unique_lock lock(mutex_);
  // The handler may start another loop before it returns.
  while (true) {
    if (run_ % 2 == 1) {
      ++run_;
      changed_.notify_all();
    }
    if (loop_thread_ == std::this_thread::get_id()) return;
    if (ended_run_ == run_) break;
    changed_.wait(lock);
  }
  std::thread thread = std::move(thread_);
  lock.unlock();
  if (thread.joinable()) thread.join();
}

Metrics Scheduler::Impl::metrics() {
  const std::lock_guard lock(mutex_);
  Metrics metrics = core_->metrics();
  core::FillGauges(core_->state(), metrics);
  metrics.bytes_written = store_->bytes_written();
  return metrics;
}

StoreInfo Scheduler::Impl::info() {
  const std::lock_guard lock(mutex_);
  const core::State& state = core_->state();
  return {state.settings.host, store_->format_version(), state.header.epoch, store_->commit_number(),
          state.header.paused};
}

}  // namespace berth
