// The calls that change something.
#include "engine/runtime/runtime.h"

namespace berth {
namespace {

absl::Status LogWarnings(const Runtime& runtime, const absl::StatusOr<CommitResult>& result) {
  if (!result.ok()) return result.status();
  for (const std::string& warning : result->warnings) runtime.Log(LogLevel::kWarning, warning);
  return absl::OkStatus();
}

}  // namespace

Scheduler::Scheduler(std::unique_ptr<Runtime> runtime) : runtime_(std::move(runtime)) {}
// Operators and the handler may call this Scheduler until they have been stopped.
Scheduler::~Scheduler() {
  runtime_->StopServing();
  Stop();
}

absl::StatusOr<CommitResult> Scheduler::Commit(Batch batch) {
  return runtime_->Write([&](core::Core& core) {
    BatchContents& contents = BatchContents::Of(batch);
    if (contents.author.empty()) contents.author = runtime_->host();
    return core.Apply(std::move(contents));
  });
}

absl::StatusOr<CommitResult> Scheduler::Deliver(const std::string& folder, std::string set,
                                                const DeliverOptions& options) {
  return Contain([&]() -> absl::StatusOr<CommitResult> {
    Batch batch;
    BERTH_RETURN_IF_ERROR(batch.ApplyPath(folder, options.apply, options.recursive));
    batch.MakeSet(std::move(set), {.prune = true, .keep_edits = options.keep_edits});
    return Commit(std::move(batch));
  });
}

absl::Status Scheduler::Apply(std::string_view manifests) {
  return Contain([&]() -> absl::Status {
    Batch batch;
    BERTH_RETURN_IF_ERROR(batch.Apply(manifests));
    if (BatchContents::Of(batch).skipped_secrets > 0 && !runtime_->has_log()) {
      return absl::InvalidArgumentError(
          "the input has a Secret, which is stored only on request, and there is no log to say that it was skipped; "
          "apply it with the option to keep Secrets, or leave it out");
    }
    return LogWarnings(*runtime_, Commit(std::move(batch)));
  });
}

absl::Status Scheduler::Delete(const ObjectRef& object) {
  return Contain([&] {
    Batch batch;
    batch.Delete(object);
    return LogWarnings(*runtime_, Commit(std::move(batch)));
  });
}

absl::StatusOr<bool> Scheduler::Settle(EffectId id, Outcome outcome, std::string_view reason) {
  return Contain([&]() -> absl::StatusOr<bool> {
    Batch batch;
    batch.Settle(id, outcome, std::string(reason));
    BERTH_ASSIGN_OR_RETURN(const CommitResult result, Commit(std::move(batch)));
    return result.already_closed.empty();
  });
}

absl::Status Scheduler::SetPhase(const ObjectRef& pod, std::string_view uid, PodPhase phase, std::string_view message) {
  if (uid.empty()) return absl::InvalidArgumentError("SetPhase needs the pod's UID");
  return runtime_->Write([&](core::Core& core) { return core.SetPhase(pod, uid, phase, message); });
}

absl::Status Scheduler::Report(const ObjectRef& pod, std::string_view uid, PodPhase phase, const PodHealth& health,
                               std::string_view message) {
  if (uid.empty()) return absl::InvalidArgumentError("Report needs the pod's UID");
  return runtime_->Write([&](core::Core& core) { return core.SetPhase(pod, uid, phase, message, &health); });
}

absl::Status Scheduler::Evict(const ObjectRef& pod, std::string_view if_uid) {
  return runtime_->Write([&](core::Core& core) { return core.Evict(pod, if_uid); });
}

absl::StatusOr<DrainResult> Scheduler::Drain(std::string_view node, const DrainOptions& options) {
  if (options.by == kAnyone)
    return absl::InvalidArgumentError("a node is drained by someone in particular, not by \"*\"");
  return runtime_->Write([&](core::Core& core) {
    DrainOptions named = options;
    named.by = options.by.empty() ? runtime_->host() : Abridged(options.by);
    return core.Drain(node, named);
  });
}

absl::Status Scheduler::Heartbeat(std::string_view node) {
  return runtime_->Write([&](core::Core& core) {
    const absl::StatusOr<bool> first = core.Heartbeat(node);
    // Nothing is committed, and the loop may be asleep with no time to wake at.
    if (first.value_or(false)) runtime_->Rouse();
    return first.status();
  });
}

absl::StatusOr<FenceResult> Scheduler::Fence(std::string_view node) {
  return runtime_->Write([&](core::Core& core) { return core.Fence(node); });
}

absl::StatusOr<RebalanceResult> Scheduler::Rebalance(const RebalanceOptions& options) {
  return runtime_->Write([&](core::Core& core) { return core.Rebalance(options); });
}

absl::Status Scheduler::Allow(const ObjectRef& pod, std::string_view plugin, std::string_view if_uid) {
  return runtime_->Write([&](core::Core& core) { return core.EndWait(pod, if_uid, plugin, std::nullopt); });
}

absl::Status Scheduler::Reject(const ObjectRef& pod, std::string_view plugin, std::string_view reason,
                               std::string_view if_uid) {
  return runtime_->Write([&](core::Core& core) { return core.EndWait(pod, if_uid, plugin, reason); });
}

absl::Status Scheduler::Wake(std::string_view plugin) {
  return runtime_->Write([&](core::Core& core) { return core.Wake(plugin); });
}

absl::Status Scheduler::Resume() {
  return runtime_->Write([](core::Core& core) {
    core.Resume();
    return absl::OkStatus();
  });
}

absl::StatusOr<StepResult> Scheduler::Step(Time now, size_t max_attempts) { return runtime_->Step(now, max_attempts); }
absl::StatusOr<StepResult> Scheduler::Step() { return Step(runtime_->Now()); }
absl::StatusOr<int> Scheduler::Descriptor() {
  return Contain([&] { return runtime_->Descriptor(); });
}
absl::Status Scheduler::Start(Handler handler) {
  return Contain([&] { return runtime_->Start(std::move(handler)); });
}
void Scheduler::Stop() { runtime_->Stop(); }

}  // namespace berth
