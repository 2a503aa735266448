#include "engine/cluster/counters.h"

namespace berth::cluster {

void DomainCounts::Add(Slot slot, int delta) {
  if (!scope_.contains(slot)) return;
  const Topology::Domain domain = topology_.DomainOf(slot);
  const auto entry = counts_.try_emplace(domain).first;
  const int before = entry->second;
  const int after = entry->second += delta;
  if (before == 0) {
    topology_.nodes(domain).AddTo(occupied_);
  } else {
    --histogram_[before];
  }
  if (after == 0) {
    topology_.nodes(domain).RemoveFrom(occupied_);
    counts_.erase(entry);
    return;
  }
  if (histogram_.size() <= static_cast<size_t>(after)) histogram_.resize(after + 1);
  ++histogram_[after];
  floor_ = std::min(floor_, after);
}

void DomainCounts::Leave(Slot slot) {
  scope_.Erase(slot);
  occupied_.Erase(slot);
  domains_ = -1;
}

void DomainCounts::Join(Slot slot) {
  if (!topology_.labelled().contains(slot)) return;
  scope_.Insert(slot);
  if (At(slot) > 0) occupied_.Insert(slot);
  domains_ = -1;
}

int DomainCounts::domains() const {
  if (domains_ < 0) domains_ = topology_.CountDomains(scope_);
  return domains_;
}

int DomainCounts::Minimum() const {
  if (counts_.empty() || static_cast<int>(counts_.size()) < domains()) return 0;
  while (histogram_[floor_] == 0) ++floor_;
  return floor_;
}

void Counters::AddShape(Shape& shape) {
  shapes_.insert(&shape);
  if (shapes_by_label_) IndexLabels(shape);
  for (const AffinityTerm& term : shape.affinity) {
    std::string key;
    AppendNumber(key, static_cast<uint64_t>(static_cast<uint32_t>(term.weight)) << 8 | static_cast<uint8_t>(term.kind));
    AppendNumber(key, term.topology_key.id());
    term.pods.AppendKey(key);
    std::unique_ptr<SharedTerm>& shared = terms_[key];
    if (shared == nullptr) {
      shared = std::make_unique<SharedTerm>(SharedTerm{term, key});
      term_index_.Insert(term.pods.labels, shared.get());
    }
    ++shared->carriers[&shape];
    shape.shared_terms.push_back(shared.get());
  }
}

void Counters::RemoveShape(Shape& shape) {
  shapes_.erase(&shape);
  if (shapes_by_label_) {
    for (const auto& [key, value] : shape.labels) {
      const auto bucket = shapes_by_label_->find(LabelId{key.id(), value.id()});
      if (bucket == shapes_by_label_->end()) continue;
      bucket->second.erase(&shape);
      if (bucket->second.empty()) shapes_by_label_->erase(bucket);
    }
  }
  for (SharedTerm* shared : shape.shared_terms) {
    if (--shared->carriers[&shape] == 0) shared->carriers.erase(&shape);
    if (!shared->carriers.empty()) continue;
    term_index_.Erase(shared->term.pods.labels, shared);
    terms_.erase(terms_.find(shared->key));
  }
}

void Counters::IndexLabels(const Shape& shape) {
  for (const auto& [key, value] : shape.labels) (*shapes_by_label_)[{key.id(), value.id()}].insert(&shape);
}

bool Counters::Picks(const Counter& counter, const Shape& shape) const {
  return std::ranges::all_of(counter.selectors, [&](const PodSelector& selector) {
    return catalog_.Selects(selector, shape.namespace_name, shape.labels);
  });
}

void Counters::Count(const Pod& pod, int delta) {
  const Slot slot = pod.node->slot;
  counter_index_.ForEachCandidate(pod.shape->labels, [&](Counter& counter) {
    if (counter.skip_terminating && pod.counted_as_terminating) return;
    if (Picks(counter, *pod.shape)) counter.counts.Add(slot, delta);
  });
  for (SharedTerm* shared : pod.shape->shared_terms) {
    if (shared->counts != nullptr) shared->counts->Add(slot, delta);
  }
}

void Counters::ForEachCounts(absl::FunctionRef<void(DomainCounts&)> visit) {
  for (auto& [key, counter] : counters_) visit(counter->counts);
  for (auto& [key, shared] : terms_) {
    if (shared->counts != nullptr) visit(*shared->counts);
  }
}

void Counters::BeforeMove(const NodeInfo& node) {
  for (const Pod* pod : node.pods) Count(*pod, -1);
  ForEachCounts([&](DomainCounts& counts) { counts.Leave(node.slot); });
}

void Counters::AfterMove(const NodeInfo& node) {
  ForEachCounts([&](DomainCounts& counts) { counts.Join(node.slot); });
  for (const Pod* pod : node.pods) Count(*pod, 1);
}

void Counters::DropIf(absl::FunctionRef<bool(const Counter&)> unwanted) {
  absl::erase_if(counters_, [&](const auto& entry) { return unwanted(*entry.second); });
  counter_index_.Clear();
  scoped_ = 0;
  for (const auto& [key, counter] : counters_) {
    counter_index_.Insert(counter->selectors[0].labels, counter.get());
    scoped_ += counter->scoped ? 1 : 0;
  }
}

void Counters::DropScoped() {
  if (scoped_ > 0) DropIf([](const Counter& counter) { return counter.scoped; });
}

void Counters::Trim(size_t bytes) {
  // A counter is mostly its key, its selectors and two sets of nodes.
  if (counters_.size() * (512 + nodes_.stride() / 4) <= bytes) return;
  std::vector<uint64_t> uses;
  uses.reserve(counters_.size());
  for (const auto& [key, counter] : counters_) uses.push_back(counter->last_use);
  const auto median = uses.begin() + std::ssize(uses) / 2;
  std::ranges::nth_element(uses, median);
  DropIf([&](const Counter& counter) { return counter.last_use <= *median; });
}

void Counters::Drop() {
  scoped_ = 0;
  counter_index_.Clear();
  counters_.clear();
  for (auto& [key, shared] : terms_) shared->counts.reset();
}

const DomainCounts& Counters::Matching(std::span<const PodSelector* const> selectors, const Symbol& topology_key,
                                       const NodeSet* scope, bool skip_terminating) {
  const Topology& topology = nodes_.topology(topology_key);
  key_.clear();
  AppendNumber(key_, topology_key.id());
  AppendNumber(key_, selectors.size() << 1 | (skip_terminating ? 1 : 0));
  for (const PodSelector* selector : selectors) selector->AppendKey(key_);
  bool scoped = false;
  if (scope != nullptr) {
    // The cache key lists the nodes that the scope leaves out, since there are usually none.
    const NodeSet left_out = topology.labelled() - *scope;
    scoped = !left_out.empty();
    if (scoped) {
      for (const uint64_t word : left_out.words()) AppendNumber(key_, word);
    }
  }
  if (const auto found = counters_.find(key_); found != counters_.end()) {
    found->second->last_use = ++uses_;
    return found->second->counts;
  }

  auto counter = std::make_unique<Counter>(Counter{
      {}, skip_terminating, scoped, {topology, scoped ? topology.labelled() & *scope : topology.labelled()}, ++uses_});
  scoped_ += scoped ? 1 : 0;
  for (const PodSelector* selector : selectors) counter->selectors.push_back(*selector);
  ForEachShape(*selectors[0], [&](const Shape& shape) {
    if (!Picks(*counter, shape)) return;
    for (const Pod* pod : shape.pods) {
      if (pod->node != nullptr && !(skip_terminating && pod->counted_as_terminating)) {
        counter->counts.Add(pod->node->slot, 1);
      }
    }
  });
  counter_index_.Insert(selectors[0]->labels, counter.get());
  return counters_.emplace(key_, std::move(counter)).first->second->counts;
}

const DomainCounts& Counters::Carrying(SharedTerm& shared) {
  if (shared.counts != nullptr) return *shared.counts;
  const Topology& topology = nodes_.topology(shared.term.topology_key);
  shared.counts = std::make_unique<DomainCounts>(topology, topology.labelled());
  for (const auto& [shape, times] : shared.carriers) {
    for (const Pod* pod : shape->pods) {
      for (int i = 0; i < times && pod->node != nullptr; ++i) shared.counts->Add(pod->node->slot, 1);
    }
  }
  return *shared.counts;
}

std::vector<SharedTerm*> Counters::TermsSelecting(const Shape& shape) const {
  std::vector<SharedTerm*> terms;
  term_index_.ForEachCandidate(shape.labels, [&](SharedTerm& shared) {
    if (catalog_.Selects(shared.term.pods, shape.namespace_name, shape.labels)) terms.push_back(&shared);
  });
  return terms;
}

void Counters::ForEachShape(const PodSelector& selector, absl::FunctionRef<void(const Shape&)> visit) {
  const auto visit_matching = [&](const absl::flat_hash_set<const Shape*>& shapes) {
    for (const Shape* shape : shapes) {
      if (catalog_.Selects(selector, shape->namespace_name, shape->labels)) visit(*shape);
    }
  };
  const Selector::Requirement* anchor = selector.labels.Anchor();
  if (anchor == nullptr) return visit_matching(shapes_);
  if (!shapes_by_label_) {
    indexing_ = true;
    shapes_by_label_.emplace();
    for (const Shape* shape : shapes_) IndexLabels(*shape);
    indexing_ = false;
  }
  for (const Symbol& value : anchor->values) {
    const auto bucket = shapes_by_label_->find(LabelId{anchor->key.id(), value.id()});
    if (bucket != shapes_by_label_->end()) visit_matching(bucket->second);
  }
}

}  // namespace berth::cluster
