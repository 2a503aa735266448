#include "schema/manifest/bodies.h"

#include <absl/strings/numbers.h>

#include <algorithm>
#include <functional>

#include "schema/base/text.h"
#include "schema/kinds.h"
#include "schema/manifest/devices.h"
#include "schema/node_troubles.h"

namespace berth::schema {
namespace {

// This annotation predates spec.storageClassName, and still wins over it.
const Value& BetaStorageClassOf(const Value& manifest) {
  return manifest["metadata"]["annotations"]["volume.beta.kubernetes.io/storage-class"];
}

template <typename Native>
Native& AddBody(fb::ObjectT& object) {
  object.body.Set(Native());
  return *static_cast<Native*>(object.body.value);
}

struct BodySource {
  const Value& manifest;
  Mapper& mapper;
  fb::ObjectT& object;

  template <typename Native>
  Native& Read(std::string_view table) const {
    Native& body = AddBody<Native>(object);
    mapper.Read(table, manifest, body);
    return body;
  }
};

// A status is a report and is never refused, so what is not a number counts as absent.
std::unique_ptr<fb::PodTroubleT> ReadTrouble(const Value& status) {
  fb::PodTroubleT trouble;
  for (const std::string_view list : {"initContainerStatuses", "containerStatuses"}) {
    for (const Value& from : status[list]) {
      fb::ContainerStatusT container;
      if (int32_t n = 0; absl::SimpleAtoi(ToAbsl(from["restartCount"].text), &n)) container.restarts = std::max(n, 0);
      if (int32_t n = 0; absl::SimpleAtoi(ToAbsl(from["state"]["terminated"]["exitCode"].text), &n))
        container.exit_code = n;
      if (container.restarts == 0 && !container.exit_code) continue;
      container.name = from["name"].text;
      const Value& end = from[container.exit_code ? "state" : "lastState"]["terminated"];
      if (int32_t n = 0; !container.exit_code && absl::SimpleAtoi(ToAbsl(end["exitCode"].text), &n))
        container.last_exit_code = n;
      container.reason = Abridged(end["reason"].text);
      trouble.containers.push_back(std::make_unique<fb::ContainerStatusT>(std::move(container)));
    }
  }
  for (const Value& from : status["phase"].text == "Failed" ? status["conditions"] : kAbsentValue) {
    fb::LabelT& condition = *trouble.conditions.emplace_back(std::make_unique<fb::LabelT>());
    condition.key = from["type"].text;
    condition.value = from["status"].is_true() ? "True" : from["status"].text;
  }
  if (status["phase"].text == "Failed") trouble.reason = Abridged(status["reason"].text);
  if (trouble.containers.empty() && trouble.conditions.empty() && trouble.reason.empty()) return nullptr;
  return std::make_unique<fb::PodTroubleT>(std::move(trouble));
}

// The first release kept objects of these kinds unread. An invalid one that it stored stays so.
template <typename Native, typename Read>
void ReadLaterKind(const BodySource& source, Read read) {
  const auto read_body = [&] { read(source.manifest, source.mapper, AddBody<Native>(source.object)); };
  if (source.mapper.checker().Forgives(read_body)) source.object.body.Reset();
}

void ReadPod(const BodySource& source) {
  auto& pod = source.Read<fb::PodT>("Pod");
  Checker& checker = source.mapper.checker();
  if (!checker.ok()) return;
  CompletePodSpec(source.manifest, *source.object.metadata, checker, *pod.spec);
  ReadGeneratedClaimNames(source.manifest["status"], *pod.spec);
  const std::string_view ready = ConditionOf(source.manifest, "Ready");
  pod.unready = !ready.empty() && ready != "True";
  pod.ready = ready == "True";
  pod.trouble = ReadTrouble(source.manifest["status"]);
  checker.Forgives([&] { ReadResize(source.manifest["status"], source.mapper, *pod.spec); });
}

void ReadNode(const BodySource& source) {
  auto& node = source.Read<fb::NodeT>("Node");
  node.ready = ConditionOf(source.manifest, "Ready") == "True";
  for (const TroubleSigns& signs : kTroubleSigns) {
    if (!signs.condition.empty() && ConditionOf(source.manifest, signs.condition) == signs.status)
      node.reported_troubles |= signs.trouble;
  }
  if (node.allocatable.empty()) {
    for (const auto& amount : node.capacity) node.allocatable.push_back(std::make_unique<fb::AmountT>(*amount));
  }
  if (!node.allocatable.empty() && std::ranges::count(node.allocatable, "pods", &fb::AmountT::name) == 0) {
    source.mapper.checker().Warn(source.manifest["status"], "gives no number of pods, so the node can hold none");
  }
}

void ReadVolume(const BodySource& source) {
  auto& volume = source.Read<fb::PersistentVolumeT>("PersistentVolume");
  if (const Value& beta = BetaStorageClassOf(source.manifest); !beta.is_null()) {
    volume.storage_class_name = source.mapper.checker().Name(beta, kPathSegment);
  }
  if (volume.reclaim_policy == fb::ReclaimPolicy::Unset) volume.reclaim_policy = fb::ReclaimPolicy::Retain;
  ReadCloudDisk(source.manifest, volume);
}

void ReadService(const BodySource& source) {
  auto& service = source.Read<fb::ServiceT>("Service");
  const Value& spec = source.manifest["spec"];
  service.load_balancer = spec["type"].text == "LoadBalancer";
  if (!service.load_balancer && spec["type"].text != "NodePort") return;
  const bool only_given = service.load_balancer && spec["allocateLoadBalancerNodePorts"].text == "false";
  for (const Value& port : spec["ports"]) service.node_ports += only_given && port["nodePort"].is_null() ? 0 : 1;
}

void ReadClaim(const BodySource& source) {
  auto& claim = source.Read<fb::PersistentVolumeClaimT>("PersistentVolumeClaim");
  if (claim.spec) CompleteClaimSpec(source.manifest, source.mapper.checker(), *claim.spec);
}

void ReadStorageClass(const BodySource& source) {
  auto& storage_class = source.Read<fb::StorageClassT>("StorageClass");
  const Value& annotations = source.manifest["metadata"]["annotations"];
  storage_class.is_default = annotations["storageclass.kubernetes.io/is-default-class"].text == "true" ||
                             annotations["storageclass.beta.kubernetes.io/is-default-class"].text == "true";
  if (storage_class.reclaim_policy == fb::ReclaimPolicy::Unset)
    storage_class.reclaim_policy = fb::ReclaimPolicy::Delete;
}

void ReadNamespace(const BodySource& source) {
  source.Read<fb::NamespaceT>("Namespace");
  const std::string key = "kubernetes.io/metadata.name";
  Labels& labels = source.object.metadata->labels;
  auto at =
      std::ranges::lower_bound(labels, key, {}, [](const auto& label) -> const std::string& { return label->key; });
  if (at == labels.end() || (*at)->key != key) at = labels.insert(at, std::make_unique<fb::LabelT>());
  (*at)->key = key;
  (*at)->value = source.object.metadata->name;
}

void ReadDisruptionBudget(const BodySource& source, std::string_view api_version) {
  auto& budget = source.Read<fb::PodDisruptionBudgetT>("PodDisruptionBudget");
  for (const Value& pod : source.mapper.checker().Mapping(source.manifest["status"]["disruptedPods"])) {
    budget.disrupted_pods.emplace_back(pod.key);
  }
  std::ranges::sort(budget.disrupted_pods);
  // An empty selector chose no pod before policy/v1, where it chooses all.
  if (api_version == "policy/v1beta1" && budget.selector && budget.selector->match_labels.empty() &&
      budget.selector->match_expressions.empty()) {
    budget.selector.reset();
  }
}

}  // namespace

std::string_view ConditionOf(const Value& manifest, std::string_view type) {
  for (const Value& condition : manifest["status"]["conditions"]) {
    if (condition["type"].text != type) continue;
    // An unquoted True or False has become a boolean.
    const Value& status = condition["status"];
    return status.is_true() ? "True" : status.text == "false" ? "False" : status.text;
  }
  return {};
}

void CompleteClaimSpec(const Value& claim, Checker& checker, fb::ClaimSpecT& spec) {
  const Value& beta = BetaStorageClassOf(claim);
  if (!beta.is_null()) spec.storage_class_name = checker.Name(beta, kPathSegment);
  spec.names_storage_class = !beta.is_null() || !claim["spec"]["storageClassName"].is_null();
}

void CompleteClaimTemplate(const Value& from, Checker& checker, fb::ClaimTemplateT& claim) {
  if (!claim.metadata) claim.metadata = std::make_unique<fb::ObjectMetaT>();
  CompleteClaimSpec(from, checker, *claim.spec);
}

void ReadBody(std::string_view api_version, const Value& manifest, Mapper& mapper, fb::ObjectT& object) {
  const BodySource source{manifest, mapper, object};
  const Kind* kind = FindKind(object.kind);
  switch (kind ? kind->body : fb::Body::NONE) {
    case fb::Body::NONE:
      return;
    case fb::Body::Pod:
      return ReadPod(source);
    case fb::Body::Node:
      return ReadNode(source);
    case fb::Body::PersistentVolume:
      return ReadVolume(source);
    case fb::Body::PersistentVolumeClaim:
      return ReadClaim(source);
    case fb::Body::StorageClass:
      return ReadStorageClass(source);
    case fb::Body::Namespace:
      return ReadNamespace(source);
    case fb::Body::PodDisruptionBudget:
      return ReadDisruptionBudget(source, api_version);
    case fb::Body::Workload:
      return ReadWorkload(object.kind, api_version, manifest, mapper, AddBody<fb::WorkloadT>(object));
    case fb::Body::PodGroup:
      if (kind->family == Family::kPodGroups)
        return ReadPodGroup(api_version, manifest, mapper, AddBody<fb::PodGroupT>(object));
      return ReadLaterKind<fb::PodGroupT>(source, std::bind_front(ReadPodGroup, api_version));
    case fb::Body::ResourceQuota:
      return ReadLaterKind<fb::ResourceQuotaT>(source, ReadResourceQuota);
    case fb::Body::VolumeAttachment:
      return ReadLaterKind<fb::VolumeAttachmentT>(source, [](const Value& from, Mapper& with, auto& attachment) {
        with.Read("VolumeAttachment", from, attachment);
      });
    case fb::Body::CronJob:
      return ReadLaterKind<fb::CronJobT>(source, ReadCronJob);
    case fb::Body::LimitRange:
      return ReadLaterKind<fb::LimitRangeT>(source, ReadLimitRange);
    case fb::Body::Queue:
      return ReadLaterKind<fb::QueueT>(source, [&](const Value& from, Mapper& reader, fb::QueueT& queue) {
        ReadQueue(object.kind, from, reader, queue);
      });
    case fb::Body::DeviceClass:
      return ReadLaterKind<fb::DeviceClassT>(source, std::bind_front(ReadDeviceClass, api_version));
    case fb::Body::ResourceSlice:
      return ReadLaterKind<fb::ResourceSliceT>(source, std::bind_front(ReadResourceSlice, api_version));
    case fb::Body::ResourceClaim:
      return ReadLaterKind<fb::ResourceClaimT>(source, std::bind_front(ReadResourceClaim, api_version));
    case fb::Body::ResourceClaimTemplate:
      return ReadLaterKind<fb::ResourceClaimTemplateT>(source, std::bind_front(ReadResourceClaimTemplate, api_version));
    case fb::Body::DeviceTaintRule:
      return ReadLaterKind<fb::DeviceTaintRuleT>(source, ReadDeviceTaintRule);
    case fb::Body::CsiNode:
      source.Read<fb::CsiNodeT>("CsiNode");
      return;
    case fb::Body::CsiDriver:
      source.Read<fb::CsiDriverT>("CsiDriver");
      return;
    case fb::Body::CsiStorageCapacity:
      source.Read<fb::CsiStorageCapacityT>("CsiStorageCapacity");
      return;
    case fb::Body::Service:
      return ReadService(source);
    case fb::Body::PriorityClass:
      source.Read<fb::PriorityClassT>("PriorityClass");
      return;
    case fb::Body::RuntimeClass:
      source.Read<fb::RuntimeClassT>("RuntimeClass");
      return;
  }
}

}  // namespace berth::schema
