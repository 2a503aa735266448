// Evicts pods from nodes with NoExecute taints, as Kubernetes' taint eviction controller does.
#pragma once

#include "engine/controllers/controller.h"

namespace berth::controllers {

class TaintEviction final : public lifecycle::PodObserver {
 public:
  explicit TaintEviction(Wiring& wiring);

  // Its taints may have changed.
  void ReviewNode(const cluster::NodeInfo& node);
  void ReviewPods(const std::vector<state::PodChange>& pods);
  bool has_overdue() const;
  // Evicts one pod whose time is up. False if there is none.
  bool EvictOverdue();

 private:
  void BeforeRemoval(const Pod& pod) override;
  void EvictionRefused(const Pod& pod, fb::EvictReason reason) override;

  // How long the pod may stay where it is. Nothing: for ever; negative: it does not tolerate some taint at all.
  std::optional<int64_t> ToleranceMs(const Pod& pod) const;
  // No pod can have a reason to go, and none is waiting to.
  bool IsIdle() const;
  void Review(const Pod& pod, bool taints_changed);
  void Evict(const std::string& pod_key);
  void Forget(std::string_view pod_key);

  const State& state_;
  Actions& actions_;
};

}  // namespace berth::controllers
