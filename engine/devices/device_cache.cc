#include "engine/devices/device_cache.h"

namespace berth::devices {
namespace {

// With this, any class serves an extended resource.
constexpr std::string_view kClassResourcePrefix = "deviceclass.resource.kubernetes.io/";
// Each takes three bits for a node. When more are in use, all are worked out again.
constexpr size_t kMostVerdicts = 512;

bool IsSameDevice(const fb::DeviceResult& a, const fb::DeviceResult& b) {
  return View(a.device()) == View(b.device()) && View(a.pool()) == View(b.pool()) &&
         View(a.driver()) == View(b.driver());
}

// As opposed to a nomination's promise, or a trial's.
bool IsAssumed(const Claim::Hold& hold) {
  return hold.pod->assumed != nullptr &&
         std::ranges::any_of(hold.pod->assumed->reservation, [&](const auto& own) { return &own == hold.promise; });
}

}  // namespace

bool AreSameDevices(const fb::DeviceAllocation& a, const fb::DeviceAllocation& b) {
  const auto &first = Each(a.results()), &second = Each(b.results());
  return std::equal(first.begin(), first.end(), second.begin(), second.end(), [](const auto* x, const auto* y) {
    return IsSameDevice(*x, *y) && View(x->request()) == View(y->request());
  });
}

const fb::OwnerReference* Claim::owner() const {
  const fb::OwnerReference* controller = object != nullptr ? ControllerOf(*object) : nullptr;
  return controller != nullptr && View(controller->kind()) == "Pod" ? controller : nullptr;
}

bool DeviceCache::TellsApart(const cluster::Shape& shape) const {
  return shape.has_device_claims() || ServesAny(shape);
}

bool DeviceCache::Clash(const Pod& pod, const cluster::Promise& promise, const Pod& nominee,
                        const cluster::Promise& held) const {
  const fb::DeviceAllocation& taken = OrEmpty(DevicesOf(promise).allocation());
  const fb::DeviceAllocation& kept = OrEmpty(DevicesOf(held).allocation());
  if (promise.claim == held.claim && pod.namespace_name() == nominee.namespace_name())
    return !AreSameDevices(taken, kept);
  for (const fb::DeviceResult* a : Each(taken.results())) {
    for (const fb::DeviceResult* b : Each(kept.results())) {
      if (!IsSameDevice(*a, *b) || a->admin_access() || b->admin_access()) continue;
      // A pod has left room for the shares of its own gang, and of the nominees that it may not override.
      const bool overrides =
          (pod.group == nullptr || pod.group != nominee.group) && DefendedPriority(nominee) < pod.priority();
      if (a->share_id() == nullptr || b->share_id() == nullptr || overrides) return true;
    }
  }
  return false;
}

const DeviceClass* DeviceCache::FindClass(std::string_view name) const {
  const auto found = classes_.find(name);
  return found == classes_.end() ? nullptr : &found->second;
}

const DeviceClass* DeviceCache::ClassServing(std::string_view resource) const {
  if (classes_.empty() || !makes_claims_) return nullptr;
  if (resource.starts_with(kClassResourcePrefix)) return FindClass(resource.substr(kClassResourcePrefix.size()));
  const auto found = serving_.find(resource);
  return found == serving_.end() ? nullptr : found->second;
}

bool DeviceCache::ServesAny(const cluster::Shape& shape) const {
  return !classes_.empty() && std::ranges::any_of(shape.requests.taken, [&](const cluster::Request& request) {
    return ClassServing(request.resource.text()) != nullptr;
  });
}

int64_t DeviceCache::CountOfClass(std::string_view name) const {
  const DeviceClass* device_class = FindClass(name);
  if (device_class == nullptr) return 0;
  return std::ranges::count_if(inventory_.AllDevices(), [&](const Device* device) {
    std::optional<cel::Device> subject;
    return std::ranges::all_of(device_class->selectors, [&](const auto& selector) {
      return selector->Matches(*device, subject).value_or(false);
    });
  });
}

const Claim* DeviceCache::FindClaim(std::string_view key) const {
  const auto found = claims_.find(ToAbsl(key));
  return found == claims_.end() ? nullptr : &found->second;
}

std::vector<const Claim*> DeviceCache::ClaimsOf(const Pod& pod) const {
  std::vector<const Claim*> claims;
  const auto add = [&](std::string_view name) {
    const Claim* claim = FindClaim(Cat(pod.namespace_name(), "/", name));
    if (claim != nullptr && std::ranges::count(claims, claim) == 0) claims.push_back(claim);
  };
  for (const fb::PodClaim* entry : Each(pod.shape->spec().device_claims())) add(ClaimNameOf(pod, *entry));
  if (extended_claims_ > 0) {
    for (const StoredObject* owned : cluster_.catalog().ControlledBy(Cat("Pod/", pod.key), pod.uid, kResourceClaim)) {
      if (FindLabel(owned->metadata().annotations(), kExtendedClaimAnnotation)) add(owned->name());
    }
  }
  // Its claim for extended resources is promised before it is made.
  if (pod.assumed != nullptr) {
    for (const cluster::Promise& promise : pod.assumed->reservation) {
      if (promise.kind == fb::PromiseKind::Device) add(promise.claim);
    }
  }
  return claims;
}

std::vector<const Pod*> DeviceCache::PodsUsing(const Claim& claim) const {
  std::vector<const Pod*> pods = claim.users;
  for (const Claim::Hold& hold : claim.holds) {
    if (IsAssumed(hold)) pods.push_back(hold.pod);
  }
  if (const fb::OwnerReference* owner = claim.extended ? claim.owner() : nullptr) {
    const Pod* pod = cluster_.FindPod(Cat(SplitKey(claim.key).first, "/", View(owner->name())));
    if (pod != nullptr && pod->uid == View(owner->uid())) pods.push_back(pod);
  }
  std::ranges::sort(pods, cluster::ByArrival());
  pods.erase(std::unique(pods.begin(), pods.end()), pods.end());
  return pods;
}

DemandPtr DeviceCache::Intern(const fb::DeviceDemandT& demand) const {
  flatbuffers::FlatBufferBuilder builder;
  builder.Finish(fb::DeviceDemand::Pack(builder, &demand));
  // The padding keeps the shortest of them out of std::string's inline buffer, which need not be aligned.
  return demands_.Intern(Cat(BytesOf(builder), std::string(16, '\0')), expressions_);
}

DemandPtr DeviceCache::Intern(const fb::DeviceDemand* demand) const {
  fb::DeviceDemandT native;
  OrEmpty(demand).UnPackTo(&native);
  return Intern(native);
}

const DemandPtr& DeviceCache::DemandOf(const Claim& claim) const {
  if (claim.demand == nullptr) claim.demand = Intern(claim.record().demand());
  return claim.demand;
}

void DeviceCache::ForEachTaint(const Device& device, absl::FunctionRef<void(const fb::Taint&)> visit) const {
  for (const fb::Taint* taint : Each(device.spec->taints())) {
    if (taint->effect() != fb::TaintEffect::Unset) visit(*taint);
  }
  const auto matches = [](const flatbuffers::String* wanted, std::string_view name) {
    return wanted == nullptr || View(wanted) == name;
  };
  for (const auto& [key, object] : taint_rules_) {
    const auto& rule = object->body<fb::DeviceTaintRule>();
    const Pool& pool = *device.slice->pool;
    if (rule.selects() && OrEmpty(rule.taint()).effect() != fb::TaintEffect::Unset &&
        matches(rule.driver(), pool.driver()) && matches(rule.pool(), pool.name()) &&
        matches(rule.device(), device.name())) {
      visit(*rule.taint());
    }
  }
}

std::shared_ptr<Verdicts> DeviceCache::VerdictsFor(const std::vector<uint64_t>& key) const {
  if (verdicts_.size() >= kMostVerdicts && !verdicts_.contains(key)) verdicts_.clear();
  std::shared_ptr<Verdicts>& verdicts = verdicts_[key];
  if (verdicts == nullptr) verdicts = std::make_shared<Verdicts>();
  Refresh(*verdicts);
  return verdicts;
}

void DeviceCache::Refresh(Verdicts& verdicts) const {
  const uint64_t end = inventory_.log_position();
  if (verdicts.version != inventory_.version() || end - verdicts.log_position > Inventory::kLogSize) {
    verdicts.known.Clear();
  } else {
    for (uint64_t at = verdicts.log_position; at < end; ++at) verdicts.known.Erase(inventory_.logged(at));
  }
  verdicts.version = inventory_.version();
  verdicts.log_position = end;
}

Claim& DeviceCache::ObtainClaim(std::string_view namespace_name, std::string_view name) {
  const auto found = claims_.try_emplace(Cat(namespace_name, "/", name)).first;
  found->second.key = found->first;
  return found->second;
}

void DeviceCache::Hold(const Pod& pod, const cluster::Promise& promise, const Symbol& /*node*/) {
  Claim& claim = ObtainClaim(pod.namespace_name(), promise.claim);
  claim.holds.push_back({&pod, &promise});
  Recount(claim);
}

void DeviceCache::Release(const Pod& pod, const cluster::Promise& promise) {
  Claim& claim = ObtainClaim(pod.namespace_name(), promise.claim);
  std::erase_if(claim.holds, [&](const Claim::Hold& hold) { return hold.promise == &promise; });
  Recount(claim);
}

void DeviceCache::PodLinked(const Pod& pod, bool linked) {
  for (const fb::PodClaim* entry : Each(pod.shape->spec().device_claims())) {
    Claim& claim = ObtainClaim(pod.namespace_name(), ClaimNameOf(pod, *entry));
    if (linked) {
      claim.users.push_back(&pod);
    } else {
      std::erase(claim.users, &pod);
      Recount(claim);
    }
  }
}

void DeviceCache::PodLifted(const Pod& pod, bool lifted) {
  if (claims_.empty()) return;
  for (const Claim* found : ClaimsOf(pod)) {
    Claim& claim = claims_.find(ToAbsl(found->key))->second;
    if (lifted) {
      claim.lifted.push_back(&pod);
    } else {
      std::erase(claim.lifted, &pod);
    }
    Recount(claim);
  }
}

// Whether it would be deallocated if the pods that a trial has taken off their nodes were to go.
bool DeviceCache::IsVacated(const Claim& claim) const {
  if (claim.lifted.empty()) return false;
  const std::vector<const Pod*> pods = PodsUsing(claim);
  const auto stays = [&](const Pod* pod) {
    return pod->assigned_node() && !pod->finished() && std::ranges::count(claim.lifted, pod) == 0;
  };
  const auto& consumers = Each(claim.record().reserved_for());
  return std::ranges::none_of(pods, stays) &&
         std::all_of(consumers.begin(), consumers.end(), [&](const fb::ClaimConsumer* consumer) {
           return std::ranges::count(pods, View(consumer->uid()), &Pod::uid) > 0;
         });
}

void DeviceCache::Recount(Claim& claim) {
  claim.allocation = IsVacated(claim) ? nullptr : claim.record().allocation();
  claim.settled = claim.allocation != nullptr;
  for (const Claim::Hold& hold : claim.holds) {
    if (claim.settled) break;
    const bool assumed = IsAssumed(hold);
    if (assumed && std::ranges::count(claim.lifted, hold.pod) > 0) continue;
    claim.allocation = &OrEmpty(DevicesOf(*hold.promise).allocation());
    claim.settled = assumed;
  }

  std::vector<Use> uses;
  admin_claims_.erase(&claim);
  for (const fb::DeviceResult* result : Each(OrEmpty(claim.allocation).results())) {
    if (result->admin_access()) {
      admin_claims_.insert(&claim);
    } else {
      uses.push_back(inventory_.UseOf(*result));
    }
  }
  if (uses != claim.uses) {
    for (const Use& use : uses) inventory_.Count(claim, use, 1);
    for (const Use& use : claim.uses) inventory_.Count(claim, use, -1);
    claim.uses = std::move(uses);
  }
  if (claim.object == nullptr && claim.users.empty() && claim.holds.empty())
    claims_.erase(claims_.find(ToAbsl(claim.key)));
}

void DeviceCache::SetClass(const StoredObject& object, bool present) {
  if (present) {
    classes_[std::string(object.name())] = {&object,
                                            InternAll(expressions_, object.body<fb::DeviceClass>().selectors())};
  } else {
    classes_.erase(std::string(object.name()));
  }
  // Of several classes for one resource, the newest serves it, and then the first by name.
  serving_.clear();
  const auto age = [](const DeviceClass* of) { return of->object->metadata().creation_timestamp(); };
  for (const auto& [name, device_class] : classes_) {
    const std::string_view resource = View(device_class.object->body<fb::DeviceClass>().extended_resource_name());
    if (resource.empty()) continue;
    const DeviceClass*& serving = serving_[std::string(resource)];
    if (serving == nullptr || age(&device_class) > age(serving)) serving = &device_class;
  }
  inventory_.ChangeEverywhere();
}

// An object that was stored unread, or is invalid, has no body and counts as absent.
cluster::Events DeviceCache::ObjectChanged(const StoredObject& object, bool removed) {
  const std::string_view kind = View(object->kind());
  const auto has = [&](fb::Body body) { return !removed && object->body_type() == body; };
  if (kind == kResourceClaim) {
    Claim& claim = ObtainClaim(object.namespace_name(), object.name());
    claim.object = has(fb::Body::ResourceClaim) ? &object : nullptr;
    claim.demand = nullptr;
    const bool extended =
        claim.object != nullptr && FindLabel(object.metadata().annotations(), kExtendedClaimAnnotation);
    extended_claims_ += (extended ? 1 : 0) - (std::exchange(claim.extended, extended) ? 1 : 0);
    Recount(claim);
  } else if (kind == "ResourceSlice") {
    inventory_.SetSlice(object.name(), has(fb::Body::ResourceSlice) ? &object.body<fb::ResourceSlice>() : nullptr);
  } else if (kind == "DeviceClass") {
    SetClass(object, has(fb::Body::DeviceClass));
  } else if (kind == "DeviceTaintRule") {
    taint_rules_[ManifestKeyOf(object)] = &object;
    if (!has(fb::Body::DeviceTaintRule)) taint_rules_.erase(ManifestKeyOf(object));
    inventory_.ChangeEverywhere();
  }
  return 0;
}

}  // namespace berth::devices
