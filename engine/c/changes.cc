// The calls that change objects, and batches of them.
#include "engine/c/bridge.h"
#include "schema/json/json.h"

struct berth_batch {
  berth::Batch changes;
  berth_code first_failure = BERTH_OK;
};

namespace berth::c {
namespace {

absl::StatusOr<Outcome> OutcomeOf(int32_t outcome) {
  if (outcome == BERTH_OUTCOME_DONE) return Outcome::kDone;
  if (outcome == BERTH_OUTCOME_REFUSED) return Outcome::kRefused;
  if (outcome == BERTH_OUTCOME_SENT) return Outcome::kSent;
  return absl::InvalidArgumentError(Cat("outcome ", outcome, " is unknown"));
}

absl::StatusOr<PodPhase> PhaseOf(int32_t phase) {
  if (phase == BERTH_PHASE_RUNNING) return PodPhase::kRunning;
  if (phase == BERTH_PHASE_SUCCEEDED) return PodPhase::kSucceeded;
  if (phase == BERTH_PHASE_FAILED) return PodPhase::kFailed;
  return absl::InvalidArgumentError(Cat("phase ", phase, " is unknown"));
}

absl::StatusOr<ApplyOptions> ApplyOptionsOf(const berth_apply_options* callers) {
  if (callers == nullptr) return ApplyOptions();
  constexpr size_t kFirstSize = offsetof(berth_apply_options, flags) + sizeof(uint64_t);
  BERTH_ASSIGN_OR_RETURN(const berth_apply_options given, CopyIn(callers, kFirstSize, "berth_apply_options"));
  BERTH_RETURN_IF_ERROR(CheckFlags(given.flags, BERTH_KEEP_SECRETS | BERTH_VALIDATE_WARN | BERTH_VALIDATE_TRUSTED));
  const bool warn = (given.flags & BERTH_VALIDATE_WARN) != 0;
  const bool trusted = (given.flags & BERTH_VALIDATE_TRUSTED) != 0;
  if (warn && trusted)
    return absl::InvalidArgumentError("the flags have both BERTH_VALIDATE_WARN and BERTH_VALIDATE_TRUSTED");
  ApplyOptions options = {.source = TextOr(given.source, "input"),
                          .default_namespace = TextOr(given.default_namespace, "default"),
                          .keep_secrets = (given.flags & BERTH_KEEP_SECRETS) != 0,
                          .if_uid = TextOr(given.if_uid)};
  if (warn) options.validation = Validation::kWarn;
  if (trusted) options.validation = Validation::kTrusted;
  return options;
}

absl::Status AddManifests(Batch& batch, std::string_view manifests, const berth_apply_options* callers) {
  BERTH_ASSIGN_OR_RETURN(const ApplyOptions options, ApplyOptionsOf(callers));
  return batch.Apply(manifests, options);
}

absl::Status AddDeletion(Batch& batch, ObjectRef object, const char* if_uid, uint32_t flags) {
  BERTH_RETURN_IF_ERROR(CheckFlags(flags, BERTH_DELETE_FORCE | BERTH_DELETE_CASCADE | BERTH_DELETE_IF_PRESENT));
  const DeleteOptions options = {.force = (flags & BERTH_DELETE_FORCE) != 0,
                                 .cascade = (flags & BERTH_DELETE_CASCADE) != 0};
  if ((flags & BERTH_DELETE_IF_PRESENT) != 0) {
    batch.DeleteIfPresent(std::move(object), TextOr(if_uid), options);
  } else {
    batch.Delete(std::move(object), TextOr(if_uid), options);
  }
  return absl::OkStatus();
}

berth_code Remember(berth_batch* batch, berth_code code) {
  if (batch != nullptr && batch->first_failure == BERTH_OK) batch->first_failure = code;
  return code;
}

std::string CommitJson(const CommitResult& result) {
  using schema::Json;
  Json json = Json::Object({{"created", result.created},
                            {"updated", result.updated},
                            {"unchanged", result.unchanged},
                            {"deleted", result.deleted},
                            {"uninterpreted", result.uninterpreted},
                            {"alreadyClosed", Json::Array()},
                            {"warnings", Json::Array()},
                            {"terminating", Json::Array()}});
  for (const EffectId id : result.already_closed) json["alreadyClosed"].Append(id);
  for (const ObjectRef& object : result.terminating) {
    json["terminating"].Append(Json::Object({{"kind", object.kind}, {"name", PathOf(object)}}));
  }
  for (const ObjectRef& object : result.pruned)
    json["pruned"].Append(Json::Object({{"kind", object.kind}, {"name", PathOf(object)}}));
  for (const std::string& warning : result.warnings) json["warnings"].Append(warning);
  return json.ToJson();
}

absl::Status CommitAndReport(Scheduler& scheduler, Batch batch, char** json) {
  BERTH_ASSIGN_OR_RETURN(const CommitResult result, scheduler.Commit(std::move(batch)));
  return HandOver(CommitJson(result), json);
}

std::string UpgradeJson(const UpgradeResult& result) {
  using schema::Json;
  Json json = Json::Object({{"updated", result.updated}, {"invalid", Json::Array()}});
  for (const std::string& fault : result.invalid) json["invalid"].Append(fault);
  return json.ToJson();
}

std::string DrainJson(const DrainResult& result) {
  using schema::Json;
  Json json = Json::Object({{"evicting", Json::Array()}, {"blocked", Json::Array()}, {"stranded", Json::Array()}});
  for (const ObjectRef& pod : result.evicting) json["evicting"].Append(PathOf(pod));
  for (const auto& [pod, cause] : result.blocked) {
    json["blocked"].Append(Json::Object({{"pod", PathOf(pod)}, {"cause", cause}}));
  }
  for (const auto& [pod, cause] : result.stranded) {
    json["stranded"].Append(Json::Object({{"pod", PathOf(pod)}, {"cause", cause}}));
  }
  return json.ToJson();
}

}  // namespace
}  // namespace berth::c

using namespace berth::c;

berth_code berth_apply(berth_scheduler* handle, const char* manifests, size_t size, char** error) {
  return Call({{"scheduler", handle}, {"manifests", manifests}}, error, [&] {
    return handle->scheduler->Apply({manifests, size});
  });
}

berth_code berth_apply_with(berth_scheduler* handle, const char* manifests, size_t size,
                            const berth_apply_options* options, char** json, char** error) {
  Clear(json);
  return Call({{"scheduler", handle}, {"manifests", manifests}}, error, [&] {
    berth::Batch batch;
    BERTH_RETURN_IF_ERROR(AddManifests(batch, {manifests, size}, options));
    return CommitAndReport(*handle->scheduler, std::move(batch), json);
  });
}

berth_code berth_deliver(berth_scheduler* handle, const char* folder, const char* set,
                         const berth_apply_options* options, uint32_t flags, char** json, char** error) {
  Clear(json);
  return Call({{"scheduler", handle}, {"folder", folder}, {"set", set}}, error, [&] {
    BERTH_RETURN_IF_ERROR(CheckFlags(flags, BERTH_SET_PRUNE | BERTH_SET_KEEP_EDITS | BERTH_SET_RECURSIVE));
    berth::DeliverOptions how{.recursive = (flags & BERTH_SET_RECURSIVE) != 0,
                              .keep_edits = (flags & BERTH_SET_KEEP_EDITS) != 0};
    BERTH_ASSIGN_OR_RETURN(how.apply, ApplyOptionsOf(options));
    BERTH_ASSIGN_OR_RETURN(const berth::CommitResult result, handle->scheduler->Deliver(folder, set, how));
    return HandOver(CommitJson(result), json);
  });
}

berth_code berth_delete(berth_scheduler* handle, const char* kind, const char* name, char** error) {
  return Call({{"scheduler", handle}, {"kind", kind}, {"name", name}}, error,
              [&] { return handle->scheduler->Delete(RefOf(kind, name)); });
}

berth_code berth_delete_with(berth_scheduler* handle, const char* kind, const char* name, const char* if_uid,
                             uint32_t flags, char** json, char** error) {
  Clear(json);
  return Call({{"scheduler", handle}, {"kind", kind}, {"name", name}}, error, [&] {
    berth::Batch batch;
    BERTH_RETURN_IF_ERROR(AddDeletion(batch, RefOf(kind, name), if_uid, flags));
    return CommitAndReport(*handle->scheduler, std::move(batch), json);
  });
}

berth_code berth_settle(berth_scheduler* handle, uint64_t effect, int32_t outcome, const char* reason, char** error) {
  return Call({{"scheduler", handle}}, error, [&] {
    BERTH_ASSIGN_OR_RETURN(const berth::Outcome known, OutcomeOf(outcome));
    return handle->scheduler->Settle(effect, known, TextOr(reason)).status();
  });
}

berth_code berth_set_phase(berth_scheduler* handle, const char* pod, const char* uid, int32_t phase,
                           const char* message, char** error) {
  return Call({{"scheduler", handle}, {"pod", pod}, {"uid", uid}}, error, [&] {
    BERTH_ASSIGN_OR_RETURN(const berth::PodPhase known, PhaseOf(phase));
    return handle->scheduler->SetPhase(RefOf("Pod", pod), uid, known, TextOr(message));
  });
}

berth_code berth_report(berth_scheduler* handle, const char* pod, const char* uid, int32_t phase, int32_t ready,
                        const berth_container_report* containers, size_t count, const char* message, char** error) {
  return Call({{"scheduler", handle}, {"pod", pod}, {"uid", uid}}, error, [&] {
    BERTH_ASSIGN_OR_RETURN(const berth::PodPhase known, PhaseOf(phase));
    if (count > 0) BERTH_RETURN_IF_ERROR(berth::c::CheckPresent({{"containers", containers}}));
    berth::PodHealth health{.ready = ready != 0};
    for (size_t i = 0; i < count; ++i) {
      const berth_container_report& given = containers[i];
      berth::PodHealth::Container container{
          .name = TextOr(given.name), .restarts = given.restarts, .reason = TextOr(given.reason)};
      if (given.ended != 0 || given.exit_code != 0)
        (given.ended != 0 ? container.exit_code : container.last_exit_code) = given.exit_code;
      health.containers.push_back(std::move(container));
    }
    return handle->scheduler->Report(RefOf("Pod", pod), uid, known, health, TextOr(message));
  });
}

berth_code berth_evict(berth_scheduler* handle, const char* pod, const char* if_uid, char** error) {
  return Call({{"scheduler", handle}, {"pod", pod}}, error,
              [&] { return handle->scheduler->Evict(RefOf("Pod", pod), TextOr(if_uid)); });
}

berth_code berth_cordon(berth_scheduler* handle, const char* node, int32_t unschedulable, char** error) {
  return Call({{"scheduler", handle}, {"node", node}}, error,
              [&] { return handle->scheduler->Cordon(node, unschedulable != 0); });
}

berth_code berth_drain(berth_scheduler* handle, const char* node, char** json, char** error) {
  return berth_drain_with(handle, node, 0, json, error);
}

berth_code berth_drain_with(berth_scheduler* handle, const char* node, uint32_t flags, char** json, char** error) {
  Clear(json);
  return Call({{"scheduler", handle}, {"node", node}}, error, [&] {
    BERTH_RETURN_IF_ERROR(CheckFlags(flags, BERTH_DRAIN_FORCE | BERTH_DRAIN_DELETE_EMPTYDIR_DATA));
    const berth::DrainOptions options = {.force = (flags & BERTH_DRAIN_FORCE) != 0,
                                         .delete_emptydir_data = (flags & BERTH_DRAIN_DELETE_EMPTYDIR_DATA) != 0};
    BERTH_ASSIGN_OR_RETURN(const berth::DrainResult result, handle->scheduler->Drain(node, options));
    return HandOver(DrainJson(result), json);
  });
}

berth_code berth_heartbeat(berth_scheduler* handle, const char* node, char** error) {
  return Call({{"scheduler", handle}, {"node", node}}, error, [&] { return handle->scheduler->Heartbeat(node); });
}

berth_code berth_fence(berth_scheduler* handle, const char* node, char** json, char** error) {
  Clear(json);
  return Call({{"scheduler", handle}, {"node", node}}, error, [&] {
    BERTH_ASSIGN_OR_RETURN(const berth::FenceResult result, handle->scheduler->Fence(node));
    return HandOver(ToJson(result), json);
  });
}

berth_code berth_rebalance(berth_scheduler* handle, int32_t max_moves, char** json, char** error) {
  Clear(json);
  return Call({{"scheduler", handle}}, error, [&] {
    berth::RebalanceOptions options;
    if (max_moves != 0) options.max_moves = max_moves;
    BERTH_ASSIGN_OR_RETURN(const berth::RebalanceResult result, handle->scheduler->Rebalance(options));
    return HandOver(ToJson(result), json);
  });
}

berth_code berth_resume(berth_scheduler* handle, char** error) {
  return Call({{"scheduler", handle}}, error, [&] { return handle->scheduler->Resume(); });
}

berth_code berth_upgrade(berth_scheduler* handle, char** json, char** error) {
  Clear(json);
  return Call({{"scheduler", handle}}, error, [&] {
    BERTH_ASSIGN_OR_RETURN(const berth::UpgradeResult result, handle->scheduler->Upgrade());
    return HandOver(UpgradeJson(result), json);
  });
}

berth_batch* berth_batch_new() try { return new berth_batch; } catch (const std::bad_alloc&) {
  return nullptr;
}

void berth_batch_free(berth_batch* batch) { delete batch; }

berth_code berth_batch_apply(berth_batch* batch, const char* manifests, size_t size, const berth_apply_options* options,
                             char** error) {
  const auto add = [&] { return AddManifests(batch->changes, {manifests, size}, options); };
  return Remember(batch, Call({{"batch", batch}, {"manifests", manifests}}, error, add));
}

berth_code berth_batch_delete(berth_batch* batch, const char* kind, const char* name, const char* if_uid,
                              char** error) {
  return berth_batch_delete_with(batch, kind, name, if_uid, 0, error);
}

berth_code berth_batch_delete_if_present(berth_batch* batch, const char* kind, const char* name, const char* if_uid,
                                         char** error) {
  return berth_batch_delete_with(batch, kind, name, if_uid, BERTH_DELETE_IF_PRESENT, error);
}

berth_code berth_batch_delete_with(berth_batch* batch, const char* kind, const char* name, const char* if_uid,
                                   uint32_t flags, char** error) {
  const auto add = [&] { return AddDeletion(batch->changes, RefOf(kind, name), if_uid, flags); };
  return Remember(batch, Call({{"batch", batch}, {"kind", kind}, {"name", name}}, error, add));
}

berth_code berth_batch_settle(berth_batch* batch, uint64_t effect, int32_t outcome, const char* reason, char** error) {
  const auto add = [&] {
    BERTH_ASSIGN_OR_RETURN(const berth::Outcome known, OutcomeOf(outcome));
    batch->changes.Settle(effect, known, TextOr(reason));
    return absl::OkStatus();
  };
  return Remember(batch, Call({{"batch", batch}}, error, add));
}

berth_code berth_batch_make_set(berth_batch* batch, const char* set, uint32_t flags, char** error) {
  const auto make = [&] {
    BERTH_RETURN_IF_ERROR(CheckFlags(flags, BERTH_SET_PRUNE | BERTH_SET_KEEP_EDITS));
    batch->changes.MakeSet(
        set, {.prune = (flags & BERTH_SET_PRUNE) != 0, .keep_edits = (flags & BERTH_SET_KEEP_EDITS) != 0});
    return absl::OkStatus();
  };
  return Remember(batch, Call({{"batch", batch}, {"set", set}}, error, make));
}

berth_code berth_commit(berth_scheduler* handle, berth_batch* batch, char** json, char** error) {
  Clear(json);
  return Call({{"batch", batch}}, error, [&] {
    berth_batch taken = std::exchange(*batch, {});
    BERTH_RETURN_IF_ERROR(CheckPresent({{"scheduler", handle}}));
    if (taken.first_failure != BERTH_OK) return absl::InvalidArgumentError("an earlier call on this batch failed");
    return CommitAndReport(*handle->scheduler, std::move(taken.changes), json);
  });
}
