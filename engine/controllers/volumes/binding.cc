#include "engine/controllers/volumes/binding.h"

namespace berth::controllers {
namespace {

std::string_view ChangeInClaim(const Claim& claim, const fb::ClaimSpecT& after) {
  const std::unique_ptr<fb::ClaimSpecT> before(claim.spec().UnPack());
  const bool names_class = after.names_storage_class || !after.storage_class_name.empty();
  if (!after.volume_name.empty() && after.volume_name != before->volume_name) return "spec.volumeName";
  if (names_class && after.storage_class_name != before->storage_class_name) return "spec.storageClassName";
  if (!std::ranges::is_permutation(after.access_modes, before->access_modes)) return "spec.accessModes";
  if (after.volume_mode != before->volume_mode) return "spec.volumeMode";
  return intake::PackAlike(after.selector.get(), before->selector.get()) ? "" : "spec.selector";
}

std::string_view ChangeInVolume(const Volume& volume, const fb::PersistentVolumeT& after) {
  const std::unique_ptr<fb::PersistentVolumeT> before(volume.spec().UnPack());
  if (const fb::ClaimReferenceT* to = after.claim_ref.get(); to != nullptr && !to->name.empty()) {
    const bool same_name =
        Cat(to->namespace_name.empty() ? "default" : to->namespace_name, "/", to->name) == volume.ClaimKey();
    const bool same_uid = to->uid.empty() || before->claim_ref->uid.empty() || to->uid == before->claim_ref->uid;
    if (!same_name || !same_uid) return "spec.claimRef";
  }
  if (after.volume_mode != before->volume_mode) return "spec.volumeMode";
  if (after.csi_driver != before->csi_driver || after.csi_volume_handle != before->csi_volume_handle) return "spec.csi";
  // A volume that has no node affinity may be given one.
  const bool same_reach =
      before->node_affinity == nullptr || intake::PackAlike(after.node_affinity.get(), before->node_affinity.get());
  return same_reach ? "" : "spec.nodeAffinity";
}

}  // namespace

bool IsFreeFor(const volumes::VolumeCache& cache, const Volume& volume, const Claim& claim) {
  if (volume.spec().claim_ref() != nullptr) return RefersTo(volume, claim);
  const std::string_view promised_to = cache.PromisedTo(volume.name());
  return (promised_to.empty() || promised_to == claim.key) &&
         std::ranges::none_of(cache.ClaimsNaming(volume.name()),
                              [&](const Claim* other) { return other != &claim && other->is_bound(); });
}

void PointAt(Actions& actions, const Volume& volume, const Claim& claim, fb::VolumePhase phase) {
  actions.Update(volume.object, [&](fb::BodyUnion& body) {
    fb::PersistentVolumeT& spec = *body.AsPersistentVolume();
    spec.phase = phase;
    spec.claim_ref = std::make_unique<fb::ClaimReferenceT>();
    spec.claim_ref->namespace_name = claim.object.namespace_name();
    spec.claim_ref->name = claim.name();
    spec.claim_ref->uid = claim.object.uid();
  });
}

void BindClaim(const State& state, Actions& actions, std::string_view claim_key, std::string_view volume_name) {
  const Claim* claim = state.volumes().FindClaim(claim_key);
  const Volume* volume = state.volumes().FindVolume(volume_name);
  if (claim == nullptr || volume == nullptr || !IsFreeFor(state.volumes(), *volume, *claim)) return;
  if (!claim->volume_name().empty() && claim->volume_name() != volume_name) return;
  PointAt(actions, *volume, *claim, fb::VolumePhase::Bound);
  actions.Update(claim->object, [&](fb::BodyUnion& body) {
    body.AsPersistentVolumeClaim()->phase = fb::ClaimPhase::Bound;
    body.AsPersistentVolumeClaim()->spec->volume_name = volume_name;
  });
}

std::vector<const Pod*> AssumedPodsMounting(const State& state, std::string_view claim_key) {
  std::vector<const Pod*> pods;
  std::ranges::copy_if(state.cluster().PodsMounting(claim_key), std::back_inserter(pods),
                       [](const Pod* pod) { return pod->assumed != nullptr; });
  return pods;
}

absl::Status CheckVolumeUpdates(const State& state, const intake::Proposal& proposal) {
  const volumes::VolumeCache& cache = state.volumes();
  for (const schema::Manifest* manifest : proposal.updates) {
    const fb::ObjectT& object = *manifest->object;
    if (const fb::PersistentVolumeClaimT* update = object.body.AsPersistentVolumeClaim()) {
      const Claim& claim = *cache.FindClaim(Cat(object.metadata->namespace_name, "/", object.metadata->name));
      const std::string_view field = claim.is_bound() ? ChangeInClaim(claim, *update->spec) : "";
      if (field.empty()) continue;
      return intake::CannotChange(*manifest, field, Cat("while the claim is bound to volume ", claim.volume_name()));
    }
    if (const fb::PersistentVolumeT* update = object.body.AsPersistentVolume()) {
      const Volume& volume = *cache.FindVolume(object.metadata->name);
      const Claim* claim = cache.FindClaim(volume.ClaimKey());
      const bool bound = claim != nullptr && RefersTo(volume, *claim) && claim->is_bound() &&
                         claim->volume_name() == volume.name() &&
                         !proposal.removed.contains(ManifestKeyOf(claim->object));
      const std::string_view field = bound ? ChangeInVolume(volume, *update) : "";
      if (field.empty()) continue;
      return intake::CannotChange(*manifest, field, Cat("while the volume is bound to claim ", claim->key));
    }
  }
  return absl::OkStatus();
}

void MakeEphemeralClaims(const State& state, Actions& actions, const Pod& pod) {
  using schema::Json;
  const auto is_missing = [&](std::string_view volume) {
    return state.volumes().FindClaim(Cat(pod.key, "-", volume)) == nullptr;
  };
  const auto& volumes = Each(pod.shape->spec().volumes());
  if (pod.finished() || std::none_of(volumes.begin(), volumes.end(), [&](const fb::Volume* volume) {
        return volume->ephemeral() != nullptr && is_missing(View(volume->name()));
      })) {
    return;
  }
  const Json manifest =
      Json::Parse(state.cluster().manifests().Read(Cat("Pod/", pod.key)).value_or("")).value_or(Json());
  for (const Json& volume : manifest.At("spec").At("volumes").items()) {
    const Json& claim_template = volume.At("ephemeral").At("volumeClaimTemplate");
    if (claim_template.is_null() || !is_missing(volume.At("name").text())) continue;
    Json claim = Json::Object({{"apiVersion", "v1"},
                               {"kind", kClaimKind},
                               {"metadata", claim_template.At("metadata")},
                               {"spec", claim_template.At("spec")}});
    claim["metadata"]["name"] = Cat(pod.name(), "-", volume.At("name").text());
    claim["metadata"]["namespace"] = pod.namespace_name();
    claim["metadata"]["ownerReferences"].Append(Json::Object(
        {{"apiVersion", "v1"}, {"kind", "Pod"}, {"name", pod.name()}, {"uid", pod.uid}, {"controller", true}}));
    // If its name is too long, say, the pod waits for the claim, as it would in a cluster.
    absl::StatusOr<schema::Manifest> read = schema::ReadManifest(claim, {.stored = true});
    if (read.ok()) actions.Apply(*std::move(read));
  }
}

}  // namespace berth::controllers
