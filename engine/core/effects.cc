#include "engine/core/effects.h"

#include "engine/cluster/group.h"

namespace berth::core {

void EffectTable::Set(EffectId id, OpenEffect effect) {
  if (effect.type == fb::EffectType::Provision) provisions_[std::string(effect.claim.text())] = id;
  if (const auto known = open_.find(id); known != open_.end()) {
    effect.repeat = known->second.repeat;
    known->second = std::move(effect);
    return;
  }
  open_.emplace_hint(open_.end(), id, std::move(effect));
  unoffered_.insert(unoffered_.end(), id);
}

void EffectTable::Remove(EffectId id) {
  const auto found = open_.find(id);
  if (found->second.type == fb::EffectType::Provision) provisions_.erase(std::string(found->second.claim.text()));
  open_.erase(found);
  unoffered_.erase(id);
}

const OpenEffect* EffectTable::Find(EffectId id) const {
  const auto found = open_.find(id);
  return found == open_.end() ? nullptr : &found->second;
}

EffectId EffectTable::ProvisionOf(std::string_view claim_key) const {
  const auto found = provisions_.find(claim_key);
  return found == provisions_.end() ? 0 : found->second;
}

std::vector<Effect> EffectTable::TakeOffers() {
  std::vector<Effect> offers;
  offers.reserve(unoffered_.size());
  for (const EffectId id : std::exchange(unoffered_, {})) {
    if (Find(id)->offerable()) {
      offers.push_back(Describe(id));
    } else {
      unoffered_.insert(id);
    }
  }
  return offers;
}

Effect EffectTable::Describe(EffectId id) const {
  const OpenEffect& open = *Find(id);
  Effect effect;
  effect.id = id;
  // The stored enums and the public ones are in the same order.
  effect.type = static_cast<EffectType>(open.type);
  effect.reason = static_cast<EvictReason>(open.reason);
  if (open.pod != nullptr) {
    effect.pod = RefOf(*open.pod);
    effect.uid = open.pod->uid;
  }
  effect.node = open.node.text();
  effect.group = open.group.text();
  for (const cluster::VolumeMatch& match : open.volumes) effect.volumes.push_back({match.claim, match.volume});
  if (open.claim) {
    const auto [namespace_name, name] = SplitKey(open.claim.text());
    effect.claim = {"PersistentVolumeClaim", std::string(namespace_name), std::string(name)};
  }
  effect.repeat = open.repeat;
  effect.sent = open.sent;
  effect.created = std::chrono::system_clock::time_point(std::chrono::seconds(open.time));
  return effect;
}

std::string NumberKey(uint64_t number) {
  std::string key(16, '0');
  for (size_t i = key.size(); i-- > 0 && number != 0; number /= 10) key[i] = static_cast<char>('0' + number % 10);
  return key;
}

}  // namespace berth::core
