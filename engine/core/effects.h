// The effects that are open, and which of them the host has yet to be offered.
#pragma once

#include <absl/container/btree_map.h>
#include <absl/container/btree_set.h>

#include <map>
#include <string>
#include <vector>

#include "berth/batch.h"
#include "engine/cluster/pod.h"

namespace berth::core {

using cluster::Pod;

// The in-memory form of fb::Effect.
struct OpenEffect {
  // A victim whose bind is open may never have reached its node.
  bool offerable() const { return type != fb::EffectType::Evict || pod->assumed == nullptr; }

  fb::EffectType type = fb::EffectType::Bind;
  fb::EvictReason reason = fb::EvictReason::None;
  bool sent = false;
  bool repeat = false;
  // Null for a claim that binds immediately.
  Pod* pod = nullptr;
  cluster::Symbol node;
  cluster::Symbol group;
  cluster::Symbol claim;
  cluster::Symbol preemptor;
  std::vector<cluster::VolumeMatch> volumes;
  int64_t time = 0;
};

class EffectTable {
 public:
  void Set(EffectId id, OpenEffect effect);
  void Remove(EffectId id);

  const OpenEffect* Find(EffectId id) const;
  // The provision effect of the claim "namespace/name", or 0.
  EffectId ProvisionOf(std::string_view claim_key) const;
  const absl::btree_map<EffectId, OpenEffect>& all() const { return open_; }

  // Those that have become offerable since the last call.
  std::vector<Effect> TakeOffers();
  Effect Describe(EffectId id) const;

 private:
  absl::btree_map<EffectId, OpenEffect> open_;
  absl::btree_set<EffectId> unoffered_;
  std::map<std::string, EffectId, std::less<>> provisions_;
};

// Sorts as the numbers do.
std::string NumberKey(uint64_t number);

inline ObjectRef RefOf(const Pod& pod) { return {"Pod", std::string(pod.namespace_name()), std::string(pod.name())}; }

}  // namespace berth::core
