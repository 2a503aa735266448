// The one table of kinds, their names, and the keys under which objects are stored.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "schema/objects_generated.h"
#include "schema/records.h"

namespace berth::schema {

struct Kind {
  // As a manifest spells it: `kind` without its group.
  constexpr std::string_view name() const { return kind.substr(0, kind.find('.')); }
  // True of custom resources, and of every PodGroup.
  constexpr bool has_group_in_name() const { return kind != name(); }

  // See CanonicalKind.
  std::string_view kind;
  // The newest that berth knows.
  std::string_view api_version;
  // The resource's name in an API server's paths.
  std::string_view plural;
  std::string_view short_name;
  bool namespaced = true;
  Family family = Family::kPolicies;
  // What its manifest is read into; NONE if the object is only kept.
  fb::Body body = fb::Body::NONE;
  // Admitting a pod or a claim looks objects of this kind up, so a batch applies them first.
  bool read_by_admission = false;
  // It describes storage, so a change may let a waiting claim bind or be provisioned.
  bool about_storage = false;
  // `berth kube` mirrors it from the API server. A cluster need not serve the PodGroups.
  bool watched = false;
  // What `berth kube` asks for if `api_version` is not served: best first, separated by spaces.
  std::string_view older_versions;
};

std::span<const Kind> KnownKinds();
// Null for a kind that is not in the table. Objects of such a kind are only kept, and have a namespace.
const Kind* FindKind(std::string_view canonical_kind);

// The one name of a kind, whatever its version: "Pod" or "Deployment" (extensions/v1beta1 too) for Kubernetes' own
// kinds, "Kind.group" for all others and for every PodGroup ("PodGroup.scheduling.volcano.sh").
std::string CanonicalKind(std::string_view api_version, std::string_view kind);

// "apps" for "apps/v1"; empty for "v1".
std::string_view ApiGroupOf(std::string_view api_version);

// The current apiVersion of one of Kubernetes' own kinds; empty for any other.
std::string_view CurrentApiVersion(std::string_view canonical_kind);

// Which canonical kinds a user means by `word`: singular, plural or short, in any case, with or without the group.
// "podgroups" gives one for each dialect. Kinds that berth does not know are looked for among `stored`.
std::vector<std::string> ResolveKind(std::string_view word, const std::vector<std::string>& stored);

// "pods" or "deployments.apps", as a quota counts them. The plural of a custom kind is a guess.
std::string ResourceNameOf(std::string_view canonical_kind);

// False for the kinds known to have no namespace.
bool IsNamespaced(std::string_view canonical_kind);

// kPods, kNodes, kPvs, kPvcs, kWorkloads or kPodGroups; kPolicies for all the rest, interpreted or not.
Family FamilyOf(std::string_view canonical_kind);

// "name" in kNodes and kPvs, "namespace/name" in kPods and kPvcs, and the manifest key elsewhere.
std::string RecordKey(std::string_view canonical_kind, std::string_view namespace_name, std::string_view name);

// "Kind/namespace/name"; the namespace of a cluster-scoped object is empty. The first release gave every queue a
// namespace, which stays in its key until Upgrade moves it.
std::string ManifestKey(std::string_view canonical_kind, std::string_view namespace_name, std::string_view name);

// The name that Volcano gives the PodGroup of the pods whose controller has this UID.
inline std::string VolcanoGroupOf(std::string_view owner_uid) { return "podgroup-" + std::string(owner_uid); }

}  // namespace berth::schema
