// The scheduler's cache, which is also its snapshot: decisions are made on it directly, and tried out in a Trial.
#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/node_hash_map.h>

#include <memory>
#include <string>
#include <vector>

#include "engine/cluster/catalog.h"
#include "engine/cluster/counters.h"
#include "engine/cluster/group.h"
#include "engine/cluster/manifests.h"
#include "engine/cluster/node_table.h"
#include "engine/cluster/selecting.h"

namespace berth::state {
class State;
}

namespace berth::cluster {

// Pods and nodes may come and go in any order. The public calls that are not const fill caches, and change no object:
// that is for the replay of a record, and for a Trial.
class Cluster {
 public:
  using PodsByArrival = absl::btree_set<const Pod*, ByArrival>;

  explicit Cluster(Manifests::Source manifests) : manifests_(std::move(manifests)) {}
  Cluster(const Cluster&) = delete;
  Cluster& operator=(const Cluster&) = delete;
  ~Cluster();

  SymbolTable& symbols() { return symbols_; }
  const SymbolTable& symbols() const { return symbols_; }
  const ResourceNames& names() const { return names_; }
  NodeTable& nodes() { return nodes_; }
  const NodeTable& nodes() const { return nodes_; }
  const Catalog& catalog() const { return catalog_; }
  const SelectingIndex& budgets() const { return budgets_; }
  // Changes with every record that could make a budget allow more.
  uint64_t budgets_version() const { return budgets_version_; }
  const SelectingIndex& services() const { return services_; }
  Counters& counters() { return counters_; }
  Manifests& manifests() { return manifests_; }
  const Manifests& manifests() const { return manifests_; }

  // The shape of these bytes, if some pod has it.
  ShapePtr FindShape(std::string_view bytes) const;
  // `bytes` is a verified fb::PodShape.
  ShapePtr ObtainShape(std::string_view bytes);

  const Pod* FindPod(std::string_view key) const;
  size_t pod_count() const { return pods_.size(); }
  // In no useful order.
  template <typename Visitor>
  void ForEachPod(Visitor visit) const {
    for (const auto& [key, pod] : pods_) visit(std::as_const(*pod));
  }
  PodsByArrival PodsWhere(absl::FunctionRef<bool(const Pod&)> wanted) const;
  // Those whose controller has this UID.
  const PodsByArrival& PodsOwnedBy(std::string_view uid) const;
  // Those that mount the claim "namespace/name", placed or not.
  const PodsByArrival& PodsMounting(std::string_view claim_key) const;
  const Group* FindGroup(std::string_view key) const;
  bool has_groups() const { return !groups_.empty(); }
  // Whether some pod joins a gang in a way that builds of format 1 do not know.
  bool has_later_gangs() const { return later_gang_shapes_ > 0; }
  int64_t lost_pods() const { return lost_pods_; }
  bool has_resizes() const { return resizing_shapes_ > 0; }
  // What the node's pods have been granted of a resource: what they count as, less the growth that has to wait.
  Wide Granted(const NodeInfo& node, const Symbol& resource);

  const Ledger& ledger(fb::PromiseKind kind) const { return *ledgers_[static_cast<size_t>(kind)]; }
  // Whether any pod of this shape can stand for any other: they need the same room, and no promises of their own.
  bool AreInterchangeable(const Shape& shape) const;
  // The nominated pods that hold a reservation.
  const PodsByArrival& reserving_nominees() const { return reserving_nominees_; }

  // Whether some pod or PodGroup insists on this label of nodes, or on a topology by it.
  bool IsNodeLabelRead(const Symbol& key) const { return label_readers_.contains(ToAbsl(key.text())); }
  const NodeSet& nodes_with_nominations() const { return nodes_with_nominations_; }
  const NodeSet& nodes_with_host_ports() const { return nodes_with_host_ports_; }
  // How many placed pods have each priority.
  const std::map<int32_t, int>& placed_by_priority() const { return placed_by_priority_; }
  // How many placed pods of Naglfar's groups each node has.
  const absl::flat_hash_map<const NodeInfo*, int>& naglfar_hosts() const { return naglfar_hosts_; }

  // Bounds the indexes and counters. Whatever was obtained from them is invalid afterwards.
  void TrimCaches();

  // Whether a trial has made a move that is not undone.
  bool in_trial() const { return trial_steps_ != 0; }

 private:
  friend class state::State;
  friend class Trial;
  using PodIndex = absl::node_hash_map<std::string, PodsByArrival>;

  // The cluster owns every pod, node and group, and hands them out const.
  template <typename Owned>
  static Owned& Edit(const Owned& owned) {
    return const_cast<Owned&>(owned);
  }

  // For State.

  void AddLedger(fb::PromiseKind kind, Ledger& ledger) { ledgers_[static_cast<size_t>(kind)] = &ledger; }
  NodeChange SetNode(StoredObject object);
  void RemoveNode(std::string_view name);
  // Anything in the catalog; a null object removes it. Returns what the ledgers make of that.
  Events SetObject(std::string_view key, std::optional<StoredObject> object);
  Pod& AddPod(std::string_view key, PodRecord record);
  void UpdatePod(Pod& pod, PodRecord record);
  void RemovePod(Pod& pod);
  void ReservePods(size_t count) { pods_.reserve(count); }
  // Moves the pod's use of room to where its fields now say that it is.
  void Sync(Pod& pod);
  // A null node clears the nomination.
  void Nominate(Pod& pod, const Symbol& node, Reservation reservation);
  // Adds the pod to its group's `priorities` and `unbound`, or with a `sign` of -1 takes it out.
  static void CountInGroup(const Pod& pod, int sign);
  // Has the verdicts that are remembered for the node worked out again.
  void Restamp(const NodeInfo& node) { nodes_.Restamp(Edit(node)); }

  // For Trial as well.

  void Place(const Pod& pod, const NodeInfo& node);
  void Unplace(const Pod& pod);
  void SetNominated(const Pod& pod, const NodeInfo* node);
  void Hold(const Pod& pod, const Symbol& node, const Reservation& reservation);
  void Release(const Pod& pod, const Reservation& reservation);
  void Lift(const Pod& pod, bool lifted);
  void HoldForNominee(const Pod& pod, const NodeInfo& node);
  void ReleaseForNominee(const Pod& pod);

  void CountShape(const Shape& shape, int delta);
  void IndexObject(const StoredObject& object, int delta);
  void RefreshNodeSets(const NodeInfo& node);
  void Link(Pod& pod);
  void Unlink(Pod& pod);
  void Vacate(Pod& pod);

  // The order matters: each member may hold references into those declared before it.
  Manifests manifests_;
  SymbolTable symbols_;
  ResourceNames names_{symbols_};
  NodeTable nodes_{symbols_};
  Catalog catalog_{symbols_};
  Counters counters_{nodes_, catalog_};
  SelectingIndex budgets_;
  uint64_t budgets_version_ = 0;
  SelectingIndex services_;
  absl::flat_hash_map<std::string, int> label_readers_;
  absl::flat_hash_map<absl::string_view, Shape*> shapes_;
  // Stays set if memory runs out meanwhile. The shapes that the exception destroys then leave the tables alone.
  bool adding_shape_ = false;
  // The last shape that was looked up, since pods of one shape mostly come one after another.
  mutable Shape* last_shape_ = nullptr;
  absl::flat_hash_map<absl::string_view, std::unique_ptr<Pod>> pods_;
  // The last pod that was looked up, since one transition is several records that name the same pod.
  mutable const Pod* last_found_ = nullptr;
  uint64_t last_shape_id_ = 0;

  std::array<Ledger*, static_cast<size_t>(fb::PromiseKind::MAX) + 1> ledgers_{};
  PodIndex by_owner_;
  PodIndex by_claim_;
  PodsByArrival reserving_nominees_;
  absl::node_hash_map<std::string, Group> groups_;
  NodeSet nodes_with_nominations_;
  NodeSet nodes_with_host_ports_;
  std::map<int32_t, int> placed_by_priority_;
  absl::flat_hash_map<const NodeInfo*, int> naglfar_hosts_;
  int64_t resizing_shapes_ = 0;
  int64_t later_gang_shapes_ = 0;
  int64_t lost_pods_ = 0;
  size_t trial_steps_ = 0;
};

}  // namespace berth::cluster
