#include "engine/controllers/workloads/ownership.h"

#include <algorithm>

namespace berth::workloads {
namespace {

constexpr std::string_view kClusterRevision = "deployment.kubernetes.io/revision";
constexpr std::string_view kDesiredReplicas = "deployment.kubernetes.io/desired-replicas";

}  // namespace

const StoredObject* FindWorkload(const cluster::Catalog& catalog, std::string_view key) {
  const StoredObject* object = catalog.Find(key);
  return object != nullptr && (*object)->body_type() == fb::Body::Workload ? object : nullptr;
}

std::string OwnerKeyOf(const cluster::Shape& shape) {
  const fb::OwnerReference& owner = OrEmpty(shape.record().owner());
  return Cat(View(owner.kind()), "/", shape.namespace_name.text(), "/", View(owner.name()));
}

bool NamesOwner(const cluster::Shape& shape, std::string_view key, std::string_view uid) {
  const auto [kind, path] = SplitKey(key);
  const auto [namespace_name, name] = SplitKey(path);
  const fb::OwnerReference& owner = OrEmpty(shape.record().owner());
  return View(owner.uid()) == uid && View(owner.kind()) == kind && View(owner.name()) == name &&
         shape.namespace_name.text() == namespace_name;
}

void AddPodsOf(const cluster::Cluster& cluster, std::string_view key, std::string_view uid,
               std::vector<const Pod*>& pods) {
  std::ranges::copy_if(cluster.PodsOwnedBy(uid), std::back_inserter(pods),
                       [&](const Pod* pod) { return NamesOwner(*pod->shape, key, uid); });
}

bool IsStrayOf(const cluster::Catalog& catalog, const cluster::Shape& shape, std::string_view deployment) {
  if (!shape.IsOwnedBy("ReplicaSet")) return false;
  const std::string_view set = View(shape.record().owner()->name());
  return set == Cat(deployment, "-", FindLabel(shape.record().labels(), "pod-template-hash").value_or("")) &&
         catalog.Find("ReplicaSet", shape.namespace_name.text(), set) == nullptr;
}

void AddStrayPodsOf(cluster::Cluster& cluster, std::string_view namespace_name, std::string_view deployment,
                    cluster::Selector selector, std::vector<const Pod*>& pods) {
  const cluster::PodSelector picked{{cluster.symbols().Intern(namespace_name)}, {}, std::move(selector)};
  cluster.counters().ForEachShape(picked, [&](const cluster::Shape& shape) {
    if (IsStrayOf(cluster.catalog(), shape, deployment)) pods.insert(pods.end(), shape.pods.begin(), shape.pods.end());
  });
}

std::string DeploymentOver(const cluster::Catalog& catalog, std::string_view key) {
  const auto [kind, path] = SplitKey(key);
  if (kind != "ReplicaSet") return {};
  const StoredObject* set = catalog.Find(key);
  if (set == nullptr) return Cat("Deployment/", path.substr(0, path.rfind('-')));
  const fb::OwnerReference& owner = OrEmpty(ControllerOf(*set));
  std::string owner_key = Cat("Deployment/", set->namespace_name(), "/", View(owner.name()));
  const StoredObject* deployment = View(owner.kind()) == "Deployment" ? catalog.Find(owner_key) : nullptr;
  return deployment != nullptr && deployment->uid() == View(owner.uid()) ? owner_key : std::string();
}

Household::Household(cluster::Cluster& cluster, const StoredObject& workload, bool had_strays)
    : cluster_(cluster), workload_(workload), key_(ManifestKeyOf(workload)) {
  if (View(workload->kind()) != "Deployment") return;
  for (const StoredObject* set : cluster.catalog().ControlledBy(key_, workload.uid(), "ReplicaSet"))
    sets_[ManifestKeyOf(*set)] = {std::string(set->uid()), (*set)->digest()};
  if (had_strays || FindLabel(workload.metadata().annotations(), kClusterRevision))
    stray_selector_.emplace(cluster.symbols(), workload.body<fb::Workload>().selector());
}

std::vector<const Pod*> Household::Gather() {
  std::vector<const Pod*> pods;
  AddPodsOf(cluster_, key_, workload_.uid(), pods);
  const size_t own = pods.size();
  if (stray_selector_) AddStrayPodsOf(cluster_, workload_.namespace_name(), workload_.name(), *stray_selector_, pods);
  for (size_t i = own; i < pods.size(); ++i) stray_sets_.insert(OwnerKeyOf(*pods[i]->shape));
  for (const auto& [key, set] : sets_) AddPodsOf(cluster_, key, set.uid, pods);
  if (pods.size() > own) std::ranges::sort(pods, cluster::ByArrival());
  return pods;
}

bool Household::Has(const Pod& pod) const {
  const cluster::Shape& shape = *pod.shape;
  if (NamesOwner(shape, key_, workload_.uid())) return true;
  if (const auto set = sets_.find(OwnerKeyOf(shape)); set != sets_.end())
    return NamesOwner(shape, set->first, set->second.uid);
  return stray_selector_ && stray_selector_->Matches(shape.labels) &&
         shape.namespace_name.text() == workload_.namespace_name() &&
         IsStrayOf(cluster_.catalog(), shape, workload_.name());
}

int64_t Household::DumpedPods() const {
  int64_t pods = 0;
  for (const auto& [key, known] : sets_) {
    const StoredObject& set = *cluster_.catalog().Find(key);
    const std::string replicas = Cat(workload_.body<fb::Workload>().replicas().value_or(1));
    if (FindLabel(set.metadata().annotations(), kDesiredReplicas) != replicas) continue;
    pods +=
        std::min<int64_t>(set.body<fb::Workload>().replicas().value_or(0), std::ssize(cluster_.PodsOwnedBy(known.uid)));
  }
  return pods;
}

bool Household::IsCurrent() const {
  const cluster::Catalog& catalog = cluster_.catalog();
  for (const auto& [key, known] : sets_) {
    const StoredObject* set = catalog.Find(key);
    if (set == nullptr || set->uid() != known.uid || (*set)->digest() != known.digest) return false;
  }
  return std::ranges::none_of(stray_sets_, [&](const std::string& key) { return catalog.Find(key) != nullptr; });
}

bool Household::Knows(const std::string& set_key) const {
  if (cluster_.catalog().Find(set_key) != nullptr) return sets_.contains(set_key);
  return !stray_selector_ || stray_sets_.contains(set_key);
}

}  // namespace berth::workloads
