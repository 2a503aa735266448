#include "engine/state/effects.h"

#include "engine/devices/allocation.h"

namespace berth::state {
namespace {

void FillIn(EffectId id, const OpenEffect& open, uint32_t epoch, Effect& effect) {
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
  effect.volumes = VolumesOf(open.reservation);
  effect.devices = NewDevicesOf(open.reservation);
  for (const cluster::Promise& promise : open.reservation) {
    if (promise.kind != fb::PromiseKind::Device) continue;
    const fb::DevicePromise& promised = devices::DevicesOf(promise);
    effect.resource_claims.push_back(
        {promise.claim, std::string(View(promised.claim_uid())), devices::JsonOf(*promised.allocation()).ToJson()});
  }
  effect.volume = open.volume.text();
  if (open.claim) {
    const auto [namespace_name, name] = SplitKey(open.claim.text());
    effect.claim = {"PersistentVolumeClaim", std::string(namespace_name), std::string(name)};
  }
  effect.epoch = epoch;
  if (open.preemptor) {
    const auto [namespace_name, name] = SplitKey(open.preemptor.text());
    effect.preemptor = {"Pod", std::string(namespace_name), std::string(name)};
  }
  effect.repeat = open.repeat;
  effect.sent = open.sent;
  effect.created = std::chrono::system_clock::time_point(std::chrono::seconds(open.time));
}

}  // namespace

// Effects are opened in the order of their ids, and mostly offered and settled in that order too.
EffectTable::Place EffectTable::Locate(EffectId id) const {
  if (open_.empty() || id > open_.rbegin()->first) return open_.end();
  auto at = last_found_.value_or(open_.begin());
  if (at->first < id) ++at;
  if (at->first != id) at = open_.find(id);
  if (at != open_.end()) last_found_ = at;
  return at;
}

void EffectTable::Set(EffectId id, OpenEffect effect) {
  if (effect.type == fb::EffectType::Provision) provisions_[std::string(effect.claim.text())] = id;
  if (effect.type == fb::EffectType::Deprovision) deprovisions_[std::string(effect.volume.text())] = id;
  if (effect.type == fb::EffectType::Resize) resizes_[effect.pod->key] = id;
  if (const OpenEffect* known = Find(id)) {
    effect.repeat = known->repeat;
    open_.at(id) = std::move(effect);
    return;
  }
  open_.emplace_hint(open_.end(), id, std::move(effect));
  unoffered_.insert(unoffered_.end(), id);
}

void EffectTable::Remove(EffectId id) {
  const auto found = Locate(id);
  if (found->second.type == fb::EffectType::Provision) provisions_.erase(std::string(found->second.claim.text()));
  if (found->second.type == fb::EffectType::Deprovision) deprovisions_.erase(std::string(found->second.volume.text()));
  if (found->second.type == fb::EffectType::Resize) resizes_.erase(found->second.pod->key);
  open_.erase(found);
  last_found_.reset();
  unoffered_.erase(id);
}

const OpenEffect* EffectTable::Find(EffectId id) const {
  const auto found = Locate(id);
  return found == open_.end() ? nullptr : &found->second;
}

EffectId EffectTable::Among(const Index& index, std::string_view key) {
  const auto found = index.find(key);
  return found == index.end() ? 0 : found->second;
}

std::vector<Effect> EffectTable::TakeOffers(uint32_t epoch) {
  std::vector<Effect> offers;
  offers.reserve(unoffered_.size());
  for (const EffectId id : std::exchange(unoffered_, {})) {
    const OpenEffect& open = *Find(id);
    if (open.offerable()) {
      FillIn(id, open, epoch, offers.emplace_back());
    } else {
      unoffered_.insert(id);
    }
  }
  return offers;
}

Effect EffectTable::Describe(EffectId id, uint32_t epoch) const {
  Effect effect;
  FillIn(id, *Find(id), epoch, effect);
  return effect;
}

std::vector<Effect::Volume> VolumesOf(const cluster::Reservation& reservation) {
  std::vector<Effect::Volume> volumes;
  for (const cluster::Promise& promise : reservation) {
    if (promise.kind == fb::PromiseKind::Volume && !promise.target.empty())
      volumes.push_back({promise.claim, promise.target});
  }
  return volumes;
}

std::vector<Effect::Device> NewDevicesOf(const cluster::Reservation& reservation) {
  std::vector<Effect::Device> found;
  for (const cluster::Promise& promise : reservation) {
    if (promise.kind != fb::PromiseKind::Device || !devices::DevicesOf(promise).is_new()) continue;
    for (const fb::DeviceResult* result : Each(devices::DevicesOf(promise).allocation()->results())) {
      found.push_back({promise.claim, std::string(View(result->request())), std::string(View(result->driver())),
                       std::string(View(result->pool())), std::string(View(result->device()))});
    }
  }
  return found;
}

std::string NumberKey(uint64_t number) {
  std::string key(16, '0');
  for (size_t i = key.size(); i-- > 0 && number != 0; number /= 10) key[i] = static_cast<char>('0' + number % 10);
  return key;
}

}  // namespace berth::state
