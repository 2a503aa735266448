#include "engine/controllers/workloads/workload.h"

#include <algorithm>

namespace berth::workloads {
namespace {

constexpr std::string_view kClusterRevision = "deployment.kubernetes.io/revision";
constexpr std::string_view kDesiredReplicas = "deployment.kubernetes.io/desired-replicas";

void AddPodsOfReplicaSets(cluster::Cluster& cluster, Workload& deployment) {
  const StoredObject& object = deployment.object;
  const std::string replicas = Cat(deployment.spec().replicas().value_or(1));
  const auto sets = ReplicaSetsOf(cluster.catalog(), object.namespace_name(), object.name(), object.uid());
  for (const StoredObject* set : sets) {
    const size_t before = deployment.pods.size();
    AddPodsOf(cluster, Cat("ReplicaSet/", set->namespace_name(), "/", set->name()), set->uid(), deployment.pods);
    // A dump taken during a rollout has pods to spare. They stay until the Deployment is changed.
    if (deployment.notes.revised_at == 0 && FindLabel(set->metadata().annotations(), kDesiredReplicas) == replicas) {
      deployment.ceiling += std::min<int64_t>(set->body<fb::Workload>().replicas().value_or(0),
                                              static_cast<int64_t>(deployment.pods.size() - before));
    }
  }
  const bool may_have_strays =
      deployment.notes.adopted_by_name != 0 || FindLabel(object.metadata().annotations(), kClusterRevision);
  if (may_have_strays && AddStrayPodsOf(cluster, object.namespace_name(), object.name(),
                                        {cluster.symbols(), deployment.spec().selector()}, deployment.pods)) {
    deployment.notes.adopted_by_name = 1;
  }
  if (!sets.empty() || may_have_strays) std::ranges::sort(deployment.pods, cluster::ByArrival());
}

}  // namespace

void AddPodsOf(const cluster::Cluster& cluster, std::string_view key, std::string_view uid,
               std::vector<const Pod*>& pods) {
  const auto [kind, path] = SplitKey(key);
  const auto [namespace_name, name] = SplitKey(path);
  const cluster::Shape* accepted = nullptr;
  for (const Pod* pod : cluster.PodsOwnedBy(uid)) {
    // A copied manifest may have kept its UID, and two workloads must not fight over one pod.
    if (pod->shape.get() != accepted && (!pod->shape->IsOwnedBy(kind) || pod->namespace_name() != namespace_name ||
                                         View(pod->shape->record().owner()->name()) != name)) {
      continue;
    }
    accepted = pod->shape.get();
    pods.push_back(pod);
  }
}

std::vector<const StoredObject*> ReplicaSetsOf(const cluster::Catalog& catalog, std::string_view namespace_name,
                                               std::string_view deployment, std::string_view uid) {
  std::vector<const StoredObject*> sets;
  catalog.ForEach(Cat("ReplicaSet/", namespace_name, "/"), [&](const StoredObject& set) {
    const fb::OwnerReference& owner = OrEmpty(ControllerOf(set));
    if (View(owner.uid()) == uid && View(owner.name()) == deployment && View(owner.kind()) == "Deployment") {
      sets.push_back(&set);
    }
  });
  return sets;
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

Workload Gather(cluster::Cluster& cluster, const StoredObject& object, Notes notes) {
  Workload workload{object, std::move(notes)};
  AddPodsOf(cluster, Cat(workload.kind(), "/", object.namespace_name(), "/", object.name()), object.uid(),
            workload.pods);
  if (workload.kind() == "Deployment") AddPodsOfReplicaSets(cluster, workload);
  return workload;
}

}  // namespace berth::workloads
