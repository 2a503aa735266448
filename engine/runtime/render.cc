#include "engine/runtime/render.h"

#include "engine/core/inspect.h"
#include "engine/core/workload_notes.h"
#include "engine/workloads/job.h"
#include "schema/base/scalars.h"
#include "schema/json/json.h"
#include "schema/kinds.h"

namespace berth {
namespace {

using schema::Json;

void SetCondition(Json& status, std::string_view type, bool holds, std::string_view reason, std::string_view message) {
  Json& conditions = status["conditions"];
  const auto found =
      std::ranges::find_if(conditions.items(), [&](const Json& c) { return c.At("type").text() == type; });
  const std::string_view value = holds ? "True" : "False";
  if (found != conditions.items().end() && holds && found->At("status").text() == value) return;
  Json& condition = found != conditions.items().end() ? *found : conditions.Append(Json());
  condition = Json::Object({{"type", type}, {"status", value}});
  if (!reason.empty()) condition["reason"] = reason;
  if (!message.empty()) condition["message"] = message;
}

void RenderPod(const core::State& state, const core::Pod& pod, Json& json) {
  if (pod.deletion_time) json["metadata"]["deletionTimestamp"] = schema::FormatTimestamp(*pod.deletion_time);
  if (pod.bound()) json["spec"]["nodeName"] = pod.assigned_node().text();
  if (pod.priority() != 0) json["spec"]["priority"] = pod.priority();

  Json& status = json["status"];
  status["phase"] = pod.phase == fb::PodPhase::Unset ? "Pending" : fb::EnumNamePodPhase(pod.phase);
  if (pod.start_time) status["startTime"] = schema::FormatTimestamp(*pod.start_time);
  if (pod.message && status.At("message").is_null()) status["message"] = pod.message.text();
  status.Erase("nominatedNodeName");
  if (pod.nominated != nullptr) status["nominatedNodeName"] = pod.nominated->name.text();

  const PodStatus summary = core::StatusOf(state, pod);
  if (pod.bound()) {
    SetCondition(status, "PodScheduled", true, "", "");
  } else if (pod.pending() && !summary.message.empty()) {
    const bool gated = summary.state == PodState::kGated && Each(pod.shape->spec().scheduling_gates()).size() > 0;
    const bool errored =
        pod.queue && pod.entry->errored && pod.entry->queue == fb::QueueName::Backoff && pod.group == nullptr;
    SetCondition(status, "PodScheduled", false,
                 gated     ? "SchedulingGated"
                 : errored ? "SchedulerError"
                           : "Unschedulable",
                 summary.message);
  }
}

void RenderVolume(const fb::PersistentVolume& volume, Json& json) {
  const fb::ClaimReference* claim = volume.claim_ref();
  if (claim == nullptr) {
    json["spec"].Erase("claimRef");
  } else {
    Json& reference = json["spec"]["claimRef"];
    reference["apiVersion"] = "v1";
    reference["kind"] = "PersistentVolumeClaim";
    if (claim->namespace_name() != nullptr) reference["namespace"] = View(claim->namespace_name());
    reference["name"] = View(claim->name());
    if (claim->uid() != nullptr) reference["uid"] = View(claim->uid());
  }
  json["status"]["phase"] =
      volume.phase() == fb::VolumePhase::Unset ? "Available" : fb::EnumNameVolumePhase(volume.phase());
}

void RenderClaim(const core::State& state, const volumes::Claim& claim, Json& json) {
  if (!claim.volume_name().empty()) json["spec"]["volumeName"] = claim.volume_name();
  if (!claim.class_name().empty()) json["spec"]["storageClassName"] = claim.class_name();
  const bool bound = state.volumes.IsBound(claim);
  const bool lost =
      claim.object.body<fb::PersistentVolumeClaim>().phase() == fb::ClaimPhase::Lost ||
      (bound && state.settings.volume_controller && state.volumes.FindVolume(claim.volume_name()) == nullptr);
  json["status"]["phase"] = lost ? "Lost" : bound ? "Bound" : "Pending";
}

// When each of Naglfar's groups that is serving its reschedule delay may be tried again.
void RenderRescheduleTimes(core::State& state, const StoredObject& object, Json& json) {
  const cluster::Group* group =
      state.cluster.FindGroup(cluster::GroupKey(fb::Dialect::Naglfar, object.namespace_name(), object.name()));
  if (group == nullptr) return;
  for (const core::Pod* pod : group->members) {
    const int64_t wait_ms = pod->queue && pod->entry && pod->entry->errored
                                ? pod->entry->backoff_until_ms - state.header.retry_clock_ms
                                : 0;
    if (wait_ms <= 0) continue;
    json["status"]["rescheduleTimes"][View(pod->shape->spec().group()->path())] =
        schema::FormatTimestamp((state.header.wall_ms + wait_ms) / 1000);
  }
}

void RenderGroup(core::State& state, const StoredObject& object, Json& json) {
  const fb::Dialect dialect = object.body<fb::PodGroup>().dialect();
  if (dialect == fb::Dialect::Naglfar) return RenderRescheduleTimes(state, object, json);

  const GroupStatus group = core::StatusOfGroup(state, object).front();
  const bool volcano = dialect == fb::Dialect::Volcano;
  const bool running = group.bound > 0 && group.bound + (volcano ? group.succeeded : 0) >= group.min_member;
  Json& status = json["status"];
  if (dialect == fb::Dialect::Kubernetes) {
    return SetCondition(status, "PodGroupScheduled", running, running ? "Scheduled" : "Unschedulable", group.message);
  }
  std::string_view phase = "Pending";
  if (running) {
    phase = "Running";
  } else if (group.members == 0 && group.succeeded > 0 && group.succeeded >= group.min_member) {
    phase = volcano ? "Completed" : "Finished";
  } else if (group.members == 0 && group.failed > 0 && !volcano) {
    phase = "Failed";
  } else if (group.bound > 0 && volcano) {
    phase = "Unknown";
  } else if (group.placed > 0) {
    phase = volcano ? "Inqueue" : "Scheduling";
  }
  status["phase"] = phase;
  status["running"] = group.bound;
  status["succeeded"] = group.succeeded;
  status["failed"] = group.failed;
  if (volcano && !group.message.empty())
    SetCondition(status, "Unschedulable", true, "NotEnoughResources", group.message);
}

// With this status, a Job that is dumped and applied elsewhere does not run again what it has done.
void RenderJob(core::State& state, std::string_view key, const StoredObject& object, Json& json) {
  const workloads::Notes progress =
      ProgressOf(workloads::Gather(state.cluster, object, core::ReadNotes(state, key, object.uid())));
  if (progress.end == workloads::kEndedElsewhere) return;
  if (progress.succeeded > 0) json["status"]["succeeded"] = progress.succeeded;
  if (progress.failed > 0) json["status"]["failed"] = progress.failed;
  if (!progress.completed.empty()) json["status"]["completedIndexes"] = workloads::FormatIndexes(progress.completed);
  if (progress.end == workloads::kComplete) SetCondition(json["status"], "Complete", true, "CompletionsReached", "");
  if (progress.end == workloads::kBackoffLimitExceeded) {
    SetCondition(json["status"], "Failed", true, "BackoffLimitExceeded", "");
  }
}

}  // namespace

absl::StatusOr<Object> Render(core::State& state, std::string_view key, std::string_view manifest) {
  const auto [kind, path] = SplitKey(key);
  const auto [namespace_name, name] = SplitKey(path);
  const Family family = schema::FamilyOf(kind);
  const std::string record_key = schema::RecordKey(kind, namespace_name, name);
  const core::Pod* pod = family == Family::kPods ? state.cluster.FindPod(record_key) : nullptr;
  const StoredObject* object = family == Family::kPods ? nullptr : state.FindObject(family, record_key);
  absl::StatusOr<Json> parsed = Json::Parse(manifest);
  if (!parsed.ok() || (pod == nullptr && object == nullptr)) {
    return absl::DataLossError(Cat("the manifest of ", key, " is malformed or has no object; use `berth repair`"));
  }

  Json& json = *parsed;
  const std::string_view uid = pod != nullptr ? pod->uid : object->uid();
  Json& metadata = json["metadata"];
  metadata["name"] = name;
  if (!namespace_name.empty()) metadata["namespace"] = namespace_name;
  metadata["uid"] = uid;
  metadata["creationTimestamp"] =
      schema::FormatTimestamp(pod != nullptr ? pod->creation_time : object->metadata().creation_timestamp());

  if (pod != nullptr) {
    RenderPod(state, *pod, json);
  } else if (family == Family::kNodes) {
    if (const auto cordoned = object->body<fb::Node>().unschedulable()) json["spec"]["unschedulable"] = *cordoned;
  } else if (family == Family::kPvs) {
    RenderVolume(object->body<fb::PersistentVolume>(), json);
  } else if (family == Family::kPvcs) {
    RenderClaim(state, *state.volumes.FindClaim(record_key), json);
  } else if (family == Family::kPodGroups) {
    RenderGroup(state, *object, json);
  } else if (kind == "Job" && state.settings.workload_controllers) {
    RenderJob(state, key, *object, json);
  }
  return Object{{std::string(kind), std::string(namespace_name), std::string(name)}, std::string(uid), json.ToJson()};
}

}  // namespace berth
