#include "engine/intake/intake.h"

#include "engine/intake/defaults.h"
#include "engine/intake/happenings.h"
#include "engine/intake/namespaces.h"
#include "engine/intake/node_marks.h"
#include "schema/base/status_macros.h"
#include "schema/kinds.h"

namespace berth::intake {
namespace {

using schema::Json;

bool IsReleased(const fb::PersistentVolume& volume) {
  return volume.phase() == fb::VolumePhase::Released || volume.phase() == fb::VolumePhase::Failed;
}

void KeepClaimRef(const fb::PersistentVolume& old, fb::PersistentVolumeT& volume) {
  if (old.claim_ref() == nullptr) return;
  if (volume.claim_ref == nullptr) {
    volume.claim_ref.reset(old.claim_ref()->UnPack());
  } else if (volume.claim_ref->name != View(old.claim_ref()->name()) ||
             (!volume.claim_ref->uid.empty() && volume.claim_ref->uid != View(old.claim_ref()->uid()))) {
    return;
  }
  volume.claim_ref->uid = View(old.claim_ref()->uid());
  // The manifest that made it may say Available, and applying that again must not offer a claim's data to others.
  if (IsReleased(old) || volume.phase == fb::VolumePhase::Unset || volume.phase == fb::VolumePhase::Available) {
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

// A manifest without an allocation takes none away. An API server's does, unless it may be older than berth's decision.
void KeepAllocation(const StoredObject& stored, const fb::ObjectT& update, bool behind_api_server,
                    fb::ResourceClaimT& claim) {
  const auto& old = stored.body<fb::ResourceClaim>();
  const bool redelivered = stored->digest() == update.digest && stored->body_type() == fb::Body::ResourceClaim;
  if (!redelivered && (claim.allocation != nullptr || (behind_api_server && !old.own()))) return;
  const std::unique_ptr<fb::ResourceClaimT> kept(old.UnPack());
  claim.allocation = std::move(kept->allocation);
  claim.reserved_for = std::move(kept->reserved_for);
  claim.own = kept->own;
}

bool GivesSamePriority(const fb::PodGroup& old, const fb::PodGroupT& group) {
  return old.priority() == group.priority && View(old.priority_class_name()) == group.priority_class_name &&
         old.preemption_policy() == group.preemption_policy;
}

uint64_t DigestOf(const state::State& state, const std::string& key) {
  const auto [kind, path] = SplitKey(key);
  return kind == "Pod" ? state.cluster().FindPod(path)->digest : (*state.FindObject(key))->digest();
}

}  // namespace

Intake::Intake(state::Journal& journal, lifecycle::Lifecycle& lifecycle, bool visiting)
    : state_(journal.state()),
      journal_(journal),
      lifecycle_(lifecycle),
      visiting_(visiting),
      admission_(state_),
      deletion_(journal, lifecycle, [this](const ObjectRef& gone, std::string_view json) {
        terminating_.erase(gone);
        if (!json.empty()) {
          if (absl::StatusOr<schema::Manifest> read = ReadStored(gone, json); read.ok()) Apply(*std::move(read));
        }
        sets_.AfterRemoval(gone);
      }) {
  admission_.AllowReplacing("Pod", [this](const std::string& key) {
    return state_.cluster().FindPod(SplitKey(key).second)->shape->record().owner() == nullptr;
  });
  admission_.AddRule([this](const Proposal& proposal) { return CheckPodUpdates(state_, *this, proposal); });
  admission_.AddRule([this](const Proposal& proposal) { return CheckNamespacesAreEmpty(state_, proposal); });
}

std::string Intake::NextUid() { return MakeUid(state_.header().uid_seed, journal_.NextSequence()); }

Json Intake::StoredJson(std::string_view key) const {
  const absl::StatusOr<std::string> text = state_.cluster().manifests().Read(key);
  // Half of the batch may have been applied, so this cannot be refused. It counts as a failed write.
  if (!text.ok() && !absl::IsNotFound(text.status())) throw std::runtime_error(std::string(text.status().message()));
  return Json::Parse(text.value_or("null")).value_or(Json());
}

bool Intake::Delete(const BatchContents::Delete& erase) {
  const bool evicts = (visiting_ || from_visitor_ || erase.cascaded) && !erase.options.force;
  const bool gone = deletion_.Request(erase.object, evicts ? Deletion::Manner::kEvictIt : Deletion::Manner::kItIsGone);
  if (!gone) terminating_.insert(erase.object);
  return gone;
}

Intake::Applied Intake::Apply(schema::Manifest manifest) {
  const std::string kind = manifest.object->kind;
  fb::ObjectMetaT& metadata = *manifest.object->metadata;
  if (metadata.name.empty()) {
    do {
      metadata.name = MakeName(metadata.generate_name, journal_.NextSequence());
    } while (state_.UidOf(kind, metadata.namespace_name, metadata.name));
  }
  if (const std::optional<std::string_view> uid = state_.UidOf(kind, metadata.namespace_name, metadata.name)) {
    const ObjectRef ref = RefOf(manifest);
    const bool replaces = (!metadata.uid.empty() && metadata.uid != *uid) || terminating_.contains(ref);
    if (!replaces) {
      if (!manifest.has_status && !state_.behind_api_server()) KeepStatus(manifest);
      if (deletion_.IsUnderWay(ref) && !manifest.has_status) {
        warnings_.push_back(Cat(Describe(ref), " is being deleted, and will go all the same"));
      }
    } else if (terminating_.contains(ref) || !Delete({.object = ref})) {
      deletion_.SetSuccessor(ref, manifest.json);
      warnings_.push_back(Cat(Describe(ref), " is in use, and will be replaced once it has gone"));
      return Applied::kUpdated;
    }
  }
  return kind == "Pod" ? ApplyPod(manifest) : ApplyOther(manifest);
}

// A manifest without a status leaves alone the one that was reported, as it would in an API server.
void Intake::KeepStatus(schema::Manifest& manifest) {
  const ObjectRef ref = RefOf(manifest);
  const std::string key = ManifestKeyOf(ref);
  // berth writes the status of these itself, and KeepOmitted keeps it.
  const fb::Body body = manifest.object->body.type;
  if (body == fb::Body::PersistentVolume || body == fb::Body::PersistentVolumeClaim ||
      body == fb::Body::ResourceClaim || body == fb::Body::PodDisruptionBudget ||
      DigestOf(state_, key) == manifest.object->digest) {
    return;
  }
  const Json stored = StoredJson(key);
  if (stored.At("status").members().empty()) return;
  Json merged = Json::Parse(manifest.json).value_or(Json());
  merged["status"] = stored.At("status");
  // A report is mostly made from what Get gave. With these too, the manifest that was delivered before is unchanged.
  static constexpr std::pair<std::string_view, std::string_view> kWrittenIn[] = {{"metadata", "uid"},
                                                                                 {"metadata", "namespace"},
                                                                                 {"metadata", "creationTimestamp"},
                                                                                 {"spec", "nodeName"},
                                                                                 {"spec", "priority"}};
  for (const auto& [part, field] : kWrittenIn) {
    const Json& value = stored.At(part).At(field);
    const bool applies = part == "metadata" || body == fb::Body::Pod;
    if (applies && !value.is_null() && merged.At(part).At(field).is_null()) merged[part][field] = value;
  }
  absl::StatusOr<schema::Manifest> read =
      schema::ReadManifest(merged, {.default_namespace = ref.namespace_name, .stored = true});
  if (!read.ok()) return;
  manifest.json = std::move(read->json);
  manifest.object->digest = read->object->digest;
  // A pod's record has the status already, and may have a later one from SetPhase.
  if (body != fb::Body::Pod) manifest.object->body = std::move(read->object->body);
}

Intake::Applied Intake::ApplyOther(schema::Manifest& manifest) {
  fb::ObjectT& object = *manifest.object;
  fb::ObjectMetaT& metadata = *object.metadata;
  const std::string key = schema::ManifestKey(object.kind, metadata.namespace_name, metadata.name);
  const StoredObject* old = state_.FindObject(key);
  const bool created = old == nullptr;
  // It takes the place of the one that the first release kept unread, in a namespace.
  if (object.body.type == fb::Body::Queue && metadata.namespace_name.empty() &&
      state_.UidOf(object.kind, "default", metadata.name))
    deletion_.Remove({object.kind, "default", metadata.name});
  KeepOmitted(old, !metadata.uid.empty(), object);
  if (metadata.uid.empty()) metadata.uid = created ? NextUid() : std::string(old->uid());
  if (metadata.creation_timestamp == 0) {
    metadata.creation_timestamp = created ? state_.wall_seconds() : old->metadata().creation_timestamp();
  }
  if (!created && deletion_.IsUnderWay(RefOf(manifest)))
    metadata.deletion_timestamp = old->metadata().deletion_timestamp();
  const fb::PodGroupT* group = object.body.AsPodGroup();
  if (group != nullptr &&
      !GivesSamePriority(created ? OrEmpty<fb::PodGroup>(nullptr) : old->body<fb::PodGroup>(), *group)) {
    groups_reprioritised_.insert(cluster::GroupKey(group->dialect, metadata.namespace_name, metadata.name));
  }
  if (const fb::WorkloadT* workload = object.body.AsWorkload()) {
    const fb::PodGroup* before = created ? nullptr : old->body<fb::Workload>().gang();
    const std::unique_ptr<fb::PodGroupT> declared(before == nullptr ? nullptr : before->UnPack());
    if (!PackAlike(declared.get(), workload->gang.get())) workloads_regrouped_.insert(metadata.uid);
  }
  const std::optional<Happening> happening =
      journal_.IsSubjectOfHistory(key) ? WhatUpdateDoes(old, object) : std::nullopt;
  if (created || (*old)->digest() != object.digest) journal_.PutManifest(key, manifest.json);
  if (!journal_.PutObject(object)) return Applied::kUnchanged;
  if (happening) journal_.AddHistory(*state_.FindObject(key), happening->event, happening->detail);
  class_applied_ |= object.body.type == fb::Body::PriorityClass || object.body.type == fb::Body::RuntimeClass;
  return created ? Applied::kCreated : Applied::kUpdated;
}

void Intake::KeepOmitted(const StoredObject* old, bool names_uid, fb::ObjectT& object) {
  if (fb::NodeT* node = object.body.AsNode()) {
    node->slot = old == nullptr ? state_.cluster().nodes().FirstFreeSlot() : old->body<fb::Node>().slot();
    node->cordoned = old != nullptr && old->body<fb::Node>().cordoned() && node->unschedulable.value_or(true);
    if (node->cordoned) {
      node->unschedulable = true;
      for (const flatbuffers::String* holder : Each(old->body<fb::Node>().cordoned_by()))
        node->cordoned_by.push_back(holder->str());
    }
    if (state_.settings().workload_controllers) KeepTroubles(old, object.digest, *node);
    if (old != nullptr) KeepHeldTaints(old->body<fb::Node>(), *node);
  } else if (fb::PersistentVolumeT* volume = object.body.AsPersistentVolume()) {
    const fb::PersistentVolume& before =
        old != nullptr ? old->body<fb::PersistentVolume>() : OrEmpty<fb::PersistentVolume>(nullptr);
    // An empty claimRef is how a released volume is made available again. So is an API server's word for it.
    const bool emptied = volume->claim_ref != nullptr && volume->claim_ref->name.empty();
    const bool offered = volume->claim_ref == nullptr && !state_.settings().volume_controller &&
                         volume->phase == fb::VolumePhase::Available && old != nullptr;
    if (emptied) volume->claim_ref.reset();
    // Taking the UID out of its claimRef keeps it for the next claim of that name. But a manifest that never had the
    // UID, and is only delivered again, has taken nothing out.
    bool reserved_anew = IsReleased(before) && volume->claim_ref != nullptr && volume->claim_ref->uid.empty();
    if (reserved_anew && !names_uid) {
      const Json stored = StoredJson(ManifestKeyOf(*old));
      const Json& reference = stored.At("spec").At("claimRef");
      reserved_anew = reference.At("name").text() != volume->claim_ref->name || !reference.At("uid").text().empty();
    }
    if (reserved_anew || ((emptied || offered) && before.phase() != fb::VolumePhase::Bound)) {
      volume->phase = fb::VolumePhase::Available;
    } else {
      KeepClaimRef(before, *volume);
    }
  } else if (fb::PersistentVolumeClaimT* claim = object.body.AsPersistentVolumeClaim()) {
    if (old != nullptr) KeepVolumeName(old->body<fb::PersistentVolumeClaim>(), *claim);
    if (!state_.behind_api_server()) GiveDefaultClass(state_.catalog(), *claim->spec);
  } else if (fb::ResourceClaimT* devices = object.body.AsResourceClaim()) {
    if (old != nullptr) KeepAllocation(*old, object, state_.behind_api_server(), *devices);
  } else if (fb::PodDisruptionBudgetT* budget = object.body.AsPodDisruptionBudget()) {
    // Delivering it again does not make a stale status fresh.
    if (old != nullptr && (*old)->digest() == object.digest &&
        !old->body<fb::PodDisruptionBudget>().disruptions_allowed()) {
      budget->disruptions_allowed.reset();
      budget->disrupted_pods.clear();
    }
  }
}

// The taints for a node's troubles are berth's to add and to remove. One that comes back in a manifest that was read
// from berth or from a cluster must not outlast its cause.
void Intake::KeepTroubles(const StoredObject* old, uint64_t digest, fb::NodeT& node) const {
  const fb::Node& before = old != nullptr ? old->body<fb::Node>() : OrEmpty<fb::Node>(nullptr);
  node.troubles = before.troubles();
  node.evicting = before.evicting();
  if (node.ready && !before.ready()) node.troubles &= ~schema::kFenced;
  const uint8_t troubles = before.troubles() | node.reported_troubles;
  const bool redelivered = old != nullptr && (*old)->digest() == digest;
  std::erase_if(node.taints, [&](const std::unique_ptr<fb::TaintT>& taint) {
    const auto signs = std::ranges::find(schema::kTroubleSigns, taint->key, &schema::TroubleSigns::taint);
    if (signs == schema::kTroubleSigns.end() || !taint->value.empty()) return false;
    if (!redelivered) return (troubles & signs->trouble) != 0;
    const auto& kept = Each(before.taints());
    return std::none_of(kept.begin(), kept.end(), [&](const fb::Taint* own) { return View(own->key()) == taint->key; });
  });
}

absl::Status Intake::Cordon(std::string_view name, bool unschedulable, std::string_view by) {
  const cluster::NodeInfo* node = state_.cluster().nodes().Find(name);
  if (node == nullptr) return absl::NotFoundError(Cat("Node ", name, " not found"));
  const std::unique_ptr<fb::ObjectT> object(node->object->UnPack());
  ChangeCordon(unschedulable, by, *object->body.AsNode());
  const std::optional<Happening> happening = WhatUpdateDoes(&node->object, *object);
  journal_.PutObject(*object);
  if (happening) journal_.AddHistory(node->object, happening->event, happening->detail);
  return absl::OkStatus();
}

absl::Status Intake::Taint(const BatchContents::Taint& change) {
  const cluster::NodeInfo* node = state_.cluster().nodes().Find(change.node);
  if (node == nullptr) return absl::NotFoundError(Cat("Node ", change.node, " not found"));
  const std::unique_ptr<fb::ObjectT> object(node->object->UnPack());
  BERTH_RETURN_IF_ERROR(ChangeTaints(change, *object->body.AsNode()));
  if (journal_.PutObject(*object)) {
    journal_.AddHistory(node->object, change.lift ? "untainted" : "tainted",
                        Cat(change.taint, change.options.by == kAnyone ? "" : ", by " + change.options.by));
  }
  return absl::OkStatus();
}

}  // namespace berth::intake
