// kube-scheduler's default plugins, and Naglfar's.
#pragma once

#include <memory>
#include <vector>

#include "engine/framework/profile.h"

namespace berth::plugins {

using cluster::NodeInfo;
using cluster::NodeSet;
using cluster::Slot;
using cluster::Symbol;
using framework::Context;
using framework::Reason;
using framework::Scores;
using framework::Status;
using PluginPtr = std::unique_ptr<framework::Plugin>;
using Args = schema::ProfileConfiguration;

// In the order in which they filter, each with its default weight.
std::vector<framework::Profile::Registration> MakeDefaultPlugins(cluster::Cluster& cluster, const Args& args,
                                                                 bool runs_workloads, bool behind_api_server);

PluginPtr MakeNodeUnschedulable();
PluginPtr MakeNodeDeclaredFeatures();
PluginPtr MakeNodeName();
PluginPtr MakeTaintToleration();
PluginPtr MakeNodeAffinity(const Args& args);
PluginPtr MakeNodePorts();
PluginPtr MakeNodeResourcesFit(cluster::Cluster& cluster, const Args& args);
PluginPtr MakeVolumeRestrictions(bool guards_attachments);
PluginPtr MakeNodeVolumeLimits();
PluginPtr MakeVolumeBinding();
PluginPtr MakeVolumeZone();
PluginPtr MakePodTopologySpread(const Args& args);
PluginPtr MakeInterPodAffinity(const Args& args);
PluginPtr MakeDynamicResources(const cluster::Cluster& cluster, bool deallocates);
PluginPtr MakeNodeResourcesBalancedAllocation(cluster::Cluster& cluster, const Args& args);
PluginPtr MakeImageLocality();
PluginPtr MakeNaglfarScheduler();

}  // namespace berth::plugins
