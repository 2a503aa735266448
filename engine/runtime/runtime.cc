// Stepping and committing.
#include "engine/runtime/runtime.h"

#include <bit>

#include "schema/base/assertions.h"
#include "schema/base/guard.h"

namespace berth {
namespace {

using std::chrono::milliseconds;

// The loop thread hands over its effects after this many attempts, even if there is more to do.
constexpr size_t kAttemptsPerTurn = 4096;

void Observe(Metrics::Histogram& histogram, std::chrono::steady_clock::duration duration) {
  const auto microseconds = std::chrono::ceil<std::chrono::microseconds>(duration).count();
  const size_t bucket = std::bit_width(static_cast<uint64_t>(std::max<int64_t>(microseconds - 1, 0)));
  ++histogram.buckets[std::min(bucket, std::size(histogram.buckets) - 1)];
  ++histogram.count;
  histogram.sum_seconds += std::chrono::duration<double>(duration).count();
}

}  // namespace

Time Time::Now() { return {std::chrono::system_clock::now(), std::chrono::steady_clock::now()}; }

int64_t WallMs(Time time) { return std::chrono::duration_cast<milliseconds>(time.wall.time_since_epoch()).count(); }

absl::Status NoMemory() noexcept {
  try {
    return absl::InternalError("out of memory");
  } catch (const std::bad_alloc&) {
    return absl::Status(absl::StatusCode::kInternal, "");
  }
}

Runtime::Runtime(Options options, std::unique_ptr<storage::Store> store, std::shared_ptr<Mutex> mutex)
    : options_(std::move(options)), store_(std::move(store)), shared_mutex_(std::move(mutex)) {}

Runtime::~Runtime() {
  loop_.Stop();
  const Lock lock(mutex_);
  if (core_ == nullptr || options_.mode == OpenMode::kReadOnly || !failure_.ok()) return;
  try {
    core_->BeforeClose();
    const core::Ready ready = core_->ready();
    // If this fails, a wait ends a little later, as after a crash.
    if (!ready.records.empty()) store_->Commit(ready.records).IgnoreError();
  } catch (const std::exception& exception) {
    Abandon(exception).IgnoreError();
  }
}

core::Moment Runtime::MomentOf(Time time) const {
  return {WallMs(time), std::chrono::floor<milliseconds>(time.monotonic.time_since_epoch()).count(), boot_};
}

void Runtime::Log(LogLevel level, std::string_view message) const {
  if (options_.log) Guard([&] { options_.log(level, message); }, [](const std::string&) {});
}

absl::Status Runtime::CheckWritable() const {
  return options_.mode == OpenMode::kReadOnly ? absl::FailedPreconditionError("the store was opened read-only")
                                              : failure_;
}

absl::Status Runtime::Fail(absl::Status status) {
  failure_ = std::move(status);
  PublishFailure();
  Log(LogLevel::kError, ToStd(failure_.message()));
  return failure_;
}

absl::Status Runtime::Abandon(const std::exception& exception) noexcept {
  const bool no_memory = dynamic_cast<const std::bad_alloc*>(&exception) != nullptr;
  // A trial that runs out of memory while it is undone shows up as a broken invariant.
  if (no_memory || dynamic_cast<const BrokenInvariant*>(&exception) != nullptr) core::Core::Abandon(core_.release());
  try {
    failure_ = absl::InternalError(Cat(no_memory ? "out of memory" : exception.what(), "; open the store again"));
  } catch (const std::bad_alloc&) {
    failure_ = NoMemory();
  }
  PublishFailure();
  return failure_;
}

void Runtime::PublishFailure() noexcept {
  Rouse();
  const Lock lock(published_mutex_);
  has_failed_ = true;
  published_.notify_all();
}

absl::Status Runtime::Commit() {
  const core::Ready ready = core_->ready();
  if (!ready.records.empty()) {
    const auto start = std::chrono::steady_clock::now();
    absl::Status status = store_->RaiseFormat(ready.format);
    if (status.ok()) status = store_->Commit(ready.records);
    if (!status.ok()) return Fail(std::move(status));
    Observe(commit_latency_, std::chrono::steady_clock::now() - start);
    core_->Advance();
    Rouse();
  }
  Publish();
  return absl::OkStatus();
}

absl::Status Runtime::CommitAll() {
  do {
    BERTH_RETURN_IF_ERROR(Commit());
  } while (core_->Continue());
  return absl::OkStatus();
}

void Runtime::Publish() {
  const Lock lock(published_mutex_);
  metrics_ = core_->metrics();
  core_->reporter().FillGauges(metrics_);
  metrics_.commit_latency = commit_latency_;
  metrics_.bytes_written = store_->bytes_written();
  info_ = core_->reporter().Info();
  info_.format_version = store_->format_version();
  info_.dry_run = options_.dry_run;
  published_.notify_all();
}

void Runtime::AwaitCommitAfter(uint64_t commit, milliseconds longest) const {
  const auto deadline = std::chrono::steady_clock::now() + std::min<milliseconds>(longest, std::chrono::years(1));
  Lock lock(published_mutex_);
  while (info_.commit_number == commit && !has_failed_) {
    if (published_.wait_until(lock.native(), deadline) == std::cv_status::timeout) return;
  }
}

Metrics Runtime::metrics() const {
  const Lock lock(published_mutex_);
  return metrics_;
}

StoreInfo Runtime::info() const {
  const Lock lock(published_mutex_);
  return info_;
}

absl::StatusOr<StepResult> Runtime::StepOnce(Time now, size_t& attempts_left, bool& more) {
  const Lock lock(mutex_);
  try {
    BERTH_RETURN_IF_ERROR(CheckWritable());
    BERTH_RETURN_IF_ERROR(cannot_schedule_);
    core_->AdvanceTime(MomentOf(now));
    core_->Step(attempts_left);
    BERTH_RETURN_IF_ERROR(Commit());
    StepResult result{.effects = core_->TakeOffers(), .not_called = core_->not_called()};
    if (const std::optional<int64_t> idle_ms = core_->IdleMs()) result.again_in = milliseconds(*idle_ms);
    alarm_.Set(result.again_in);
    more = attempts_left > 0 ? result.again_in == milliseconds(0) : core_->IsTimerDue();
    return result;
  } catch (const std::exception& exception) {
    return Abandon(exception);
  }
}

absl::StatusOr<bool> Runtime::RunBinders(std::vector<Effect>& effects) {
  if (!has_binders_) return false;
  Batch settlements;
  std::erase_if(effects, [&](Effect& effect) {
    if (effect.type != EffectType::kBind) return false;
    std::optional<const Extender*> binder;
    {
      const Lock lock(mutex_);
      if (failure_.ok()) binder = core_->BinderOf(effect.id);
    }
    if (!binder || *binder == nullptr) return !binder;
    std::string reason;
    const Outcome outcome =
        Guard([&] { return (*binder)->bind(effect, reason); }, [](const std::string&) { return Outcome::kSent; });
    settlements.Settle(effect.id, outcome, std::move(reason));
    effect.sent = outcome == Outcome::kSent;
    return !effect.sent;
  });
  if (settlements.empty()) return false;
  BERTH_RETURN_IF_ERROR(
      Write([&](core::Core& core) { return core.Apply(std::move(BatchContents::Of(settlements))); }).status());
  return true;
}

absl::StatusOr<StepResult> Runtime::Step(Time now, size_t max_attempts) try {
  StepResult all;
  for (bool more = true; more;) {
    BERTH_ASSIGN_OR_RETURN(StepResult part, StepOnce(now, max_attempts, more));
    BERTH_ASSIGN_OR_RETURN(const bool settled, RunBinders(part.effects));
    if (all.effects.empty()) {
      all.effects = std::move(part.effects);
    } else {
      std::ranges::move(part.effects, std::back_inserter(all.effects));
    }
    all.again_in = part.again_in;
    all.not_called = std::move(part.not_called);
    more |= settled;
  }
  return all;
} catch (const std::exception& exception) {
  // Effects that were taken to be offered are lost with it, and only Open offers them again.
  const Lock lock(mutex_);
  return Abandon(exception);
}

absl::StatusOr<int> Runtime::Descriptor() {
  const Lock lock(mutex_);
  BERTH_RETURN_IF_ERROR(CheckWritable());
  return alarm_.Descriptor();
}

absl::Status Runtime::ServeOperators(Scheduler& scheduler) {
  const bool has_lock =
      options_.mode != OpenMode::kReadOnly && options_.mode != OpenMode::kInMemory && !options_.dry_run;
  if (!options_.serve_operators || !has_lock) return absl::OkStatus();
  BERTH_ASSIGN_OR_RETURN(operators_, OperatorService::Start(scheduler, options_));
  return absl::OkStatus();
}

absl::Status Runtime::Start(Scheduler::Handler handler) {
  if (!handler) return absl::InvalidArgumentError("Start needs a handler");
  {
    const Lock lock(mutex_);
    BERTH_RETURN_IF_ERROR(CheckWritable());
  }
  return loop_.Start([this, handler = std::move(handler)]() -> Loop::Next {
    absl::StatusOr<StepResult> step = Step(Now(), kAttemptsPerTurn);
    if (!step.ok() || !step->effects.empty()) {
      Guard([&] { step.ok() ? handler(std::move(step->effects)) : handler(step.status()); },
            [&](const std::string& cause) { Log(LogLevel::kError, "the handler threw: " + cause); });
    }
    return {.ends = !step.ok(), .sleep = step.ok() ? step->again_in : std::nullopt};
  });
}

}  // namespace berth
