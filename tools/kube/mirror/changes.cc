#include "tools/kube/mirror/changes.h"

#include "schema/base/scalars.h"
#include "schema/base/status_macros.h"
#include "schema/base/text.h"
#include "schema/json/documents.h"
#include "schema/json/json.h"

namespace berth::kube {
namespace {

Standing TakeStanding(Json& pod) {
  Json& status = pod["status"];
  Standing standing{.nominated_node = status.At("nominatedNodeName").text()};
  for (const Json& condition : status.At("conditions").items()) {
    if (condition.At("type").text() != "PodScheduled" || condition.At("status").text() != "False") continue;
    standing.reason = condition.At("reason").text();
    standing.message = condition.At("message").text();
  }
  std::erase_if(status["conditions"].items(),
                [](const Json& item) { return item.At("type").text() == "PodScheduled"; });
  if (status.At("conditions").items().empty()) status.Erase("conditions");
  return standing;
}

// The API server notes who has written each field. These are its entries.
const std::vector<Json>& WritersOf(const Json& object) { return object.At("metadata").At("managedFields").items(); }

int64_t BindingTimeOf(const Json& pod) {
  // A Binding is nobody's write. A pod that was made with its nodeName gets the condition from its kubelet.
  for (const Json& writer : WritersOf(pod)) {
    if (!writer.At("fieldsV1").At("f:spec").At("f:nodeName").is_null()) return 0;
  }
  for (const Json& condition : pod.At("status").At("conditions").items()) {
    if (condition.At("type").text() != "PodScheduled") continue;
    return schema::ParseTimestamp(condition.At("lastTransitionTime").text()).value_or(0);
  }
  return 0;
}

void AdaptPod(Json& pod, const Settings& settings, Change& change) {
  const Json& spec = pod.At("spec");
  const std::string& phase = pod.At("status").At("phase").text();
  change.pod = {.node = spec.At("nodeName").text(),
                .finished = phase == "Succeeded" || phase == "Failed",
                .ours = settings.scheduler_names.contains(spec.At("schedulerName").text()),
                .priority = static_cast<int32_t>(spec.At("priority").AsInt())};
  change.bound = !change.pod.node.empty();
  if (!change.pod.ours) return;
  if (change.bound) {
    change.pod.bound_at = BindingTimeOf(pod);
  } else if (spec.At("schedulingGates").items().empty() && pod.At("metadata").At("deletionTimestamp").is_null()) {
    for (const Json* list : {&spec.At("resourceClaims"), &pod.At("status").At("resourceClaimStatuses")}) {
      for (const Json& entry : list->items()) {
        if (const std::string& name = entry.At("resourceClaimName").text(); !name.empty())
          change.pod.claims.push_back(name);
      }
    }
    change.standing = TakeStanding(pod);
  }
}

void TakeShownStatus(Json& object, const ChangeReader& reader, Change& change) {
  ShownStatus shown{reader.resource.PathOf(reader.version, change.ref), object.At("status")};
  for (const Json& writer : WritersOf(object)) {
    if (writer.At("fieldsV1").At("f:status").is_null()) continue;
    if (writer.At("manager").text() != "berth") return;
    shown.written_by_berth = true;
  }
  if (shown.written_by_berth) object.Erase("status");
  change.shown = std::make_shared<const ShownStatus>(std::move(shown));
}

// The store keeps some fields that an update omits, whereas the API server omits them to say that they are unset.
void Adapt(Json& object, const ChangeReader& reader, Change& change) {
  const std::string_view kind = reader.resource.kind;
  // The items of a list do not say what they are.
  object["apiVersion"] = reader.resource.ApiVersion(reader.version);
  object["kind"] = kind;
  if (kind == "Pod") AdaptPod(object, reader.settings, change);
  if (kind == "Node") object["spec"]["unschedulable"] = object.At("spec").At("unschedulable").AsBool();
  if (kind == "PersistentVolume") change.bound = !object.At("spec").At("claimRef").is_null();
  if (kind == "PersistentVolumeClaim") change.bound = !object.At("spec").At("volumeName").text().empty();
  if (const Json& status = object.At("status"); kind == "ResourceClaim" && !status.At("allocation").is_null()) {
    std::vector<std::string>& holders = change.reserved_for.emplace();
    for (const Json& holder : status.At("reservedFor").items()) holders.push_back(holder.At("uid").text());
  }
  if (reader.resource.shows_status) TakeShownStatus(object, reader, change);
  object["metadata"].Erase("managedFields");
}

const std::string& MetadataText(const Json& object, std::string_view field) {
  return object.At("metadata").At(field).text();
}

Change Identify(const Json& object, const Resource& resource) {
  // The store keeps a few kinds in a namespace that have none in a cluster.
  const std::string& given = MetadataText(object, "namespace");
  return {.ref = {resource.stored_kind, given.empty() && resource.namespaced ? "default" : given,
                  MetadataText(object, "name")},
          .uid = MetadataText(object, "uid"),
          .resource_version = MetadataText(object, "resourceVersion"),
          .created = MetadataText(object, "creationTimestamp")};
}

absl::StatusOr<schema::Manifest> ReadAccepted(const Json& object) {
  absl::StatusOr<schema::Manifest> manifest =
      schema::ReadManifest(object, {.source = "API server", .stored = true, .accepted = true});
  if (!manifest.ok() || manifest->object->body.type != fb::Body::NONE) return manifest;
  // The reader would keep it as an inert object, as it does a stored one of a newer kind. Only a stricter read says
  // why.
  return schema::ReadManifest(object, {.source = "API server", .strict = false});
}

// What a placed pod or an allocated claim has asked for need not be understood, so long as what it holds is.
absl::StatusOr<schema::Manifest> ReadWhatItHolds(Json& object, const Change& change) {
  absl::StatusOr<schema::Manifest> manifest = ReadAccepted(object);
  if (manifest.ok() || (change.pod.node.empty() && !change.reserved_for)) return manifest;
  Json& spec = object["spec"];
  for (const char* field : {"tolerations", "nodeSelector", "topologySpreadConstraints", "devices"}) spec.Erase(field);
  if (!spec.At("affinity").is_null()) spec["affinity"].Erase("nodeAffinity");
  return ReadAccepted(object);
}

}  // namespace

std::string FullName(const ObjectRef& ref) {
  return Cat(ref.namespace_name, ref.namespace_name.empty() ? "" : "/", ref.name);
}

Change ChangeReader::Read(Json object, const absl::Status& fault) const {
  Change change = Identify(object, resource);
  change.exists = true;
  Adapt(object, *this, change);
  absl::StatusOr<schema::Manifest> manifest = fault.ok() ? ReadWhatItHolds(object, change) : fault;
  if (!manifest.ok()) {
    change.refusal = std::string(manifest.status().message());
    return change;
  }
  if (const fb::PodT* pod = manifest->object->body.AsPod(); pod != nullptr && pod->spec->group != nullptr) {
    change.pod.group = pod->spec->group->path;
  }
  change.json = manifest->json;
  change.manifest = std::make_shared<schema::Manifest>(*std::move(manifest));
  return change;
}

std::string ChangeReader::Collection() const { return Cat(resource.Prefix(version), "/", resource.plural); }

absl::StatusOr<Page> ChangeReader::ReadPage(std::string_view text) const {
  Page page;
  const auto take = [&](Json object, const absl::Status& fault) {
    page.items.push_back(Read(std::move(object), fault));
  };
  BERTH_ASSIGN_OR_RETURN(const Json list, schema::ReadApiAnswer(text, take));
  page.resource_version = MetadataText(list, "resourceVersion");
  page.next = MetadataText(list, "continue");
  // Taken for an empty list, it would delete every object of the kind.
  if (page.resource_version.empty()) return absl::DataLossError("the answer is not a list");
  return page;
}

absl::StatusOr<WatchEvent> ChangeReader::ReadEvent(std::string_view line) const {
  Json object;
  absl::Status fault;
  const auto take = [&](Json taken, absl::Status why) {
    object = std::move(taken);
    fault = std::move(why);
  };
  BERTH_ASSIGN_OR_RETURN(const Json envelope, schema::ReadApiAnswer(line, take));
  if (object.is_null()) return absl::DataLossError("an event has no object");

  const std::string& type = envelope.At("type").text();
  if (type == "ERROR") {
    const bool expired = object.At("code").AsInt() == 410;
    return absl::Status(expired ? absl::StatusCode::kOutOfRange : absl::StatusCode::kUnknown,
                        object.At("message").text());
  }
  WatchEvent event{.resource_version = MetadataText(object, "resourceVersion")};
  if (event.resource_version.empty()) return absl::DataLossError("an event has no resourceVersion");
  if (type == "DELETED") {
    event.change = Identify(object, resource);
  } else if (type == "ADDED" || type == "MODIFIED") {
    event.change = Read(std::move(object), fault);
  }
  return event;
}

}  // namespace berth::kube
