// DefaultPreemption: which pods to evict, from which node, so that a more important one fits.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engine/framework/attempt.h"
#include "engine/preemption/budgets.h"

namespace berth::preemption {

using cluster::NodeInfo;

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

  static Cost CostOf(const Candidate& candidate);
  static Finding SelectVictims(framework::Attempt& attempt, const NodeInfo& node, const Budgets& budgets);
  static void ConsultExtenders(framework::Attempt& attempt, const Budgets& budgets, std::vector<Candidate>& candidates);

  framework::NodeMemo<Finding> findings_;
};

}  // namespace berth::preemption
