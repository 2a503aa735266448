#include "engine/core/intake.h"

#include "engine/admission/admission.h"
#include "engine/core/claims.h"
#include "schema/kinds.h"

namespace berth::core {
namespace {

void KeepClaimRef(const fb::PersistentVolume& old, fb::PersistentVolumeT& volume) {
  if (old.claim_ref() == nullptr) return;
  const bool released = old.phase() == fb::VolumePhase::Released || old.phase() == fb::VolumePhase::Failed;
  if (volume.claim_ref == nullptr) {
    volume.claim_ref.reset(old.claim_ref()->UnPack());
  } else if (volume.claim_ref->name != View(old.claim_ref()->name()) || !volume.claim_ref->uid.empty()) {
    return;
  }
  volume.claim_ref->uid = View(old.claim_ref()->uid());
  // The manifest that made it may say Available, and applying that again must not offer a claim's data to others.
  if (released || volume.phase == fb::VolumePhase::Unset || volume.phase == fb::VolumePhase::Available) {
    volume.phase = old.phase();
  }
}

void KeepVolumeName(const fb::PersistentVolumeClaim& old, fb::PersistentVolumeClaimT& claim) {
  const fb::ClaimSpec& spec = OrEmpty(old.spec());
  if (!claim.spec->names_storage_class && claim.spec->storage_class_name.empty()) {
    claim.spec->storage_class_name = View(spec.storage_class_name());
  }
  if (claim.spec->volume_name.empty()) claim.spec->volume_name = View(spec.volume_name());
  const bool same_volume = !claim.spec->volume_name.empty() && claim.spec->volume_name == View(spec.volume_name());
  if (same_volume && (claim.phase == fb::ClaimPhase::Unset || claim.phase == fb::ClaimPhase::Pending)) {
    claim.phase = old.phase();
  }
}

// Their claims keep the name of the volume that is going, so they would wait for it for ever, or start without it.
void ReleasePodsThatNeed(const State& state, Lifecycle& lifecycle, const std::string& volume) {
  for (const volumes::Claim* claim : state.volumes.ClaimsNaming(volume)) {
    for (Pod* pod : state.cluster.PodsMounting(claim->key)) {
      if (pod->assumed != nullptr) lifecycle.Release(*pod, "released", Cat("volume ", volume, " was deleted"));
    }
  }
}

}  // namespace

std::string Intake::NextUid() { return admission::MakeUid(state_.header.uid_seed, ++state_.header.sequence); }

std::optional<std::string_view> Intake::UidOf(std::string_view kind, std::string_view namespace_name,
                                              std::string_view name) const {
  const std::string key = schema::RecordKey(kind, namespace_name, name);
  if (kind == "Pod") {
    const Pod* pod = state_.cluster.FindPod(key);
    return pod == nullptr ? std::nullopt : std::optional<std::string_view>(pod->uid);
  }
  const StoredObject* object = state_.FindObject(schema::FamilyOf(kind), key);
  return object == nullptr ? std::nullopt : std::optional(object->uid());
}

Intake::Applied Intake::Apply(schema::Manifest manifest) {
  const std::string& kind = manifest.object->kind;
  fb::ObjectMetaT& metadata = *manifest.object->metadata;
  if (metadata.name.empty()) {
    do {
      metadata.name = admission::MakeName(metadata.generate_name, ++state_.header.sequence);
    } while (UidOf(kind, metadata.namespace_name, metadata.name));
  }
  if (!metadata.uid.empty() &&
      UidOf(kind, metadata.namespace_name, metadata.name).value_or(metadata.uid) != metadata.uid) {
    Delete(kind, metadata.namespace_name, metadata.name);
  }
  return kind == "Pod" ? ApplyPod(manifest) : ApplyOther(manifest);
}

Intake::Applied Intake::ApplyOther(schema::Manifest& manifest) {
  fb::ObjectT& object = *manifest.object;
  fb::ObjectMetaT& metadata = *object.metadata;
  const StoredObject* old = state_.FindObject(schema::FamilyOf(object.kind),
                                              schema::RecordKey(object.kind, metadata.namespace_name, metadata.name));
  const bool created = old == nullptr;
  if (metadata.uid.empty()) metadata.uid = created ? NextUid() : std::string(old->uid());
  if (metadata.creation_timestamp == 0) {
    metadata.creation_timestamp = created ? state_.wall_seconds() : old->metadata().creation_timestamp();
  }
  KeepOmitted(old, object);
  if (created || (*old)->digest() != object.digest) {
    journal_.PutManifest(schema::ManifestKey(object.kind, metadata.namespace_name, metadata.name), manifest.json);
  }
  if (!journal_.PutObject(object)) return Applied::kUnchanged;

  class_applied_ |= object.body.type == fb::Body::PriorityClass || object.body.type == fb::Body::RuntimeClass;
  if (const fb::PodGroupT* group = object.body.AsPodGroup()) {
    groups_applied_.insert(cluster::GroupKey(group->dialect, metadata.namespace_name, metadata.name));
  }
  return created ? Applied::kCreated : Applied::kUpdated;
}

void Intake::KeepOmitted(const StoredObject* old, fb::ObjectT& object) {
  if (fb::NodeT* node = object.body.AsNode()) {
    node->slot = old == nullptr ? state_.cluster.nodes().FirstFreeSlot() : old->body<fb::Node>().slot();
    node->cordoned = old != nullptr && old->body<fb::Node>().cordoned() && node->unschedulable.value_or(true);
    if (node->cordoned) node->unschedulable = true;
  } else if (fb::PersistentVolumeT* volume = object.body.AsPersistentVolume()) {
    // An empty claimRef is how a released volume is made available again. So is an API server's word for it.
    const bool emptied = volume->claim_ref != nullptr && volume->claim_ref->name.empty();
    const bool offered = volume->claim_ref == nullptr && !state_.settings.volume_controller &&
                         volume->phase == fb::VolumePhase::Available && old != nullptr;
    const bool bound = old != nullptr && old->body<fb::PersistentVolume>().phase() == fb::VolumePhase::Bound;
    if (emptied) volume->claim_ref.reset();
    if ((emptied || offered) && !bound) {
      volume->phase = fb::VolumePhase::Available;
    } else if (old != nullptr) {
      KeepClaimRef(old->body<fb::PersistentVolume>(), *volume);
    }
  } else if (fb::PersistentVolumeClaimT* claim = object.body.AsPersistentVolumeClaim()) {
    if (old != nullptr) KeepVolumeName(old->body<fb::PersistentVolumeClaim>(), *claim);
    if (state_.settings.admission) admission::AdmitClaim(state_.cluster.catalog(), *claim->spec);
  }
}

bool Intake::Delete(std::string_view kind, std::string_view namespace_name, std::string_view name) {
  if (!UidOf(kind, namespace_name, name)) return false;
  const Family family = schema::FamilyOf(kind);
  const std::string key = schema::RecordKey(kind, namespace_name, name);
  if (family == Family::kPods) {
    lifecycle_.Remove(*state_.cluster.FindPod(key), "deleted");
  } else if (family == Family::kPvcs) {
    DeleteClaim(state_, journal_, lifecycle_, key);
  } else {
    if (family == Family::kNodes) DeleteNode(*state_.cluster.nodes().Find(key));
    if (family == Family::kPvs) ReleasePodsThatNeed(state_, lifecycle_, key);
    journal_.Delete(Family::kManifests, schema::ManifestKey(kind, namespace_name, name));
    journal_.Delete(family, key);
  }
  return true;
}

void Intake::CheckForLeftovers(const ObjectRef& deleted) {
  if (!state_.settings.admission) return;
  const auto remains = [](const Pod* pod) { return pod->bound() && !pod->finished() && !pod->terminating(); };
  const bool is_claim = deleted.kind == "PersistentVolumeClaim";
  if ((!is_claim && deleted.kind != "Namespace") || UidOf(deleted.kind, deleted.namespace_name, deleted.name)) return;
  if (is_claim) {
    const std::string key = Cat(deleted.namespace_name, "/", deleted.name);
    const auto& users = state_.cluster.PodsMounting(key);
    const auto user = std::find_if(users.begin(), users.end(), remains);
    if (user == users.end()) return;
    warnings_.push_back(Cat("PersistentVolumeClaim ", key, " was deleted while pod ", (*user)->key, " uses it"));
    return;
  }
  bool inhabited = false;
  state_.cluster.ForEachPod(
      [&](const Pod& pod) { inhabited |= pod.namespace_name() == deleted.name && !pod.terminating(); });
  if (inhabited) warnings_.push_back(Cat("Namespace ", deleted.name, " was deleted, but not the pods in it"));
}

// Its bound pods stay, since only the host knows that a silent node is dead.
void Intake::DeleteNode(NodeInfo& node) {
  std::vector<Pod*> pods = node.pods;
  pods.insert(pods.end(), node.nominated.begin(), node.nominated.end());
  std::ranges::sort(pods, cluster::ByArrival());
  for (Pod* pod : pods) {
    if (pod->assumed != nullptr) lifecycle_.Release(*pod, "released", "its node was deleted");
    if (pod->nominated == nullptr) continue;
    journal_.ClearNomination(*pod);
    lifecycle_.Wake(*pod);
  }
}

}  // namespace berth::core
