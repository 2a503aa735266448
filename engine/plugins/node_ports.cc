// Rejects nodes where a host port that the pod wants is taken.
#include <algorithm>
#include <span>
#include <unordered_set>

#include "engine/cluster/port_order.h"
#include "engine/plugins/plugins.h"

namespace berth::plugins {
namespace {

using cluster::HostPort;
using cluster::NumberAndProtocol;
using cluster::SortKey;

bool Contains(std::span<const HostPort> sorted, const HostPort& port) {
  return std::ranges::binary_search(sorted, SortKey(port), {}, SortKey);
}

// Drops the ports whose number and protocol come before those of `port`.
void SkipTo(const HostPort& port, std::span<const HostPort>& sorted) {
  sorted = {std::ranges::lower_bound(sorted, NumberAndProtocol(port), {}, NumberAndProtocol), sorted.end()};
}

class NodePorts : public framework::Plugin {
 public:
  NodePorts() : Plugin({"NodePorts", cluster::kRoomFreed, true, true, false}) {}

  Status PreFilter(Context& context) override { return context.shape().host_ports.empty() ? Status::Skip() : Status(); }

  Status Check(Context& context, const NodeInfo& node) override {
    for (const cluster::Pod* other : node.pods) {
      if (HoldsAny(*other, context.shape().host_ports)) return Status::Unschedulable(Reason::kHostPort);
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
  // Both lists are sorted, so each skips ahead to the other, and a range of ports that only one has costs one search.
  bool HoldsAny(const cluster::Pod& holder, std::span<const HostPort> wanted) const {
    std::span<const HostPort> held = holder.shape->host_ports;
    while (!held.empty() && !wanted.empty()) {
      const HostPort& taken = held.front();
      if (NumberAndProtocol(wanted.front()) < NumberAndProtocol(taken)) {
        SkipTo(taken, wanted);
      } else if (NumberAndProtocol(taken) < NumberAndProtocol(wanted.front())) {
        SkipTo(wanted.front(), held);
      } else {
        const bool collides = wanted.front().Overlaps(taken) || Contains(wanted, taken);
        if (collides && !LeavesWithVictim(holder, taken)) return true;
        held = held.subspan(1);
      }
    }
    return false;
  }

  // Pods that arrive bound can hold the very same port on one node, though only one of them can be running.
  // kube-scheduler takes a victim among them to be that one, and not a holder that cannot be evicted. Binds never rely
  // on this: it holds only within a trial.
  bool LeavesWithVictim(const cluster::Pod& holder, const HostPort& port) const {
    if (!holder.assigned_node() || evictable_.contains(&holder)) return false;
    return std::ranges::any_of(victims_,
                               [&](const cluster::Pod* victim) { return Contains(victim->shape->host_ports, port); });
  }

  // The pods with host ports that the trial under way has taken off the node.
  std::vector<const cluster::Pod*> victims_;
  // The pods with host ports that any trial of this attempt has taken off a node.
  std::unordered_set<const cluster::Pod*> evictable_;
};

}  // namespace

PluginPtr MakeNodePorts() { return std::make_unique<NodePorts>(); }

}  // namespace berth::plugins
