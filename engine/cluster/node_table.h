// Nodes, as rows and as columns, with indexes from labels, taints and images that are kept current.
#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/node_hash_map.h>

#include <array>
#include <memory>
#include <optional>
#include <tuple>
#include <vector>

#include "engine/cluster/index/column.h"
#include "engine/cluster/index/label_index.h"
#include "engine/cluster/index/node_set.h"
#include "engine/cluster/pod.h"
#include "schema/node_troubles.h"

namespace berth::cluster {

inline constexpr Slot kMaxNodes = 1 << 20;
inline constexpr std::string_view kHostnameLabel = "kubernetes.io/hostname";
inline constexpr std::string_view kZoneLabel = "topology.kubernetes.io/zone";

// A node. Without a slot, it is a placeholder for one that pods name, and that has not come yet or has been deleted.
struct NodeInfo {
  struct Resource {
    Symbol name;
    int64_t allocatable = 0;
    Wide requested = 0;
  };

  bool exists() const { return slot != kNoSlot; }
  const fb::Node& spec() const { return object.body<fb::Node>(); }
  // All zero if the node has none.
  const Resource& resource(const Symbol& resource_name) const {
    static const Resource kNone;
    for (const Resource& candidate : resources) {
      if (candidate.name == resource_name) return candidate;
    }
    return kNone;
  }

  Symbol name;
  Slot slot = kNoSlot;
  // Not ready, or unreachable.
  bool down = false;
  // Equal stamps mean equal contents: the node, its pods and its nominations.
  uint64_t stamp = 0;
  std::vector<Resource> resources;
  // In no useful order.
  std::vector<const Pod*> pods;
  std::vector<const Pod*> nominated;
  Labels labels;
  StoredObject object;
};

// Oldest first. A copy, so they may be changed meanwhile.
inline std::vector<const Pod*> PodsOn(const NodeInfo& node) {
  std::vector<const Pod*> pods = node.pods;
  std::ranges::sort(pods, ByArrival());
  return pods;
}

// Its node has been deleted or replaced, or has never been there.
inline bool IsLost(const Pod& pod) { return pod.node != nullptr && (pod.lost || !pod.node->exists()); }
// Whether nobody can say that the pod still runs.
inline bool IsCutOff(const Pod& pod) { return pod.lost || (pod.node != nullptr && pod.node->down); }
// It may be terminating all the same.
inline bool IsReady(const Pod& pod) { return pod.bound() && !pod.finished() && !pod.unready && !IsCutOff(pod); }

// The nodes by their value of one label. Each value is a domain.
class Topology {
 public:
  using Domain = uint32_t;
  static constexpr Domain kNone = 0;

  Domain DomainOf(Slot slot) const { return domain_of_[slot]; }
  // The domain of each slot of the table.
  const std::vector<Domain>& domain_by_slot() const { return domain_of_; }
  // One more than the highest domain number. Some numbers may have no nodes.
  size_t domain_limit() const { return domains_.size(); }
  const NodeGroup& nodes(Domain domain) const { return domains_[domain].nodes; }
  const Symbol& value(Domain domain) const { return domains_[domain].value; }
  const NodeSet& labelled() const { return labelled_; }
  // How many domains have a node in `set`.
  int CountDomains(const NodeSet& set) const;

 private:
  friend class NodeTable;
  struct Entry {
    Symbol value;
    NodeGroup nodes;
  };

  // A null value takes the node out.
  void Assign(Slot slot, const Symbol* value);

  std::vector<Domain> domain_of_;
  std::vector<Entry> domains_{1};
  std::vector<Domain> unused_;
  absl::flat_hash_map<Symbol, Domain> by_value_;
  NodeSet labelled_;
};

// How an update differs from the stored node, as far as filters can tell.
struct NodeChange {
  // The node is new, or has another slot.
  bool joins = false;
  bool taints = false;
  // Its allocatable resources, or whether it is cordoned or exclusive.
  bool room = false;
  // The keys of the labels that come, go or get another value.
  std::vector<Symbol> labels;
};

class NodeTable {
 public:
  // Key, value and effect.
  using Taint = std::tuple<Symbol, Symbol, fb::TaintEffect>;
  using ImageSizes = absl::flat_hash_map<Slot, int64_t>;

  explicit NodeTable(SymbolTable& symbols) : symbols_(symbols) {}
  ~NodeTable();

  bool IsFree(Slot slot) const { return slot < kMaxNodes && !all_.contains(slot); }
  Slot FirstFreeSlot() const;

  // Null unless the node exists.
  const NodeInfo* Find(std::string_view name) const;
  const NodeInfo* FindOrPlaceholder(std::string_view name) const;

  const NodeInfo& at(Slot slot) const { return *slots_[slot]; }
  const NodeSet& all() const { return all_; }
  size_t size() const { return size_; }
  // The length of every column: a multiple of 64.
  size_t stride() const { return slots_.size(); }
  std::vector<const NodeInfo*> SortedByName() const;

  // Made on first use. They last until DropIndexes.
  const Column& column(const Symbol& resource);
  // Under the null key, each node is a domain of its own.
  const Topology& topology(const Symbol& key);
  bool HasTopology(const Symbol& key) const { return topologies_.contains(key); }
  // An estimate, for columns and topologies.
  size_t index_bytes() const { return (columns_.size() * 24 + topologies_.size() * 8) * stride(); }
  void DropIndexes();
  // Made for all keys on first use. It is never dropped, since it is no larger than the labels themselves.
  const LabelIndex::Key& labelled(const Symbol& key);

  const NodeSet& unschedulable() const { return unschedulable_; }
  const NodeSet& down() const { return down_; }
  const NodeSet& fenced() const { return fenced_; }
  size_t down_count() const { return down_count_; }
  bool has_no_execute_taints() const { return no_execute_taints_ > 0; }
  const absl::flat_hash_map<Taint, NodeGroup>& taints() const { return taints_; }
  const absl::flat_hash_map<std::string, ImageSizes>& images() const { return images_; }
  // Those annotated naglfar/exclusive.
  const NodeSet& exclusive() const { return exclusive_; }

  // Counts changes to nodes' resources. The last kLogSize changed slots are logged, so a cache can redo only those.
  static constexpr size_t kLogSize = 1024;
  uint64_t log_position() const { return log_position_; }
  Slot logged(uint64_t position) const { return log_[position % kLogSize]; }

 private:
  // Nodes change only through the cluster, which keeps its counters in step.
  friend class Cluster;

  NodeChange Compare(const StoredObject& update, const Labels& labels) const;
  // Adds or updates the node, whose slot must be its own or free.
  void Set(StoredObject object, Labels labels, const NodeChange& change);
  void Remove(NodeInfo& node);
  // The node, or a placeholder for it, which Release drops once nothing refers to it.
  NodeInfo& Obtain(const Symbol& name);
  void Release(NodeInfo& node);
  // Adds or, with a `sign` of -1, takes away what a pod uses.
  void Account(NodeInfo& node, const Requests& requests, int sign);
  void Restamp(NodeInfo& node) { node.stamp = ++last_stamp_; }

  void Grow(Slot slot);
  std::vector<Taint> TaintsOf(const fb::Node& node) const;
  void DropLabels(const NodeInfo& node);
  void Index(NodeInfo& node);
  void Unindex(NodeInfo& node);
  void Mirror(const NodeInfo& node, const Symbol& resource, Column& column);
  void Log(Slot slot) { log_[log_position_++ % kLogSize] = slot; }

  SymbolTable& symbols_;
  absl::flat_hash_map<Symbol, std::unique_ptr<NodeInfo>> by_name_;
  std::vector<NodeInfo*> slots_;
  size_t size_ = 0;
  NodeSet all_;
  NodeSet unschedulable_;
  NodeSet exclusive_;
  NodeSet down_;
  NodeSet fenced_;
  size_t down_count_ = 0;
  int64_t no_execute_taints_ = 0;
  absl::flat_hash_map<Taint, NodeGroup> taints_;
  absl::flat_hash_map<std::string, ImageSizes> images_;
  absl::node_hash_map<Symbol, Column> columns_;
  absl::node_hash_map<Symbol, Topology> topologies_;
  std::optional<LabelIndex> labels_;
  uint64_t last_stamp_ = 0;
  uint64_t log_position_ = 0;
  std::array<Slot, kLogSize> log_{};
};

}  // namespace berth::cluster
