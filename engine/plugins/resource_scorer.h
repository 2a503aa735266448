// What the two plugins that score by resources have in common.
#pragma once

#include <absl/container/inlined_vector.h>

#include <array>
#include <span>

#include "engine/framework/shared_results.h"
#include "engine/plugins/plugins.h"

namespace berth::plugins {

class ResourceScorer {
 public:
  // One resource of one node, with the pod on it. `requested` is at most `allocatable`, which is not zero.
  struct Use {
    int64_t requested;
    int64_t allocatable;
    int64_t weight;
  };

  // With `stand_ins`, a container that leaves out its cpu or memory request counts as asking for a little.
  ResourceScorer(cluster::Cluster& cluster, const std::vector<schema::Weighted>& resources, bool stand_ins);
  virtual ~ResourceScorer() = default;

  bool AsksForNothing(const cluster::Shape& shape) const;
  void AddScores(Context& context, Scores& scores);

 protected:
  virtual int32_t ScoreOne(std::span<const Use> uses) const = 0;
  // Scores every node at once with a vector kernel, over two resources. False if this strategy has no kernel.
  virtual bool ScoreAll(const framework::Kernels& kernels, const std::array<framework::Demand, 2>& demands,
                        std::span<int32_t> scores) const = 0;

 private:
  struct Resource {
    Symbol name;
    // The name under which nodes count this resource's use for scoring.
    Symbol counted_as;
    int64_t weight;
    // An extended resource counts only for pods that ask for it.
    bool extended;
  };
  using Wants = absl::InlinedVector<std::pair<const Resource*, int64_t>, 4>;

  int64_t Wanted(const cluster::Shape& shape, const Resource& resource) const;
  int32_t ScoreNode(const Wants& wants, const NodeInfo& node) const;
  void Fill(cluster::NodeTable& nodes, const framework::Kernels& kernels, const Wants& wants,
            std::vector<int32_t>& scores) const;

  const cluster::ResourceNames& names_;
  std::vector<Resource> resources_;
  framework::SharedResults<std::vector<int32_t>> results_;
};

// part * 100 / whole, rounded down.
inline int64_t PercentOf(int64_t part, int64_t whole) {
  return part <= INT64_MAX / 100 ? part * 100 / whole : static_cast<int64_t>(cluster::Wide{part} * 100 / whole);
}

}  // namespace berth::plugins
