// The JSON of a pod that has been made runnable.
#include "berth/runnable.h"

#include <absl/strings/escaping.h>

#include "schema/base/text.h"
#include "schema/json/json.h"

namespace berth {
namespace {

using schema::Json;

void AddUnlessEmpty(Json& json, std::string_view key, const std::string& text) {
  if (!text.empty()) json[key] = text;
}

Json MountAsJson(const RunnablePod::Mount& mount) {
  Json json = Json::Object({{"path", mount.path}});
  AddUnlessEmpty(json, "source", mount.source);
  json["readOnly"] = mount.read_only;
  json["volume"] = mount.volume;
  json["type"] = mount.type;
  AddUnlessEmpty(json, "subPath", mount.sub_path);
  if (mount.device) json["device"] = true;
  AddUnlessEmpty(json, "claim", mount.claim);
  AddUnlessEmpty(json, "persistentVolume", mount.persistent_volume);
  if (!mount.source_json.empty()) {
    json["volumeSource"] = Json::Parse(mount.source_json).value_or(Json());
    return json;
  }
  Json& files = json["files"] = Json::Array();
  for (const RunnablePod::File& file : mount.files) {
    const bool is_text = IsValidUtf8(file.content);
    files.Append(Json::Object(
        {{"path", file.path},
         {"mode", int64_t{file.mode}},
         {is_text ? "content" : "contentBase64", is_text ? file.content : absl::Base64Escape(file.content)}}));
  }
  return json;
}

Json ContainersAsJson(const std::vector<RunnablePod::Container>& containers) {
  Json list = Json::Array();
  for (const RunnablePod::Container& container : containers) {
    Json& json = list.Append(Json::Object({{"name", container.name},
                                           {"image", container.image},
                                           {"argv", Json::Array()},
                                           {"usesEntrypoint", container.uses_entrypoint},
                                           {"workingDir", container.working_directory},
                                           {"restartPolicy", container.restart_policy},
                                           {"env", Json::Object()},
                                           {"mounts", Json::Array()}}));
    for (const std::string& word : container.argv) json["argv"].Append(word);
    for (const auto& [name, value] : container.env) json["env"][name] = value;
    for (const RunnablePod::Mount& mount : container.mounts) json["mounts"].Append(MountAsJson(mount));
  }
  return list;
}

}  // namespace

std::string ToJson(const RunnablePod& pod) {
  Json json = Json::Object({{"pod", Cat(pod.pod.namespace_name, "/", pod.pod.name)},
                            {"uid", pod.uid},
                            {"node", pod.node},
                            {"hostname", pod.hostname},
                            {"terminationGracePeriodSeconds", int64_t{pod.grace_period.count()}}});
  json["initContainers"] = ContainersAsJson(pod.init_containers);
  json["containers"] = ContainersAsJson(pod.containers);
  return json.ToJson();
}

}  // namespace berth
