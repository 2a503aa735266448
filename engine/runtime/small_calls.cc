// The calls that are a batch of one change.
#include "engine/runtime/runtime.h"

namespace berth {
namespace {

template <typename Fill>
absl::Status CommitOne(Scheduler& scheduler, Fill fill) {
  return Contain([&] {
    Batch batch;
    fill(batch);
    return scheduler.Commit(std::move(batch)).status();
  });
}

}  // namespace

absl::Status Scheduler::Patch(const ObjectRef& object, std::string_view merge_patch, std::string_view if_uid) {
  return CommitOne(*this, [&](Batch& batch) { batch.Patch(object, std::string(merge_patch), std::string(if_uid)); });
}

absl::Status Scheduler::Label(const ObjectRef& object, std::string_view key, std::optional<std::string> value,
                              const EditOptions& options) {
  return CommitOne(*this, [&](Batch& batch) { batch.Label(object, std::string(key), std::move(value), options); });
}

absl::Status Scheduler::Annotate(const ObjectRef& object, std::string_view key, std::optional<std::string> value,
                                 const EditOptions& options) {
  return CommitOne(*this, [&](Batch& batch) { batch.Annotate(object, std::string(key), std::move(value), options); });
}

absl::Status Scheduler::Taint(std::string_view node, std::string_view taint, const TaintOptions& options) {
  return CommitOne(*this, [&](Batch& batch) { batch.Taint(std::string(node), std::string(taint), options); });
}

absl::Status Scheduler::Untaint(std::string_view node, std::string_view taint, const TaintOptions& options) {
  return CommitOne(*this, [&](Batch& batch) { batch.Untaint(std::string(node), std::string(taint), options); });
}

absl::Status Scheduler::Cordon(std::string_view node, bool unschedulable, std::string_view by) {
  return CommitOne(*this, [&](Batch& batch) { batch.Cordon(std::string(node), unschedulable, std::string(by)); });
}

absl::Status Scheduler::Scale(const ObjectRef& workload, int replicas) {
  return CommitOne(*this, [&](Batch& batch) { batch.Scale(workload, replicas); });
}

absl::Status Scheduler::PauseRollout(const ObjectRef& deployment, bool paused) {
  return CommitOne(*this, [&](Batch& batch) { batch.PauseRollout(deployment, paused); });
}

absl::Status Scheduler::RestartRollout(const ObjectRef& workload) {
  return CommitOne(*this, [&](Batch& batch) { batch.RestartRollout(workload); });
}

absl::Status Scheduler::UndoRollout(const ObjectRef& workload, int64_t to_revision) {
  return CommitOne(*this, [&](Batch& batch) { batch.UndoRollout(workload, to_revision); });
}

}  // namespace berth
