// Rejects every node but the one in spec.nodeName. Such a pod is bound already, so only explain comes here.
#include "engine/plugins/plugins.h"

namespace berth::plugins {
namespace {

class NodeName : public framework::Plugin {
 public:
  // Not node-local: the name is no part of a pod's shape, so pods that are alike cannot share this verdict.
  NodeName() : Plugin({.name = "NodeName", .wake_on = cluster::kNodeChanged, .filters = true}) {}

  Status PreFilter(Context& context) override { return context.pod.applied_node ? Status() : Status::Skip(); }

  Status Check(Context& context, const NodeInfo& node) override {
    return node.name == context.pod.applied_node ? Status() : Status::Unresolvable(Reason::kNodeName);
  }
};

}  // namespace

PluginPtr MakeNodeName() { return std::make_unique<NodeName>(); }

}  // namespace berth::plugins
