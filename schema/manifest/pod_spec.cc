// The defaults and derived fields of a pod's spec, resources aside.

#include <set>
#include <tuple>

#include "schema/base/text.h"
#include "schema/manifest/bodies.h"
#include "schema/manifest/devices.h"

namespace berth::schema {
namespace {

void DefaultHostPorts(const Value& from, Checker& checker, std::vector<std::unique_ptr<fb::ContainerT>>& containers) {
  for (size_t i = 0; i < containers.size(); ++i) {
    for (size_t j = 0; j < containers[i]->ports.size(); ++j) {
      fb::ContainerPortT& port = *containers[i]->ports[j];
      if (port.host_port != 0 && port.host_port != port.container_port) {
        checker.Fail(from.item(i)["ports"].item(j)["hostPort"], "must equal containerPort when hostNetwork is true");
      }
      port.host_port = port.container_port;
    }
  }
}

void CheckHostPortsDiffer(const Value& from, Checker& checker, const fb::PodSpecT& spec) {
  std::set<std::tuple<int, fb::Protocol, std::string_view>> taken;
  for (size_t i = 0; i < spec.containers.size(); ++i) {
    for (size_t j = 0; j < spec.containers[i]->ports.size(); ++j) {
      const fb::ContainerPortT& port = *spec.containers[i]->ports[j];
      if (port.host_port != 0 && !taken.emplace(port.host_port, port.protocol, port.host_ip).second) {
        checker.Fail(from.item(i)["ports"].item(j), Cat("host port ", port.host_port, " is used twice in this pod"));
      }
    }
  }
}

std::unique_ptr<fb::InlineDiskT> InlineDiskOf(const Value& volume, Checker& checker) {
  for (const Value& source : volume) {
    if (!source.is_object()) continue;
    const auto field = [&](std::string_view name) { return checker.Text(checker.Require(source, name)); };
    std::string id;
    if (source.key == "gcePersistentDisk") id = field("pdName");
    if (source.key == "awsElasticBlockStore") id = field("volumeID");
    if (source.key == "iscsi") id = field("iqn");
    if (source.key == "rbd")
      id = Cat(checker.Text(source["pool"]).empty() ? "rbd" : source["pool"].text, "/", field("image"));
    if (id.empty()) continue;
    auto disk = std::make_unique<fb::InlineDiskT>();
    disk->id = Cat(source.key, "/", id);
    // Not even readers can share an EBS volume.
    disk->read_only = checker.Boolean(source["readOnly"]).value_or(false) && source.key != "awsElasticBlockStore";
    return disk;
  }
  return nullptr;
}

// What kube-scheduler's NodeDeclaredFeatures infers from a spec.
std::vector<std::string> RequiredFeatures(const Value& spec) {
  bool restarts_all = false;
  bool has_mount_options = false;
  for (const std::string_view list : {"initContainers", "containers"}) {
    for (const Value& container : spec[list]) {
      for (const Value& rule : container["restartPolicyRules"])
        restarts_all |= rule["action"].text == "RestartAllContainers";
      for (const Value& mount : container["volumeMounts"]) has_mount_options |= mount["bindMountOptions"].size > 0;
    }
  }
  std::vector<std::string> features;
  if (restarts_all) features.emplace_back("RestartAllContainersOnContainerExits");
  if (spec["hostNetwork"].is_true() && spec["hostUsers"].text == "false")
    features.emplace_back("UserNamespacesHostNetworkSupport");
  if (has_mount_options) features.emplace_back("VolumeBindMountOptions");
  return features;
}

}  // namespace

void CompletePodSpec(const Value& pod, const fb::ObjectMetaT& metadata, Checker& checker, fb::PodSpecT& spec) {
  const Value& from = pod["spec"];
  checker.AsApiServer([&] {
    CompleteResources(from, checker, spec);
    if (spec.host_network) {
      DefaultHostPorts(from["containers"], checker, spec.containers);
      DefaultHostPorts(from["initContainers"], checker, spec.init_containers);
    }
    CheckHostPortsDiffer(from["containers"], checker, spec);
  });
  for (size_t i = 0; i < spec.volumes.size(); ++i) {
    fb::VolumeT& volume = *spec.volumes[i];
    const Value& source = from["volumes"].item(i);
    volume.disk = InlineDiskOf(source, checker);
    volume.cloud_disk = CloudDiskOf(source);
    if (volume.ephemeral) CompleteClaimTemplate(source["ephemeral"]["volumeClaimTemplate"], checker, *volume.ephemeral);
  }
  // A term without a preference is an empty one, which no node matches.
  if (spec.affinity && spec.affinity->node_affinity) {
    for (const auto& term : spec.affinity->node_affinity->preferred) {
      if (!term->preference) term->preference = std::make_unique<fb::NodeSelectorTermT>();
    }
  }
  if (checker.Forgives([&] { ReadPodClaims(from, checker, spec); })) spec.device_claims.clear();
  spec.group = MembershipOf(pod, metadata, checker);
  spec.has_deadline = !from["activeDeadlineSeconds"].is_null();
  spec.required_features = RequiredFeatures(from);
  if (const Value& reference = from["workloadRef"]; !reference.is_null() && spec.group == nullptr) {
    spec.unsupported = "spec.workloadRef";
    checker.Warn(reference, "is not supported, so the pod will wait; name a PodGroup in spec.schedulingGroup");
  }
}

}  // namespace berth::schema
