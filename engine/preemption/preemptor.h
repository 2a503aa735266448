// DefaultPreemption: which pods to evict, from which node, so that a more important one fits.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engine/framework/attempt.h"
#include "engine/preemption/budgets.h"

namespace berth::preemption {

using cluster::NodeInfo;

// That of system-cluster-critical.
inline constexpr int32_t kCriticalPriority = 2'000'000'000;

struct Candidate {
  const NodeInfo* node = nullptr;
  // The most important first. A gang that is disrupted together brings its members on other nodes.
  std::vector<const Pod*> victims;
  int broken_budgets = 0;
  // Victims that leave their gang below its minimum.
  int needed_members = 0;
};

struct Outcome {
  std::optional<Candidate> chosen;
  // If there is no candidate: the reason, which follows "preemption: " in the pod's message.
  std::string message;
  cluster::Events wake_on = 0;
  // Its earlier victims are still leaving, so it keeps its nomination.
  bool waiting = false;
};

// Whether pods of lower priority are on their way out of the pod's nominated node.
bool AwaitsVictims(const Pod& pod);

// Changes nothing.
class Preemptor {
 public:
  Outcome Find(framework::Attempt& attempt, const framework::Diagnosis& diagnosis, const Budgets& budgets);

 private:
  // Lower is better.
  using Cost = std::tuple<int, int32_t, int, int64_t, size_t, int64_t>;
  struct Finding {
    framework::Status status;
    Candidate candidate;
    Cost cost;
  };

  // Of all the pods on a node, whoever the preemptor is.
  struct Summary {
    int32_t lowest_priority = INT32_MAX;
    int64_t latest_start = INT64_MIN;
    // The largest request for each resource.
    cluster::RequestList largest;
  };

  static Cost CostOf(const Candidate& candidate);
  static Summary Summarize(const NodeInfo& node);
  // No set of victims on the node costs less than this, in any part of the cost.
  Cost LeastCostOn(const NodeInfo& node, const cluster::RequestList& needed);
  Outcome FindAmong(framework::Attempt& attempt, const cluster::NodeSet& nodes, const Budgets& budgets,
                    bool frees_devices);
  static Finding SelectVictims(framework::Attempt& attempt, const NodeInfo& node, const Budgets& budgets,
                               bool frees_devices);
  static void ConsultExtenders(framework::Attempt& attempt, const Budgets& budgets, std::vector<Candidate>& candidates);

  framework::NodeMemo<Finding> findings_;
  framework::NodeMemo<Cost> least_costs_;
  framework::NodeMemo<Summary> summaries_;
  // No more of a node's pods than this are unprotected by budgets.
  framework::NodeMemo<int64_t> unprotected_;
};

}  // namespace berth::preemption
