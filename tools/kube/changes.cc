#include "tools/kube/changes.h"

#include <simdjson.h>

#include "schema/base/text.h"
#include "schema/json/json.h"

namespace berth::kube {
namespace {

using schema::Json;
using simdjson::dom::element;

std::string TextAt(element value, std::string_view pointer) {
  std::string_view text;
  return value.at_pointer(pointer).get(text) == simdjson::SUCCESS ? std::string(text) : "";
}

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

Change Identify(element object, const Resource& resource) {
  return {.ref = {resource.StoredKind(), TextAt(object, "/metadata/namespace"), TextAt(object, "/metadata/name")},
          .uid = TextAt(object, "/metadata/uid"),
          .resource_version = TextAt(object, "/metadata/resourceVersion"),
          .created = TextAt(object, "/metadata/creationTimestamp")};
}

// Each object is read alone, so that one beyond berth's limits does not take its page with it.
Change ReadChange(element object, const ChangeReader& reader) {
  Change change = Identify(object, reader.resource);
  change.json = simdjson::minify(object);
  if (absl::StatusOr<Json> json = Json::Parse(change.json); json.ok()) {
    Adapt(*json, reader, change);
    change.json = json->ToJson();
  } else {
    change.refusal = std::string(json.status().message());
  }
  return change;
}

absl::StatusOr<element> ParseAnswer(simdjson::dom::parser& parser, std::string_view text) {
  // The API server's own limit.
  constexpr size_t kDeepest = 10'010;
  element root;
  simdjson::error_code error = parser.parse(text.data(), text.size()).get(root);
  if (error == simdjson::DEPTH_ERROR && parser.allocate(text.size(), kDeepest) == simdjson::SUCCESS) {
    error = parser.parse(text.data(), text.size()).get(root);
  }
  if (error != simdjson::SUCCESS) return absl::DataLossError(Cat("bad JSON: ", simdjson::error_message(error)));
  return root;
}

}  // namespace

absl::StatusOr<Page> ChangeReader::ReadPage(std::string_view text) const {
  simdjson::dom::parser parser;
  const absl::StatusOr<element> root = ParseAnswer(parser, text);
  if (!root.ok()) return root.status();
  Page page{.resource_version = TextAt(*root, "/metadata/resourceVersion"),
            .next = TextAt(*root, "/metadata/continue")};
  // Taken for an empty list, it would delete every object of the kind.
  if (page.resource_version.empty()) return absl::DataLossError("the answer is not a list");
  if (simdjson::dom::array items; (*root)["items"].get(items) == simdjson::SUCCESS) {
    for (const element item : items) page.items.push_back(ReadChange(item, *this));
  }
  return page;
}

absl::StatusOr<WatchEvent> ChangeReader::ReadEvent(std::string_view line) const {
  simdjson::dom::parser parser;
  const absl::StatusOr<element> root = ParseAnswer(parser, line);
  if (!root.ok()) return root.status();
  element object;
  if ((*root)["object"].get(object) != simdjson::SUCCESS) return absl::DataLossError("an event has no object");

  const std::string type = TextAt(*root, "/type");
  if (type == "ERROR") {
    int64_t code = 0;
    const bool expired = object["code"].get(code) == simdjson::SUCCESS && code == 410;
    return absl::Status(expired ? absl::StatusCode::kOutOfRange : absl::StatusCode::kUnknown,
                        TextAt(object, "/message"));
  }
  WatchEvent event{.resource_version = TextAt(object, "/metadata/resourceVersion")};
  if (event.resource_version.empty()) return absl::DataLossError("an event has no resourceVersion");
  if (type == "ADDED" || type == "MODIFIED") event.change = ReadChange(object, *this);
  if (type == "DELETED") event.change = Identify(object, resource);
  return event;
}

}  // namespace berth::kube
