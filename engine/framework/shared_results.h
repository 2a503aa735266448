// Results over all nodes, shared by pods that ask for the same. After a placement only the changed nodes are redone.
#pragma once

#include <absl/container/inlined_vector.h>
#include <absl/hash/hash.h>

#include <algorithm>
#include <vector>

#include "engine/cluster/node_table.h"

namespace berth::framework {

using ResultKey = absl::InlinedVector<uint64_t, 8>;

// For results that depend on nothing but the key and each node's resources.
template <typename Result>
class SharedResults {
 public:
  // `fill(result)` computes every node, and `refresh(result, slot)` one. The result lasts until the next call.
  template <typename Fill, typename Refresh>
  const Result& Get(const cluster::NodeTable& nodes, const ResultKey& key, Fill fill, Refresh refresh) {
    // With more keys in use than this, each would have so many nodes to redo that it is filled anew anyway.
    const size_t useful = std::max<size_t>(nodes.stride() / kRefreshCost, 16);
    entries_.resize(std::min(useful, kMostBytes / (sizeof(int32_t) * nodes.stride() + 1) + 1));
    const size_t hash = absl::Hash<ResultKey>()(key);
    Entry& entry = entries_[hash % entries_.size()];
    if (entry.key != key) {
      // A key gets its own entry only when it is seen a second time. Pods that are all different then reuse one buffer,
      // which stays in the processor's cache.
      if (std::exchange(entry.last_miss, hash) != hash) {
        fill(scratch_);
        return scratch_;
      }
      entry.key = key;
      fill(entry.result);
    } else if (nodes.log_position() - entry.position > std::min(nodes.kLogSize, nodes.stride() / kRefreshCost)) {
      fill(entry.result);
    } else {
      for (uint64_t at = entry.position; at < nodes.log_position(); ++at) refresh(entry.result, nodes.logged(at));
    }
    entry.position = nodes.log_position();
    return entry.result;
  }

 private:
  // About how many nodes a vector loop does in the time that it takes to redo one.
  static constexpr size_t kRefreshCost = 32;
  // A result takes at most four bytes for each node.
  static constexpr size_t kMostBytes = 4 << 20;

  struct Entry {
    ResultKey key;
    uint64_t position = 0;
    size_t last_miss = 0;
    Result result;
  };

  std::vector<Entry> entries_;
  Result scratch_;
};

}  // namespace berth::framework
