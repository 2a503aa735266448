// The small changes. Each is made at once on a scheduler, or is added to a batch.
#include "engine/c/bridge.h"

namespace berth::c {
namespace {

absl::StatusOr<PodPhase> PhaseOf(int32_t phase) {
  if (phase == BERTH_PHASE_RUNNING) return PodPhase::kRunning;
  if (phase == BERTH_PHASE_SUCCEEDED) return PodPhase::kSucceeded;
  if (phase == BERTH_PHASE_FAILED) return PodPhase::kFailed;
  return absl::InvalidArgumentError(Cat("phase ", phase, " is unknown"));
}

absl::StatusOr<PodHealth> HealthOf(int32_t ready, const berth_container_report* containers, size_t count) {
  BERTH_ASSIGN_OR_RETURN(const auto reports, SpanOf("containers", containers, count));
  PodHealth health{.ready = ready != 0};
  for (const berth_container_report& given : reports) {
    PodHealth::Container container{
        .name = TextOr(given.name), .restarts = given.restarts, .reason = TextOr(given.reason)};
    if (given.ended != 0 || given.exit_code != 0)
      (given.ended != 0 ? container.exit_code : container.last_exit_code) = given.exit_code;
    health.containers.push_back(std::move(container));
  }
  return health;
}

std::optional<std::string> ValueOf(const char* value) {
  return value != nullptr ? std::optional<std::string>(value) : std::nullopt;
}

absl::StatusOr<EditOptions> EditOptionsOf(const char* if_uid, uint32_t flags) {
  BERTH_RETURN_IF_ERROR(CheckFlags(flags, BERTH_NO_OVERWRITE));
  return EditOptions{.if_uid = TextOr(if_uid), .overwrite = flags == 0};
}

absl::StatusOr<TaintOptions> TaintOptionsOf(const char* by, uint32_t flags) {
  BERTH_RETURN_IF_ERROR(CheckFlags(flags, BERTH_TAINT_STRICT));
  return TaintOptions{.by = TextOr(by), .strict = flags != 0};
}

}  // namespace
}  // namespace berth::c

using namespace berth::c;

berth_code berth_cordon(berth_scheduler* handle, const char* node, int32_t unschedulable, char** error) {
  return berth_cordon_with(handle, node, unschedulable, nullptr, error);
}

berth_code berth_set_phase(berth_scheduler* handle, const char* pod, const char* uid, int32_t phase,
                           const char* message, char** error) {
  return Call({{"scheduler", handle}, {"pod", pod}, {"uid", uid}}, error, [&] {
    BERTH_ASSIGN_OR_RETURN(const berth::PodPhase known, PhaseOf(phase));
    return handle->scheduler->SetPhase(RefOf("Pod", pod), uid, known, TextOr(message));
  });
}

berth_code berth_batch_set_phase(berth_batch* batch, const char* pod, const char* uid, int32_t phase,
                                 const char* message, char** error) {
  return Add(batch, {{"pod", pod}, {"uid", uid}}, error, [&](berth::Batch& changes) {
    BERTH_ASSIGN_OR_RETURN(const berth::PodPhase known, PhaseOf(phase));
    changes.SetPhase(RefOf("Pod", pod), uid, known, TextOr(message));
    return absl::OkStatus();
  });
}

berth_code berth_report(berth_scheduler* handle, const char* pod, const char* uid, int32_t phase, int32_t ready,
                        const berth_container_report* containers, size_t count, const char* message, char** error) {
  return Call({{"scheduler", handle}, {"pod", pod}, {"uid", uid}}, error, [&] {
    BERTH_ASSIGN_OR_RETURN(const berth::PodPhase known, PhaseOf(phase));
    BERTH_ASSIGN_OR_RETURN(const berth::PodHealth health, HealthOf(ready, containers, count));
    return handle->scheduler->Report(RefOf("Pod", pod), uid, known, health, TextOr(message));
  });
}

berth_code berth_batch_report(berth_batch* batch, const char* pod, const char* uid, int32_t phase, int32_t ready,
                              const berth_container_report* containers, size_t count, const char* message,
                              char** error) {
  return Add(batch, {{"pod", pod}, {"uid", uid}}, error, [&](berth::Batch& changes) {
    BERTH_ASSIGN_OR_RETURN(const berth::PodPhase known, PhaseOf(phase));
    BERTH_ASSIGN_OR_RETURN(const berth::PodHealth health, HealthOf(ready, containers, count));
    changes.Report(RefOf("Pod", pod), uid, known, health, TextOr(message));
    return absl::OkStatus();
  });
}

berth_code berth_evict(berth_scheduler* handle, const char* pod, const char* if_uid, char** error) {
  return Call({{"scheduler", handle}, {"pod", pod}}, error,
              [&] { return handle->scheduler->Evict(RefOf("Pod", pod), TextOr(if_uid)); });
}

berth_code berth_batch_evict(berth_batch* batch, const char* pod, const char* if_uid, char** error) {
  return Add(batch, {{"pod", pod}}, error, [&](berth::Batch& changes) {
    changes.Evict(RefOf("Pod", pod), TextOr(if_uid));
    return absl::OkStatus();
  });
}

berth_code berth_patch(berth_scheduler* handle, const char* kind, const char* name, const char* merge_patch,
                       const char* if_uid, char** error) {
  return Call({{"scheduler", handle}, {"kind", kind}, {"name", name}, {"merge_patch", merge_patch}}, error,
              [&] { return handle->scheduler->Patch(RefOf(kind, name), merge_patch, TextOr(if_uid)); });
}

berth_code berth_batch_patch(berth_batch* batch, const char* kind, const char* name, const char* merge_patch,
                             const char* if_uid, char** error) {
  return Add(batch, {{"kind", kind}, {"name", name}, {"merge_patch", merge_patch}}, error, [&](berth::Batch& changes) {
    changes.Patch(RefOf(kind, name), merge_patch, TextOr(if_uid));
    return absl::OkStatus();
  });
}

berth_code berth_label(berth_scheduler* handle, const char* kind, const char* name, const char* key, const char* value,
                       const char* if_uid, uint32_t flags, char** error) {
  return Call({{"scheduler", handle}, {"kind", kind}, {"name", name}, {"key", key}}, error, [&] {
    BERTH_ASSIGN_OR_RETURN(const berth::EditOptions options, EditOptionsOf(if_uid, flags));
    return handle->scheduler->Label(RefOf(kind, name), key, ValueOf(value), options);
  });
}

berth_code berth_batch_label(berth_batch* batch, const char* kind, const char* name, const char* key, const char* value,
                             const char* if_uid, uint32_t flags, char** error) {
  return Add(batch, {{"kind", kind}, {"name", name}, {"key", key}}, error, [&](berth::Batch& changes) {
    BERTH_ASSIGN_OR_RETURN(const berth::EditOptions options, EditOptionsOf(if_uid, flags));
    changes.Label(RefOf(kind, name), key, ValueOf(value), options);
    return absl::OkStatus();
  });
}

berth_code berth_annotate(berth_scheduler* handle, const char* kind, const char* name, const char* key,
                          const char* value, const char* if_uid, uint32_t flags, char** error) {
  return Call({{"scheduler", handle}, {"kind", kind}, {"name", name}, {"key", key}}, error, [&] {
    BERTH_ASSIGN_OR_RETURN(const berth::EditOptions options, EditOptionsOf(if_uid, flags));
    return handle->scheduler->Annotate(RefOf(kind, name), key, ValueOf(value), options);
  });
}

berth_code berth_batch_annotate(berth_batch* batch, const char* kind, const char* name, const char* key,
                                const char* value, const char* if_uid, uint32_t flags, char** error) {
  return Add(batch, {{"kind", kind}, {"name", name}, {"key", key}}, error, [&](berth::Batch& changes) {
    BERTH_ASSIGN_OR_RETURN(const berth::EditOptions options, EditOptionsOf(if_uid, flags));
    changes.Annotate(RefOf(kind, name), key, ValueOf(value), options);
    return absl::OkStatus();
  });
}

berth_code berth_taint(berth_scheduler* handle, const char* node, const char* taint, const char* by, uint32_t flags,
                       char** error) {
  return Call({{"scheduler", handle}, {"node", node}, {"taint", taint}}, error, [&] {
    BERTH_ASSIGN_OR_RETURN(const berth::TaintOptions options, TaintOptionsOf(by, flags));
    return handle->scheduler->Taint(node, taint, options);
  });
}

berth_code berth_batch_taint(berth_batch* batch, const char* node, const char* taint, const char* by, uint32_t flags,
                             char** error) {
  return Add(batch, {{"node", node}, {"taint", taint}}, error, [&](berth::Batch& changes) {
    BERTH_ASSIGN_OR_RETURN(const berth::TaintOptions options, TaintOptionsOf(by, flags));
    changes.Taint(node, taint, options);
    return absl::OkStatus();
  });
}

berth_code berth_untaint(berth_scheduler* handle, const char* node, const char* taint, const char* by, uint32_t flags,
                         char** error) {
  return Call({{"scheduler", handle}, {"node", node}, {"taint", taint}}, error, [&] {
    BERTH_ASSIGN_OR_RETURN(const berth::TaintOptions options, TaintOptionsOf(by, flags));
    return handle->scheduler->Untaint(node, taint, options);
  });
}

berth_code berth_batch_untaint(berth_batch* batch, const char* node, const char* taint, const char* by, uint32_t flags,
                               char** error) {
  return Add(batch, {{"node", node}, {"taint", taint}}, error, [&](berth::Batch& changes) {
    BERTH_ASSIGN_OR_RETURN(const berth::TaintOptions options, TaintOptionsOf(by, flags));
    changes.Untaint(node, taint, options);
    return absl::OkStatus();
  });
}

berth_code berth_cordon_with(berth_scheduler* handle, const char* node, int32_t unschedulable, const char* by,
                             char** error) {
  return Call({{"scheduler", handle}, {"node", node}}, error,
              [&] { return handle->scheduler->Cordon(node, unschedulable != 0, TextOr(by)); });
}

berth_code berth_batch_cordon_with(berth_batch* batch, const char* node, int32_t unschedulable, const char* by,
                                   char** error) {
  return Add(batch, {{"node", node}}, error, [&](berth::Batch& changes) {
    changes.Cordon(node, unschedulable != 0, TextOr(by));
    return absl::OkStatus();
  });
}

berth_code berth_scale(berth_scheduler* handle, const char* kind, const char* name, int32_t replicas, char** error) {
  return Call({{"scheduler", handle}, {"kind", kind}, {"name", name}}, error,
              [&] { return handle->scheduler->Scale(RefOf(kind, name), replicas); });
}

berth_code berth_batch_scale(berth_batch* batch, const char* kind, const char* name, int32_t replicas, char** error) {
  return Add(batch, {{"kind", kind}, {"name", name}}, error, [&](berth::Batch& changes) {
    changes.Scale(RefOf(kind, name), replicas);
    return absl::OkStatus();
  });
}

berth_code berth_rollout_pause(berth_scheduler* handle, const char* deployment, int32_t paused, char** error) {
  return Call({{"scheduler", handle}, {"deployment", deployment}}, error,
              [&] { return handle->scheduler->PauseRollout(RefOf("Deployment", deployment), paused != 0); });
}

berth_code berth_batch_rollout_pause(berth_batch* batch, const char* deployment, int32_t paused, char** error) {
  return Add(batch, {{"deployment", deployment}}, error, [&](berth::Batch& changes) {
    changes.PauseRollout(RefOf("Deployment", deployment), paused != 0);
    return absl::OkStatus();
  });
}

berth_code berth_rollout_restart(berth_scheduler* handle, const char* kind, const char* name, char** error) {
  return Call({{"scheduler", handle}, {"kind", kind}, {"name", name}}, error,
              [&] { return handle->scheduler->RestartRollout(RefOf(kind, name)); });
}

berth_code berth_batch_rollout_restart(berth_batch* batch, const char* kind, const char* name, char** error) {
  return Add(batch, {{"kind", kind}, {"name", name}}, error, [&](berth::Batch& changes) {
    changes.RestartRollout(RefOf(kind, name));
    return absl::OkStatus();
  });
}

berth_code berth_rollout_undo(berth_scheduler* handle, const char* kind, const char* name, int64_t to_revision,
                              char** error) {
  return Call({{"scheduler", handle}, {"kind", kind}, {"name", name}}, error,
              [&] { return handle->scheduler->UndoRollout(RefOf(kind, name), to_revision); });
}

berth_code berth_batch_rollout_undo(berth_batch* batch, const char* kind, const char* name, int64_t to_revision,
                                    char** error) {
  return Add(batch, {{"kind", kind}, {"name", name}}, error, [&](berth::Batch& changes) {
    changes.UndoRollout(RefOf(kind, name), to_revision);
    return absl::OkStatus();
  });
}
