#include "berth/objects.h"

#include "schema/base/status_macros.h"
#include "schema/json/json.h"

namespace berth {
namespace {

using schema::Json;

Json AsJson(const std::string& text) { return text; }

Json AsJson(const StringMap& map) {
  Json json;
  for (const auto& [key, value] : map) json[key] = value;
  return json;
}

Json AsJson(const std::vector<std::string>& words) {
  Json json;
  for (const std::string& word : words) json.Append(word);
  return json;
}

template <typename Value>
void Put(Json& json, std::string_view key, const Value& value) {
  if (!value.empty()) json[key] = AsJson(value);
}

Json AsJson(const Metadata& metadata) {
  Json json = Json::Object();
  Put(json, "name", metadata.name);
  Put(json, "namespace", metadata.namespace_name);
  Put(json, "uid", metadata.uid);
  Put(json, "labels", metadata.labels);
  Put(json, "annotations", metadata.annotations);
  return json;
}

// Or a toleration.
template <typename Taint>
Json TaintAsJson(const Taint& taint) {
  Json json = Json::Object();
  Put(json, "key", taint.key);
  Put(json, "value", taint.value);
  Put(json, "effect", taint.effect);
  return json;
}

Json AsJson(const Container& container) {
  Json json = Json::Object();
  Put(json, "name", container.name);
  Put(json, "image", container.image);
  Put(json, "command", container.command);
  Put(json, "args", container.args);
  for (const auto& [name, value] : container.env) json["env"].Append(Json::Object({{"name", name}, {"value", value}}));
  if (!container.requests.empty()) json["resources"]["requests"] = AsJson(container.requests);
  if (!container.limits.empty()) json["resources"]["limits"] = AsJson(container.limits);
  return json;
}

Json AsJson(const PodSpec& spec) {
  Json json = Json::Object();
  for (const Container& container : spec.containers) json["containers"].Append(AsJson(container));
  Put(json, "nodeName", spec.node_name);
  Put(json, "nodeSelector", spec.node_selector);
  for (const Toleration& toleration : spec.tolerations) {
    json["tolerations"].Append(TaintAsJson(toleration))["operator"] = toleration.value.empty() ? "Exists" : "Equal";
  }
  Put(json, "priorityClassName", spec.priority_class_name);
  for (const auto& [volume, claim] : spec.claims) {
    json["volumes"].Append(Json::Object({{"name", volume}}))["persistentVolumeClaim"]["claimName"] = claim;
  }
  return json;
}

Json NewManifest(std::string_view api_version, std::string_view kind, const Metadata& metadata) {
  return Json::Object({{"apiVersion", api_version}, {"kind", kind}, {"metadata", AsJson(metadata)}});
}

StringMap ReadMap(const Json& json) {
  StringMap map;
  for (const auto& [key, value] : json.members()) map[key] = value.text();
  return map;
}

std::vector<std::string> ReadWords(const Json& json) {
  std::vector<std::string> words;
  for (const Json& word : json.items()) words.push_back(word.text());
  return words;
}

Container ReadContainer(const Json& json) {
  Container container{.name = json.At("name").text(),
                      .image = json.At("image").text(),
                      .command = ReadWords(json.At("command")),
                      .args = ReadWords(json.At("args")),
                      .requests = ReadMap(json.At("resources").At("requests")),
                      .limits = ReadMap(json.At("resources").At("limits"))};
  for (const Json& variable : json.At("env").items()) {
    if (variable.At("valueFrom").is_null()) {
      container.env.push_back({variable.At("name").text(), variable.At("value").text()});
    }
  }
  return container;
}

PodSpec ReadSpec(const Json& json) {
  PodSpec spec{.node_name = json.At("nodeName").text(),
               .node_selector = ReadMap(json.At("nodeSelector")),
               .priority_class_name = json.At("priorityClassName").text()};
  for (const Json& container : json.At("containers").items()) spec.containers.push_back(ReadContainer(container));
  for (const Json& each : json.At("tolerations").items()) {
    spec.tolerations.push_back({each.At("key").text(), each.At("value").text(), each.At("effect").text()});
  }
  for (const Json& volume : json.At("volumes").items()) {
    const Json& claim = volume.At("persistentVolumeClaim");
    if (!claim.is_null()) spec.claims[volume.At("name").text()] = claim.At("claimName").text();
  }
  return spec;
}

}  // namespace

std::string ToJson(const Node& node) {
  Json json = NewManifest("v1", "Node", node.metadata);
  for (const Taint& taint : node.taints) json["spec"]["taints"].Append(TaintAsJson(taint));
  if (!node.allocatable.empty()) json["status"]["allocatable"] = AsJson(node.allocatable);
  return json.ToJson();
}

std::string ToJson(const Pod& pod) {
  Json json = NewManifest("v1", "Pod", pod.metadata);
  json["spec"] = AsJson(pod.spec);
  return json.ToJson();
}

std::string ToJson(const Deployment& deployment) {
  const Pod& pod = deployment.pod_template;
  Json json = NewManifest("apps/v1", "Deployment", deployment.metadata);
  json["spec"] =
      Json::Object({{"replicas", deployment.replicas},
                    {"selector", Json::Object({{"matchLabels", AsJson(pod.metadata.labels)}})},
                    {"template", Json::Object({{"metadata", AsJson(pod.metadata)}, {"spec", AsJson(pod.spec)}})}});
  return json.ToJson();
}

absl::StatusOr<Pod> ParsePod(std::string_view json) {
  BERTH_ASSIGN_OR_RETURN(const Json manifest, Json::Parse(json));
  if (manifest.At("kind").text() != "Pod") return absl::InvalidArgumentError("the manifest's kind is not Pod");
  const Json& metadata = manifest.At("metadata");
  return Pod{{metadata.At("name").text(), metadata.At("namespace").text(), metadata.At("uid").text(),
              ReadMap(metadata.At("labels")), ReadMap(metadata.At("annotations"))},
             ReadSpec(manifest.At("spec"))};
}

}  // namespace berth
