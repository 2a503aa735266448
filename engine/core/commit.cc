// The host's changes: checked as a whole, and then made.
#include "engine/core/claims.h"
#include "engine/core/core.h"
#include "engine/core/workload_controller.h"
#include "schema/base/status_macros.h"
#include "schema/kinds.h"

namespace berth::core {
namespace {

using Contents = Batch::Contents;

std::string Describe(const ObjectRef& ref) {
  return Cat(ref.kind, " ", ref.namespace_name, ref.namespace_name.empty() ? "" : "/", ref.name);
}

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

absl::Status NotFound(const ObjectRef& ref, const std::vector<std::string>& kinds) {
  return absl::NotFoundError(Describe(kinds.size() == 1 ? WithKind(ref, kinds[0]) : ref) + " not found");
}

// Admission reads these, so they go first wherever they stand in the batch.
bool IsReadByAdmission(const Contents::Change& change) {
  std::string_view kind;
  if (const auto* apply = std::get_if<Contents::Apply>(&change)) kind = apply->manifest.object->kind;
  if (const auto* erase = std::get_if<Contents::Delete>(&change)) kind = erase->object.kind;
  return kind == "PriorityClass" || kind == "RuntimeClass" || kind == "StorageClass" || kind.starts_with("PodGroup.");
}

}  // namespace

absl::StatusOr<ObjectRef> Core::Resolve(const ObjectRef& ref) const {
  const std::vector<std::string> kinds =
      ref.kind == "Pod" ? std::vector{ref.kind} : schema::ResolveKind(ref.kind, state_.cluster.catalog().Kinds());
  std::optional<ObjectRef> found;
  for (const std::string& kind : kinds) {
    ObjectRef candidate = WithKind(ref, kind);
    if (!intake_.UidOf(kind, candidate.namespace_name, candidate.name)) continue;
    if (found) return Ambiguous(ref, found->kind, kind);
    found = std::move(candidate);
  }
  if (found) return *std::move(found);
  return NotFound(ref, kinds);
}

absl::StatusOr<Pod*> Core::FindPod(const ObjectRef& ref, std::string_view if_uid) const {
  BERTH_ASSIGN_OR_RETURN(const ObjectRef found,
                         Resolve({ref.kind.empty() ? "Pod" : ref.kind, ref.namespace_name, ref.name}));
  if (found.kind != "Pod") return absl::InvalidArgumentError(Describe(found) + " is not a pod");
  Pod* pod = state_.cluster.FindPod(Cat(found.namespace_name, "/", found.name));
  if (!if_uid.empty() && pod->uid != if_uid) return Conflict(found, pod->uid, if_uid);
  return pod;
}

// Also gives each delete its canonical kind, or none if it is to be passed over.
absl::Status Core::Validate(Contents& batch) const {
  BERTH_RETURN_IF_ERROR(batch.first_error);
  const bool conditional = std::ranges::any_of(batch.changes, [](const Contents::Change& change) {
    const auto* apply = std::get_if<Contents::Apply>(&change);
    return apply != nullptr ? !apply->if_uid.empty() : std::holds_alternative<Contents::Delete>(change);
  });
  // The UIDs that earlier changes of the batch leave, by manifest key. One that is yet to be made is empty.
  absl::flat_hash_map<std::string, std::optional<std::string>> pending;
  const auto uid_of = [&](const ObjectRef& ref) -> std::optional<std::string>& {
    const auto [entry, added] = pending.try_emplace(schema::ManifestKey(ref.kind, ref.namespace_name, ref.name));
    if (added) entry->second = intake_.UidOf(ref.kind, ref.namespace_name, ref.name);
    return entry->second;
  };

  size_t nodes = state_.cluster.nodes().size();
  std::vector<std::string> kinds = conditional ? state_.cluster.catalog().Kinds() : std::vector<std::string>();
  for (Contents::Change& change : batch.changes) {
    if (const auto* settle = std::get_if<Contents::Settle>(&change)) {
      if (settle->id == 0 || settle->id >= state_.header.next_effect) {
        return absl::NotFoundError(Cat("effect ", settle->id, " not found"));
      }
    } else if (const auto* apply = std::get_if<Contents::Apply>(&change)) {
      const fb::ObjectT& object = *apply->manifest.object;
      if (object.kind == "Node" && !intake_.UidOf("Node", "", object.metadata->name) && ++nodes > cluster::kMaxNodes) {
        return absl::InvalidArgumentError(Cat("more nodes than the limit of ", cluster::kMaxNodes));
      }
      if (!conditional) continue;
      const ObjectRef ref{object.kind, object.metadata->namespace_name, object.metadata->name};
      std::optional<std::string>& uid = uid_of(ref);
      if (!apply->if_uid.empty() && uid != apply->if_uid) return Conflict(ref, uid, apply->if_uid);
      if (!uid || !object.metadata->uid.empty()) uid = object.metadata->uid;
      if (std::ranges::count(kinds, object.kind) == 0) kinds.push_back(object.kind);
    } else {
      auto& erase = std::get<Contents::Delete>(change);
      std::vector<ObjectRef> matches;
      const std::vector<std::string> candidates = schema::ResolveKind(erase.object.kind, kinds);
      for (const std::string& kind : candidates) {
        if (ObjectRef ref = WithKind(erase.object, kind); uid_of(ref)) matches.push_back(std::move(ref));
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

void Core::Settle(const Contents::Settle& settle) {
  const OpenEffect* effect = state_.effects.Find(settle.id);
  if (effect == nullptr) return;
  if (settle.outcome == Outcome::kSent) {
    if (effect->sent) return;
    OpenEffect sent = *effect;
    sent.sent = true;
    return journal_.PutEffect(settle.id, sent);
  }
  const bool done = settle.outcome == Outcome::kDone;
  const auto refusal = [&](std::string_view what) {
    return Cat(what, " was refused", settle.reason.empty() ? "" : ": ", settle.reason);
  };
  if (effect->type == fb::EffectType::Bind) {
    done ? lifecycle_.Confirm(*effect->pod)
         : lifecycle_.Refuse(*effect->pod, "refused", refusal(Cat("bind to ", effect->node.text())));
  } else if (effect->type == fb::EffectType::Evict) {
    done ? lifecycle_.Remove(*effect->pod, "evicted") : lifecycle_.RefuseEviction(*effect->pod, settle.reason);
  } else {
    // Had its volume been applied, the effect would have closed by itself.
    const std::string what = Cat("provisioning for claim ", effect->claim.text());
    RefuseProvision(state_, journal_, lifecycle_, settle.id, done ? what + " gave no volume" : refusal(what));
  }
}

absl::StatusOr<CommitResult> Core::Commit(Contents batch) {
  BERTH_RETURN_IF_ERROR(Validate(batch));
  std::stable_partition(batch.changes.begin(), batch.changes.end(), IsReadByAdmission);

  const uint64_t sequence_before = state_.header.sequence;
  CommitResult result;
  std::vector<Contents::Settle> provisions;
  for (Contents::Change& change : batch.changes) {
    if (auto* apply = std::get_if<Contents::Apply>(&change)) {
      result.uninterpreted += apply->manifest.object->body.type == fb::Body::NONE ? 1 : 0;
      const Intake::Applied applied = intake_.Apply(std::move(apply->manifest));
      ++(applied == Intake::Applied::kCreated   ? result.created
         : applied == Intake::Applied::kUpdated ? result.updated
                                                : result.unchanged);
    } else if (const auto* erase = std::get_if<Contents::Delete>(&change)) {
      const ObjectRef& ref = erase->object;
      result.deleted += !ref.kind.empty() && intake_.Delete(ref.kind, ref.namespace_name, ref.name) ? 1 : 0;
    } else {
      auto& settle = std::get<Contents::Settle>(change);
      const OpenEffect* effect = state_.effects.Find(settle.id);
      if (effect == nullptr) {
        result.already_closed.push_back(settle.id);
      } else if (effect->type == fb::EffectType::Provision) {
        provisions.push_back(std::move(settle));
      } else {
        Settle(settle);
      }
    }
  }
  intake_.Readmit();
  NoteTemplates(state_, journal_, sequence_before);
  Converge();
  // Only now have the batch's volumes been matched to their claims.
  for (const Contents::Settle& settle : provisions) Settle(settle);
  Converge();
  for (const Contents::Change& change : batch.changes) {
    if (const auto* erase = std::get_if<Contents::Delete>(&change)) intake_.CheckForLeftovers(erase->object);
  }
  result.warnings = intake_.TakeWarnings();
  return result;
}

absl::Status Core::EndWait(Pod& pod, std::string_view plugin, std::optional<std::string_view> rejection) {
  cluster::Assumed assumed = pod.assumed != nullptr ? *pod.assumed : cluster::Assumed();
  if (std::erase_if(assumed.waits, [&](const cluster::Assumed::Wait& wait) { return wait.plugin == plugin; }) == 0) {
    return absl::NotFoundError(Cat("Pod ", pod.key, " is not waiting for plugin \"", plugin, "\""));
  }
  if (rejection) {
    lifecycle_.Refuse(pod, "rejected", framework::PluginError("Permit", plugin, Abridged(*rejection)));
  } else {
    journal_.PutAssumed(pod, assumed);
    if (pod.group != nullptr) {
      state_.changes.groups.insert(pod.group->key);
    } else {
      lifecycle_.Advance(std::array{&pod});
    }
  }
  Converge();
  return absl::OkStatus();
}

}  // namespace berth::core
