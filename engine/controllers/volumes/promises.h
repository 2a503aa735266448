// Keeps what assumed pods were promised of volumes, and releases a pod whose promise can no longer be kept.
#pragma once

#include "engine/controllers/volumes/binding.h"

namespace berth::controllers {

class VolumePromises final : public lifecycle::Provider {
 public:
  VolumePromises(const State& state, Actions& actions) : state_(state), actions_(actions) {}

  // The claim or its volume has changed: moves on, or releases, the assumed pods that mount it.
  void Review(const Claim& claim);
  void Check(std::vector<std::string>& faults) const;

 private:
  bool Prepare(const Pod& pod, const cluster::Promise& promise) override;
  void Fulfil(const Pod& pod, const cluster::Promise& promise) override;
  void Withdraw(const Pod& pod, const cluster::Promise& promise) override;
  bool TiesToNode(const Pod& pod, const cluster::Promise& promise) const override;
  std::string WaitOf(const Pod& pod, const cluster::Promise& promise) const override;

  // Why the pod cannot have the claim as it was promised, or empty.
  std::string Breach(const Pod& pod, const Claim& claim) const;

  const State& state_;
  Actions& actions_;
};

}  // namespace berth::controllers
