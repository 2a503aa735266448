// Which pods rebalancing may move, and in what way.
#pragma once

#include <map>
#include <string>

#include "engine/preemption/budgets.h"
#include "engine/state/state.h"

namespace berth::rebalance {

using cluster::Pod;

// The "Kind/namespace/name" of the stored workload that replaces pods of this shape; or empty.
std::string WorkloadKeyOf(const cluster::Catalog& catalog, const cluster::Shape& shape);
// Ready for as long as its workload asks.
bool IsAvailable(const state::State& state, const Pod& pod);
preemption::Budgets BudgetsForMoves(const state::State& state);

// What one plan may still do to each workload. It is copied to try something out.
class Allowances {
 public:
  explicit Allowances(const state::State& state);

  // By what it is, and by the state of its workload.
  bool IsMovable(const Pod& pod) const;
  // Reads its manifest and those of its volumes, so ask last.
  bool HasLocalData(const Pod& pod) const;

  // These are for movable pods.
  bool Surges(const Pod& pod) const { return Of(pod).max_surge > 0; }
  bool MayStartFirst(const Pod& pod) const;
  bool MayStopFirst(const Pod& pod) const;
  void Spend(const Pod& pod, bool starts_first);

 private:
  struct Workload {
    // All of its pods are available, of one revision, and as many as it wants.
    bool settled = false;
    int64_t replicas = 0;
    int64_t max_surge = 0;
    int64_t moves = 0;
  };

  Workload Survey(const std::string& key) const;
  Workload& Of(const Pod& pod) const;

  const state::State* state_;
  preemption::Budgets budgets_;
  // Filled in as they are asked about.
  mutable std::map<std::string, Workload> workloads_;
};

}  // namespace berth::rebalance
