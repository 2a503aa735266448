// What recovery keeps about the pods that it has loaded. Its time goes to cache misses, so this is kept small and read
// in order.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <vector>

#include "engine/cluster/pod.h"

namespace berth::core {

class LoadedPods {
 public:
  // False if another pod has it.
  bool ClaimArrival(uint64_t arrival) {
    uint64_t& taken = arrivals_[arrival / 64];
    const uint64_t bit = uint64_t{1} << (arrival % 64);
    return (std::exchange(taken, taken | bit) & bit) == 0;
  }

  // Both take keys in ascending order.
  void Add(cluster::Pod& pod) { pods_.push_back(&pod); }
  // The first whose key is not below `key`, or null.
  cluster::Pod* Seek(std::string_view key) {
    while (next_ < pods_.size() && pods_[next_]->key < key) ++next_;
    return next_ < pods_.size() ? pods_[next_] : nullptr;
  }

  std::vector<cluster::Pod*> PendingByArrival() && {
    std::erase_if(pods_, [](const cluster::Pod* pod) { return !pod->pending(); });
    std::ranges::sort(pods_, cluster::ByArrival());
    return std::move(pods_);
  }

 private:
  // A bit for each.
  absl::flat_hash_map<uint64_t, uint64_t> arrivals_;
  std::vector<cluster::Pod*> pods_;
  size_t next_ = 0;
};

}  // namespace berth::core
