// The defaults and derived fields of a pod's spec, resources aside.

#include <set>
#include <tuple>

#include "schema/base/text.h"
#include "schema/manifest/bodies.h"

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

std::unique_ptr<fb::MembershipT> MembershipOf(const Value& spec, const fb::ObjectMetaT& metadata, Checker& checker) {
  const auto find = [](const Labels& labels, std::string_view key) {
    const std::string* value = FindLabel(labels, key);
    return value ? std::string_view(*value) : std::string_view();
  };
  const std::pair<fb::Dialect, std::string_view> claims[] = {
      {fb::Dialect::Kubernetes, checker.Name(checker.Mapping(spec["schedulingGroup"])["podGroupName"], kDnsSubdomain)},
      {fb::Dialect::Naglfar, find(metadata.labels, "naglfar/podgroup")},
      {fb::Dialect::Naglfar, find(metadata.annotations, "naglfar/podgroup")},
      {fb::Dialect::SchedulerPlugins, find(metadata.labels, "scheduling.x-k8s.io/pod-group")},
      {fb::Dialect::SchedulerPluginsOld, find(metadata.labels, "pod-group.scheduling.sigs.k8s.io")},
      {fb::Dialect::Volcano, find(metadata.annotations, "scheduling.k8s.io/group-name")},
  };
  if (!spec["schedulingGroup"].is_null()) checker.Require(spec, "schedulingGroup.podGroupName");
  for (const auto& [dialect, path] : claims) {
    if (path.empty()) continue;
    auto membership = std::make_unique<fb::MembershipT>();
    membership->dialect = dialect;
    membership->path = path;
    if (dialect == fb::Dialect::Volcano) {
      membership->role = find(metadata.annotations, "volcano.sh/task-spec");
      if (membership->role.empty()) membership->role = find(metadata.labels, "volcano.sh/task-spec");
    }
    return membership;
  }
  return nullptr;
}

}  // namespace

void CompletePodSpec(const Value& from, const fb::ObjectMetaT& metadata, Checker& checker, fb::PodSpecT& spec) {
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
    if (volume.ephemeral) CompleteClaimTemplate(source["ephemeral"]["volumeClaimTemplate"], checker, *volume.ephemeral);
  }
  // A term without a preference is an empty one, which no node matches.
  if (spec.affinity && spec.affinity->node_affinity) {
    for (const auto& term : spec.affinity->node_affinity->preferred) {
      if (!term->preference) term->preference = std::make_unique<fb::NodeSelectorTermT>();
    }
  }
  spec.group = MembershipOf(from, metadata, checker);
}

}  // namespace berth::schema
