#include "engine/plugins/plugins.h"

namespace berth::plugins {

std::vector<framework::Profile::Registration> MakeDefaultPlugins(cluster::Cluster& cluster, const Args& args,
                                                                 bool runs_workloads, bool behind_api_server) {
  std::vector<framework::Profile::Registration> plugins;
  plugins.emplace_back(MakeNodeUnschedulable(), 0);
  plugins.emplace_back(MakeNodeName(), 0);
  plugins.emplace_back(MakeTaintToleration(), 3);
  plugins.emplace_back(MakeNodeAffinity(args), 2);
  plugins.emplace_back(MakeNodePorts(), 0);
  plugins.emplace_back(MakeNodeResourcesFit(cluster, args), 1);
  plugins.emplace_back(MakeVolumeRestrictions(runs_workloads), 0);
  plugins.emplace_back(MakeNodeVolumeLimits(), 0);
  plugins.emplace_back(MakeVolumeBinding(), 0);
  plugins.emplace_back(MakeVolumeZone(), 0);
  plugins.emplace_back(MakePodTopologySpread(args), 2);
  plugins.emplace_back(MakeInterPodAffinity(args), 2);
  plugins.emplace_back(MakeDynamicResources(cluster, !behind_api_server), 0);
  plugins.emplace_back(MakeNodeResourcesBalancedAllocation(cluster, args), 1);
  plugins.emplace_back(MakeImageLocality(), 1);
  plugins.emplace_back(MakeNodeDeclaredFeatures(), 0);
  plugins.emplace_back(MakeNaglfarScheduler(), 1);
  return plugins;
}

}  // namespace berth::plugins
