// A workload as its controller sees it: the object, its pods, and what has been noted about it.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "engine/cluster/cluster.h"

namespace berth::workloads {

using cluster::Pod;

// Completion indexes, as words of 64 bits by their number.
using IndexWords = std::map<int64_t, int64_t>;

// What cannot be worked out from the objects that are there now. Every field is stored.
struct Notes {
  // Of the template. Never zero, once the workload has been seen.
  int64_t revision = 0;
  // The sequence when the template last changed. A pod that others made is outdated if it arrived by then.
  int64_t revised_at = 0;
  // 1 if a Deployment has had pods of a ReplicaSet that is not stored, which it knows only by the set's name.
  int64_t adopted_by_name = 0;
  // A hash of why it could not make a pod when it last tried, so that history says so once.
  int64_t error = 0;

  // How many of its pods had failed when it last looked. A higher count starts a backoff.
  int64_t failures_met = 0;
  // How many backoffs it has had in a row.
  int64_t backoffs = 0;
  // When the last of those began, on the retry clock.
  int64_t backed_off_ms = 0;

  // The results of a Job's finished pods that have been deleted.
  int64_t succeeded = 0;
  int64_t failed = 0;
  IndexWords completed;
  // A JobEnd.
  int64_t end = 0;
};

struct Workload {
  std::string_view kind() const { return View(object->kind()); }
  const fb::Workload& spec() const { return object.body<fb::Workload>(); }

  const StoredObject& object;
  Notes notes;
  // Oldest first.
  std::vector<const Pod*> pods;
  // How many pods there may be before some are scaled down, if that is more than its replicas.
  int64_t ceiling = 0;
};

// Adds the pods that name this owner. `key` is "Kind/namespace/name".
void AddPodsOf(const cluster::Cluster& cluster, std::string_view key, std::string_view uid,
               std::vector<const Pod*>& pods);

// The stored ReplicaSets of the Deployment with this UID.
std::vector<const StoredObject*> ReplicaSetsOf(const cluster::Catalog& catalog, std::string_view namespace_name,
                                               std::string_view deployment, std::string_view uid);

// Adds the pods, among those that `selector` picks, of ReplicaSets that are not stored and are named after the
// Deployment. Returns whether there were any.
bool AddStrayPodsOf(cluster::Cluster& cluster, std::string_view namespace_name, std::string_view deployment,
                    cluster::Selector selector, std::vector<const Pod*>& pods);

// The key of the Deployment that looks after the pods of the ReplicaSet with this key, or may do; else empty.
std::string DeploymentOver(const cluster::Catalog& catalog, std::string_view key);

// With its own pods, and those of its ReplicaSets.
Workload Gather(cluster::Cluster& cluster, const StoredObject& object, Notes notes);

}  // namespace berth::workloads
