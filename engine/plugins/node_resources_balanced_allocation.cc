// Prefers nodes whose resources would be equally full.
#include <cmath>

#include "engine/plugins/plugins.h"
#include "engine/plugins/resource_scorer.h"

namespace berth::plugins {
namespace {

class NodeResourcesBalancedAllocation : public framework::Plugin, ResourceScorer {
 public:
  NodeResourcesBalancedAllocation(cluster::Cluster& cluster, const Args& args)
      : Plugin({.name = "NodeResourcesBalancedAllocation", .scores = true}),
        ResourceScorer(cluster, args.balanced_resources, false) {}

  Status Score(Context& context, const NodeSet& /*feasible*/, Scores& scores) override {
    // Pods with no requests get no score. They change no node's balance, so all would go to the best-balanced one.
    if (AsksForNothing(context.shape())) return Status::Skip();
    AddScores(context, scores);
    return {};
  }

 private:
  int32_t ScoreOne(std::span<const Use> uses) const override {
    const auto share = [](const Use& use) {
      return static_cast<double>(use.requested) / static_cast<double>(use.allocatable);
    };
    double deviation = 0;
    if (uses.size() == 2) {
      deviation = std::abs(share(uses[0]) - share(uses[1])) / 2;
    } else if (uses.size() > 2) {
      const auto count = static_cast<double>(uses.size());
      double total = 0;
      double squares = 0;
      for (const Use& use : uses) total += share(use);
      for (const Use& use : uses) squares += (share(use) - total / count) * (share(use) - total / count);
      deviation = std::sqrt(squares / count);
    }
    return static_cast<int32_t>((1 - deviation) * 100);
  }

  bool ScoreAll(const framework::Kernels& kernels, const std::array<framework::Demand, 2>& demands,
                std::span<int32_t> scores) const override {
    kernels.balance(demands[0], demands[1], scores);
    return true;
  }
};

}  // namespace

PluginPtr MakeNodeResourcesBalancedAllocation(cluster::Cluster& cluster, const Args& args) {
  return std::make_unique<NodeResourcesBalancedAllocation>(cluster, args);
}

}  // namespace berth::plugins
