// A transaction on the snapshot: the one way to try something out. It is always rolled back; what is to last is then
// written as records.
#pragma once

#include <absl/container/inlined_vector.h>

#include "engine/cluster/cluster.h"

namespace berth::cluster {

class TrialObserver {
 public:
  virtual void PodMoved(const Pod& pod, const NodeInfo& node, bool added) = 0;

 protected:
  ~TrialObserver() = default;
};

// Trials nest. No record may be written while one is open.
class Trial {
 public:
  explicit Trial(Cluster& cluster, TrialObserver* observer = nullptr) : cluster_(cluster), observer_(observer) {}
  Trial(const Trial&) = delete;
  Trial& operator=(const Trial&) = delete;
  ~Trial() { RollBackTo(0); }

  void Place(Pod& pod, NodeInfo& node) {
    steps_.push_back({Step::kPlaced, &pod, &node, node.stamp});
    Move(pod, node, true);
  }
  void Unplace(Pod& pod) {
    steps_.push_back({Step::kUnplaced, &pod, pod.node, pod.node->stamp});
    Move(pod, *pod.node, false);
  }
  void LiftNomination(Pod& pod) {
    steps_.push_back({Step::kLifted, &pod, pod.nominated, pod.nominated->stamp});
    cluster_.SetNominated(pod, nullptr);
  }

  size_t mark() const { return steps_.size(); }
  void RollBackTo(size_t mark) {
    for (; steps_.size() > mark; steps_.pop_back()) {
      const Step& step = steps_.back();
      if (step.kind == Step::kLifted) {
        cluster_.SetNominated(*step.pod, step.node);
      } else {
        Move(*step.pod, *step.node, step.kind == Step::kUnplaced);
      }
      step.node->stamp = step.stamp;
    }
  }

 private:
  struct Step {
    enum Kind { kPlaced, kUnplaced, kLifted } kind;
    Pod* pod;
    NodeInfo* node;
    uint64_t stamp;
  };

  void Move(Pod& pod, NodeInfo& node, bool add) {
    add ? cluster_.Place(pod, node) : cluster_.Unplace(pod);
    if (observer_ != nullptr) observer_->PodMoved(pod, node, add);
  }

  Cluster& cluster_;
  TrialObserver* observer_;
  absl::InlinedVector<Step, 8> steps_;
};

}  // namespace berth::cluster
