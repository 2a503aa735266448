#include "tools/cli/survey.h"

#include "schema/base/status_macros.h"
#include "schema/base/text.h"
#include "tools/output/manifests.h"
#include "tools/output/wording.h"

namespace berth::cli {
namespace {

using schema::Json;

template <typename Value, typename Read>
absl::StatusOr<Value*> ReadOnce(std::optional<Value>& kept, Read read) {
  if (!kept) {
    BERTH_ASSIGN_OR_RETURN(auto contents, read());
    kept.emplace(std::move(contents));
  }
  return &*kept;
}

}  // namespace

std::vector<std::string> ClaimsOf(const Json& pod) {
  std::vector<std::string> claims;
  for (const Json& volume : AtPath(pod, "spec.volumes").items()) {
    const Json& claim = AtPath(volume, "persistentVolumeClaim.claimName");
    if (!claim.is_null()) claims.push_back(claim.text());
    if (!volume.At("ephemeral").is_null()) {
      claims.push_back(Cat(AtPath(pod, "metadata.name").text(), "-", volume.At("name").text()));
    }
  }
  return claims;
}

absl::StatusOr<Lookup<Effect>*> Survey::Effects() {
  return ReadOnce(effects_, [&] { return scheduler_.OpenEffects(); });
}

absl::StatusOr<Lookup<NodeUsage>*> Survey::Nodes() {
  return ReadOnce(nodes_, [&] { return scheduler_.ListNodeUsage(); });
}

absl::StatusOr<Lookup<DeviceStatus>*> Survey::Devices() {
  return ReadOnce(devices_, [&] { return scheduler_.ListDevices(); });
}

absl::StatusOr<Lookup<GroupStatus>*> Survey::Groups() {
  return ReadOnce(groups_, [&] { return scheduler_.ListGroupStatus(); });
}

absl::StatusOr<Lookup<HistoryEntry>*> Survey::History() {
  return ReadOnce(history_, [&] { return scheduler_.History(); });
}

absl::StatusOr<Lookup<PodStatus>*> Survey::Pods(const std::string& namespace_name) {
  return ReadOnce(pods_[namespace_name], [&] { return scheduler_.ListPodStatus({.namespace_name = namespace_name}); });
}

absl::StatusOr<std::string> Survey::VolumePromisedTo(const ObjectRef& claim) {
  if (!promised_volumes_) {
    BERTH_ASSIGN_OR_RETURN(const auto* effects, Effects());
    promised_volumes_.emplace();
    for (const Effect& effect : effects->all()) {
      for (const Effect::Volume& match : effect.volumes) {
        promised_volumes_->emplace(Cat(effect.pod.namespace_name, "/", match.claim), match.volume);
      }
    }
  }
  const auto promised = promised_volumes_->find(FullName(claim));
  return promised == promised_volumes_->end() ? std::string() : promised->second;
}

absl::StatusOr<Survey::Uids> Survey::PodsUsing(const ObjectRef& claim) {
  BERTH_ASSIGN_OR_RETURN(References* const references, ReferencesIn(claim.namespace_name));
  return references->by_claim_name[claim.name];
}

absl::StatusOr<Survey::Uids> Survey::PodsOwnedBy(const Object& workload) {
  BERTH_ASSIGN_OR_RETURN(References* const references, ReferencesIn(workload.ref.namespace_name));
  const Uids& children = references->by_owner_uid[workload.uid];
  Uids owned = children;
  for (const std::string& child : children) {
    const auto grandchildren = references->by_owner_uid.find(child);
    if (grandchildren == references->by_owner_uid.end()) continue;
    owned.insert(grandchildren->second.begin(), grandchildren->second.end());
  }
  return owned;
}

absl::StatusOr<Survey::References*> Survey::ReferencesIn(const std::string& namespace_name) {
  return ReadOnce(references_[namespace_name], [&]() -> absl::StatusOr<References> {
    References references;
    const auto note = [&](const Object& object) -> absl::Status {
      BERTH_ASSIGN_OR_RETURN(const Json manifest, ManifestOf(object));
      for (const std::string& claim : ClaimsOf(manifest)) references.by_claim_name[claim].insert(object.uid);
      for (const Json& owner : AtPath(manifest, "metadata.ownerReferences").items()) {
        references.by_owner_uid[owner.At("uid").text()].insert(object.uid);
      }
      return absl::OkStatus();
    };
    for (const char* kind : {"Pod", "ReplicaSet"}) {
      BERTH_RETURN_IF_ERROR(scheduler_.ForEach({kind, namespace_name}, note));
    }
    return references;
  });
}

}  // namespace berth::cli
