// How many pods of some kind are in each topology domain, kept current as pods come and go.
#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>
#include <absl/functional/function_ref.h>

#include <memory>
#include <span>
#include <vector>

#include "engine/cluster/catalog.h"
#include "engine/cluster/node_table.h"

namespace berth::cluster {

class DomainCounts {
 public:
  // Only pods on nodes in `scope` count. Those nodes must have the topology's label.
  DomainCounts(const Topology& topology, NodeSet scope) : topology_(topology), scope_(std::move(scope)) {}

  // `delta` is 1 or -1.
  void Add(Slot slot, int delta);
  // For a scope of every labelled node. The node's pods are taken off before it leaves, and put on after it joins.
  void Leave(Slot slot);
  void Join(Slot slot);

  // How many counted pods are in the node's domain.
  int At(Slot slot) const {
    const auto found = counts_.find(topology_.DomainOf(slot));
    return found == counts_.end() ? 0 : found->second;
  }
  // Only domains that hold a pod.
  const absl::flat_hash_map<Topology::Domain, int>& counts() const { return counts_; }
  // Every node of the domains that hold a pod.
  const NodeSet& occupied() const { return occupied_; }
  const Topology& topology() const { return topology_; }

  // Of the domains with a node in scope: how many there are, and the fewest pods in one.
  int domains() const;
  int Minimum() const;

 private:
  const Topology& topology_;
  NodeSet scope_;
  absl::flat_hash_map<Topology::Domain, int> counts_;
  NodeSet occupied_;
  // A histogram of the non-empty domains by their number of pods, and a lower bound on its first entry. With these the
  // minimum is found without visiting domains.
  std::vector<int> histogram_;
  mutable int floor_ = 1;
  mutable int domains_ = -1;
};

// An affinity term, once for all the shapes that carry it.
struct SharedTerm {
  AffinityTerm term;
  std::string key;
  // The shapes that carry the term, and how many times each carries it.
  absl::flat_hash_map<const Shape*, int> carriers;
  std::unique_ptr<DomainCounts> counts;
};

// Counters are made on first use, from the pods that they count. They last until a call below that says otherwise.
class Counters {
 public:
  Counters(NodeTable& nodes, const Catalog& catalog) : nodes_(nodes), catalog_(catalog) {}

  void AddShape(Shape& shape);
  void RemoveShape(Shape& shape);
  // Seen from outside only if memory ran out while shapes were being indexed. RemoveShape must not be called then.
  bool is_indexing() const { return indexing_; }
  // The pod has been put on, or is about to be taken off, a node.
  void Count(const Pod& pod, int delta);
  // Around a change that may put the node in other domains, or in none.
  void BeforeMove(const NodeInfo& node);
  void AfterMove(const NodeInfo& node);

  void Drop();
  // Drops those whose scope leaves out some nodes. Once labels or taints have changed, their users ask for another.
  void DropScoped();
  // If they take more than about this much memory, drops the half that was used least recently.
  void Trim(size_t bytes);

  // The pods that every one of `selectors` picks. A null `scope` is every node with the label.
  const DomainCounts& Matching(std::span<const PodSelector* const> selectors, const Symbol& topology_key,
                               const NodeSet* scope, bool skip_terminating);
  // The pods that carry the term.
  const DomainCounts& Carrying(SharedTerm& shared);

  // The terms, of any pod, that pick pods of this shape.
  std::vector<SharedTerm*> TermsSelecting(const Shape& shape) const;
  void ForEachShape(const PodSelector& selector, absl::FunctionRef<void(const Shape&)> visit);

 private:
  struct Counter {
    std::vector<PodSelector> selectors;
    bool skip_terminating;
    bool scoped;
    DomainCounts counts;
    uint64_t last_use = 0;
  };
  using LabelId = std::pair<uint64_t, uint64_t>;

  bool Picks(const Counter& counter, const Shape& shape) const;
  void IndexLabels(const Shape& shape);
  void DropIf(absl::FunctionRef<bool(const Counter&)> unwanted);
  void ForEachCounts(absl::FunctionRef<void(DomainCounts&)> visit);

  NodeTable& nodes_;
  const Catalog& catalog_;
  absl::flat_hash_map<std::string, std::unique_ptr<Counter>> counters_;
  SelectorIndex<Counter> counter_index_;
  absl::flat_hash_map<std::string, std::unique_ptr<SharedTerm>> terms_;
  SelectorIndex<SharedTerm> term_index_;
  absl::flat_hash_set<const Shape*> shapes_;
  // Not kept until a selector first needs it.
  std::optional<absl::flat_hash_map<LabelId, absl::flat_hash_set<const Shape*>>> shapes_by_label_;
  size_t scoped_ = 0;
  uint64_t uses_ = 0;
  bool indexing_ = false;
  std::string key_;
};

}  // namespace berth::cluster
