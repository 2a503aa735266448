// The scheduler's cache, which is also its snapshot: decisions are made on it directly, and tried out in a Trial.
#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/node_hash_map.h>
#include <absl/status/statusor.h>

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "engine/cluster/catalog.h"
#include "engine/cluster/counters.h"
#include "engine/cluster/group.h"
#include "engine/cluster/node_table.h"

namespace berth::cluster {

// Pods and nodes may come and go in any order.
class Cluster {
 public:
  using PodsByArrival = absl::btree_set<Pod*, ByArrival>;

  Cluster() = default;
  Cluster(const Cluster&) = delete;
  Cluster& operator=(const Cluster&) = delete;

  SymbolTable& symbols() { return symbols_; }
  const SymbolTable& symbols() const { return symbols_; }
  const ResourceNames& names() const { return names_; }
  NodeTable& nodes() { return nodes_; }
  const NodeTable& nodes() const { return nodes_; }
  const Catalog& catalog() const { return catalog_; }
  Counters& counters() { return counters_; }

  // Returns whether the node is new, or its labels or taints are.
  bool SetNode(StoredObject object);
  void RemoveNode(std::string_view name);
  // Anything in the catalog. A null object removes it.
  void SetObject(std::string_view key, std::optional<StoredObject> object);

  // The shape of these bytes, if some pod has it.
  ShapePtr FindShape(std::string_view bytes) const;
  // `bytes` is a verified fb::PodShape.
  ShapePtr ObtainShape(std::string_view bytes);

  Pod* FindPod(std::string_view key) const;
  // Spares FindPod its search, if this is the next that it is asked for.
  void ExpectPod(Pod* pod) const { last_found_ = pod; }
  Pod& SetPod(std::string_view key, PodRecord record);
  void RemovePod(Pod& pod);
  void ReservePods(size_t count) { pods_.reserve(count); }
  // Moves the pod's use of room to where its fields now say that it is.
  void Sync(Pod& pod);
  // A null node clears the nomination.
  void Nominate(Pod& pod, const Symbol& node);

  size_t pod_count() const { return pods_.size(); }
  // In no useful order.
  template <typename Visitor>
  void ForEachPod(Visitor visit) const {
    for (const auto& [key, pod] : pods_) visit(*pod);
  }
  // Those whose controller has this UID.
  const PodsByArrival& PodsOwnedBy(std::string_view uid) const;
  // Those that mount the claim "namespace/name", placed or not.
  const PodsByArrival& PodsMounting(std::string_view claim_key) const;
  Group* FindGroup(std::string_view key);
  bool has_groups() const { return !groups_.empty(); }

  const NodeSet& nodes_with_nominations() const { return nodes_with_nominations_; }
  const NodeSet& nodes_with_host_ports() const { return nodes_with_host_ports_; }
  // How many placed pods have each priority.
  const std::map<int32_t, int>& placed_by_priority() const { return placed_by_priority_; }
  // How many placed pods of Naglfar's groups each node has.
  const absl::flat_hash_map<const NodeInfo*, int>& naglfar_hosts() const { return naglfar_hosts_; }

  // Bounds the indexes and counters. Whatever was obtained from them is invalid afterwards.
  void TrimCaches();

  // Reads a manifest by its key, for plugins and extenders that ask.
  std::function<absl::StatusOr<std::string>(const std::string&)> read_manifest;

 private:
  friend class Trial;
  using PodIndex = absl::node_hash_map<std::string, PodsByArrival>;

  void Place(Pod& pod, NodeInfo& node);
  void Unplace(Pod& pod);
  void SetNominated(Pod& pod, NodeInfo* node);
  void RefreshNodeSets(const NodeInfo& node);
  void Link(Pod& pod);
  void Unlink(Pod& pod);
  void Vacate(Pod& pod);

  // Each member may hold references into those above it.
  SymbolTable symbols_;
  ResourceNames names_{symbols_};
  NodeTable nodes_{symbols_};
  Catalog catalog_{symbols_};
  Counters counters_{nodes_, catalog_};
  absl::flat_hash_map<absl::string_view, Shape*> shapes_;
  // A pod's shape is looked for twice, and the next pod often has the same.
  mutable Shape* last_shape_ = nullptr;
  absl::flat_hash_map<absl::string_view, std::unique_ptr<Pod>> pods_;
  // One transition is several records, which all name the same pod.
  mutable Pod* last_found_ = nullptr;
  uint64_t last_shape_id_ = 0;

  PodIndex by_owner_;
  PodIndex by_claim_;
  absl::node_hash_map<std::string, Group> groups_;
  NodeSet nodes_with_nominations_;
  NodeSet nodes_with_host_ports_;
  std::map<int32_t, int> placed_by_priority_;
  absl::flat_hash_map<const NodeInfo*, int> naglfar_hosts_;
};

}  // namespace berth::cluster
