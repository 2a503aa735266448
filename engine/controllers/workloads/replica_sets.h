// How many pods of each template a Deployment should have: the arithmetic of Kubernetes' deployment controller.
#pragma once

#include <vector>

#include "engine/controllers/workloads/revisions.h"

namespace berth::workloads {

struct ReplicaSet : RevisionNote {
  int64_t available = 0;
  // Some of its pods have not finished, if only because they are still stopping.
  bool has_pods = false;
};

struct Strategy {
  // Of the present template.
  int64_t hash = 0;
  int64_t replicas = 0;
  int64_t max_surge = 0;
  int64_t max_unavailable = 0;
  bool recreate = false;
  bool paused = false;
  // Scaling in proportion can give the new set more than `replicas`. Kubernetes makes those pods before it takes the
  // excess back, and so does berth: for as long as this is set, the rollout waits.
  bool fills_excess = false;
};

// Changes the sizes as far as they can go until pods change. `sets` is oldest first. The present template's set is
// added at the end, without a number, when its time has come.
void Resize(const Strategy& strategy, std::vector<ReplicaSet>& sets);

}  // namespace berth::workloads
