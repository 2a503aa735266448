// What is to become of one pod that is tried alone. Scheduling carries it out; explain reports it.
#pragma once

#include <string>

#include "engine/preemption/preemptor.h"
#include "engine/state/state.h"

namespace berth::lifecycle {

// How disruption budgets stand for a preemptor.
preemption::Budgets BudgetsForPreemption(const state::State& state);

struct Decision {
  // Where it fits.
  const cluster::NodeInfo* node = nullptr;
  // Else, where it will once the victims, if there are any, have gone.
  std::optional<preemption::Candidate> nomination;
  // What it is to be promised, on either node.
  cluster::Reservation reservation;
  // Claims whose allocations keep it off nodes, and that no other pod needs.
  cluster::Reservation idle;
  bool keeps_nomination = false;
  bool tried_preemption = false;
  std::string message;
  cluster::Events wake_on = 0;
  bool error = false;
};

Decision Decide(const state::State& state, preemption::Preemptor& preemptor, framework::Attempt& attempt);

// The part of Decide for a pod that no node takes, as `diagnosis` says. It leaves out host plugins' PostFilter.
Decision DecideToPreempt(const state::State& state, preemption::Preemptor& preemptor, framework::Attempt& attempt,
                         const framework::Diagnosis& diagnosis);

}  // namespace berth::lifecycle
