// Rejects nodes where a host port that the pod wants is taken.
#include <unordered_set>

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
          if (wanted.Overlaps(taken) && !LeavesWithVictim(*other, taken))
            return Status::Unschedulable(Reason::kHostPort);
        }
      }
    }
    return {};
  }

  Status Filter(Context& context, NodeSet& nodes) override {
    return CheckEach(context, context.cluster.nodes_with_host_ports(), nodes);
  }

  void EndAttempt() override { evictable_.clear(); }

  void PodMoved(Context& /*context*/, const cluster::Pod& pod, const NodeInfo& /*node*/, bool added) override {
    if (pod.shape->host_ports.empty() || !pod.assigned_node()) return;
    if (added) {
      std::erase(victims_, &pod);
    } else {
      victims_.push_back(&pod);
      evictable_.insert(&pod);
    }
  }

 private:
  // Pods that arrive bound can hold the very same port on one node, though only one of them can be running.
  // kube-scheduler takes a victim among them to be that one, and not a holder that cannot be evicted. Binds never rely
  // on this: it holds only within a trial.
  bool LeavesWithVictim(const cluster::Pod& holder, const cluster::HostPort& port) const {
    if (!holder.assigned_node() || evictable_.contains(&holder)) return false;
    return std::ranges::any_of(victims_, [&](const cluster::Pod* victim) {
      return std::ranges::any_of(victim->shape->host_ports, [&](const cluster::HostPort& held) {
        return held.Overlaps(port) && held.address == port.address;
      });
    });
  }

  // The pods with host ports that the trial under way has taken off the node.
  std::vector<const cluster::Pod*> victims_;
  // The pods with host ports that any trial of this attempt has taken off a node.
  std::unordered_set<const cluster::Pod*> evictable_;
};

}  // namespace

PluginPtr MakeNodePorts() { return std::make_unique<NodePorts>(); }

}  // namespace berth::plugins
