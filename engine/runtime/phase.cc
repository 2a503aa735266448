// A host's report on a pod. It becomes an update of the manifest, so that it takes the same path as any other.
#include "engine/core/batch_contents.h"
#include "engine/runtime/impl.h"
#include "schema/base/scalars.h"
#include "schema/base/status_macros.h"
#include "schema/json/json.h"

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
  if (pod.bind_effect != 0) update.changes.emplace_back(Batch::Contents::Settle{pod.bind_effect, Outcome::kDone, {}});
  update.changes.emplace_back(Batch::Contents::Apply{std::move(read.manifests.at(0)), {}});
  return update;
}

}  // namespace

absl::Status Scheduler::SetPhase(const ObjectRef& ref, std::string_view uid, PodPhase phase, std::string_view message) {
  if (uid.empty()) return absl::InvalidArgumentError("SetPhase needs the pod's UID");
  return impl_->WritePod(ref, uid, [&](core::Core& core, const core::Pod& pod) -> absl::Status {
    if (pod.finished()) return absl::OkStatus();
    if (!pod.bound() && pod.bind_effect == 0) {
      return absl::FailedPreconditionError(Cat("Pod ", pod.key, " has not been given a bind"));
    }
    // A host may repeat this for every pod on every pass.
    if (pod.bound() && phase == PodPhase::kRunning && pod.phase == fb::PodPhase::Running && message.empty()) {
      return absl::OkStatus();
    }
    BERTH_ASSIGN_OR_RETURN(const std::optional<std::string> stored,
                           impl_->store().Get(Family::kManifests, Cat("Pod/", pod.key)));
    BERTH_ASSIGN_OR_RETURN(Batch::Contents update,
                           PhaseUpdate(pod, stored.value_or("{}"), phase, message, core.state().wall_seconds()));
    return core.Commit(std::move(update)).status();
  });
}

}  // namespace berth
