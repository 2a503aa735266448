#include "engine/core/decision.h"

#include "engine/gang/gang.h"

namespace berth::core {
namespace {

cluster::NodeSet AvoidedBy(const State& state, const Pod& pod) {
  cluster::NodeSet avoided;
  if (pod.entry == nullptr || pod.entry->avoid_until_ms <= state.header.retry_clock_ms) return avoided;
  if (const NodeInfo* node = state.cluster.nodes().Find(pod.entry->refused_node)) avoided.Insert(node->slot);
  return avoided;
}

Decision AfterNoFit(State& state, preemption::Preemptor& preemptor, framework::Attempt& attempt) {
  const framework::Diagnosis diagnosis = attempt.Diagnose();
  Decision decision{.message = attempt.FitMessage(diagnosis), .wake_on = diagnosis.tally.wake_on()};
  if (state.cluster.nodes().size() == 0) return decision;

  if (attempt.profile().preempts) {
    const preemption::Budgets budgets(state.cluster, state.settings.budget_controller);
    preemption::Outcome outcome = preemptor.Find(attempt, diagnosis, budgets);
    decision.tried_preemption = true;
    decision.nomination = std::move(outcome.chosen);
    decision.keeps_nomination = outcome.waiting;
    decision.wake_on |= outcome.wake_on;
    if (!decision.nomination) decision.message += " preemption: " + outcome.message;
  }
  if (!decision.nomination && !decision.keeps_nomination) {
    if (NodeInfo* node = attempt.PostFilter()) decision.nomination = {node};
  }
  if (decision.nomination) decision.wake_on |= cluster::kRoomFreed;
  return decision;
}

}  // namespace

Decision Decide(State& state, preemption::Preemptor& preemptor, framework::Attempt& attempt) {
  const std::optional<cluster::NodeSet> domain = gang::DomainOf(state.cluster, attempt.pod());
  if (domain) attempt.ConfineTo(*domain);
  Decision decision{.node = attempt.FindNode(AvoidedBy(state, attempt.pod()))};
  if (decision.node == nullptr && attempt.error().empty()) decision = AfterNoFit(state, preemptor, attempt);
  // The domain is that of the other members' nodes, which may go or be labelled anew.
  if (domain) decision.wake_on |= cluster::kLayoutChanged;
  return attempt.error().empty() ? decision : Decision{.message = attempt.error(), .error = true};
}

}  // namespace berth::core
