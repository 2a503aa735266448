// Rejects cordoned nodes; and fenced ones, whatever the pod tolerates, since nothing would start it there.
#include "engine/plugins/plugins.h"

namespace berth::plugins {
namespace {

class NodeUnschedulable : public framework::StaticFilter {
 public:
  NodeUnschedulable() : StaticFilter("NodeUnschedulable", Reason::kNodeUnschedulable, false) {}

  NodeSet Rejected(Context& context) override {
    const bool tolerated =
        cluster::Tolerates(context.spec(), "node.kubernetes.io/unschedulable", "", fb::TaintEffect::NoSchedule);
    NodeSet rejected = context.nodes().fenced();
    if (!tolerated) rejected |= context.nodes().unschedulable();
    return rejected;
  }
};

}  // namespace

PluginPtr MakeNodeUnschedulable() { return std::make_unique<NodeUnschedulable>(); }

}  // namespace berth::plugins
