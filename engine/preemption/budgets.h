// How many more pods each disruption budget lets go, by the rules of Kubernetes' disruption controller.
#pragma once

#include <span>
#include <string>
#include <unordered_map>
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
BudgetStatus ComputeStatus(cluster::Cluster& cluster, const cluster::Selecting& budget);

// The budgets for one decision. Each status is worked out when it is first needed, and then changes only by Spend.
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

  Budgets(cluster::Cluster& cluster, Source source) : cluster_(&cluster), source_(source) {}

  bool empty() const { return cluster_->budgets().empty(); }
  // For each pod, whether preempting it after those before it would break a budget.
  std::vector<bool> Violations(std::span<const Pod* const> pods) const;
  // How many of the pods could be preempted, if alone, without breaking a budget.
  int64_t CountUnprotected(std::span<const Pod* const> pods) const;
  // Why Kubernetes' eviction API would refuse to evict the pod, or empty.
  std::string Objection(const Pod& pod) const;
  // Whether there would be no objection once one more pod like it is healthy.
  bool AllowsOnceReplaced(const Pod& pod) const;
  // The pod is being evicted.
  void Spend(const Pod& pod);

 private:
  using Budget = cluster::Selecting;

  bool UsesGivenStatus(const Budget& budget) const;
  // For a pod that the budget selects: whether its given status has been charged for the pod already.
  bool IsDisrupted(const Budget& budget, const Pod& pod) const;
  BudgetStatus& StatusOf(const Budget& budget) const;

  cluster::Cluster* cluster_;
  Source source_;
  mutable std::unordered_map<const Budget*, BudgetStatus> statuses_;
};

}  // namespace berth::preemption
