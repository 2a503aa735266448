#include "engine/controllers/volumes/promises.h"

#include "engine/cluster/node_selection.h"

namespace berth::controllers {
namespace {

std::string ClaimKeyOf(const Pod& pod, const cluster::Promise& promise) {
  return Cat(pod.namespace_name(), "/", promise.claim);
}

}  // namespace

bool VolumePromises::Prepare(const Pod& pod, const cluster::Promise& promise) {
  if (!promise.target.empty()) return true;
  const Claim* claim = state_.volumes().FindClaim(ClaimKeyOf(pod, promise));
  if (claim == nullptr) return false;
  if (claim->is_bound()) return state_.volumes().FindVolume(claim->volume_name()) != nullptr;
  if (state_.effects().ProvisionOf(claim->key) == 0) {
    actions_.Open({.type = fb::EffectType::Provision,
                   .pod = &pod,
                   .node = pod.assumed->node,
                   .claim = state_.cluster().symbols().Intern(claim->key)});
    actions_.AddHistory(pod, "provisioning", pod.assumed->node.text(), promise.claim);
  }
  return false;
}

void VolumePromises::Fulfil(const Pod& pod, const cluster::Promise& promise) {
  BindClaim(state_, actions_, ClaimKeyOf(pod, promise), promise.target);
}

void VolumePromises::Withdraw(const Pod& pod, const cluster::Promise& promise) {
  const EffectId id = state_.effects().ProvisionOf(ClaimKeyOf(pod, promise));
  if (id != 0 && state_.effects().Find(id)->pod == &pod) actions_.Close(id);
  const Volume* volume = state_.volumes().FindVolume(promise.target);
  if (volume != nullptr && volume->object.metadata().deletion_timestamp())
    actions_.Revisit(KeyOfVolume(promise.target));
}

bool VolumePromises::TiesToNode(const Pod& pod, const cluster::Promise& promise) const {
  const Claim* claim = state_.volumes().FindClaim(ClaimKeyOf(pod, promise));
  const Volume* volume = claim == nullptr ? nullptr : state_.volumes().FindVolume(claim->volume_name());
  return volume != nullptr && volume->spec().node_affinity() != nullptr;
}

std::string VolumePromises::WaitOf(const Pod& pod, const cluster::Promise& promise) const {
  if (state_.effects().ProvisionOf(ClaimKeyOf(pod, promise)) == 0) return {};
  return Cat("waiting for a volume to be provisioned for claim \"", promise.claim, "\"");
}

std::string VolumePromises::Breach(const Pod& pod, const Claim& claim) const {
  if (claim.object.metadata().deletion_timestamp() && pod.bind_effect == 0)
    return Cat("claim ", claim.name(), " was deleted");
  const auto promise = std::ranges::find_if(pod.assumed->reservation, [&](const cluster::Promise& each) {
    return each.kind == fb::PromiseKind::Volume && each.claim == claim.name();
  });
  if (promise == pod.assumed->reservation.end()) return {};
  const std::string& promised = promise->target;
  if (!promised.empty() && !claim.volume_name().empty() && claim.volume_name() != promised) {
    return Cat("claim ", claim.name(), " was given another volume");
  }
  const Volume* volume = state_.volumes().FindVolume(promised.empty() ? claim.volume_name() : promised);
  if (volume == nullptr) return promised.empty() ? "" : Cat("volume ", promised, " was deleted");
  if (!IsFreeFor(state_.volumes(), *volume, claim))
    return Cat("volume ", volume->name(), " was given to another claim");
  if (pod.node != nullptr &&
      !NodesMatching(state_.cluster(), volume->spec().node_affinity()).contains(pod.node->slot)) {
    return Cat("volume ", volume->name(), " cannot be reached from the node");
  }
  return {};
}

void VolumePromises::Review(const Claim& claim) {
  for (const Pod* pod : AssumedPodsMounting(state_, claim.key)) {
    if (const std::string why = Breach(*pod, claim); !why.empty()) {
      actions_.pods().Release(*pod, "released", why);
    } else if (pod->bind_effect == 0) {
      actions_.pods().Proceed(*pod);
    }
  }
}

void VolumePromises::Check(std::vector<std::string>& faults) const {
  const volumes::VolumeCache& cache = state_.volumes();
  state_.cluster().ForEachPod([&](const Pod& pod) {
    if (pod.assumed == nullptr) return;
    for (const cluster::Promise& promise : pod.assumed->reservation) {
      if (promise.kind != fb::PromiseKind::Volume) continue;
      const std::string claim = ClaimKeyOf(pod, promise);
      if (cache.FindClaim(claim) == nullptr) {
        faults.push_back(Cat("Pod ", pod.key, " was promised a volume for a claim that is not there"));
      }
      if (promise.target.empty()) continue;
      const Volume* volume = cache.FindVolume(promise.target);
      if (volume == nullptr || cache.PromisedTo(promise.target) != claim ||
          (!volume->ClaimKey().empty() && volume->ClaimKey() != claim)) {
        faults.push_back(
            Cat("Pod ", pod.key, " was promised volume ", promise.target, ", which is missing or another's"));
      }
    }
  });
}

}  // namespace berth::controllers
