// A host's report on a pod. It becomes an update of the manifest, so that it takes the same path as any other.
#include "engine/core/batch_contents.h"
#include "engine/runtime/impl.h"
#include "schema/manifest/json.h"
#include "schema/manifest/scalars.h"
#include "schema/status_macros.h"

namespace berth {
namespace {

absl::StatusOr<Batch::Contents> PhaseUpdate(const core::Pod& pod, std::string_view stored, PodPhase phase,
                                            std::string_view message, int64_t now_seconds) {
  BERTH_ASSIGN_OR_RETURN(schema::Json json, schema::Json::Parse(stored));
  // The stored text may have left these to generateName and to defaults.
  json["metadata"]["name"] = pod.name();
  json["metadata"]["namespace"] = pod.namespace_name();

  schema::Json& status = json["status"];
  status["phase"] = phase == PodPhase::kRunning ? "Running" : phase == PodPhase::kSucceeded ? "Succeeded" : "Failed";
  status["startTime"] = schema::FormatTimestamp(pod.start_time ? *pod.start_time : now_seconds);
  status.Erase("message");
  if (!message.empty()) status["message"] = message;

  BERTH_ASSIGN_OR_RETURN(schema::ReadResult read, schema::ReadManifests(json.ToJson(), {.source = "SetPhase"}));
  Batch::Contents update;
  update.changes.emplace_back(Batch::Contents::Apply{std::move(read.manifests.at(0)), {}});
  return update;
}

}  // namespace

absl::Status Scheduler::SetPhase(const ObjectRef& ref, std::string_view uid, PodPhase phase, std::string_view message) {
  return impl_->Write([&](core::Core& core) -> absl::Status {
    BERTH_ASSIGN_OR_RETURN(const core::Pod* pod, core.FindPod(ref));
    if (pod->uid != uid) return absl::AbortedError(Cat("Pod ", pod->key, " has UID ", pod->uid, ", not ", uid));
    if (pod->finished()) return absl::OkStatus();
    if (pod->pending()) return absl::FailedPreconditionError(Cat("Pod ", pod->key, " has not been placed"));
    // A host may repeat this for every pod on every pass.
    if (phase == PodPhase::kRunning && pod->phase == fb::PodPhase::Running && message.empty()) return absl::OkStatus();
    BERTH_ASSIGN_OR_RETURN(const std::optional<std::string> stored,
                           impl_->store().Get(Family::kManifests, Cat("Pod/", pod->key)));
    BERTH_ASSIGN_OR_RETURN(Batch::Contents update,
                           PhaseUpdate(*pod, stored.value_or("{}"), phase, message, core.state().wall_seconds()));
    return core.Commit(std::move(update)).status();
  });
}

}  // namespace berth
