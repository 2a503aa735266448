#include "engine/controllers/volumes/volume_controller.h"

#include "engine/controllers/volumes/promises.h"
#include "engine/intake/defaults.h"

namespace berth::controllers {
namespace {

// An effect that the host has refused: how often, and when to ask again.
struct Retries {
  state::NoteTable<int64_t> refusals;
  state::TimerKind timer;
};
// By the claim's key, and by the volume's name.
constexpr Retries kProvisionRetries{{{"provision-retry"}}, {{"provision-retry"}, state::Clock::kRetry}};
constexpr Retries kDeprovisionRetries{{{"deprovision-retry"}}, {{"deprovision-retry"}, state::Clock::kRetry}};

class VolumeController final : public Controller {
 public:
  explicit VolumeController(Wiring& wiring) : Controller(wiring), cache_(state_.volumes()) {
    actions_.pods().AddProvider(fb::PromiseKind::Volume, promises_);
    wiring.admission.AddRule([this](const intake::Proposal& proposal) { return CheckVolumeUpdates(state_, proposal); });
    wiring.deletion.AddFinalizer(std::string(kClaimKind),
                                 {[this](const StoredObject& claim) { return IsMounted(ClaimOf(claim).key); },
                                  [this](const StoredObject& claim) { LetGoOf(ClaimOf(claim)); }});
    wiring.deletion.AddFinalizer(
        "PersistentVolume", {[this](const StoredObject& volume) { return IsNeeded(*cache_.FindVolume(volume.name())); },
                             [this](const StoredObject& volume) { LetGoOf(*cache_.FindVolume(volume.name())); }});
    wiring.OnTimer(kProvisionRetries.timer,
                   [this](const std::string& key) { actions_.Revisit(Cat(kClaimKind, "/", key)); });
    wiring.OnTimer(kDeprovisionRetries.timer, [this](const std::string& name) { actions_.Revisit(KeyOfVolume(name)); });
    wiring.OnSettled(fb::EffectType::Provision, std::bind_front(&VolumeController::SettleProvision, this));
    wiring.OnSettled(fb::EffectType::Deprovision, std::bind_front(&VolumeController::SettleDeprovision, this));
  }

  void Reconcile(const Changes& changes) override {
    std::set<std::string> claims;
    std::set<std::string> volumes;
    changes.ForEachOf(kClaimKind, [&](std::string_view key) { claims.emplace(key); });
    changes.ForEachOf("PersistentVolume", [&](std::string_view path) { volumes.emplace(SplitKey(path).second); });
    for (const std::string& name : volumes) {
      if (const std::string_view claim = cache_.PromisedTo(name); !claim.empty()) claims.emplace(claim);
      for (const Claim* claim : cache_.ClaimsNaming(name)) {
        claims.insert(claim->key);
        if (claim->is_bound()) actions_.StatusChanged(ManifestKeyOf(claim->object));
      }
    }
    for (const state::PodChange& pod : changes.pods) {
      cluster::ForEachClaimKey(pod, [&](const std::string& key) { RevisitIfTerminating(key); });
    }

    if (state_.settings().volume_controller && !state_.header().paused) {
      MakeClaims(changes, claims);
      for (const std::string& key : ClaimsToMatch(changes, claims)) {
        if (cache_.unbound_claims().contains(key)) MatchClaim(key);
      }
      if (changes.everything) {
        for (const auto& [name, volume] : cache_.volumes()) volumes.insert(name);
      }
      for (const std::string& key : claims) BindAgain(key);
      for (const std::string& name : volumes) ReclaimVolume(name);
    }
    for (const std::string& key : claims) {
      const Claim* claim = cache_.FindClaim(key);
      if (claim == nullptr) continue;
      if (claim->is_bound()) StopProvisioning(key);
      for (const Volume* volume : cache_.VolumesNaming(key)) {
        if (ClaimBoundElsewhere(*volume) != nullptr && !volumes.contains(std::string(volume->name()))) {
          actions_.Revisit(KeyOfVolume(volume->name()));
        }
      }
      promises_.Review(*claim);
    }
  }

  schema::Json StatusOf(const StoredObject& object) const override {
    if (object->body_type() != fb::Body::PersistentVolumeClaim || !state_.settings().volume_controller) return {};
    const Claim& claim = ClaimOf(object);
    if (!claim.is_bound()) return {};
    const Volume* volume = cache_.FindVolume(claim.volume_name());
    const bool lost = volume == nullptr || (volume->spec().claim_ref() != nullptr && !RefersTo(*volume, claim));
    return lost ? schema::Json::Object({{"phase", "Lost"}}) : schema::Json();
  }

  void Check(std::vector<std::string>& faults) const override {
    promises_.Check(faults);
    for (const auto& [name, volume] : cache_.volumes()) {
      if (std::ranges::count_if(cache_.ClaimsNaming(name), [&](const Claim* claim) { return claim->is_bound(); }) > 1) {
        faults.push_back(Cat("PersistentVolume ", name, " is bound to several claims"));
      }
      if (const Claim* claim = ClaimBoundElsewhere(volume);
          claim != nullptr && state_.settings().volume_controller && !state_.header().paused) {
        faults.push_back(Cat("PersistentVolume ", name, " is bound to claim ", claim->key, ", which has another"));
      }
    }
  }

 private:
  const Claim& ClaimOf(const StoredObject& object) const {
    return *cache_.FindClaim(Cat(object.namespace_name(), "/", object.name()));
  }

  void BackOff(const Retries& retries, std::string_view subject) {
    const int64_t refusals = state_.notes().Find(retries.refusals, subject).value_or(0) % INT32_MAX + 1;
    actions_.PutNote(retries.refusals, subject, refusals);
    actions_.SetTimer(retries.timer, subject, state_.BackoffMs(refusals));
  }

  void Forget(const Retries& retries, std::string_view subject) {
    actions_.CancelTimer(retries.timer, subject);
    actions_.DeleteNote(retries.refusals, subject);
  }

  // Claims.

  void MakeClaims(const Changes& changes, const std::set<std::string>& claims) {
    cluster::Cluster::PodsByArrival pods;
    if (changes.everything)
      pods = state_.cluster().PodsWhere([](const Pod& pod) { return pod.pending() && pod.shape->has_volumes(); });
    for (const state::PodChange& change : changes.pods) {
      const Pod* pod = change.shape->has_volumes() ? state_.cluster().FindPod(change.key) : nullptr;
      if (pod != nullptr && (change.added || pod->pending())) pods.insert(pod);
    }
    for (const std::string& key : claims) {
      if (cache_.FindClaim(key) != nullptr) continue;
      std::ranges::copy_if(state_.cluster().PodsMounting(key), std::inserter(pods, pods.end()), &Pod::pending);
    }
    for (const Pod* pod : pods) MakeEphemeralClaims(state_, actions_, *pod);
  }

  std::set<std::string> ClaimsToMatch(const Changes& changes, std::set<std::string> claims) const {
    // The event stands for a change to a class, which may matter to any claim.
    if (changes.everything || changes.any_promise || (changes.wake.events & cluster::kVolumesChanged) != 0)
      return cache_.unbound_claims();
    for (const cluster::Promise& promise : changes.promises) {
      if (promise.kind != fb::PromiseKind::Volume) continue;
      cache_.ForEachClaimHelped(promise.target, [&](std::string_view key) { claims.emplace(key); });
    }
    return claims;
  }

  void MatchClaim(const std::string& key) {
    const Claim* claim = cache_.FindClaim(key);
    if (claim->object.metadata().deletion_timestamp()) return;
    if (!claim->volume_name().empty()) {
      // A volume that names the claim in turn was given to it on purpose, and is not questioned.
      const Volume* named = cache_.FindVolume(claim->volume_name());
      if (named == nullptr || (named->spec().claim_ref() == nullptr && !Satisfies(*named, *claim))) return;
      return BindClaim(state_, actions_, key, std::string(named->name()));
    }

    if (!state_.behind_api_server() && claim->class_name().empty() && !claim->spec().names_storage_class()) {
      actions_.Update(claim->object, [&](fb::BodyUnion& body) {
        intake::GiveDefaultClass(state_.catalog(), *body.AsPersistentVolumeClaim()->spec);
      });
      claim = cache_.FindClaim(key);
    }
    const fb::StorageClass* storage_class = cache_.ClassOf(*claim);
    const bool delayed = volumes::WaitsForFirstConsumer(storage_class);
    // A volume that is being made is the one to wait for.
    const bool provisioning = state_.effects().ProvisionOf(key) != 0;
    if (const Volume* volume = MatchAnywhere(state_.cluster(), cache_, *claim, delayed || provisioning)) {
      return BindClaim(state_, actions_, key, std::string(volume->name()));
    }
    if (!delayed && !provisioning && volumes::CanProvision(storage_class) &&
        state_.timers().Find(kProvisionRetries.timer, key) == nullptr) {
      actions_.Open({.type = fb::EffectType::Provision, .claim = state_.cluster().symbols().Intern(key)});
    }
  }

  // The volume of a bound claim has no claimRef if it was made anew. Left so, it would be offered to other claims too.
  // Kubernetes binds it again as well.
  void BindAgain(const std::string& key) {
    const Claim* claim = cache_.FindClaim(key);
    const Volume* volume = claim != nullptr && claim->is_bound() ? cache_.FindVolume(claim->volume_name()) : nullptr;
    if (volume != nullptr && volume->spec().claim_ref() == nullptr)
      BindClaim(state_, actions_, key, std::string(volume->name()));
  }

  void StopProvisioning(const std::string& key) {
    actions_.Close(state_.effects().ProvisionOf(key));
    Forget(kProvisionRetries, key);
  }

  // Had its volume been applied, the effect would have closed by itself. So even `done` is a failure.
  void SettleProvision(EffectId id, bool done, const std::string& reason) {
    const std::string key(state_.effects().Find(id)->claim.text());
    const bool for_pod = state_.effects().Find(id)->pod != nullptr;
    actions_.Close(id);
    if (!for_pod) return BackOff(kProvisionRetries, key);
    const std::string why = Cat("provisioning for claim ", key, done ? " gave no volume" : " was refused",
                                done || reason.empty() ? "" : ": " + reason);
    for (const Pod* pod : AssumedPodsMounting(state_, key)) actions_.pods().Refuse(*pod, "refused", why);
  }

  // Deleting.

  bool IsMounted(std::string_view claim_key) const {
    return std::ranges::any_of(state_.cluster().PodsMounting(claim_key), &Pod::may_be_running);
  }

  bool IsNeeded(const Volume& volume) const {
    const std::string_view promised_to = cache_.PromisedTo(volume.name());
    return (!promised_to.empty() && IsMounted(promised_to)) ||
           std::ranges::any_of(
               cache_.ClaimsNaming(volume.name()),
               [&](const Claim* claim) { return IsFreeFor(cache_, volume, *claim) && IsMounted(claim->key); }) ||
           HasStorageToRemove(volume);
  }

  void RevisitIfTerminating(const std::string& claim_key) {
    const Claim* claim = cache_.FindClaim(claim_key);
    if (claim == nullptr) return;
    if (claim->object.metadata().deletion_timestamp()) actions_.Revisit(ManifestKeyOf(claim->object));
    const Volume* volume = cache_.FindVolume(claim->volume_name());
    if (volume != nullptr && volume->object.metadata().deletion_timestamp())
      actions_.Revisit(KeyOfVolume(volume->name()));
  }

  void LetGoOf(const Claim& claim) {
    for (const Pod* pod : AssumedPodsMounting(state_, claim.key)) {
      actions_.pods().Release(*pod, "released", Cat("claim ", claim.name(), " was deleted"));
    }
    StopProvisioning(claim.key);
    const Volume* volume = cache_.FindVolume(claim.volume_name());
    if (!state_.settings().volume_controller || volume == nullptr || !claim.is_bound() ||
        !IsFreeFor(cache_, *volume, claim))
      return;
    // berth cannot wipe a volume, so one that is to be recycled is released too: its data must not go to a stranger.
    actions_.AddHistory(volume->object, "released", Cat("claim ", claim.key, " was deleted"));
    PointAt(actions_, *volume, claim, fb::VolumePhase::Released);
  }

  void LetGoOf(const Volume& volume) {
    // Their claims keep the name of the volume that is going, so they would wait for it for ever, or start without it.
    for (const Claim* claim : cache_.ClaimsNaming(volume.name())) {
      for (const Pod* pod : AssumedPodsMounting(state_, claim->key)) {
        actions_.pods().Release(*pod, "released", Cat("volume ", volume.name(), " was deleted"));
      }
    }
    if (const std::string_view claim = cache_.PromisedTo(volume.name()); !claim.empty())
      actions_.Revisit(Cat(kClaimKind, "/", claim));
    actions_.Close(state_.effects().DeprovisionOf(volume.name()));
    Forget(kDeprovisionRetries, volume.name());
  }

  // Volumes.

  // Whether the host is to be asked to remove its storage, now or when its claim has gone.
  bool HasStorageToRemove(const Volume& volume) const {
    return state_.settings().volume_controller && state_.settings().deprovisions &&
           volume.spec().reclaim_policy() == fb::ReclaimPolicy::Delete &&
           (volume.spec().phase() == fb::VolumePhase::Released || ClaimThatHas(volume) != nullptr);
  }

  const Claim* ClaimThatHas(const Volume& volume) const {
    const Claim* claim =
        volume.spec().phase() == fb::VolumePhase::Bound ? cache_.FindClaim(volume.ClaimKey()) : nullptr;
    return claim != nullptr && View(volume.spec().claim_ref()->uid()) == claim->object.uid() ? claim : nullptr;
  }

  // The claim that the volume is bound to, if that one is bound to another.
  const Claim* ClaimBoundElsewhere(const Volume& volume) const {
    const Claim* claim = ClaimThatHas(volume);
    return claim != nullptr && claim->is_bound() && claim->volume_name() != volume.name() ? claim : nullptr;
  }

  void ReclaimVolume(const std::string& name) {
    const Volume* volume = cache_.FindVolume(name);
    if (volume == nullptr) return;
    if (ClaimBoundElsewhere(*volume) != nullptr) {
      // It stays reserved for a claim of that name, as in Kubernetes.
      return actions_.Update(volume->object, [](fb::BodyUnion& body) {
        body.AsPersistentVolume()->claim_ref->uid.clear();
        body.AsPersistentVolume()->phase = fb::VolumePhase::Available;
      });
    }
    const EffectId open = state_.effects().DeprovisionOf(name);
    const bool unused =
        std::ranges::none_of(cache_.ClaimsNaming(name), [&](const Claim* claim) { return RefersTo(*volume, *claim); });
    if (volume->spec().phase() != fb::VolumePhase::Released || !HasStorageToRemove(*volume) || !unused) {
      actions_.Close(open);
      Forget(kDeprovisionRetries, name);
    } else if (open == 0 && state_.timers().Find(kDeprovisionRetries.timer, name) == nullptr) {
      actions_.Open({.type = fb::EffectType::Deprovision, .volume = state_.cluster().symbols().Intern(name)});
    }
  }

  void SettleDeprovision(EffectId id, bool done, const std::string& reason) {
    const std::string name(state_.effects().Find(id)->volume.text());
    actions_.Close(id);
    actions_.AddHistory(cache_.FindVolume(name)->object, done ? "deprovisioned" : "deprovision refused", reason);
    done ? actions_.Remove({"PersistentVolume", "", name}) : BackOff(kDeprovisionRetries, name);
  }

  const volumes::VolumeCache& cache_;
  VolumePromises promises_{state_, actions_};
};

}  // namespace

std::unique_ptr<Controller> MakeVolumeController(Wiring& wiring) { return std::make_unique<VolumeController>(wiring); }

}  // namespace berth::controllers
