// From a workload and its pods to what should be done next. Planning changes nothing but the workload's notes.
#pragma once

#include <absl/functional/function_ref.h>

#include <optional>
#include <string>
#include <vector>

#include "engine/controllers/workloads/workload.h"

namespace berth::workloads {

struct NewPod {
  // A StatefulSet's ordinal, or an Indexed Job's index.
  std::optional<int64_t> index;
  // A DaemonSet's.
  std::string_view node;
  // It follows a failure, so it waits for the backoff.
  bool retry = false;
  // A finished pod that goes as this one comes.
  const Pod* replaces = nullptr;
};

struct Retirement {
  const Pod* pod;
  fb::EvictReason reason;
};

// Once it is carried out, the workload is to be planned again.
struct Plan {
  std::vector<Retirement> retire;
  std::vector<NewPod> create;
  // How many pods are known to have failed. A rise starts a backoff.
  int64_t failures = 0;
};

// Whether a pending pod would fit on the node of a placed one, were that gone.
using FitsInstead = absl::FunctionRef<bool(const Pod& pending, const Pod& placed)>;

Plan PlanWorkload(cluster::Cluster& cluster, Workload& workload, FitsInstead fits_instead);

}  // namespace berth::workloads
