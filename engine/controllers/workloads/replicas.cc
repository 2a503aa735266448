// Deployments, ReplicaSets and ReplicationControllers: a number of pods, any of which is as good as another.
#include <algorithm>

#include "engine/controllers/workloads/planners.h"

namespace berth::workloads {
namespace {

// An only replica is not given up until its successor is up, or is known to fit in its place. Returns false if
// `live` is anything but an outdated pod that serves, with or without a successor.
bool ReplaceOnlyReplica(const std::vector<const Pod*>& live, const Revision& revision, FitsInstead fits_instead,
                        Plan& plan) {
  const auto outdated = [&](const Pod* pod) { return revision.IsOutdated(*pod); };
  if (live.size() > 2 || std::ranges::count_if(live, outdated) != 1) return false;
  const Pod& old = **std::ranges::find_if(live, outdated);
  if (!IsAvailable(old)) return false;
  const auto successor = std::ranges::find_if_not(live, outdated);
  if (successor == live.end()) {
    plan.create.emplace_back();
  } else if (IsAvailable(**successor) || ((*successor)->pending() && fits_instead(**successor, old))) {
    plan.retire.push_back({&old, fb::EvictReason::Replaced});
  }
  return true;
}

}  // namespace

Plan PlanReplicas(const Workload& workload, FitsInstead fits_instead) {
  const Revision revision(workload);
  const int64_t replicas = workload.spec().replicas().value_or(1);
  std::vector<const Pod*> live;
  std::vector<const Pod*> finished;
  bool leaving = false;
  for (const Pod* pod : workload.pods) {
    if (IsLive(*pod)) live.push_back(pod);
    if (pod->finished()) finished.push_back(pod);
    leaving |= pod->terminating() && pod->may_be_running();
  }

  Plan plan;
  if (replicas != 1 || !ReplaceOnlyReplica(live, revision, fits_instead, plan)) {
    ScaleDown(live, std::max(replicas, workload.ceiling), revision, plan);
    plan.create.resize(std::max<int64_t>(replicas - std::ssize(live), 0));
    const bool steady = !leaving && plan.retire.empty() && plan.create.empty();
    if (const Pod* next = NextToReplace(live, revision, plan); next != nullptr && steady) {
      plan.retire.push_back({next, fb::EvictReason::Replaced});
    }
  }
  for (size_t i = 0; i < std::min(plan.create.size(), finished.size()); ++i) {
    plan.create[i] = {.retry = true, .replaces = finished[i]};
  }
  return plan;
}

}  // namespace berth::workloads
