// Evicts the pods whose devices have a NoExecute taint, as Kubernetes' device taint eviction controller does.
#pragma once

#include "engine/controllers/controller.h"

namespace berth::controllers {

class DeviceTaints final : public lifecycle::PodObserver {
 public:
  explicit DeviceTaints(Wiring& wiring);

  void Reconcile(const Changes& changes);

 private:
  void BeforeRemoval(const Pod& pod) override;
  void EvictionRefused(const Pod& pod, fb::EvictReason reason) override;

  // How long the pod may keep its devices. Nothing: for ever.
  std::optional<int64_t> ToleranceMs(const Pod& pod) const;
  void Review(const Pod& pod, bool taints_changed);
  void Evict(const std::string& pod_key);

  const State& state_;
  Actions& actions_;
};

}  // namespace berth::controllers
