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

absl::StatusOr<ApplyOptions> ApplyOptionsOf(const berth_apply_options* given) {
  if (given == nullptr) return ApplyOptions();
  // Once a release adds a field, it must go on accepting this size.
  static_assert(sizeof(berth_apply_options) == offsetof(berth_apply_options, flags) + sizeof(uint64_t));
  BERTH_RETURN_IF_ERROR(CheckSize(given, given->size, sizeof(berth_apply_options), "berth_apply_options"));
  BERTH_RETURN_IF_ERROR(CheckFlags(given->flags, BERTH_KEEP_SECRETS));
  return ApplyOptions{TextOr(given->source, "input"), TextOr(given->default_namespace, "default"),
                      (given->flags & BERTH_KEEP_SECRETS) != 0, TextOr(given->if_uid)};
}

berth_code Remember(berth_batch* batch, berth_code code) {
  if (batch != nullptr && batch->first_failure == BERTH_OK) batch->first_failure = code;
  return code;
}

berth_code AddDeletion(berth_batch* batch, void (Batch::*how)(ObjectRef, std::string), const char* kind,
                       const char* name, const char* if_uid, char** error) {
  const auto add = [&] {
    (batch->changes.*how)(RefOf(kind, name), TextOr(if_uid));
    return absl::OkStatus();
  };
  return Remember(batch, Call({{"batch", batch}, {"kind", kind}, {"name", name}}, error, add));
}

std::string CommitJson(const CommitResult& result, const std::vector<std::string>& warnings) {
  using schema::Json;
  Json json = Json::Object({{"created", result.created},
                            {"updated", result.updated},
                            {"unchanged", result.unchanged},
                            {"deleted", result.deleted},
                            {"uninterpreted", result.uninterpreted},
                            {"alreadyClosed", Json::Array()},
                            {"warnings", Json::Array()}});
  for (const EffectId id : result.already_closed) json["alreadyClosed"].Append(id);
  for (const std::string& warning : warnings) json["warnings"].Append(warning);
  for (const std::string& warning : result.warnings) json["warnings"].Append(warning);
  return json.ToJson();
}

std::string DrainJson(const DrainResult& result) {
  using schema::Json;
  Json json = Json::Object({{"evicting", Json::Array()}, {"blocked", Json::Array()}});
  for (const ObjectRef& pod : result.evicting) json["evicting"].Append(PathOf(pod));
  for (const auto& [pod, cause] : result.blocked) {
    json["blocked"].Append(Json::Object({{"pod", PathOf(pod)}, {"cause", cause}}));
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

berth_code berth_delete(berth_scheduler* handle, const char* kind, const char* name, char** error) {
  return Call({{"scheduler", handle}, {"kind", kind}, {"name", name}}, error,
              [&] { return handle->scheduler->Delete(RefOf(kind, name)); });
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

berth_code berth_evict(berth_scheduler* handle, const char* pod, const char* if_uid, char** error) {
  return Call({{"scheduler", handle}, {"pod", pod}}, error,
              [&] { return handle->scheduler->Evict(RefOf("Pod", pod), TextOr(if_uid)); });
}

berth_code berth_cordon(berth_scheduler* handle, const char* node, int32_t unschedulable, char** error) {
  return Call({{"scheduler", handle}, {"node", node}}, error,
              [&] { return handle->scheduler->Cordon(node, unschedulable != 0); });
}

berth_code berth_drain(berth_scheduler* handle, const char* node, char** json, char** error) {
  Clear(json);
  return Call({{"scheduler", handle}, {"node", node}}, error, [&] {
    BERTH_ASSIGN_OR_RETURN(const berth::DrainResult result, handle->scheduler->Drain(node));
    return HandOver(DrainJson(result), json);
  });
}

berth_code berth_resume(berth_scheduler* handle, char** error) {
  return Call({{"scheduler", handle}}, error, [&] { return handle->scheduler->Resume(); });
}

berth_batch* berth_batch_new() try { return new berth_batch; } catch (const std::bad_alloc&) {
  return nullptr;
}

void berth_batch_free(berth_batch* batch) { delete batch; }

berth_code berth_batch_apply(berth_batch* batch, const char* manifests, size_t size, const berth_apply_options* options,
                             char** error) {
  const auto add = [&] {
    BERTH_ASSIGN_OR_RETURN(const berth::ApplyOptions converted, ApplyOptionsOf(options));
    return batch->changes.Apply({manifests, size}, converted);
  };
  return Remember(batch, Call({{"batch", batch}, {"manifests", manifests}}, error, add));
}

berth_code berth_batch_delete(berth_batch* batch, const char* kind, const char* name, const char* if_uid,
                              char** error) {
  return AddDeletion(batch, &berth::Batch::Delete, kind, name, if_uid, error);
}

berth_code berth_batch_delete_if_present(berth_batch* batch, const char* kind, const char* name, const char* if_uid,
                                         char** error) {
  return AddDeletion(batch, &berth::Batch::DeleteIfPresent, kind, name, if_uid, error);
}

berth_code berth_batch_settle(berth_batch* batch, uint64_t effect, int32_t outcome, const char* reason, char** error) {
  const auto add = [&] {
    BERTH_ASSIGN_OR_RETURN(const berth::Outcome known, OutcomeOf(outcome));
    batch->changes.Settle(effect, known, TextOr(reason));
    return absl::OkStatus();
  };
  return Remember(batch, Call({{"batch", batch}}, error, add));
}

berth_code berth_commit(berth_scheduler* handle, berth_batch* batch, char** json, char** error) {
  Clear(json);
  return Call({{"batch", batch}}, error, [&] {
    berth_batch taken = std::exchange(*batch, {});
    BERTH_RETURN_IF_ERROR(CheckPresent({{"scheduler", handle}}));
    if (taken.first_failure != BERTH_OK) return absl::InvalidArgumentError("an earlier call on this batch failed");
    const std::vector<std::string> warnings = taken.changes.warnings();
    BERTH_ASSIGN_OR_RETURN(const berth::CommitResult result, handle->scheduler->Commit(std::move(taken.changes)));
    return HandOver(CommitJson(result, warnings), json);
  });
}
