// Rejects every node but the one in spec.nodeName. Such a pod is bound already, so only explain comes here.
#include "engine/plugins/plugins.h"

namespace berth::plugins {
namespace {

class NodeName : public framework::StaticFilter {
 public:
  NodeName() : StaticFilter("NodeName", Reason::kNodeName, false) {}

  NodeSet Rejected(Context& context) override {
    if (!context.pod.applied_node) return {};
    NodeSet others = context.nodes().all();
    if (const NodeInfo* named = context.nodes().Find(context.pod.applied_node.text())) others.Erase(named->slot);
    return others;
  }
};

}  // namespace

PluginPtr MakeNodeName() { return std::make_unique<NodeName>(); }

}  // namespace berth::plugins
