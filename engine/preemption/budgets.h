// How many more pods each disruption budget lets go, by the rules of Kubernetes' disruption controller.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "engine/cluster/cluster.h"

namespace berth::preemption {

using cluster::Pod;

// The fields of a PodDisruptionBudget's status.
struct BudgetStatus {
  int64_t expected_pods = 0;
  int64_t current_healthy = 0;
  int64_t desired_healthy = 0;
  int64_t disruptions_allowed = 0;
};

// From the budget's spec and the pods that it selects.
BudgetStatus ComputeStatus(cluster::Cluster& cluster, const StoredObject& budget);
cluster::PodSelector SelectorOfBudget(cluster::Cluster& cluster, const StoredObject& budget);

// The budgets as they stand when this is made.
class Budgets {
 public:
  enum class Source {
    // Another controller computes them. A budget without a status allows nothing.
    kStatus,
    // For preemption, which as in kube-scheduler goes by the latest status. berth's budget controller drops one that
    // came with the object as soon as a pod makes it stale.
    kStatusOrSpec,
    kSpec,
  };

  Budgets(cluster::Cluster& cluster, Source source);

  bool empty() const { return budgets_.empty(); }
  // For each pod, whether preempting it after those before it would break a budget.
  std::vector<bool> Violations(std::span<const Pod* const> pods) const;
  // Why Kubernetes' eviction API would refuse to evict the pod, or empty.
  std::string Objection(const Pod& pod) const;
  // The pod is being evicted.
  void Spend(const Pod& pod);

 private:
  struct Budget {
    const StoredObject* object;
    cluster::PodSelector selector;
    // Worked out on first use, since it means counting pods.
    mutable std::optional<BudgetStatus> status;
  };

  bool UsesGivenStatus(const Budget& budget) const;
  bool Covers(const Budget& budget, const Pod& pod) const;
  BudgetStatus& StatusOf(const Budget& budget) const;

  cluster::Cluster* cluster_;
  Source source_;
  std::vector<Budget> budgets_;
};

}  // namespace berth::preemption
