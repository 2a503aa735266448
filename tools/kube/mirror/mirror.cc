#include "tools/kube/mirror/mirror.h"

#include <absl/container/flat_hash_set.h>

#include <algorithm>
#include <utility>

#include "engine/api/batch_contents.h"
#include "schema/base/status_macros.h"
#include "schema/base/text.h"
#include "schema/json/json.h"

namespace berth::kube {

namespace {

// An earlier version could offer room that is no longer there, or keep what has been given up.
bool MisleadsIfStale(const Change& change) {
  const std::string& kind = change.ref.kind;
  return !change.pod.node.empty() || kind == "Node" || kind == "ResourceSlice" ||
         (kind == "ResourceClaim" && !change.reserved_for);
}

}  // namespace

absl::Status Mirror::Load() {
  for (const Resource& resource : Resources()) {
    if (resource.watched) BERTH_RETURN_IF_ERROR(LoadKind(resource.stored_kind));
  }
  return absl::OkStatus();
}

absl::Status Mirror::LoadKind(const std::string& kind) {
  auto& seen = kinds_[kind].seen;
  if (kind == "Pod") {
    BERTH_ASSIGN_OR_RETURN(const std::vector<PodStatus> pods, context_.scheduler.ListPodStatus());
    for (const PodStatus& pod : pods) {
      const bool held = pod.state == PodState::kAssumed || pod.state == PodState::kWaitingAtPermit;
      seen[NameIn(pod.pod)] = {.uid = pod.uid, .bound = !pod.node.empty() && !held};
    }
    return absl::OkStatus();
  }
  return context_.scheduler.ForEach({.kind = kind}, [&](const Object& object) {
    const Json json = kind.starts_with("PersistentVolume") ? Json::Parse(object.json).value_or(Json()) : Json();
    const bool bound = !json.At("spec").At("claimRef").is_null() || !json.At("spec").At("volumeName").text().empty();
    seen[NameIn(object.ref)] = {.uid = object.uid, .bound = bound};
    return absl::OkStatus();
  });
}

void Mirror::Add(Change change) {
  Kind& known = kinds_[change.ref.kind];
  const Name name = NameIn(change.ref);
  if (const auto ahead = known.ahead.find(name); ahead != known.ahead.end()) {
    if (IsOlder(change.resource_version, ahead->second)) return;
    known.ahead.erase(ahead);
  }
  if (const auto place = known.collected.find(name); place != known.collected.end()) {
    change.anew |= changes_[place->second].anew;
    changes_[place->second] = std::move(change);
    return;
  }
  const Seen* seen = change.deleted() ? nullptr : Find(change);
  if (seen != nullptr && seen->resource_version == change.resource_version) return;
  known.collected[name] = changes_.size();
  changes_.push_back(std::move(change));
}

void Mirror::AddAhead(Change change) {
  Kind& known = kinds_[change.ref.kind];
  const Name name = NameIn(change.ref);
  // The watch may have been quicker, and the object may even be gone.
  std::string_view latest;
  if (const auto place = known.collected.find(name); place != known.collected.end()) {
    latest = changes_[place->second].resource_version;
  } else if (const Seen* seen = Find(change)) {
    latest = seen->resource_version;
  }
  if (!IsOlder(latest, change.resource_version)) return;
  std::string version = change.resource_version;
  Add(std::move(change));
  known.ahead[name] = std::move(version);
}

void Mirror::Retain(const std::string& kind, const std::vector<Name>& names) {
  Kind& known = kinds_[kind];
  const absl::flat_hash_set<Name> listed(names.begin(), names.end());
  for (const auto& [name, index] : known.collected) {
    if (!listed.contains(name)) changes_[index] = {.ref = changes_[index].ref};
  }
  for (const auto& [name, seen] : known.seen) {
    if (!listed.contains(name)) Add({.ref = {kind, name.first, name.second}});
  }
}

absl::StatusOr<std::vector<Change>> Mirror::Commit(std::span<const Settlement> settlements) {
  std::vector<Change> changes = std::exchange(changes_, {});
  for (auto& [name, kind] : kinds_) kind.collected.clear();
  BERTH_RETURN_IF_ERROR(DropUnbound(changes));
  std::span<Change> rest = changes;
  do {
    const std::span<Change> part = rest.first(std::min(rest.size(), kChangesInCommit));
    rest = rest.subspan(part.size());
    BERTH_RETURN_IF_ERROR(CommitWhatIsValid(part, std::exchange(settlements, {})));
    for (Change& change : part) {
      Remember(change);
      std::string().swap(change.json);
    }
  } while (!rest.empty());
  BERTH_RETURN_IF_ERROR(quarantine_.Follow(changes));
  return changes;
}

// What we last saw of the object with this name and UID, or null.
const Mirror::Seen* Mirror::Find(const Change& change) {
  const auto& seen = kinds_[change.ref.kind].seen;
  const auto found = seen.find(NameIn(change.ref));
  return found != seen.end() && found->second.uid == change.uid ? &found->second : nullptr;
}

// The store keeps a binding that an update omits. So an object that was bound and no longer is, such as a pod after a
// restore of etcd, is deleted here and then applied as a new one.
absl::Status Mirror::DropUnbound(std::span<Change> changes) {
  Batch batch;
  for (const Change& change : changes) {
    if (change.deleted() || change.bound || !change.refusal.empty()) continue;
    if (const Seen* seen = Find(change); seen != nullptr && (seen->bound || change.anew))
      batch.DeleteIfPresent(change.ref);
  }
  return batch.empty() ? absl::OkStatus() : context_.scheduler.Commit(std::move(batch)).status();
}

// If the store refuses the batch, bisects it to find the objects at fault.
absl::Status Mirror::CommitWhatIsValid(std::span<Change> changes, std::span<const Settlement> settlements) {
  absl::Status status = CommitAll(changes, settlements);
  if (!absl::IsInvalidArgument(status) || changes.empty()) return status;
  if (changes.size() == 1) {
    changes[0].refusal = std::string(status.message());
    return CommitAll(changes, settlements);
  }
  BERTH_RETURN_IF_ERROR(CommitWhatIsValid(changes.first(changes.size() / 2), {}));
  return CommitWhatIsValid(changes.subspan(changes.size() / 2), settlements);
}

absl::Status Mirror::CommitAll(std::span<Change> changes, std::span<const Settlement> settlements) {
  Batch batch;
  for (const Settlement& settlement : settlements) batch.Settle(settlement.id, settlement.outcome, settlement.reason);
  for (Change& change : changes) {
    if (change.manifest != nullptr) {
      AddManifest(batch, std::move(*std::exchange(change.manifest, nullptr)));
    } else if (!change.deleted() && change.refusal.empty()) {
      BERTH_RETURN_IF_ERROR(batch.Apply(change.json, {.source = "API server", .validation = Validation::kTrusted}));
    } else if (change.deleted() || Find(change) == nullptr || MisleadsIfStale(change)) {
      // A refused update leaves the stored version in force, unless that is another object of the same name.
      batch.DeleteIfPresent(change.ref);
    }
  }
  return batch.empty() ? absl::OkStatus() : context_.scheduler.Commit(std::move(batch)).status();
}

void Mirror::Remember(const Change& change) {
  auto& seen = kinds_[change.ref.kind].seen;
  if (change.deleted()) {
    seen.erase(NameIn(change.ref));
    return;
  }
  seen[NameIn(change.ref)] = {change.uid, change.resource_version, change.bound};
  if (change.refusal.empty()) return;
  ++context_.refused_objects;
  context_.log(LogLevel::kWarning, Cat("ignoring ", change.ref.kind, " ", FullName(change.ref), ": ", change.refusal));
}

}  // namespace berth::kube
