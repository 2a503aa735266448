// The calls that change something.
#include "engine/runtime/impl.h"
#include "schema/base/status_macros.h"

namespace berth {
namespace {

absl::Status LogWarnings(const Scheduler::Impl& impl, const absl::StatusOr<CommitResult>& result) {
  if (!result.ok()) return result.status();
  for (const std::string& warning : result->warnings) impl.Log(LogLevel::kWarning, warning);
  return absl::OkStatus();
}

}  // namespace

Scheduler::Scheduler(std::unique_ptr<Impl> impl) : impl_(std::move(impl)) {}
Scheduler::~Scheduler() { Stop(); }

absl::StatusOr<CommitResult> Scheduler::Commit(Batch batch) {
  return impl_->Write([&](core::Core& core) { return core.Commit(std::move(batch.contents())); });
}

absl::Status Scheduler::Apply(std::string_view manifests) {
  Batch batch;
  BERTH_RETURN_IF_ERROR(batch.Apply(manifests));
  for (const std::string& warning : batch.warnings()) impl_->Log(LogLevel::kWarning, warning);
  return LogWarnings(*impl_, Commit(std::move(batch)));
}

absl::Status Scheduler::Delete(const ObjectRef& object) {
  Batch batch;
  batch.Delete(object);
  return LogWarnings(*impl_, Commit(std::move(batch)));
}

absl::StatusOr<bool> Scheduler::Settle(EffectId id, Outcome outcome, std::string_view reason) {
  Batch batch;
  batch.Settle(id, outcome, std::string(reason));
  BERTH_ASSIGN_OR_RETURN(const CommitResult result, Commit(std::move(batch)));
  return result.already_closed.empty();
}

absl::Status Scheduler::Evict(const ObjectRef& pod, std::string_view if_uid) {
  return impl_->WritePod(pod, if_uid, [](core::Core& core, core::Pod& found) { return core.Evict(found); });
}

absl::Status Scheduler::Cordon(std::string_view node, bool unschedulable) {
  return impl_->Write([&](core::Core& core) { return core.Cordon(node, unschedulable); });
}

absl::StatusOr<DrainResult> Scheduler::Drain(std::string_view node) {
  return impl_->Write([&](core::Core& core) { return core.Drain(node); });
}

absl::Status Scheduler::Allow(const ObjectRef& pod, std::string_view plugin, std::string_view if_uid) {
  return impl_->WritePod(pod, if_uid,
                         [&](core::Core& core, core::Pod& found) { return core.EndWait(found, plugin, std::nullopt); });
}

absl::Status Scheduler::Reject(const ObjectRef& pod, std::string_view plugin, std::string_view reason,
                               std::string_view if_uid) {
  return impl_->WritePod(pod, if_uid,
                         [&](core::Core& core, core::Pod& found) { return core.EndWait(found, plugin, reason); });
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
