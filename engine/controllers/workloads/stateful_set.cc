// StatefulSets: a pod for each ordinal, which keeps its name.
#include <absl/strings/numbers.h>

#include <algorithm>

#include "engine/controllers/workloads/planners.h"

namespace berth::workloads {
namespace {

// Nothing for a pod that is not named as the set's.
std::optional<int64_t> OrdinalOf(const Pod& pod, std::string_view set) {
  std::string_view name = pod.name();
  if (name.size() < set.size() + 2 || !name.starts_with(set) || name[set.size()] != '-') return std::nullopt;
  name.remove_prefix(set.size() + 1);
  uint32_t ordinal = 0;
  if (!absl::SimpleAtoi(ToAbsl(name), &ordinal) || (name[0] == '0' && name.size() > 1)) return std::nullopt;
  return ordinal;
}

// From the highest ordinal down. In order, each waits for the one before it to go.
void RetireCondemned(const std::map<int64_t, const Pod*, std::greater<>>& condemned, bool ordered, Plan& plan) {
  for (const auto& [ordinal, pod] : condemned) {
    plan.retire.push_back({pod, fb::EvictReason::ScaledDown});
    if (ordered && pod->may_be_running()) return;
  }
}

}  // namespace

Plan PlanStatefulSet(const Workload& workload) {
  const fb::Workload& spec = workload.spec();
  const bool ordered = spec.pod_management_policy() == fb::PodManagementPolicy::OrderedReady;
  const int64_t first = spec.first_ordinal();
  std::vector<const Pod*> wanted(spec.replicas().value_or(1));
  std::map<int64_t, const Pod*, std::greater<>> condemned;
  for (const Pod* pod : workload.pods) {
    const std::optional<int64_t> ordinal = OrdinalOf(*pod, workload.object.name());
    if (!ordinal) continue;
    (*ordinal >= first && *ordinal - first < std::ssize(wanted) ? wanted[*ordinal - first] : condemned[*ordinal]) = pod;
  }

  Plan plan;
  RetireCondemned(condemned, ordered, plan);
  std::vector<const Pod*> live;
  bool blocked = false;
  for (int64_t i = 0; i < std::ssize(wanted); ++i) {
    const Pod* pod = wanted[i];
    if (!blocked && (pod == nullptr || pod->finished())) {
      plan.create.push_back({.index = first + i, .retry = pod != nullptr, .replaces = pod});
    }
    if (pod != nullptr && IsLive(*pod)) live.push_back(pod);
    blocked |= ordered && (pod == nullptr || !IsAvailable(*pod));
  }

  const Pod* next = NextToReplace(live, Revision(workload), plan);
  // In order, a pod that is down keeps those after it from being made, so their absence must not keep it there.
  const bool leaving = std::ranges::any_of(workload.pods, [](const Pod* pod) { return pod->terminating(); });
  if (next != nullptr && !leaving && condemned.empty() && (live.size() == wanted.size() || !IsAvailable(*next))) {
    plan.retire.push_back({next, fb::EvictReason::Replaced});
  }
  return plan;
}

}  // namespace berth::workloads
