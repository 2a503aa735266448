#include "engine/lifecycle/decision.h"

#include "engine/gang/gang.h"

namespace berth::lifecycle {

preemption::Budgets BudgetsForPreemption(const state::State& state) {
  using Source = preemption::Budgets::Source;
  return {state.cluster(), state.settings().budget_controller ? Source::kStatusOrSpec : Source::kStatus};
}

Decision DecideToPreempt(const state::State& state, preemption::Preemptor& preemptor, framework::Attempt& attempt,
                         const framework::Diagnosis& diagnosis) {
  Decision decision{.message = attempt.FitMessage(diagnosis), .wake_on = diagnosis.tally.wake_on()};
  if (state.cluster().nodes().size() == 0) return decision;
  const std::string reclaimed = attempt.Reclaim(decision.idle);
  if (!attempt.profile().preempts) {
    if (!reclaimed.empty()) decision.message += " " + reclaimed;
    return decision;
  }
  preemption::Outcome outcome = preemptor.Find(attempt, diagnosis, BudgetsForPreemption(state));
  decision.tried_preemption = true;
  decision.nomination = std::move(outcome.chosen);
  decision.keeps_nomination = outcome.waiting;
  decision.wake_on |= outcome.wake_on;
  if (decision.nomination) {
    decision.reservation = attempt.ReservationOn(*decision.nomination->node, decision.nomination->victims);
  } else {
    decision.message += Cat(" ", reclaimed, reclaimed.empty() ? "" : ", ", "preemption: ", outcome.message);
  }
  return decision;
}

Decision Decide(const state::State& state, preemption::Preemptor& preemptor, framework::Attempt& attempt) {
  const std::optional<cluster::NodeSet> domain = gang::DomainOf(state.cluster(), attempt.pod());
  if (domain) attempt.ConfineTo(*domain);
  Decision decision{.node = attempt.FindNode()};
  if (decision.node != nullptr) {
    decision.reservation = attempt.ReservationOn(*decision.node);
  } else if (attempt.error().empty()) {
    decision = DecideToPreempt(state, preemptor, attempt, attempt.Diagnose());
    if (!decision.nomination && !decision.keeps_nomination && state.cluster().nodes().size() > 0) {
      if (const cluster::NodeInfo* node = attempt.PostFilter()) decision.nomination = {node};
    }
    if (decision.nomination) decision.wake_on |= cluster::kRoomFreed;
  }
  // The domain is that of the other members' nodes, which may go or be labelled anew.
  if (domain) decision.wake_on |= cluster::kLayoutChanged;
  return attempt.error().empty() ? decision : Decision{.message = attempt.error(), .error = true};
}

}  // namespace berth::lifecycle
