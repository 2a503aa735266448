// The nodes that have each label, so that a selector costs what it names and not what the cluster has.
#pragma once

#include <absl/container/flat_hash_map.h>

#include "engine/cluster/index/node_set.h"
#include "engine/cluster/index/selector.h"

namespace berth::cluster {

class LabelIndex {
 public:
  struct Key {
    NodeGroup nodes;
    absl::flat_hash_map<Symbol, NodeGroup> by_value;
  };

  // Empty if no node has the key.
  const Key& Find(const Symbol& key) const {
    static const Key kNone;
    const auto found = keys_.find(key);
    return found == keys_.end() ? kNone : found->second;
  }

  void Insert(Slot slot, const Symbol& key, const Symbol& value) {
    Key& entry = keys_[key];
    entry.nodes.Insert(slot);
    entry.by_value[value].Insert(slot);
  }

  void Erase(Slot slot, const Symbol& key, const Symbol& value) {
    Key& entry = keys_[key];
    entry.nodes.Erase(slot);
    entry.by_value[value].Erase(slot);
    if (entry.by_value[value].slots().empty()) entry.by_value.erase(value);
    if (entry.by_value.empty()) keys_.erase(key);
  }

 private:
  absl::flat_hash_map<Symbol, Key> keys_;
};

}  // namespace berth::cluster
