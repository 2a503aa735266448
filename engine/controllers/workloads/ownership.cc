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

bool AddStrayPodsOf(cluster::Cluster& cluster, std::string_view namespace_name, std::string_view deployment,
                    cluster::Selector selector, std::vector<const Pod*>& pods) {
  const size_t before = pods.size();
  const cluster::PodSelector picked{{cluster.symbols().Intern(namespace_name)}, {}, std::move(selector)};
  cluster.counters().ForEachShape(picked, [&](const cluster::Shape& shape) {
    if (!shape.IsOwnedBy("ReplicaSet")) return;
    const std::string_view set = View(shape.record().owner()->name());
    if (set == Cat(deployment, "-", FindLabel(shape.record().labels(), "pod-template-hash").value_or("")) &&
        cluster.catalog().Find("ReplicaSet", namespace_name, set) == nullptr) {
      pods.insert(pods.end(), shape.pods.begin(), shape.pods.end());
    }
  });
  return pods.size() > before;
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

Household Gather(cluster::Cluster& cluster, const StoredObject& workload, bool had_strays) {
  Household household;
  std::vector<const Pod*>& pods = household.pods;
  const std::string key = ManifestKeyOf(workload);
  AddPodsOf(cluster, key, workload.uid(), pods);
  if (View(workload->kind()) != "Deployment") return household;

  const auto& spec = workload.body<fb::Workload>();
  const std::string replicas = Cat(spec.replicas().value_or(1));
  for (const StoredObject* set : cluster.catalog().ControlledBy(key, workload.uid(), "ReplicaSet")) {
    household.has_sets = true;
    const int64_t before = std::ssize(pods);
    AddPodsOf(cluster, ManifestKeyOf(*set), set->uid(), pods);
    if (FindLabel(set->metadata().annotations(), kDesiredReplicas) != replicas) continue;
    household.dumped_pods +=
        std::min<int64_t>(set->body<fb::Workload>().replicas().value_or(0), std::ssize(pods) - before);
  }
  household.has_strays =
      (had_strays || FindLabel(workload.metadata().annotations(), kClusterRevision)) &&
      AddStrayPodsOf(cluster, workload.namespace_name(), workload.name(), {cluster.symbols(), spec.selector()}, pods);
  if (household.has_sets || household.has_strays) std::ranges::sort(pods, cluster::ByArrival());
  return household;
}

}  // namespace berth::workloads
