// The calls that change objects, and batches of them.
#include "engine/c/bridge.h"
#include "schema/json/json.h"

namespace berth::c {
namespace {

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

std::string CommitJson(const CommitResult& result) {
  using schema::Json;
  Json json = Json::Object({{"created", result.created},
                            {"updated", result.updated},
                            {"unchanged", result.unchanged},
                            {"deleted", result.deleted},
                            {"uninterpreted", result.uninterpreted},
                            {"alreadyClosed", Json::Array()},
                            {"warnings", Json::Array()},
                            {"terminating", Json::Array()},
                            {"pruned", Json::Array()},
                            {"stale", Json::Array()}});
  for (const EffectId id : result.already_closed) json["alreadyClosed"].Append(id);
  for (const ObjectRef& object : result.terminating) {
    json["terminating"].Append(Json::Object({{"kind", object.kind}, {"name", PathOf(object)}}));
  }
  for (const ObjectRef& object : result.pruned)
    json["pruned"].Append(Json::Object({{"kind", object.kind}, {"name", PathOf(object)}}));
  for (const ObjectRef& pod : result.stale) json["stale"].Append(PathOf(pod));
  for (const std::string& warning : result.warnings) json["warnings"].Append(warning);
  return json.ToJson();
}

std::string BatchJson(const Batch& batch) {
  using schema::Json;
  Json json = Json::Object({{"empty", batch.empty()}, {"applied", Json::Array()}, {"warnings", Json::Array()}});
  for (const ObjectRef& object : batch.applied())
    json["applied"].Append(Json::Object({{"kind", object.kind}, {"name", PathOf(object)}}));
  for (const std::string& warning : batch.warnings()) json["warnings"].Append(warning);
  return json.ToJson();
}

absl::Status CommitAndReport(Scheduler& scheduler, Batch batch, char** json) {
  BERTH_ASSIGN_OR_RETURN(const CommitResult result, scheduler.Commit(std::move(batch)));
  return HandOver(CommitJson(result), json);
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

berth_code berth_drain(berth_scheduler* handle, const char* node, char** json, char** error) {
  return berth_drain_with(handle, node, nullptr, 0, json, error);
}

berth_code berth_drain_with(berth_scheduler* handle, const char* node, const char* by, uint32_t flags, char** json,
                            char** error) {
  Clear(json);
  return Call({{"scheduler", handle}, {"node", node}}, error, [&] {
    BERTH_RETURN_IF_ERROR(CheckFlags(flags, BERTH_DRAIN_FORCE | BERTH_DRAIN_DELETE_EMPTYDIR_DATA));
    const berth::DrainOptions options = {.force = (flags & BERTH_DRAIN_FORCE) != 0,
                                         .delete_emptydir_data = (flags & BERTH_DRAIN_DELETE_EMPTYDIR_DATA) != 0,
                                         .by = TextOr(by)};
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

berth_code berth_allow(berth_scheduler* handle, const char* pod, const char* plugin, const char* if_uid, char** error) {
  return Call({{"scheduler", handle}, {"pod", pod}, {"plugin", plugin}}, error,
              [&] { return handle->scheduler->Allow(RefOf("Pod", pod), plugin, TextOr(if_uid)); });
}

berth_code berth_reject(berth_scheduler* handle, const char* pod, const char* plugin, const char* reason,
                        const char* if_uid, char** error) {
  return Call({{"scheduler", handle}, {"pod", pod}, {"plugin", plugin}}, error,
              [&] { return handle->scheduler->Reject(RefOf("Pod", pod), plugin, TextOr(reason), TextOr(if_uid)); });
}

berth_code berth_wake(berth_scheduler* handle, const char* plugin, char** error) {
  return Call({{"scheduler", handle}, {"plugin", plugin}}, error, [&] { return handle->scheduler->Wake(plugin); });
}

berth_batch* berth_batch_new() try { return new berth_batch; } catch (const std::bad_alloc&) {
  return nullptr;
}

void berth_batch_free(berth_batch* batch) { delete batch; }

berth_code berth_batch_apply(berth_batch* batch, const char* manifests, size_t size, const berth_apply_options* options,
                             char** error) {
  return Add(batch, {{"manifests", manifests}}, error, [&](berth::Batch& changes) {
    return AddManifests(changes, {manifests, size}, options);
  });
}

berth_code berth_batch_apply_path(berth_batch* batch, const char* path, const berth_apply_options* options,
                                  uint32_t flags, char** error) {
  return Add(batch, {{"path", path}}, error, [&](berth::Batch& changes) {
    BERTH_RETURN_IF_ERROR(CheckFlags(flags, BERTH_SET_RECURSIVE));
    BERTH_ASSIGN_OR_RETURN(const berth::ApplyOptions how, ApplyOptionsOf(options));
    return changes.ApplyPath(path, how, flags != 0);
  });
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
  return Add(batch, {{"kind", kind}, {"name", name}}, error,
             [&](berth::Batch& changes) { return AddDeletion(changes, RefOf(kind, name), if_uid, flags); });
}

berth_code berth_batch_settle(berth_batch* batch, uint64_t effect, int32_t outcome, const char* reason, char** error) {
  return Add(batch, {}, error, [&](berth::Batch& changes) {
    BERTH_ASSIGN_OR_RETURN(const berth::Outcome known, OutcomeOf(outcome));
    changes.Settle(effect, known, TextOr(reason));
    return absl::OkStatus();
  });
}

berth_code berth_batch_make_set(berth_batch* batch, const char* set, uint32_t flags, char** error) {
  return Add(batch, {{"set", set}}, error, [&](berth::Batch& changes) {
    BERTH_RETURN_IF_ERROR(CheckFlags(flags, BERTH_SET_PRUNE | BERTH_SET_KEEP_EDITS));
    changes.MakeSet(set, {.prune = (flags & BERTH_SET_PRUNE) != 0, .keep_edits = (flags & BERTH_SET_KEEP_EDITS) != 0});
    return absl::OkStatus();
  });
}

berth_code berth_batch_info(const berth_batch* batch, char** json, char** error) {
  Clear(json);
  return Call({{"batch", batch}, {"json", json}}, error, [&] { return HandOver(BatchJson(batch->changes), json); });
}

berth_code berth_commit(berth_scheduler* handle, berth_batch* batch, char** json, char** error) {
  Clear(json);
  return Call({{"batch", batch}}, error, [&] {
    BERTH_ASSIGN_OR_RETURN(berth::Batch changes, Take(*batch));
    BERTH_RETURN_IF_ERROR(CheckPresent({{"scheduler", handle}}));
    return CommitAndReport(*handle->scheduler, std::move(changes), json);
  });
}
