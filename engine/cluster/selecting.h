// The objects of one kind that select pods by label, found from the pod's side.
#pragma once

#include <absl/container/inlined_vector.h>
#include <absl/container/node_hash_map.h>

#include "engine/cluster/catalog.h"
#include "engine/cluster/shape.h"

namespace berth::cluster {

// A PodDisruptionBudget or a Service.
struct Selecting {
  Selecting(SymbolTable& symbols, const StoredObject& stored)
      : object(stored), selector{{symbols.Intern(stored.namespace_name())}} {
    if (const fb::Service* service = stored->body_as_Service()) {
      selector.labels.RequireAll(symbols, service->selector());
    } else {
      selector.labels = Selector(symbols, stored.body<fb::PodDisruptionBudget>().selector());
    }
  }

  const StoredObject& object;
  PodSelector selector;
};

class SelectingIndex {
 public:
  bool empty() const { return objects_.empty(); }

  // Those that select pods of this shape, in order of name.
  absl::InlinedVector<const Selecting*, 2> Of(const Shape& shape) const {
    absl::InlinedVector<const Selecting*, 2> found;
    index_.ForEachCandidate(shape.labels, [&](const Selecting& candidate) {
      const PodSelector& selector = candidate.selector;
      if (selector.namespaces[0] == shape.namespace_name && selector.labels.Matches(shape.labels))
        found.push_back(&candidate);
    });
    std::ranges::sort(found, {}, [](const Selecting* selecting) { return selecting->object.name(); });
    return found;
  }

  // `object` is the catalog's own, and is erased here before it changes.
  void Insert(SymbolTable& symbols, const StoredObject& object) {
    const Selecting& added = objects_.try_emplace(&object, symbols, object).first->second;
    index_.Insert(added.selector.labels, &added);
  }
  void Erase(const StoredObject& object) {
    const Selecting& erased = objects_.at(&object);
    index_.Erase(erased.selector.labels, &erased);
    objects_.erase(&object);
  }

 private:
  absl::node_hash_map<const StoredObject*, Selecting> objects_;
  SelectorIndex<const Selecting> index_;
};

}  // namespace berth::cluster
