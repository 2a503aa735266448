// Rejects cordoned nodes.
#include "engine/plugins/plugins.h"

namespace berth::plugins {
namespace {

class NodeUnschedulable : public framework::StaticFilter {
 public:
  NodeUnschedulable() : StaticFilter("NodeUnschedulable", Reason::kNodeUnschedulable, false) {}

  NodeSet Rejected(Context& context) override {
    const bool tolerated =
        cluster::Tolerates(context.spec(), "node.kubernetes.io/unschedulable", "", fb::TaintEffect::NoSchedule);
    return tolerated ? NodeSet() : context.nodes().unschedulable();
  }
};

}  // namespace

PluginPtr MakeNodeUnschedulable() { return std::make_unique<NodeUnschedulable>(); }

}  // namespace berth::plugins
