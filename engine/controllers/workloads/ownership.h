// Which pods are a workload's: those that name it, and for a Deployment those of the ReplicaSets in a cluster's dump.
#pragma once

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
// Adds the pods, among those that `selector` picks, of ReplicaSets that are not stored and are named after the
// Deployment. Returns whether there were any.
bool AddStrayPodsOf(cluster::Cluster& cluster, std::string_view namespace_name, std::string_view deployment,
                    cluster::Selector selector, std::vector<const Pod*>& pods);

// The key of the Deployment that looks after the pods of the ReplicaSet with this key, or may do; else empty.
std::string DeploymentOver(const cluster::Catalog& catalog, std::string_view key);

struct Household {
  // Oldest first.
  std::vector<const Pod*> pods;
  // It has stored ReplicaSets; it has pods of some that are not stored.
  bool has_sets = false;
  bool has_strays = false;
  // How many pods its ReplicaSets kept for its present number of replicas. A dump taken during a rollout has more.
  int64_t dumped_pods = 0;
};

Household Gather(cluster::Cluster& cluster, const StoredObject& workload, bool had_strays);

}  // namespace berth::workloads
