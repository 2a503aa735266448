#include <algorithm>

#include "engine/controllers/workloads/planners.h"

namespace berth::workloads {

void ScaleDown(std::vector<const Pod*>& live, int64_t count, const Revision& revision, Plan& plan) {
  if (std::ssize(live) <= count) return;
  // Where berth has made a pod before an adopted one arrived, it is berth's that is spare.
  const auto dispensability = [&](const Pod* pod) {
    return std::tuple(!pod->may_be_running(), !pod->bound(), pod->unready, revision.IsOutdated(*pod),
                      revision.IsOwn(*pod), pod->arrival);
  };
  std::vector<std::pair<decltype(dispensability(nullptr)), const Pod*>> ranked;
  ranked.reserve(live.size());
  for (const Pod* pod : live) ranked.emplace_back(dispensability(pod), pod);
  std::ranges::sort(ranked);
  for (int64_t i = std::ssize(ranked); i-- > count;)
    plan.retire.push_back({ranked[i].second, fb::EvictReason::ScaledDown});
  const auto first_to_go = ranked[count].first;
  std::erase_if(live, [&](const Pod* pod) { return dispensability(pod) >= first_to_go; });
}

const Pod* NextToReplace(std::span<const Pod* const> live, const Revision& revision, Plan& plan) {
  const Pod* down = nullptr;
  const Pod* up = nullptr;
  bool waiting = false;
  for (const Pod* pod : live) {
    if (!revision.IsOutdated(*pod)) {
      waiting |= !IsAvailable(*pod);
    } else if (!pod->may_be_running()) {
      plan.retire.push_back({pod, fb::EvictReason::Replaced});
      waiting = true;
    } else {
      (IsAvailable(*pod) ? up : down) = pod;
    }
  }
  if (waiting) return nullptr;
  return down != nullptr ? down : up;
}

Plan PlanWorkload(cluster::Cluster& cluster, Workload& workload, FitsInstead fits_instead) {
  if (workload.object.metadata().deletion_timestamp()) return {};
  if (workload.kind() == "Job") return PlanJob(workload);
  Plan plan = workload.kind() == "StatefulSet" ? PlanStatefulSet(workload)
              : workload.kind() == "DaemonSet" ? PlanDaemonSet(cluster, workload)
                                               : PlanReplicas(workload, fits_instead);
  plan.failures = std::ranges::count_if(workload.pods, &Pod::finished);
  return plan;
}

}  // namespace berth::workloads
