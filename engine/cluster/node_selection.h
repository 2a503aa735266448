// Turns node selectors and tolerations into sets of nodes, through the node table's indexes and without visiting nodes.
#pragma once

#include "engine/cluster/cluster.h"

namespace berth::cluster {

// A term with no requirement matches no node.
NodeSet NodesMatching(Cluster& cluster, const fb::NodeSelectorTerm& term);
// A null selector matches every node.
NodeSet NodesMatching(Cluster& cluster, const fb::NodeSelector* selector);
// A null selector matches no node.
NodeSet NodesMatching(Cluster& cluster, const fb::LabelSelector* selector);
NodeSet NodesMatching(Cluster& cluster, const fb::TopologyTerm& term);
NodeSet NodesLabelled(Cluster& cluster, std::string_view key, std::string_view value);

// By nodeSelector and required node affinity.
NodeSet NodesSelectedBy(Cluster& cluster, const fb::PodSpec& spec);
// Those with a NoSchedule or NoExecute taint that the pod does not tolerate.
NodeSet NodesRepelling(const Cluster& cluster, const fb::PodSpec& spec);

// An anchor is a node's name or one of its labels, as text. Waiting pods are filed under anchors that they insist on.
std::vector<std::string> AnchorsOf(const NodeInfo& node);
// Every node of NodesSelectedBy has one of these. Empty if the pod insists on none.
std::vector<std::string> AnchorsOf(Cluster& cluster, const fb::PodSpec& spec);

}  // namespace berth::cluster
