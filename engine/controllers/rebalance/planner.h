// Finds moves, in a trial on the live cluster. It changes nothing.
#pragma once

#include <string_view>
#include <vector>

#include "engine/state/state.h"

namespace berth::rebalance {

struct PlannedMove {
  const cluster::Pod* pod;
  const cluster::NodeInfo* from;
  const cluster::NodeInfo* to;
  bool starts_first;
  std::string_view purpose;
  // The waiting pod that is to have the room on `from`; or null.
  const cluster::Pod* beneficiary = nullptr;
};

// The site's measure is, in order of weight: its broken rules; and then, if the first profile packs, its waiting pods
// and the nodes in use, or else how crowded each workload's pods are and how uneven the load is.
std::vector<PlannedMove> Plan(const state::State& state, size_t max_moves);

}  // namespace berth::rebalance
