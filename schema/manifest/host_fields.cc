#include "schema/manifest/host_fields.h"

#include <algorithm>
#include <unordered_set>

#include "schema/base/spelling.h"
#include "schema/base/text.h"
#include "schema/kinds.h"

namespace berth::schema {
namespace {

// Dotted paths to fields that hold text. "[]" stands for each item of a list, and "{}" for each value of a mapping.
constexpr std::string_view kTextInContainer[] = {"command.[]",
                                                 "args.[]",
                                                 "workingDir",
                                                 "envFrom.[].prefix",
                                                 "envFrom.[].configMapRef.name",
                                                 "envFrom.[].secretRef.name"};
constexpr std::string_view kTextInVariable[] = {"name",
                                                "value",
                                                "valueFrom.configMapKeyRef.name",
                                                "valueFrom.configMapKeyRef.key",
                                                "valueFrom.secretKeyRef.name",
                                                "valueFrom.secretKeyRef.key"};
constexpr std::string_view kTextInMount[] = {"mountPath", "subPath", "subPathExpr", "devicePath"};
// Probes and lifecycle hooks.
constexpr std::string_view kTextInHandler[] = {"exec.command.[]", "httpGet.path", "httpGet.httpHeaders.[].value"};
constexpr std::string_view kTextInVolume[] = {
    "hostPath.path",           "configMap.name",          "configMap.items.[].key",
    "configMap.items.[].path", "secret.secretName",       "secret.items.[].key",
    "secret.items.[].path",    "csi.volumeAttributes.{}", "flexVolume.options.{}"};
constexpr std::string_view kTextInPodSpec[] = {"hostname",
                                               "subdomain",
                                               "serviceAccountName",
                                               "hostAliases.[].hostnames.[]",
                                               "dnsConfig.options.[].value",
                                               "securityContext.sysctls.[].value"};
constexpr std::string_view kTextInConfigMap[] = {"data.{}", "binaryData.{}"};
constexpr std::string_view kTextInSecret[] = {"data.{}", "stringData.{}"};
constexpr std::string_view kTextInStorageClass[] = {"parameters.{}", "mountOptions.[]"};
constexpr std::string_view kTextInPersistentVolume[] = {"spec.csi.volumeAttributes.{}", "spec.mountOptions.[]"};

void CheckTextAt(const Value& from, std::string_view path, Checker& checker) {
  if (from.is_null()) return;
  if (path.empty()) {
    checker.Text(from);
    return;
  }
  const std::string_view step = path.substr(0, path.find('.'));
  path.remove_prefix(std::min(path.size(), step.size() + 1));
  if (step != "[]" && step != "{}") return CheckTextAt(checker.Mapping(from)[step], path, checker);
  for (const Value& child : step == "[]" ? checker.List(from) : checker.Mapping(from))
    CheckTextAt(child, path, checker);
}

void CheckTexts(const Value& from, std::span<const std::string_view> paths, Checker& checker) {
  if (from.is_null()) return;
  for (const std::string_view path : paths) CheckTextAt(from, path, checker);
}

using VolumeNames = std::unordered_set<std::string_view>;

void CheckContainerForHost(const Value& container, const VolumeNames& volumes, Checker& checker) {
  CheckTexts(container, kTextInContainer, checker);
  for (const Value& variable : checker.List(container["env"])) {
    CheckTexts(variable, kTextInVariable, checker);
    checker.Require(variable, "name");
  }
  const Value& lifecycle = container["lifecycle"];
  for (const Value* handler : {&container["livenessProbe"], &container["readinessProbe"], &container["startupProbe"],
                               &lifecycle["postStart"], &lifecycle["preStop"]}) {
    CheckTexts(*handler, kTextInHandler, checker);
  }
  for (const auto& [field, path] : {std::pair("volumeMounts", "mountPath"), std::pair("volumeDevices", "devicePath")}) {
    for (const Value& mount : checker.List(container[field])) {
      CheckTexts(mount, kTextInMount, checker);
      const std::string_view name = checker.Text(checker.Require(mount, "name"));
      if (!volumes.contains(name)) checker.Fail(mount["name"], Cat("the pod has no volume named ", Quote(name)));
      checker.Require(mount, path);
    }
  }
}

// A StatefulSet gives each pod a volume for each of its `claim_templates`.
void CheckPodSpecForHost(const Value& spec, const Value& claim_templates, Checker& checker) {
  CheckTexts(spec, kTextInPodSpec, checker);
  VolumeNames volumes;
  for (const Value& claim : claim_templates) volumes.insert(claim["metadata"]["name"].text);
  for (const Value& volume : spec["volumes"]) {
    CheckTexts(volume, kTextInVolume, checker);
    volumes.insert(volume["name"].text);
  }
  for (const char* field : {"containers", "initContainers", "ephemeralContainers"}) {
    for (const Value& container : checker.List(spec[field])) CheckContainerForHost(container, volumes, checker);
  }
}

}  // namespace

void CheckHostFields(std::string_view canonical_kind, const Value& manifest, Checker& checker) {
  const Value& spec = manifest["spec"];
  if (canonical_kind == "Pod") return CheckPodSpecForHost(spec, kAbsentValue, checker);
  if (canonical_kind == "StatefulSet")
    return CheckPodSpecForHost(spec["template"]["spec"], spec["volumeClaimTemplates"], checker);
  if (FamilyOf(canonical_kind) == Family::kWorkloads)
    return CheckPodSpecForHost(spec["template"]["spec"], kAbsentValue, checker);
  if (canonical_kind == "CronJob")
    return CheckPodSpecForHost(spec["jobTemplate"]["spec"]["template"]["spec"], kAbsentValue, checker);
  if (canonical_kind == "ConfigMap") return CheckTexts(manifest, kTextInConfigMap, checker);
  if (canonical_kind == "Secret") return CheckTexts(manifest, kTextInSecret, checker);
  if (canonical_kind == "StorageClass") return CheckTexts(manifest, kTextInStorageClass, checker);
  if (canonical_kind == "PersistentVolume") CheckTexts(manifest, kTextInPersistentVolume, checker);
}

}  // namespace berth::schema
