// The profiles and extenders that a configuration comes to, over one cluster.
#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "engine/framework/profile.h"

namespace berth::framework {

// Why a pod cannot be placed now, and what may change that.
struct Rejection {
  std::string message;
  cluster::Events wake_on = 0;
  bool error = false;
};

// A place that has been found for a pod.
struct Seat {
  const cluster::Pod* pod;
  const NodeInfo* node;
  cluster::Reservation reservation;
};

// As kube-scheduler's Framework: what an Attempt runs, and what it runs on.
struct Framework {
  // Null if pods of this shape are another scheduler's.
  Profile* ProfileOf(const cluster::Shape& shape) const;
  // Why a pod, which must have a profile, is not to be tried yet.
  std::optional<Rejection> PreEnqueue(const cluster::Pod& pod) const;
  // Whether the extender is to see this pod.
  bool Concerns(const Extender& extender, const cluster::Shape& shape) const;
  // The node that lately refused the pod's bind, or an eviction on its behalf; or null. Wherever there is a choice of
  // nodes, for a pod, a gang or a preemptor, this one comes last.
  const NodeInfo* NodeAvoidedBy(const cluster::Pod& pod) const;

  cluster::Cluster& cluster;
  const volumes::VolumeCache& volumes;
  const int64_t& retry_clock_ms;
  std::vector<std::unique_ptr<Profile>> profiles;
  std::vector<Extender> extenders;
  // There is no configuration, so every pod is the first profile's.
  bool takes_every_pod = true;
  // The configuration names a preset.
  bool has_preset = false;
  // The slot at which node sampling goes on.
  Slot sample_start = 0;
  // The nodes on which the pods of this shape's workload have lately kept failing. They are last choices too.
  std::function<NodeSet(const cluster::Shape&)> failing_nodes = [](const cluster::Shape&) { return NodeSet(); };
};

// How many feasible nodes are enough. A percentage of 0 adapts to the size of the cluster.
size_t NodesToFind(size_t nodes, int percentage);

}  // namespace berth::framework
