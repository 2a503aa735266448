// How many more pods each disruption budget lets go.
#pragma once

#include <span>
#include <vector>

#include "engine/cluster/cluster.h"

namespace berth::preemption {

using cluster::Pod;

// As of when it was made.
class Budgets {
 public:
  // With `compute`, a budget that has no status is worked out from its spec; otherwise it allows nothing.
  Budgets(cluster::Cluster& cluster, bool compute);

  bool empty() const { return budgets_.empty(); }
  // For each pod, whether evicting it after those before it would break a budget.
  std::vector<bool> Violations(std::span<Pod* const> pods) const;
  // The name of a budget that protects the pod from eviction, or empty.
  std::string_view Protector(const Pod& pod) const;
  void Spend(const Pod& pod);

 private:
  struct Budget {
    bool Covers(const Pod& pod) const;

    const StoredObject* object;
    cluster::PodSelector selector;
    // Worked out on first use, since it means counting pods.
    mutable std::optional<int> allowed;
  };

  int& Allowed(const Budget& budget) const;

  cluster::Cluster& cluster_;
  bool compute_;
  std::vector<Budget> budgets_;
};

}  // namespace berth::preemption
