// Rejects nodes where a host port that the pod wants is taken.
#include "engine/plugins/plugins.h"

namespace berth::plugins {
namespace {

class NodePorts : public framework::Plugin {
 public:
  NodePorts() : Plugin({"NodePorts", cluster::kRoomFreed, true, true, false}) {}

  Status PreFilter(Context& context) override { return context.shape().host_ports.empty() ? Status::Skip() : Status(); }

  Status Check(Context& context, const NodeInfo& node) override {
    for (const cluster::Pod* other : node.pods) {
      for (const cluster::HostPort& taken : other->shape->host_ports) {
        for (const cluster::HostPort& wanted : context.shape().host_ports) {
          if (wanted.Overlaps(taken)) return Status::Unschedulable(Reason::kHostPort);
        }
      }
    }
    return {};
  }

  Status Filter(Context& context, NodeSet& nodes) override {
    return CheckEach(context, context.cluster.nodes_with_host_ports(), nodes);
  }
};

}  // namespace

PluginPtr MakeNodePorts() { return std::make_unique<NodePorts>(); }

}  // namespace berth::plugins
