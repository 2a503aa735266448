// How far the site is from what it should be. It depends on nothing but where the pods are, and each plan must lower
// it, so rebalancing cannot go round in a circle.
#pragma once

#include <vector>

#include "engine/cluster/cluster.h"

namespace berth::rebalance {

using cluster::NodeInfo;
using cluster::Pod;
using cluster::Shape;

// The pods' own rules that are broken: node affinity, required pod affinity and anti-affinity, and topology spread.
class BrokenRules {
 public:
  explicit BrokenRules(cluster::Cluster& cluster);

  // For the rules of the pods of this shape.
  int64_t Of(const Shape& shape) const;
  // For every rule that moving a pod of this shape could mend or break.
  int64_t Around(const Shape& shape) const;

 private:
  int64_t OfSpread(const Shape& shape, const cluster::SpreadConstraint& constraint) const;
  int64_t OfTerm(const Shape& shape, const cluster::AffinityTerm& term) const;

  cluster::Cluster& cluster_;
  // Those with rules about other pods.
  std::vector<const Shape*> mindful_;
};

// How many pods on the node have the same controller as `pod`, which counts too if it is there. The site's crowding is
// the sum of the squares of these.
int64_t SiblingsOn(const NodeInfo& node, const Pod& pod);

// How full a node is of the CPU and memory that one pod asks for, from 0 to 1. A move lowers the site's sum of
// requested^2 / allocatable exactly if, with half of the pod on each, its source is fuller than its destination.
class Fullness {
 public:
  explicit Fullness(const cluster::Cluster& cluster);

  // With half of `pod` on it, whether that is there or not.
  double Halfway(const Pod& pod, const NodeInfo& node) const;
  // No node is emptier than this, for any pod, as the site was when this was made.
  double least() const { return least_; }

 private:
  struct Total {
    cluster::Symbol resource;
    double allocatable = 0;
  };

  std::vector<Total> totals_;
  double least_ = 1;
};

}  // namespace berth::rebalance
