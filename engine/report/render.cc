#include "engine/report/render.h"

#include "engine/controllers/controller.h"
#include "engine/volumes/volume_cache.h"
#include "schema/base/scalars.h"
#include "schema/base/status_macros.h"
#include "schema/kinds.h"
#include "schema/labels.h"
#include "schema/node_troubles.h"

namespace berth::report {
namespace {

using schema::Json;

// One that holds already keeps the times and words that came with the manifest.
void SetCondition(Json& status, const Json& condition) {
  Json& conditions = status["conditions"];
  const auto found = std::ranges::find_if(
      conditions.items(), [&](const Json& c) { return c.At("type").text() == condition.At("type").text(); });
  if (found == conditions.items().end()) {
    conditions.Append(condition);
  } else if (found->At("status").text() != "True" || condition.At("status").text() != "True" ||
             (!condition.At("reason").is_null() && condition.At("reason").text() != found->At("reason").text())) {
    *found = condition;
  }
}

void MergeStatus(const Json& decided, Json& status) {
  for (const auto& [field, value] : decided.members()) {
    if (field == "conditions") {
      for (const Json& condition : value.items()) SetCondition(status, condition);
    } else if (value.is_null()) {
      status.Erase(field);
    } else if (value.members().empty()) {
      status[field] = value;
    } else {
      MergeStatus(value, status[field]);
    }
  }
}

void RenderHealth(const fb::PodRecord& pod, Json& status) {
  SetCondition(status, controllers::Condition("Ready", !pod.unready(), ""));
  const auto& troubled = Each(OrEmpty(pod.trouble()).containers());
  const fb::PodSpec& spec = OrEmpty(pod.shape_nested_root()->spec());
  for (const auto& [field, list] : {std::pair("initContainerStatuses", spec.init_containers()),
                                    std::pair("containerStatuses", spec.containers())}) {
    // A pod that is only waiting for its first report keeps what its manifest says.
    if (!pod.reported()) break;
    status.Erase(field);
    for (const fb::Container* container : Each(list)) {
      Json& entry = status[field].Append(Json::Object({{"name", View(container->name())},
                                                       {"image", View(container->image())},
                                                       {"ready", !pod.unready()},
                                                       {"restartCount", 0}}));
      for (const fb::ContainerStatus* reported : troubled) {
        if (View(reported->name()) != View(container->name())) continue;
        entry["restartCount"] = reported->restarts();
        if (const auto code = reported->exit_code()) entry["state"]["terminated"]["exitCode"] = *code;
        if (const auto code = reported->last_exit_code()) entry["lastState"]["terminated"]["exitCode"] = *code;
        if (reported->reason() != nullptr)
          entry[reported->exit_code() ? "state" : "lastState"]["terminated"]["reason"] = View(reported->reason());
      }
    }
  }
}

void RenderResize(const fb::PodSpec& spec, Json& status) {
  if (!status.At("conditions").is_null()) {
    std::erase_if(status["conditions"].items(),
                  [](const Json& condition) { return condition.At("type").text().starts_with("PodResize"); });
  }
  const fb::Resize resize = spec.resize();
  if (resize == fb::Resize::None) return;
  const bool begun = resize == fb::Resize::InProgress;
  SetCondition(status, controllers::Condition(begun ? "PodResizeInProgress" : "PodResizePending", true,
                                              begun                            ? ""
                                              : resize == fb::Resize::Deferred ? "Deferred"
                                                                               : "Infeasible",
                                              ResizeMessageOf(resize)));
  for (const auto& [field, list] : {std::pair("initContainerStatuses", spec.init_containers()),
                                    std::pair("containerStatuses", spec.containers())}) {
    for (const fb::Container* container : Each(list)) {
      if (container->granted() == nullptr) continue;
      const std::string_view name = View(container->name());
      if (status.At(field).is_null()) status[field] = Json::Array();
      std::vector<Json>& entries = status[field].items();
      const auto found =
          std::ranges::find_if(entries, [&](const Json& entry) { return entry.At("name").text() == name; });
      Json& entry = found != entries.end() ? *found : entries.emplace_back(Json::Object({{"name", name}}));
      Json& requests = entry["resources"]["requests"] = Json::Object();
      for (const fb::Amount* amount : Each(container->granted()->requests()))
        requests[View(amount->name())] = Cat(amount->value(), View(amount->name()) == "cpu" ? "m" : "");
    }
  }
}

// Those of the manifest keep their times.
void RenderTaints(const fb::Node& node, Json& json) {
  const std::vector<Json> given = json.At("spec").At("taints").items();
  Json taints = Json::Array();
  schema::ForEachTaint(node, [&](std::string_view key, std::string_view value, fb::TaintEffect effect) {
    const std::string_view name = fb::EnumNameTaintEffect(effect);
    const auto is_it = [&](const Json& taint) {
      return taint.At("key").text() == key && taint.At("effect").text() == name;
    };
    if (std::ranges::any_of(taints.items(), is_it)) return;
    const auto found = std::ranges::find_if(given, is_it);
    // `spec.unschedulable` says as much.
    if (found == given.end() && key == schema::kUnschedulableTaint) return;
    Json& taint = taints.Append(found != given.end() ? *found : Json::Object({{"key", key}, {"effect", name}}));
    if (taint.At("value").text() != value) taint["value"] = value;
  });
  if (!taints.items().empty() || !given.empty()) json["spec"]["taints"] = std::move(taints);
}

// Kubernetes has no field for who has set a cordon or taint. One that came back with a manifest is stale.
void RenderHolders(const fb::Node& node, Json& json) {
  if (!json.At("status").At("berth").is_null()) json["status"].Erase("berth");
  for (const flatbuffers::String* holder : Each(node.cordoned_by()))
    json["status"]["berth"]["cordonedBy"].Append(View(holder));
  for (const fb::Taint* taint : Each(node.taints())) {
    const std::string name = Cat(View(taint->key()), ":", fb::EnumNameTaintEffect(taint->effect()));
    for (const flatbuffers::String* holder : Each(taint->held_by()))
      json["status"]["berth"]["taintedBy"][name].Append(View(holder));
  }
}

void RenderPod(const fb::PodRecord& pod, std::string_view node, const PodStatus* pending, Json& json) {
  if (pod.deletion_time()) json["metadata"]["deletionTimestamp"] = schema::FormatTimestamp(*pod.deletion_time());
  if (!node.empty()) json["spec"]["nodeName"] = node;
  const int32_t priority = OrEmpty(pod.shape_nested_root()->spec()).priority().value_or(0);
  if (priority != 0) json["spec"]["priority"] = priority;

  Json& status = json["status"];
  status["phase"] = pod.phase() == fb::PodPhase::Unset ? "Pending" : fb::EnumNamePodPhase(pod.phase());
  if (pod.start_time()) status["startTime"] = schema::FormatTimestamp(*pod.start_time());
  if (pod.reported()) status.Erase("message");
  if (pod.message() != nullptr && status.At("message").is_null()) status["message"] = View(pod.message());
  status.Erase("nominatedNodeName");
  if (pending != nullptr && !pending->nominated_node.empty()) status["nominatedNodeName"] = pending->nominated_node;

  if (!node.empty()) {
    SetCondition(status, controllers::Condition("PodScheduled", true, ""));
    if (pod.health_reported()) RenderHealth(pod, status);
    RenderResize(OrEmpty(pod.shape_nested_root()->spec()), status);
  } else if (pending != nullptr && !pending->message.empty()) {
    SetCondition(status, controllers::Condition("PodScheduled", false, pending->reason, pending->message));
  }
}

// The states that Kubernetes has no field for. One that came back with a manifest is stale.
void RenderState(const PodStatus* pod, Json& status) {
  status.Erase("berth");
  if (pod != nullptr && !pod->node.empty())
    status["berth"] = Json::Object({{"state", pod->lost ? "lost" : NameOf(pod->state)}, {"node", pod->node}});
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
    reference["uid"] = View(claim->uid());
    if (claim->uid() == nullptr) reference.Erase("uid");
  }
  json["status"]["phase"] =
      volume.phase() == fb::VolumePhase::Unset ? "Available" : fb::EnumNameVolumePhase(volume.phase());
}

void RenderClaim(const volumes::Claim& claim, Json& json) {
  if (!claim.volume_name().empty()) json["spec"]["volumeName"] = claim.volume_name();
  if (!claim.class_name().empty()) json["spec"]["storageClassName"] = claim.class_name();
  const bool lost = claim.object.body<fb::PersistentVolumeClaim>().phase() == fb::ClaimPhase::Lost;
  json["status"]["phase"] = lost ? "Lost" : claim.is_bound() ? "Bound" : "Pending";
}

void RenderObject(const StoredObject& object, Json& json) {
  if (const auto deleted = object.metadata().deletion_timestamp())
    json["metadata"]["deletionTimestamp"] = schema::FormatTimestamp(*deleted);
  if (object->body_type() == fb::Body::Node) {
    if (const auto cordoned = object.body<fb::Node>().unschedulable()) json["spec"]["unschedulable"] = *cordoned;
    RenderTaints(object.body<fb::Node>(), json);
    RenderHolders(object.body<fb::Node>(), json);
  } else if (object->body_type() == fb::Body::PersistentVolume) {
    RenderVolume(object.body<fb::PersistentVolume>(), json);
  } else if (object->body_type() == fb::Body::PersistentVolumeClaim) {
    RenderClaim({{}, object}, json);
  } else if (object->body_type() == fb::Body::ResourceClaim && json.At("status").is_null()) {
    json["status"] = Json::Object();
  }
}

absl::Status Malformed(std::string_view key) {
  return absl::DataLossError(Cat("the manifest of ", key, " is malformed or has no object; use `berth repair`"));
}

}  // namespace

std::string_view ResizeMessageOf(fb::Resize resize) {
  switch (resize) {
    case fb::Resize::None:
      break;
    case fb::Resize::Deferred:
      return "its resize is deferred until its node has room";
    case fb::Resize::InProgress:
      return "its resize is in progress";
    case fb::Resize::Infeasible:
      return "its resize is Infeasible: it asks for more than its node has in all";
    case fb::Resize::Declined:
      return "its resize is Infeasible: its host has refused it";
  }
  return {};
}

absl::StatusOr<std::optional<Object>> Render(const Listing& listing, RecordGetter get, std::string_view key,
                                             std::string_view manifest, const fb::LabelSelectorT& selector) {
  ObjectRef ref = RefOfManifestKey(key);
  const std::string record_key = schema::RecordKey(ref.kind, ref.namespace_name, ref.name);
  BERTH_ASSIGN_OR_RETURN(const std::optional<std::string> record, get(schema::FamilyOf(ref.kind), record_key));
  const fb::PodRecord* pod = record && ref.kind == "Pod" ? Verified<fb::PodRecord>(*record) : nullptr;
  const fb::Object* object = record && ref.kind != "Pod" ? Verified<fb::Object>(*record) : nullptr;
  const auto& nested = Each(OrEmpty(pod).shape());
  const fb::PodShape* shape = Verified<fb::PodShape>({reinterpret_cast<const char*>(nested.data()), nested.size()});
  if (shape == nullptr && OrEmpty(object).metadata() == nullptr) return Malformed(key);
  if (!schema::Selects(selector, pod != nullptr ? shape->labels() : object->metadata()->labels())) {
    return std::nullopt;
  }
  absl::StatusOr<Json> parsed = Json::Parse(manifest);
  if (!parsed.ok()) return Malformed(key);

  Json& json = *parsed;
  const std::string_view uid = View(pod != nullptr ? pod->uid() : object->metadata()->uid());
  Json& metadata = json["metadata"];
  metadata["name"] = ref.name;
  if (!ref.namespace_name.empty()) metadata["namespace"] = ref.namespace_name;
  metadata["uid"] = uid;
  metadata["creationTimestamp"] =
      schema::FormatTimestamp(pod != nullptr ? pod->creation_time() : object->metadata()->creation_timestamp());

  if (pod != nullptr) {
    std::optional<std::string> binding;
    if (pod->node() == nullptr) {
      BERTH_ASSIGN_OR_RETURN(binding, get(Family::kBindings, record_key));
    }
    const std::string_view node = View(binding ? OrEmpty(Verified<fb::Binding>(*binding)).node() : pod->node());
    const auto found = listing.pods.find(key);
    const PodStatus* known = found == listing.pods.end() ? nullptr : &found->second;
    RenderPod(*pod, node, known != nullptr && known->node.empty() ? known : nullptr, json);
    RenderState(known, json["status"]);
  } else {
    RenderObject(StoredObject(*record), json);
  }
  if (const auto status = listing.statuses.find(key); status != listing.statuses.end())
    MergeStatus(status->second, json["status"]);
  return Object{std::move(ref), std::string(uid), json.ToJson()};
}

}  // namespace berth::report
