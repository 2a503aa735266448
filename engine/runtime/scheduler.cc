// The calls that change something.
#include "engine/runtime/impl.h"
#include "schema/status_macros.h"

namespace berth {

Scheduler::Scheduler(std::unique_ptr<Impl> impl) : impl_(std::move(impl)) {}
Scheduler::~Scheduler() { Stop(); }

absl::StatusOr<CommitResult> Scheduler::Commit(Batch batch) {
  return impl_->Write([&](core::Core& core) { return core.Commit(std::move(*batch.contents_)); });
}

absl::Status Scheduler::Apply(std::string_view manifests) {
  Batch batch;
  BERTH_RETURN_IF_ERROR(batch.Apply(manifests));
  for (const std::string& warning : batch.warnings()) impl_->Log(LogLevel::kWarning, warning);
  return Commit(std::move(batch)).status();
}

absl::Status Scheduler::Delete(const ObjectRef& object) {
  Batch batch;
  batch.Delete(object);
  return Commit(std::move(batch)).status();
}

absl::StatusOr<bool> Scheduler::Settle(EffectId id, Outcome outcome, std::string_view reason) {
  Batch batch;
  batch.Settle(id, outcome, std::string(reason));
  BERTH_ASSIGN_OR_RETURN(const CommitResult result, Commit(std::move(batch)));
  return result.already_closed.empty();
}

absl::Status Scheduler::Evict(const ObjectRef& pod) {
  return impl_->Write([&](core::Core& core) { return core.Evict(pod); });
}

absl::Status Scheduler::Cordon(std::string_view node, bool unschedulable) {
  return impl_->Write([&](core::Core& core) { return core.Cordon(node, unschedulable); });
}

absl::StatusOr<DrainResult> Scheduler::Drain(std::string_view node) {
  return impl_->Write([&](core::Core& core) { return core.Drain(node); });
}

absl::Status Scheduler::Allow(const ObjectRef& pod, std::string_view plugin) {
  return impl_->Write([&](core::Core& core) { return core.EndWait(pod, plugin, std::nullopt); });
}

absl::Status Scheduler::Reject(const ObjectRef& pod, std::string_view plugin, std::string_view reason) {
  return impl_->Write([&](core::Core& core) { return core.EndWait(pod, plugin, reason); });
}

absl::Status Scheduler::Resume() {
  return impl_->Write([](core::Core& core) {
    core.Resume();
    return absl::OkStatus();
  });
}

absl::StatusOr<StepResult> Scheduler::Step(Time now, size_t max_attempts) { return impl_->Step(now, max_attempts); }
absl::StatusOr<StepResult> Scheduler::Step() { return Step(impl_->Now()); }
absl::Status Scheduler::Start(Handler handler) { return impl_->Start(std::move(handler)); }
void Scheduler::Stop() { impl_->Stop(); }

}  // namespace berth
