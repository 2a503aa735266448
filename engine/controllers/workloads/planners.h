// The planner of each kind, and what they share.
#pragma once

#include <span>

#include "engine/controllers/workloads/plan.h"
#include "engine/controllers/workloads/revision.h"

namespace berth::workloads {

Plan PlanReplicas(const Workload& workload, FitsInstead fits_instead);
Plan PlanStatefulSet(const Workload& workload);
Plan PlanDaemonSet(cluster::Cluster& cluster, const Workload& workload);
Plan PlanJob(Workload& workload);

inline bool IsLive(const Pod& pod) { return !pod.finished() && !pod.terminating(); }
inline bool IsAvailable(const Pod& pod) { return IsLive(pod) && pod.bound() && !pod.unready; }

// Scales `live` down to `count`, keeping the pods that are of most use. Leaves the rest in their order.
void ScaleDown(std::vector<const Pod*>& live, int64_t count, const Revision& revision, Plan& plan);

// Retires the outdated pods that are not running. If there are none, returns the one whose turn it is, or null: one
// that is down anyway, or else the last, provided that all others are available.
const Pod* NextToReplace(std::span<const Pod* const> live, const Revision& revision, Plan& plan);

}  // namespace berth::workloads
