// A member has a note, whose text is the digest that it was last given with and then the names of its sets. So its
// manifest stays as it was given, and an update from outside the set, such as a status, leaves it a member.
#include "engine/intake/applied_sets.h"

#include <absl/strings/numbers.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>

#include "engine/intake/namespaces.h"
#include "schema/base/scalars.h"
#include "schema/base/status_macros.h"
#include "schema/manifest/names.h"

namespace berth::intake {
namespace {

using state::kSetMembers;

BatchContents::Delete GracefulDelete(ObjectRef ref) {
  return {.object = std::move(ref), .must_exist = false, .cascaded = true};
}

const schema::Manifest* ManifestIn(const BatchContents::Change& change) {
  const auto* apply = std::get_if<BatchContents::Apply>(&change);
  return apply != nullptr ? &apply->manifest : nullptr;
}

// A claim of a StatefulSet or of an ephemeral volume is given only to change it, as when it is to grow.
bool IsClaimOfWorkload(const state::State& state, const std::string& key) {
  if (!key.starts_with("PersistentVolumeClaim/")) return false;
  const StoredObject& claim = *state.FindObject(key);
  bool made = ControllerOf(claim) != nullptr;
  const std::string_view stem = claim.name().substr(0, claim.name().rfind('-'));
  state.catalog().ForEach(Cat("StatefulSet/", claim.namespace_name(), "/"), [&](const StoredObject& set) {
    for (const fb::ClaimTemplate* model : Each(set.body<fb::Workload>().volume_claim_templates()))
      made |= stem == Cat(View(OrEmpty(model->metadata()).name()), "-", set.name());
  });
  return made;
}

}  // namespace

AppliedSets::Membership AppliedSets::Decode(const state::Note& note) {
  const std::vector<std::string> words = absl::StrSplit(note.text, ' ');
  Membership membership;
  if (absl::SimpleAtoi(words.front(), &membership.digest)) membership.sets.insert(words.begin() + 1, words.end());
  return membership;
}

std::optional<int64_t> AppliedSets::IdentityOf(std::string_view key) const {
  const ObjectRef ref = RefOfManifestKey(key);
  const std::optional<std::string_view> uid = state_.UidOf(ref.kind, ref.namespace_name, ref.name);
  return uid ? std::optional(static_cast<int64_t>(schema::StableHash(*uid))) : std::nullopt;
}

AppliedSets::Membership AppliedSets::MembershipOf(std::string_view key) const {
  const state::Note* note = state_.notes().FindByKey(kSetMembers.KeyOf(key));
  return note != nullptr && note->number == IdentityOf(key) ? Decode(*note) : Membership();
}

void AppliedSets::Store(std::string_view key, const Membership& membership) {
  std::optional<state::Note> note;
  if (const std::optional<int64_t> identity = IdentityOf(key); identity && !membership.sets.empty())
    note = {*identity, Cat(membership.digest, " ", absl::StrJoin(membership.sets, " "))};
  journal_.SetNote(kSetMembers.KeyOf(key), note);
}

bool AppliedSets::IsLeaving(const ObjectRef& ref) const {
  const Pod* pod = ref.kind == "Pod" ? state_.cluster().FindPod(Cat(ref.namespace_name, "/", ref.name)) : nullptr;
  const state::OpenEffect* evict = pod != nullptr ? state_.effects().Find(pod->evict_effect) : nullptr;
  return (evict != nullptr && evict->reason == fb::EvictReason::Requested) || deletion_.IsUnderWay(ref);
}

absl::StatusOr<Delivery> AppliedSets::Plan(BatchContents& batch) const {
  if (!batch.set) return Delivery();
  BERTH_RETURN_IF_ERROR(batch.first_error);
  Delivery delivery{batch.set->name};
  if (!schema::kDnsSubdomain.accepts(delivery.set)) {
    return absl::InvalidArgumentError(
        Cat("the set's name \"", Abridged(delivery.set), "\" is not ", schema::kDnsSubdomain.description));
  }
  for (const BatchContents::Change& change : batch.changes) {
    const schema::Manifest* manifest = ManifestIn(change);
    if (manifest == nullptr) continue;
    const fb::ObjectT& object = *manifest->object;
    if (object.metadata->name.empty()) {
      return absl::InvalidArgumentError(
          Cat(object.kind, " ", object.metadata->generate_name,
              ": an object of a set needs a name, since generateName makes a new one each time"));
    }
    delivery.given[ManifestKeyOf(RefOf(*manifest))] = object.digest;
  }
  if (delivery.given.empty()) {
    return absl::InvalidArgumentError(
        Cat("no objects were given for the set ", delivery.set, ", as happens when a folder is not mounted"));
  }
  BERTH_RETURN_IF_ERROR(PlanUpdates(batch, delivery));
  if (batch.set->options.prune) BERTH_RETURN_IF_ERROR(PlanPruning(batch, delivery));
  return delivery;
}

absl::Status AppliedSets::PlanUpdates(BatchContents& batch, Delivery& delivery) const {
  std::deque<BatchContents::Change> changes;
  for (BatchContents::Change& change : batch.changes) {
    const schema::Manifest* manifest = ManifestIn(change);
    const ObjectRef ref = manifest != nullptr ? RefOf(*manifest) : ObjectRef();
    const std::string key = ManifestKeyOf(ref);
    // Of an object that is given twice, an earlier version must not set off a replacement.
    if (manifest != nullptr && delivery.given[key] != manifest->object->digest) continue;
    if (manifest != nullptr && IdentityOf(key)) {
      Membership membership = MembershipOf(key);
      const bool same = !membership.sets.empty() && membership.digest == manifest->object->digest;
      const bool leaving = IsLeaving(ref);
      membership.sets.erase(delivery.set);
      if (!same && !leaving && !membership.sets.empty()) {
        return absl::InvalidArgumentError(Cat(Describe(ref), " is in the set ", *membership.sets.begin(),
                                              " too, which gives it otherwise; take it out of one of them"));
      }
      if (same && !leaving && batch.set->options.keep_edits) {
        ++delivery.left_alone;
        continue;
      }
      const StoredObject* volume = ref.kind == "PersistentVolume" ? state_.FindObject(key) : nullptr;
      const bool holds_data =
          ref.kind == "PersistentVolumeClaim" ||
          (volume != nullptr && volume->body<fb::PersistentVolume>().phase() == fb::VolumePhase::Bound);
      if (leaving && holds_data) {
        delivery.reprieved.push_back(key);
      } else if (leaving || (!same && manifest->object->metadata->uid.empty() && admission_.MustReplace(*manifest))) {
        // One that named its UID would pass for the old one, with the host and with the old one's pods.
        changes.emplace_back(GracefulDelete(ref));
      }
    }
    changes.push_back(std::move(change));
  }
  batch.changes = std::move(changes);
  return absl::OkStatus();
}

std::string AppliedSets::WhyItMustStay(const ObjectRef& ref, const Delivery& delivery,
                                       const std::set<std::string>& going) const {
  const auto drain_would_move = [](const Pod* pod) { return !pod->shape->IsOwnedBy("DaemonSet"); };
  if (ref.kind == "Node" && std::ranges::any_of(state_.cluster().nodes().Find(ref.name)->pods, drain_would_move))
    return "it still has pods; drain it";
  if (ref.kind != "Namespace") return {};
  const bool gains = std::ranges::any_of(
      delivery.given, [&](const auto& given) { return RefOfManifestKey(given.first).namespace_name == ref.name; });
  return gains || !HoldsOnly(state_, ref.name, going) ? "it still holds other objects" : "";
}

absl::Status AppliedSets::PlanPruning(BatchContents& batch, Delivery& delivery) const {
  std::set<std::string> going;
  state_.notes().ForEach(state::NoteTable<state::Flag>{kSetMembers}, "", [&](std::string_view subject, state::Flag) {
    std::string key(subject);
    // A Secret that was skipped may well be this one.
    if (delivery.given.contains(key) || (batch.skipped_secrets > 0 && key.starts_with("Secret/"))) return;
    const Membership membership = MembershipOf(key);
    if (!membership.sets.contains(delivery.set)) return;
    membership.sets.size() > 1 || IsClaimOfWorkload(state_, key) ? delivery.released.push_back(std::move(key))
                                                                 : void(going.insert(std::move(key)));
  });
  if (!going.empty() && batch.empty_source) {
    return absl::InvalidArgumentError(Cat(*batch.empty_source, " is empty, as a file is while it is being written, so ",
                                          Describe(RefOfManifestKey(*going.begin())),
                                          " is not pruned; remove the file if that is what you mean"));
  }
  for (const std::string& key : going) {
    ObjectRef ref = RefOfManifestKey(key);
    if (const std::string why = WhyItMustStay(ref, delivery, going); !why.empty()) {
      batch.warnings.push_back(Cat(Describe(ref), " is not pruned this time, because ", why));
      continue;
    }
    batch.changes.emplace_back(GracefulDelete(ref));
    delivery.pruned.push_back(std::move(ref));
  }
  return absl::OkStatus();
}

void AppliedSets::Begin(const Delivery& delivery) {
  for (const std::string& key : delivery.reprieved) deletion_.Withdraw(key);
}

void AppliedSets::Finish(const Delivery& delivery) {
  for (const auto& [key, digest] : delivery.given) {
    Membership membership = MembershipOf(key);
    membership.sets.insert(delivery.set);
    membership.digest = digest;
    Store(key, membership);
  }
  for (const std::string& key : delivery.released) {
    Membership membership = MembershipOf(key);
    membership.sets.erase(delivery.set);
    Store(key, membership);
  }
}

void AppliedSets::AfterRemoval(const ObjectRef& ref) {
  const std::string key = ManifestKeyOf(ref);
  if (const state::Note* note = state_.notes().FindByKey(kSetMembers.KeyOf(key))) Store(key, Decode(*note));
}

}  // namespace berth::intake
