// The queue objects of every dialect as one tree, and which queue a pod belongs to.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "engine/cluster/cluster.h"
#include "engine/queue/wait_index.h"

namespace berth::shares {

using cluster::Pod;
using cluster::Wide;
// One for each of Tree::resources().
using queue::Amounts;

using QueueId = uint32_t;
// The root. A pod that is in no queue has this.
inline constexpr QueueId kSite = 0;
// Has the pods that cannot start because of their queue: it is missing, say, or closed.
inline constexpr QueueId kStrays = 1;

inline constexpr int64_t kUnlimited = INT64_MAX;
inline constexpr int kMaxDepth = 16;

// How many devices of this class a queue may have is stated under this name, as in a ResourceQuota.
inline constexpr std::string_view kDevicesSuffix = ".deviceclass.resource.k8s.io/devices";

struct Queue {
  // For messages.
  std::string Title() const;

  // The object's "Kind/namespace/name". A cohort, the ElasticQuotas together, and the site may have no object.
  std::string key;
  fb::QueueKind kind = fb::QueueKind::Volcano;
  // "namespace/name" if it has a namespace.
  std::string name;
  // A LocalQueue is not in the tree, and has its ClusterQueue here.
  QueueId parent = kSite;
  std::vector<QueueId> children;
  int depth = 0;
  // Why no pod can start in it; or empty.
  std::string fault;

  // Each includes the children's.
  Amounts reserved;
  Amounts nominal;
  Amounts limit;
  // In thousandths.
  Amounts weights;
  // The resources in which its children are measured against their nominal amounts, since one of them has such.
  std::vector<bool> guarantees;

  bool reclaimable = true;
  fb::ReclaimFrom reclaims = fb::ReclaimFrom::Any;
  bool preempts = true;
  int64_t reclaim_min_runtime_ms = 0;
  int64_t preempt_min_runtime_ms = 0;
};

struct Membership {
  QueueId queue = kSite;
  // The LocalQueue through which it came, or kSite.
  QueueId local_queue = kSite;
  // Why it cannot start; or empty.
  std::string obstacle;
};

// It copies what it needs, so the objects may change while it lasts.
class Tree {
 public:
  explicit Tree(const cluster::Cluster& cluster);

  static bool HasQueues(const cluster::Catalog& catalog);
  // Whether a change from one to the other, either of which may be null, could move the pods that they own.
  static bool NameSameQueues(const StoredObject* workload, const StoredObject* other);

  // Those that a queue names, or that a node or a DeviceClass offers. By name.
  const std::vector<std::string>& resources() const { return resources_; }
  // Where in Amounts it is counted, if at all.
  std::optional<size_t> IndexOf(std::string_view resource) const;
  // Whether a tree that is made again would have no more resources for this node.
  bool Covers(const cluster::NodeInfo& node) const;

  size_t size() const { return queues_.size(); }
  const Queue& operator[](QueueId id) const { return queues_[id]; }
  // By the object's "Kind/namespace/name".
  std::optional<QueueId> Find(std::string_view key) const;
  // The ancestors of the two, or themselves, that are children of one queue; or both the same if one lies below the
  // other.
  std::pair<QueueId, QueueId> Branches(QueueId a, QueueId b) const;
  bool IsWithin(QueueId id, QueueId ancestor) const;
  bool selects_namespaces() const { return selects_namespaces_; }
  // Whether some queue never takes back what it has lent.
  bool has_passive_queues() const { return has_passive_queues_; }

  Membership MembershipOf(const Pod& pod) const;

 private:
  void FindResources(const std::vector<const StoredObject*>& objects);
  QueueId Add(Queue queue);
  QueueId ParentOf(QueueId id, const fb::Queue& spec);
  void Link();
  void Complete(QueueId id, const std::vector<const fb::Queue*>& specs, std::vector<bool>& stated_above);
  Membership InQueue(std::string_view kind, std::string_view name) const;
  Membership InLocalQueue(const Pod& pod, std::string_view name) const;

  const cluster::Cluster& cluster_;
  std::vector<std::string> resources_;
  std::vector<Queue> queues_;
  std::map<std::string, QueueId, std::less<>> by_key_;
  // By namespace.
  std::map<std::string, QueueId, std::less<>> elastic_quotas_;
  // The parents that have no object, by name.
  std::map<std::string, QueueId, std::less<>> cohorts_;
  QueueId all_elastic_quotas_ = kSite;
  bool pools_gpus_ = false;
  bool selects_namespaces_ = false;
  bool has_passive_queues_ = false;
};

}  // namespace berth::shares
