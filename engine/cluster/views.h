// Makes the views through which host plugins and extenders see the cluster.
#pragma once

#include "berth/plugin.h"
#include "engine/cluster/cluster.h"

namespace berth::cluster {

PodView ViewOf(const Cluster& cluster, const Pod& pod);
NodeView ViewOf(const Cluster& cluster, const NodeInfo& node);
ClusterView ViewOf(const Cluster& cluster);

}  // namespace berth::cluster
