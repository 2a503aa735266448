// The profiles and extenders that a configuration comes to, over one cluster.
#pragma once

#include <memory>
#include <vector>

#include "engine/framework/profile.h"

namespace berth::framework {

// Why a pod is not to be tried, and what may change that.
struct Hold {
  std::string message;
  cluster::Events wake_on = 0;
  bool error = false;
};

struct Framework {
  // Null if pods of this shape are another scheduler's.
  Profile* ProfileOf(const cluster::Shape& shape) const;
  // PreEnqueue, for a pod that has a profile.
  std::optional<Hold> HoldOn(const cluster::Pod& pod) const;
  // Whether the extender is to see this pod.
  bool Concerns(const Extender& extender, const cluster::Shape& shape) const;

  cluster::Cluster& cluster;
  volumes::VolumeCache& volumes;
  std::vector<std::unique_ptr<Profile>> profiles;
  std::vector<Extender> extenders;
  // There is no configuration, so every pod is the first profile's.
  bool takes_every_pod = true;
  // The slot at which node sampling goes on.
  Slot sample_start = 0;
};

// How many feasible nodes are enough. A percentage of 0 adapts to the size of the cluster.
size_t NodesToFind(size_t nodes, int percentage);

}  // namespace berth::framework
