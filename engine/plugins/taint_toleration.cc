// Rejects nodes with a taint that the pod does not tolerate, and prefers those with few PreferNoSchedule ones.
#include "engine/cluster/node_selection.h"
#include "engine/plugins/plugins.h"

namespace berth::plugins {
namespace {

class TaintToleration : public framework::StaticFilter {
 public:
  TaintToleration() : StaticFilter("TaintToleration", Reason::kTaint, true) {}

  NodeSet Rejected(Context& context) override { return cluster::NodesRepelling(context.cluster, context.spec()); }

  Status Score(Context& context, const NodeSet& feasible, Scores& scores) override {
    std::span<double> untolerated;
    for (const auto& [taint, nodes] : context.nodes().taints()) {
      const auto& [key, value, effect] = taint;
      if (effect != fb::TaintEffect::PreferNoSchedule) continue;
      if (cluster::Tolerates(context.spec(), key.text(), value.text(), effect)) continue;
      if (untolerated.empty()) untolerated = scores.StartRaw();
      for (const Slot slot : nodes.slots()) ++untolerated[slot];
    }
    untolerated.empty() ? scores.AddToAll(100) : scores.AddRawAsShareOfMax(feasible, true);
    return {};
  }
};

}  // namespace

PluginPtr MakeTaintToleration() { return std::make_unique<TaintToleration>(); }

}  // namespace berth::plugins
