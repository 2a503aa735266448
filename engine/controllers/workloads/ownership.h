// Which pods are a workload's: those that name it, and for a Deployment those of the ReplicaSets in a cluster's dump.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "engine/cluster/cluster.h"

namespace berth::workloads {

using cluster::Pod;

// Null unless the object with this "Kind/namespace/name" is a workload.
const StoredObject* FindWorkload(const cluster::Catalog& catalog, std::string_view key);
// The "Kind/namespace/name" of the controller of pods of this shape.
std::string OwnerKeyOf(const cluster::Shape& shape);
// A copied manifest may have kept its UID, so the owner's kind and name must match too.
bool NamesOwner(const cluster::Shape& shape, std::string_view key, std::string_view uid);

// Adds the pods that name this owner.
void AddPodsOf(const cluster::Cluster& cluster, std::string_view key, std::string_view uid,
               std::vector<const Pod*>& pods);
// Whether pods of this shape are those of a ReplicaSet that is not stored and is named after the Deployment.
bool IsStrayOf(const cluster::Catalog& catalog, const cluster::Shape& shape, std::string_view deployment);
// Adds the strays among the pods that `selector` picks.
void AddStrayPodsOf(cluster::Cluster& cluster, std::string_view namespace_name, std::string_view deployment,
                    cluster::Selector selector, std::vector<const Pod*>& pods);

// The key of the Deployment that looks after the pods of the ReplicaSet with this key, or may do; else empty.
std::string DeploymentOver(const cluster::Catalog& catalog, std::string_view key);

// A stored workload and, for a Deployment, its ReplicaSets as they were when this was made.
class Household {
 public:
  Household(cluster::Cluster& cluster, const StoredObject& workload, bool had_strays);

  // Oldest first. Notes the ReplicaSets of the strays among them.
  std::vector<const Pod*> Gather();
  bool Has(const Pod& pod) const;
  bool has_strays() const { return !stray_sets_.empty(); }
  // How many pods its ReplicaSets kept for its present number of replicas. A dump taken during a rollout has more.
  int64_t DumpedPods() const;

  // None of the ReplicaSets that it knows has come, changed or gone.
  bool IsCurrent() const;
  // Whether Gather has seen all the pods that this ReplicaSet, for which DeploymentOver gives the workload, could add.
  bool Knows(const std::string& set_key) const;

 private:
  struct KnownSet {
    std::string uid;
    uint64_t digest = 0;
  };

  cluster::Cluster& cluster_;
  const StoredObject& workload_;
  const std::string key_;
  // Set if it adopts strays.
  std::optional<cluster::Selector> stray_selector_;
  // Both are by "ReplicaSet/namespace/name".
  std::map<std::string, KnownSet> sets_;
  std::set<std::string> stray_sets_;
};

}  // namespace berth::workloads
