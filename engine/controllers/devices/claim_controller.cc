#include "engine/controllers/devices/claim_controller.h"

#include "engine/controllers/devices/claim_admission.h"
#include "engine/controllers/devices/device_taints.h"
#include "engine/controllers/devices/generated_claims.h"
#include "engine/devices/allocation.h"

namespace berth::controllers {
namespace {

using devices::Claim;
using devices::kResourceClaim;
using schema::Json;

bool IsPod(const fb::ClaimConsumer& consumer) {
  return consumer.api_group() == nullptr && View(consumer.resource()) == "pods";
}

bool IsReservedFor(const fb::ResourceClaim& claim, const Pod& pod) {
  const auto& consumers = Each(claim.reserved_for());
  return std::any_of(consumers.begin(), consumers.end(),
                     [&](const fb::ClaimConsumer* consumer) { return View(consumer->uid()) == pod.uid; });
}

void ReserveFor(const Pod& pod, fb::ResourceClaimT& claim) {
  fb::ClaimConsumerT& consumer = *claim.reserved_for.emplace_back(std::make_unique<fb::ClaimConsumerT>());
  consumer.resource = "pods";
  consumer.name = pod.name();
  consumer.uid = pod.uid;
}

void Deallocate(fb::ResourceClaimT& claim) {
  claim.allocation.reset();
  claim.reserved_for.clear();
  claim.own = false;
}

class ClaimController final : public Controller, public lifecycle::Provider, public lifecycle::PodObserver {
 public:
  explicit ClaimController(Wiring& wiring)
      : Controller(wiring), cache_(state_.devices()), admission_(state_), taints_(wiring) {
    actions_.pods().AddProvider(fb::PromiseKind::Device, *this);
    actions_.pods().AddObserver(*this);
    wiring.admission.AddRule([this](const intake::Proposal& proposal) { return admission_.Check(proposal); });
    wiring.deletion.AddFinalizer(std::string(kResourceClaim),
                                 {[this](const StoredObject& object) { return IsInUse(ClaimOf(object)); },
                                  [this](const StoredObject& object) { LetGoOf(ClaimOf(object)); }});
  }

  void Reconcile(const Changes& changes) override {
    if (cache_.empty()) return;
    std::vector<std::string> keys;
    changes.ForEachOf(kResourceClaim, [&](std::string_view key) { keys.emplace_back(key); });
    if (changes.everything) {
      for (const auto& [key, claim] : cache_.claims()) keys.push_back(key);
      std::ranges::sort(keys);
    }
    for (const std::string& key : keys) {
      if (const Claim* claim = cache_.FindClaim(key)) Announce(*claim);
    }
    for (const state::PodChange& change : changes.pods) {
      if (const Pod* pod = state_.cluster().FindPod(change.key)) AddClaimsOf(*pod, keys);
    }
    std::ranges::sort(keys);
    keys.erase(std::unique(keys.begin(), keys.end()), keys.end());
    for (const std::string& key : keys) Review(key);
    WakeForClasses(changes);
    if (!cache_.makes_claims() || state_.header().paused) return;
    MakeClaimsFromTemplates(state_, actions_, changes);
    taints_.Reconcile(changes);
  }

  // An allocation shows from the commit in which a pod is assumed with it.
  Json StatusOf(const StoredObject& object) const override {
    const Claim* claim = ClaimOf(object);
    if (claim == nullptr || !cache_.allocates()) return {};
    if (!claim->settled) return Json::Object({{"allocation", Json()}, {"reservedFor", Json()}});
    Json status = Json::Object({{"reservedFor", ConsumersOf(*claim)}});
    if (claim->allocation == claim->record().allocation() && !claim->record().own()) return status;
    // What is left null takes out what an earlier allocation left in the manifest.
    Json& allocation = status["allocation"] = devices::JsonOf(*claim->allocation);
    for (const std::string_view field : {"nodeSelector", "allocationTimestamp"}) allocation[field];
    for (const std::string_view field : {"results", "config"}) allocation["devices"][field];
    return status;
  }

  // A manifest may say anything of its claim, and a slice may shrink under one. So this holds only berth's own
  // decisions to account, and only for devices that it gave away whole.
  void Check(std::vector<std::string>& faults) const override {
    std::map<const devices::Usage*, std::string_view> given;
    for (const auto& [key, claim] : cache_.claims()) {
      if (!claim.lifted.empty()) faults.push_back(Cat("ResourceClaim ", key, " was left in a trial"));
      if (!claim.settled || (claim.record().allocation() != nullptr && !claim.record().own())) continue;
      for (const devices::Use& use : claim.uses) {
        if (!use.whole) continue;
        if (const auto [other, added] = given.emplace(use.usage, key); !added) {
          const std::string_view own = key;
          faults.push_back(Cat("device ", use.usage->pool->key, "/", use.usage->name, " is given to both ",
                               std::min(own, other->second), " and ", std::max(own, other->second)));
        }
      }
    }
  }

 private:
  // Null for one that has not been read.
  const Claim* ClaimOf(const StoredObject& object) const {
    if (object->body_type() != fb::Body::ResourceClaim) return nullptr;
    return cache_.FindClaim(Cat(object.namespace_name(), "/", object.name()));
  }
  const Claim& ClaimOf(const Pod& pod, const cluster::Promise& promise) const {
    return *cache_.FindClaim(Cat(pod.namespace_name(), "/", promise.claim));
  }

  template <typename Edit>
  void Update(const Claim& claim, Edit edit) {
    actions_.Update(*claim.object, [&](fb::BodyUnion& body) { edit(*body.AsResourceClaim()); });
  }

  // Otherwise a cluster's own controller does. berth still answers for an allocation that it alone knows of.
  bool Keeps(const Claim& claim) const { return cache_.makes_claims() || claim.record().own(); }

  Json ConsumersOf(const Claim& claim) const {
    Json list;
    for (const fb::ClaimConsumer* consumer : Each(claim.record().reserved_for())) {
      Json& entry = list.Append(Json::Object({{"resource", View(consumer->resource())},
                                              {"name", View(consumer->name())},
                                              {"uid", View(consumer->uid())}}));
      if (consumer->api_group() != nullptr) entry["apiGroup"] = View(consumer->api_group());
    }
    for (const Pod* pod : cache_.PodsUsing(claim)) {
      if (pod->assumed != nullptr && !IsReservedFor(claim.record(), *pod))
        list.Append(Json::Object({{"resource", "pods"}, {"name", pod->name()}, {"uid", pod->uid}}));
    }
    return list;
  }

  // Promises.

  using Controller::Prepare;
  bool Prepare(const Pod& pod, const cluster::Promise& promise) override {
    if (ClaimOf(pod, promise).object == nullptr && promise.claim == devices::ExtendedClaimNameOf(pod))
      MakeExtendedClaim(state_, actions_, pod, promise);
    return true;
  }

  void Fulfil(const Pod& pod, const cluster::Promise& promise) override {
    const Claim& claim = ClaimOf(pod, promise);
    const bool allocates = claim.record().allocation() == nullptr;
    if (claim.object == nullptr || (!allocates && (!Keeps(claim) || IsReservedFor(claim.record(), pod)))) return;
    Update(claim, [&](fb::ResourceClaimT& record) {
      if (allocates) record.allocation.reset(OrEmpty(devices::DevicesOf(promise).allocation()).UnPack());
      record.own |= allocates;
      ReserveFor(pod, record);
    });
  }

  void Withdraw(const Pod& /*pod*/, const cluster::Promise& /*promise*/) override {}
  void Revoke(const Pod& pod, const cluster::Promise& promise) override { Update(ClaimOf(pod, promise), Deallocate); }
  bool TiesToNode(const Pod& /*pod*/, const cluster::Promise& /*promise*/) const override { return false; }
  std::string WaitOf(const Pod& /*pod*/, const cluster::Promise& /*promise*/) const override { return {}; }

  // Why an assumed pod can no longer have what it was promised for the claim; or empty.
  static std::string Breach(const Pod& pod, const Claim& claim) {
    if (claim.object->metadata().deletion_timestamp() && pod.bind_effect == 0)
      return Cat("claim ", claim.name(), " was deleted");
    for (const cluster::Promise& promise : pod.assumed->reservation) {
      if (promise.kind == fb::PromiseKind::Device && promise.claim == claim.name() &&
          claim.record().allocation() != nullptr &&
          !devices::AreSameDevices(*claim.record().allocation(), OrEmpty(devices::DevicesOf(promise).allocation()))) {
        return Cat("claim ", claim.name(), " was given other devices");
      }
    }
    return {};
  }

  // Changes.

  // The claim has changed, or a promise for it has ended.
  void Announce(const Claim& claim) {
    if (claim.object != nullptr) actions_.StatusChanged(ManifestKeyOf(*claim.object));
    for (const Pod* pod : cache_.PodsUsing(claim)) {
      if (pod->queue == fb::QueueName::Unschedulable && (pod->entry->wake_on & cluster::kDevicesChanged) != 0)
        actions_.pods().Wake(*pod);
    }
  }

  void AddClaimsOf(const Pod& pod, std::vector<std::string>& keys) {
    for (const Claim* claim : cache_.ClaimsOf(pod)) {
      if (claim->object == nullptr) continue;
      keys.emplace_back(claim->key);
      if (pod.assumed != nullptr) actions_.StatusChanged(ManifestKeyOf(*claim->object));
      // So that it goes if this was the last pod to need it.
      if (claim->object->metadata().deletion_timestamp() && !pod.pending())
        actions_.Revisit(ManifestKeyOf(*claim->object));
    }
  }

  void AfterRemoval(const Pod& pod) override {
    if (cache_.empty()) return;
    for (const Claim* claim : cache_.ClaimsOf(pod)) actions_.Revisit(Cat(kResourceClaim, "/", claim->key));
    for (const StoredObject* owned : state_.catalog().ControlledBy(Cat("Pod/", pod.key), pod.uid, kResourceClaim))
      actions_.Revisit(ManifestKeyOf(*owned));
  }

  // Those that lacked an extended resource were rejected by NodeResourcesFit, and wait for room.
  void WakeForClasses(const Changes& changes) {
    bool changed = false;
    changes.ForEachOf("DeviceClass", [&](std::string_view) { changed = true; });
    if (!changed) return;
    for (const Pod* pod : state_.cluster().PodsWhere(
             [&](const Pod& pod) { return pod.queue == fb::QueueName::Unschedulable && cache_.ServesAny(*pod.shape); }))
      actions_.pods().Wake(*pod);
  }

  void Review(const std::string& key) {
    const Claim* claim = cache_.FindClaim(key);
    if (claim == nullptr || claim->object == nullptr) return;
    const std::vector<const Pod*> pods = cache_.PodsUsing(*claim);
    for (const Pod* pod : pods) {
      if (const std::string why = pod->assumed != nullptr ? Breach(*pod, *claim) : ""; !why.empty())
        actions_.pods().Release(*pod, "released", why);
    }
    if (state_.header().paused) return;
    if (Keeps(*claim) && claim->record().allocation() != nullptr) UpdateConsumers(*claim, pods);
    if (cache_.makes_claims() && IsLeftOver(state_, *claim) && !IsInUse(claim))
      actions_.Remove(
          {std::string(kResourceClaim), std::string(claim->object->namespace_name()), std::string(claim->name())});
  }

  // An allocation that has never been reserved stays: somebody made it on purpose.
  void UpdateConsumers(const Claim& claim, const std::vector<const Pod*>& pods) {
    std::vector<std::string> gone;
    for (const fb::ClaimConsumer* consumer : Each(claim.record().reserved_for())) {
      if (!IsPod(*consumer)) continue;
      const Pod* pod = state_.cluster().FindPod(Cat(claim.object->namespace_name(), "/", View(consumer->name())));
      if (pod == nullptr || pod->uid != View(consumer->uid()) || pod->node == nullptr)
        gone.emplace_back(View(consumer->uid()));
    }
    std::vector<const Pod*> come;
    std::ranges::copy_if(pods, std::back_inserter(come), [&](const Pod* pod) {
      return pod->bound() && !pod->finished() && !IsReservedFor(claim.record(), *pod);
    });
    if (gone.empty() && come.empty()) return;
    // An assumed pod that shares the claim keeps its devices by its promise, and allocates them again when it is bound.
    Update(claim, [&](fb::ResourceClaimT& record) {
      std::erase_if(record.reserved_for, [&](const auto& entry) { return std::ranges::count(gone, entry->uid) > 0; });
      for (const Pod* pod : come) ReserveFor(*pod, record);
      if (record.reserved_for.empty()) Deallocate(record);
    });
  }

  // Deleting.

  bool IsInUse(const Claim* claim) const {
    return claim != nullptr && claim->settled && std::ranges::any_of(cache_.PodsUsing(*claim), &Pod::may_be_running);
  }

  void LetGoOf(const Claim* claim) {
    if (claim == nullptr) return;
    const std::string why = Cat("claim ", claim->name(), " was deleted");
    for (const Pod* pod : cache_.PodsUsing(*claim)) {
      if (pod->assumed != nullptr) actions_.pods().Release(*pod, "released", why);
      if (pod->nominated_reservation != nullptr && !claim->extended) actions_.pods().ClearNomination(*pod);
    }
  }

  const devices::DeviceCache& cache_;
  ClaimAdmission admission_;
  DeviceTaints taints_;
};

}  // namespace

std::unique_ptr<Controller> MakeClaimController(Wiring& wiring) { return std::make_unique<ClaimController>(wiring); }

}  // namespace berth::controllers
