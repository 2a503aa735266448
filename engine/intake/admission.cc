#include "engine/intake/admission.h"

#include <unordered_map>

#include "engine/intake/limit_ranges.h"
#include "engine/intake/namespaces.h"
#include "schema/base/status_macros.h"
#include "schema/kinds.h"

namespace berth::intake {
namespace {

absl::Status Ambiguous(const ObjectRef& ref, std::string_view one_kind, std::string_view another) {
  return absl::InvalidArgumentError(Cat(Describe(ref), " could be a ", one_kind, " or a ", another));
}

absl::Status Conflict(const ObjectRef& ref, const std::optional<std::string>& uid, std::string_view wanted) {
  return absl::AbortedError(Cat(Describe(ref), uid ? " has UID " + *uid : " is gone", ", not ", wanted));
}

ObjectRef WithKind(const ObjectRef& ref, const std::string& kind) {
  const std::string_view given = ref.namespace_name.empty() ? "default" : std::string_view(ref.namespace_name);
  return {kind, std::string(schema::IsNamespaced(kind) ? given : ""), ref.name};
}

// The first release gave every queue a namespace, which it has until Upgrade.
ObjectRef AsStored(const state::State& state, const ObjectRef& ref, const std::string& kind) {
  ObjectRef usual = WithKind(ref, kind);
  if (!usual.namespace_name.empty() || kind.find('.') == std::string::npos || state.UidOf(kind, "", ref.name))
    return usual;
  ObjectRef former{kind, ref.namespace_name.empty() ? "default" : ref.namespace_name, ref.name};
  return state.UidOf(kind, former.namespace_name, former.name) ? former : usual;
}

absl::Status NotFound(const ObjectRef& ref, const std::vector<std::string>& kinds) {
  return absl::NotFoundError(Describe(kinds.size() == 1 ? WithKind(ref, kinds[0]) : ref) + " not found");
}

}  // namespace

absl::Status CannotChange(const schema::Manifest& manifest, std::string_view field, std::string_view when) {
  return absl::InvalidArgumentError(Cat(Describe(RefOf(manifest)), ": ", field, " cannot change ", when));
}

absl::StatusOr<ObjectRef> Admission::Resolve(const ObjectRef& ref) const {
  const std::vector<std::string> kinds =
      ref.kind == "Pod" ? std::vector{ref.kind} : schema::ResolveKind(ref.kind, state_.catalog().Kinds());
  std::optional<ObjectRef> found;
  for (const std::string& kind : kinds) {
    ObjectRef candidate = AsStored(state_, ref, kind);
    if (!state_.UidOf(kind, candidate.namespace_name, candidate.name)) continue;
    if (found) return Ambiguous(ref, found->kind, kind);
    found = std::move(candidate);
  }
  if (found) return *std::move(found);
  return NotFound(ref, kinds);
}

absl::StatusOr<const cluster::Pod*> Admission::FindPod(const ObjectRef& ref, std::string_view if_uid) const {
  BERTH_ASSIGN_OR_RETURN(const ObjectRef found,
                         Resolve({ref.kind.empty() ? "Pod" : ref.kind, ref.namespace_name, ref.name}));
  if (found.kind != "Pod") return absl::InvalidArgumentError(Describe(found) + " is not a pod");
  const cluster::Pod* pod = state_.cluster().FindPod(Cat(found.namespace_name, "/", found.name));
  if (!if_uid.empty() && pod->uid != if_uid) return Conflict(found, pod->uid, if_uid);
  return pod;
}

absl::Status Admission::CheckConditions(BatchContents& batch) const {
  BERTH_RETURN_IF_ERROR(batch.first_error);
  const bool conditional = std::ranges::any_of(batch.changes, [](const BatchContents::Change& change) {
    const auto* apply = std::get_if<BatchContents::Apply>(&change);
    return apply != nullptr ? !apply->if_uid.empty() : std::holds_alternative<BatchContents::Delete>(change);
  });
  // The UIDs that earlier changes of the batch leave, by manifest key. One that is yet to be made is empty.
  std::unordered_map<std::string, std::optional<std::string>> pending;
  const auto uid_of = [&](const ObjectRef& ref) -> std::optional<std::string>& {
    const auto [entry, added] = pending.try_emplace(schema::ManifestKey(ref.kind, ref.namespace_name, ref.name));
    if (added) entry->second = state_.UidOf(ref.kind, ref.namespace_name, ref.name);
    return entry->second;
  };

  size_t nodes = state_.cluster().nodes().size();
  std::vector<std::string> kinds = conditional ? state_.catalog().Kinds() : std::vector<std::string>();
  for (BatchContents::Change& change : batch.changes) {
    if (const auto* settle = std::get_if<BatchContents::Settle>(&change)) {
      if (settle->id == 0 || settle->id >= state_.header().next_effect) {
        return absl::NotFoundError(Cat("effect ", settle->id, " not found"));
      }
    } else if (const auto* apply = std::get_if<BatchContents::Apply>(&change)) {
      const fb::ObjectT& object = *apply->manifest.object;
      if (object.kind == "Node" && !state_.UidOf("Node", "", object.metadata->name) && ++nodes > cluster::kMaxNodes) {
        return absl::InvalidArgumentError(Cat("more nodes than the limit of ", cluster::kMaxNodes));
      }
      if (!conditional) continue;
      const ObjectRef ref = RefOf(apply->manifest);
      std::optional<std::string>& uid = uid_of(ref);
      if (!apply->if_uid.empty() && uid != apply->if_uid) return Conflict(ref, uid, apply->if_uid);
      if (!uid || !object.metadata->uid.empty()) uid = object.metadata->uid;
      if (std::ranges::count(kinds, object.kind) == 0) kinds.push_back(object.kind);
    } else if (std::holds_alternative<BatchContents::Delete>(change)) {
      auto& erase = std::get<BatchContents::Delete>(change);
      std::vector<ObjectRef> matches;
      const std::vector<std::string> candidates = schema::ResolveKind(erase.object.kind, kinds);
      for (const std::string& kind : candidates) {
        if (ObjectRef ref = AsStored(state_, erase.object, kind); uid_of(ref)) matches.push_back(std::move(ref));
      }
      if (matches.size() > 1) return Ambiguous(erase.object, matches[0].kind, matches[1].kind);
      const bool applies = !matches.empty() && (erase.if_uid.empty() || uid_of(matches[0]) == erase.if_uid);
      if (!applies && erase.must_exist) {
        return matches.empty() ? NotFound(erase.object, candidates)
                               : Conflict(matches[0], uid_of(matches[0]), erase.if_uid);
      }
      erase.object = applies ? matches[0] : ObjectRef();
      if (applies) uid_of(matches[0]).reset();
    }
  }
  return absl::OkStatus();
}

Proposal Admission::Survey(const BatchContents& batch) const {
  Proposal proposal{batch};
  // Pods whose binds it refuses are pending by the time that a later change reaches them.
  std::set<std::string> released;
  for (const BatchContents::Change& change : batch.changes) {
    if (const auto* erase = std::get_if<BatchContents::Delete>(&change)) {
      if (!erase->object.kind.empty()) proposal.removed.insert(ManifestKeyOf(erase->object));
    } else if (const auto* settle = std::get_if<BatchContents::Settle>(&change)) {
      const state::OpenEffect* effect = state_.effects().Find(settle->id);
      if (effect == nullptr) continue;
      if (effect->type == fb::EffectType::Evict && settle->outcome == Outcome::kDone) {
        proposal.removed.insert(Cat("Pod/", effect->pod->key));
      } else if (effect->type == fb::EffectType::Bind && settle->outcome == Outcome::kRefused) {
        released.insert(Cat("Pod/", effect->pod->key));
      }
    } else if (const auto* apply = std::get_if<BatchContents::Apply>(&change)) {
      const schema::Manifest& manifest = apply->manifest;
      const fb::ObjectMetaT& metadata = *manifest.object->metadata;
      const auto uid = state_.UidOf(manifest.object->kind, metadata.namespace_name, metadata.name);
      if (!uid || (!metadata.uid.empty() && metadata.uid != *uid)) continue;
      const std::string key = ManifestKeyOf(RefOf(manifest));
      if (!proposal.removed.contains(key) && !released.contains(key)) proposal.updates.push_back(&manifest);
    }
  }
  return proposal;
}

bool Admission::MustReplace(const schema::Manifest& update) const {
  const auto allows = replaceable_.find(update.object->kind);
  if (state_.believes_input() || allows == replaceable_.end() || !allows->second(ManifestKeyOf(RefOf(update))))
    return false;
  const BatchContents nothing_else;
  const Proposal alone{nothing_else, {&update}};
  return std::ranges::any_of(rules_, [&](const Rule& rule) { return absl::IsInvalidArgument(rule(alone)); });
}

absl::Status Admission::Check(BatchContents& batch) const {
  BERTH_RETURN_IF_ERROR(CheckConditions(batch));
  AddCascades(state_, batch);
  if (state_.believes_input()) return absl::OkStatus();
  BERTH_RETURN_IF_ERROR(ApplyLimitRanges(state_, batch));
  const Proposal proposal = Survey(batch);
  for (const Rule& rule : rules_) BERTH_RETURN_IF_ERROR(rule(proposal));
  return absl::OkStatus();
}

}  // namespace berth::intake
