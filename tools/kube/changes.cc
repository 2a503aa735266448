#include "tools/kube/changes.h"

#include "schema/base/status_macros.h"
#include "schema/json/documents.h"
#include "schema/json/json.h"

namespace berth::kube {
namespace {

using schema::Json;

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

void AdaptPod(Json& pod, const Settings& settings, Change& change) {
  const Json& spec = pod.At("spec");
  change.bound = !spec.At("nodeName").text().empty();
  const bool waits_for_us = !change.bound && settings.scheduler_names.contains(spec.At("schedulerName").text()) &&
                            spec.At("schedulingGates").items().empty() &&
                            pod.At("metadata").At("deletionTimestamp").is_null();
  if (waits_for_us) change.standing = TakeStanding(pod);
}

// The store keeps some fields that an update omits, whereas the API server omits them to say that they are unset.
void Adapt(Json& object, const ChangeReader& reader, Change& change) {
  const std::string_view kind = reader.resource.kind;
  // The items of a list do not say what they are.
  object["apiVersion"] = reader.resource.ApiVersion(reader.version);
  object["kind"] = kind;
  object["metadata"].Erase("managedFields");
  if (kind == "Pod") AdaptPod(object, reader.settings, change);
  if (kind == "Node") object["spec"]["unschedulable"] = object.At("spec").At("unschedulable").AsBool();
  if (kind == "PersistentVolume") change.bound = !object.At("spec").At("claimRef").is_null();
  if (kind == "PersistentVolumeClaim") change.bound = !object.At("spec").At("volumeName").text().empty();
}

const std::string& MetadataText(const Json& object, std::string_view field) {
  return object.At("metadata").At(field).text();
}

Change Identify(const Json& object, const Resource& resource) {
  return {.ref = {resource.stored_kind, MetadataText(object, "namespace"), MetadataText(object, "name")},
          .uid = MetadataText(object, "uid"),
          .resource_version = MetadataText(object, "resourceVersion"),
          .created = MetadataText(object, "creationTimestamp")};
}

// An object beyond berth's limits gets a refusal, and does not fail its page.
Change ReadChange(Json object, const absl::Status& fault, const ChangeReader& reader) {
  Change change = Identify(object, reader.resource);
  change.exists = true;
  if (!fault.ok()) {
    change.refusal = std::string(fault.message());
    return change;
  }
  Adapt(object, reader, change);
  absl::StatusOr<schema::Manifest> manifest = schema::ReadManifest(object, {.source = "API server", .stored = true});
  if (manifest.ok()) {
    change.json = manifest->json;
    change.manifest = std::make_shared<schema::Manifest>(*std::move(manifest));
  } else {
    change.refusal = std::string(manifest.status().message());
  }
  return change;
}

}  // namespace

absl::StatusOr<Page> ChangeReader::ReadPage(std::string_view text) const {
  Page page;
  const auto take = [&](Json object, const absl::Status& fault) {
    page.items.push_back(ReadChange(std::move(object), fault, *this));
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
    event.change = ReadChange(std::move(object), fault, *this);
  }
  return event;
}

}  // namespace berth::kube
