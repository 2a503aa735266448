// Rejects every node but the one in spec.nodeName. A stored pod with that field is bound, and its shape does not have
// it, so this only acts when explain is given a workload whose template names a node.
#include "engine/plugins/plugins.h"

namespace berth::plugins {
namespace {

class NodeName : public framework::Plugin {
 public:
  NodeName() : Plugin({.name = "NodeName", .wake_on = cluster::kNodeChanged, .node_local = true, .filters = true}) {}

  Status PreFilter(Context& context) override {
    return View(context.spec().node_name()).empty() ? Status::Skip() : Status();
  }

  Status Check(Context& context, const NodeInfo& node) override {
    return node.name.text() == View(context.spec().node_name()) ? Status() : Status::Unresolvable(Reason::kNodeName);
  }
};

}  // namespace

PluginPtr MakeNodeName() { return std::make_unique<NodeName>(); }

}  // namespace berth::plugins
