// The effects that are open, and which of them the host has yet to be offered.
#pragma once

#include <absl/container/btree_set.h>

#include <map>
#include <string>
#include <vector>

#include "berth/batch.h"
#include "engine/cluster/pod.h"

namespace berth::state {

using cluster::Pod;

// The in-memory form of fb::Effect.
struct OpenEffect {
  // An eviction waits for the victim's own bind to be settled, since until then it may not be on its node.
  bool offerable() const { return type != fb::EffectType::Evict || pod->assumed == nullptr; }

  fb::EffectType type = fb::EffectType::Bind;
  fb::EvictReason reason = fb::EvictReason::None;
  bool sent = false;
  bool repeat = false;
  // Null for a volume, and for a claim that binds immediately.
  const Pod* pod = nullptr;
  cluster::Symbol node;
  cluster::Symbol group;
  // What is to be provisioned, as "namespace/name"; or deprovisioned.
  cluster::Symbol claim;
  cluster::Symbol volume;
  cluster::Symbol preemptor;
  cluster::Reservation reservation;
  int64_t time = 0;
  // When a bind that was sent is withdrawn, on the hold clock.
  std::optional<int64_t> expires_ms;
};

class EffectTable {
 public:
  void Set(EffectId id, OpenEffect effect);
  void Remove(EffectId id);

  const OpenEffect* Find(EffectId id) const;
  // The provision effect of the claim "namespace/name", or 0.
  EffectId ProvisionOf(std::string_view claim_key) const { return Among(provisions_, claim_key); }
  EffectId DeprovisionOf(std::string_view volume) const { return Among(deprovisions_, volume); }
  EffectId ResizeOf(const Pod& pod) const { return Among(resizes_, pod.key); }
  bool has_deprovisions() const { return !deprovisions_.empty(); }
  const std::map<EffectId, OpenEffect>& all() const { return open_; }

  // Those that have become offerable since the last call.
  std::vector<Effect> TakeOffers(uint32_t epoch);
  Effect Describe(EffectId id, uint32_t epoch) const;

 private:
  using Index = std::map<std::string, EffectId, std::less<>>;
  static EffectId Among(const Index& index, std::string_view key);
  using Place = std::map<EffectId, OpenEffect>::const_iterator;
  Place Locate(EffectId id) const;

  std::map<EffectId, OpenEffect> open_;
  mutable std::optional<Place> last_found_;
  absl::btree_set<EffectId> unoffered_;
  Index provisions_;
  Index deprovisions_;
  Index resizes_;
};

// The claims that are matched to existing volumes.
std::vector<Effect::Volume> VolumesOf(const cluster::Reservation& reservation);
// The devices that are newly allocated.
std::vector<Effect::Device> NewDevicesOf(const cluster::Reservation& reservation);

// Sorts as the numbers do.
std::string NumberKey(uint64_t number);

inline ObjectRef RefOf(const Pod& pod) { return {"Pod", std::string(pod.namespace_name()), std::string(pod.name())}; }

}  // namespace berth::state
