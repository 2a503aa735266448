// The names of kinds, and the keys under which objects are stored.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "schema/records.h"

namespace berth::schema {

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

// False for the kinds known to have no namespace.
bool IsNamespaced(std::string_view canonical_kind);

// kPods, kNodes, kPvs, kPvcs, kWorkloads or kPodGroups; kPolicies for all the rest, interpreted or not.
Family FamilyOf(std::string_view canonical_kind);

// "name" in kNodes and kPvs, "namespace/name" in kPods and kPvcs, and the manifest key elsewhere.
std::string RecordKey(std::string_view canonical_kind, std::string_view namespace_name, std::string_view name);

// "Kind/namespace/name"; the namespace of a cluster-scoped object is empty.
std::string ManifestKey(std::string_view canonical_kind, std::string_view namespace_name, std::string_view name);

}  // namespace berth::schema
