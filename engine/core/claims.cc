#include "engine/core/claims.h"

#include "engine/admission/admission.h"
#include "engine/cluster/node_selection.h"

namespace berth::core {
namespace {

using volumes::Claim;
using volumes::Volume;

template <typename Edit>
void Rewrite(Journal& journal, const StoredObject& stored, Edit edit) {
  const std::unique_ptr<fb::ObjectT> object(stored->UnPack());
  edit(object->body);
  journal.PutObject(*object);
}

bool IsFreeFor(const volumes::VolumeCache& cache, const Volume& volume, const Claim& claim) {
  if (volume.spec().claim_ref() != nullptr) return RefersTo(volume, claim);
  const std::string_view promised_to = cache.PromisedTo(volume.name());
  return (promised_to.empty() || promised_to == claim.key) &&
         std::ranges::none_of(cache.ClaimsNaming(volume.name()),
                              [&](const Claim* other) { return other != &claim && cache.IsBound(*other); });
}

void PointAt(Journal& journal, const Volume& volume, const Claim& claim, fb::VolumePhase phase) {
  Rewrite(journal, volume.object, [&](fb::BodyUnion& body) {
    fb::PersistentVolumeT& spec = *body.AsPersistentVolume();
    spec.phase = phase;
    spec.claim_ref = std::make_unique<fb::ClaimReferenceT>();
    spec.claim_ref->namespace_name = claim.object.namespace_name();
    spec.claim_ref->name = claim.name();
    spec.claim_ref->uid = claim.object.uid();
  });
}

void Reclaim(Journal& journal, const Volume& volume, const Claim& claim) {
  const fb::ReclaimPolicy policy = volume.spec().reclaim_policy();
  if (policy == fb::ReclaimPolicy::Delete) {
    journal.Delete(Family::kManifests, Cat("PersistentVolume//", volume.name()));
    journal.Delete(Family::kPvs, volume.name());
    return;
  }
  // berth cannot wipe a volume, so one that is to be recycled is released too: its data must not go to a stranger.
  PointAt(journal, volume, claim, fb::VolumePhase::Released);
}

std::vector<Pod*> AssumedPodsMounting(const State& state, std::string_view claim_key) {
  std::vector<Pod*> pods;
  std::ranges::copy_if(state.cluster.PodsMounting(claim_key), std::back_inserter(pods),
                       [](const Pod* pod) { return pod->assumed != nullptr; });
  return pods;
}

// Why what the pod was promised for this claim can no longer be kept, or empty.
std::string BrokenPromise(State& state, const Pod& pod, const Claim& claim) {
  const auto match = std::ranges::find(pod.assumed->volumes, claim.name(), &cluster::VolumeMatch::claim);
  if (match == pod.assumed->volumes.end()) return {};
  if (!match->volume.empty() && !claim.volume_name().empty() && claim.volume_name() != match->volume) {
    return Cat("claim ", claim.name(), " was given another volume");
  }
  const Volume* volume = state.volumes.FindVolume(match->volume.empty() ? claim.volume_name() : match->volume);
  if (volume == nullptr) return match->volume.empty() ? "" : Cat("volume ", match->volume, " was deleted");
  if (!IsFreeFor(state.volumes, *volume, claim)) return Cat("volume ", volume->name(), " was given to another claim");
  if (pod.node != nullptr && !NodesMatching(state.cluster, volume->spec().node_affinity()).contains(pod.node->slot)) {
    return Cat("volume ", volume->name(), " cannot be reached from the node");
  }
  return {};
}

void ReconcileClaim(State& state, Journal& journal, const std::string& key) {
  const Claim* claim = state.volumes.FindClaim(key);
  if (claim->object.metadata().deletion_timestamp()) return;
  if (!claim->volume_name().empty()) return BindClaim(state, journal, key, std::string(claim->volume_name()));

  if (state.settings.admission && claim->class_name().empty() && !claim->spec().names_storage_class()) {
    Rewrite(journal, claim->object, [&](fb::BodyUnion& body) {
      admission::AdmitClaim(state.cluster.catalog(), *body.AsPersistentVolumeClaim()->spec);
    });
    claim = state.volumes.FindClaim(key);
  }
  const fb::StorageClass* storage_class = state.volumes.ClassOf(*claim);
  const bool delayed = volumes::WaitsForFirstConsumer(storage_class);
  // A volume that is being made is the one to wait for.
  const bool provisioning = state.effects.ProvisionOf(key) != 0;
  if (const Volume* volume = MatchAnywhere(state.cluster, state.volumes, *claim, delayed || provisioning)) {
    return BindClaim(state, journal, key, std::string(volume->name()));
  }
  const Timer* retry = state.timers.Find(Cat(kProvisionRetryTimer, key));
  if (!delayed && !provisioning && volumes::CanProvision(storage_class) && (retry == nullptr || !retry->due_ms)) {
    journal.AddEffect({.type = fb::EffectType::Provision, .claim = state.cluster.symbols().Intern(key)});
  }
}

}  // namespace

void BindClaim(State& state, Journal& journal, std::string_view claim_key, std::string_view volume_name) {
  const Claim* claim = state.volumes.FindClaim(claim_key);
  const Volume* volume = state.volumes.FindVolume(volume_name);
  if (claim == nullptr || volume == nullptr || !IsFreeFor(state.volumes, *volume, *claim)) return;
  if (!claim->volume_name().empty() && claim->volume_name() != volume_name) return;
  PointAt(journal, *volume, *claim, fb::VolumePhase::Bound);
  Rewrite(journal, claim->object, [&](fb::BodyUnion& body) {
    body.AsPersistentVolumeClaim()->phase = fb::ClaimPhase::Bound;
    body.AsPersistentVolumeClaim()->spec->volume_name = volume_name;
  });
}

void DeleteClaim(State& state, Journal& journal, Lifecycle& lifecycle, const std::string& key) {
  const Claim* claim = state.volumes.FindClaim(key);
  if (claim == nullptr) return;
  for (Pod* pod : AssumedPodsMounting(state, key)) {
    lifecycle.Release(*pod, "released", Cat("claim ", claim->name(), " was deleted"));
  }
  journal.DeleteEffect(state.effects.ProvisionOf(key));
  journal.DeleteTimer(Cat(kProvisionRetryTimer, key));
  const Volume* volume = state.volumes.FindVolume(claim->volume_name());
  if (state.settings.volume_controller && volume != nullptr && state.volumes.IsBound(*claim) &&
      IsFreeFor(state.volumes, *volume, *claim)) {
    Reclaim(journal, *volume, *claim);
  }
  journal.Delete(Family::kManifests, Cat("PersistentVolumeClaim/", key));
  journal.Delete(Family::kPvcs, key);
}

void ReconcileClaims(State& state, Journal& journal) {
  if (!state.settings.volume_controller || state.header.paused) return;
  const std::set<std::string>& unbound = state.volumes.unbound_claims();
  for (const std::string& key : std::vector<std::string>(unbound.begin(), unbound.end())) {
    ReconcileClaim(state, journal, key);
  }
}

void ReviewClaim(State& state, Journal& journal, Lifecycle& lifecycle, const std::string& key) {
  const Claim* claim = state.volumes.FindClaim(key);
  if (claim == nullptr) return;
  if (state.volumes.IsBound(*claim)) {
    journal.DeleteEffect(state.effects.ProvisionOf(key));
    journal.DeleteTimer(Cat(kProvisionRetryTimer, key));
  }
  for (Pod* pod : AssumedPodsMounting(state, key)) {
    if (const std::string why = BrokenPromise(state, *pod, *claim); !why.empty()) {
      lifecycle.Release(*pod, "released", why);
    } else if (pod->bind_effect == 0 && pod->group != nullptr) {
      state.changes.groups.insert(pod->group->key);
    } else if (pod->bind_effect == 0) {
      lifecycle.Advance({&pod, 1});
    }
  }
}

void RefuseProvision(State& state, Journal& journal, Lifecycle& lifecycle, EffectId id, const std::string& why) {
  const std::string key(state.effects.Find(id)->claim.text());
  const bool for_pod = state.effects.Find(id)->pod != nullptr;
  journal.DeleteEffect(id);
  if (for_pod) {
    for (Pod* pod : AssumedPodsMounting(state, key)) lifecycle.Refuse(*pod, "refused", why);
    return;
  }
  const std::string timer = Cat(kProvisionRetryTimer, key);
  const int64_t refusals = 1 + (state.timers.Find(timer) != nullptr ? state.timers.Find(timer)->count : 0);
  const int64_t delay_ms = queue::BackoffMs(refusals, state.initial_backoff_ms, state.max_backoff_ms);
  journal.PutTimer(timer, {state.header.retry_clock_ms + std::max<int64_t>(delay_ms, 1), true, refusals});
}

}  // namespace berth::core
