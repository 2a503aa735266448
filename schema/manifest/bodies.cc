#include "schema/manifest/bodies.h"

#include <algorithm>

#include "schema/base/text.h"
#include "schema/kinds.h"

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

void ReadPod(const BodySource& source) {
  auto& pod = source.Read<fb::PodT>("Pod");
  Checker& checker = source.mapper.checker();
  if (!checker.ok()) return;
  CompletePodSpec(source.manifest["spec"], *source.object.metadata, checker, *pod.spec);
  const std::string_view ready = ConditionOf(source.manifest, "Ready");
  pod.unready = !ready.empty() && ready != "True";
}

void ReadNode(const BodySource& source) {
  auto& node = source.Read<fb::NodeT>("Node");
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
    // An unquoted True has become a boolean.
    if (condition["type"].text == type) return condition["status"].is_true() ? "True" : condition["status"].text;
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
      return ReadPodGroup(ApiGroupOf(api_version), manifest, mapper, AddBody<fb::PodGroupT>(object));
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
      source.Read<fb::ServiceT>("Service");
      return;
    case fb::Body::PriorityClass:
      source.Read<fb::PriorityClassT>("PriorityClass");
      return;
    case fb::Body::RuntimeClass:
      source.Read<fb::RuntimeClassT>("RuntimeClass");
      return;
  }
}

}  // namespace berth::schema
