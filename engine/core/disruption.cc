// Evicting, cordoning and draining at the host's request, within disruption budgets.
#include "engine/core/core.h"
#include "schema/base/status_macros.h"

namespace berth::core {
namespace {

// The pod, and the rest of a gang that must be disrupted together.
std::vector<Pod*> EvictedWith(const State& state, Pod& pod) {
  std::vector<Pod*> pods = {&pod};
  AddThoseThatGoTogether(state.cluster.catalog(), pods);
  return pods;
}

// Spends from the budgets for all of the pods, or says why not and spends nothing.
std::string SpendFor(preemption::Budgets& budgets, const std::vector<Pod*>& pods) {
  preemption::Budgets after = budgets;
  for (const Pod* pod : pods) {
    if (const std::string_view budget = after.Protector(*pod); !budget.empty()) {
      return Cat("evicting ", pod->key, " would violate PodDisruptionBudget ", budget);
    }
    after.Spend(*pod);
  }
  for (const Pod* pod : pods) budgets.Spend(*pod);
  return {};
}

bool BelongsToItsNode(const Pod& pod) {
  return pod.shape->IsOwnedBy("DaemonSet") ||
         FindLabel(pod.shape->record().annotations(), "kubernetes.io/config.mirror");
}

}  // namespace

absl::Status Core::Evict(Pod& pod) {
  if (pod.node == nullptr || (pod.assumed != nullptr && pod.bind_effect == 0)) {
    lifecycle_.Remove(pod, "evicted");
  } else {
    preemption::Budgets budgets(state_.cluster, state_.settings.budget_controller);
    const std::vector<Pod*> pods = EvictedWith(state_, pod);
    if (const std::string refusal = SpendFor(budgets, pods); !refusal.empty()) return absl::AbortedError(refusal);
    for (Pod* each : pods) lifecycle_.Evict(*each, fb::EvictReason::Requested);
  }
  Converge();
  return absl::OkStatus();
}

absl::Status Core::Cordon(std::string_view name, bool unschedulable) {
  const NodeInfo* node = state_.cluster.nodes().Find(name);
  if (node == nullptr) return absl::NotFoundError(Cat("Node ", name, " not found"));
  if (node->spec().cordoned() == unschedulable && node->spec().unschedulable().value_or(false) == unschedulable) {
    return absl::OkStatus();
  }
  const std::unique_ptr<fb::ObjectT> object(node->object->UnPack());
  object->body.AsNode()->unschedulable = unschedulable;
  object->body.AsNode()->cordoned = unschedulable;
  journal_.PutObject(*object);
  Converge();
  return absl::OkStatus();
}

absl::StatusOr<DrainResult> Core::Drain(std::string_view name) {
  BERTH_RETURN_IF_ERROR(Cordon(name, true));
  std::vector<Pod*> residents = state_.cluster.nodes().Find(name)->pods;
  std::ranges::sort(residents, cluster::ByArrival());
  preemption::Budgets budgets(state_.cluster, state_.settings.budget_controller);
  DrainResult result;
  for (Pod* pod : residents) {
    if (pod->node == nullptr || BelongsToItsNode(*pod)) continue;
    const std::vector<Pod*> pods = pod->terminating() ? std::vector<Pod*>() : EvictedWith(state_, *pod);
    if (std::string refusal = SpendFor(budgets, pods); !refusal.empty()) {
      result.blocked.push_back({RefOf(*pod), std::move(refusal)});
      continue;
    }
    for (Pod* each : pods) lifecycle_.Evict(*each, fb::EvictReason::Drained);
    result.evicting.push_back(RefOf(*pod));
  }
  Converge();
  return result;
}

}  // namespace berth::core
