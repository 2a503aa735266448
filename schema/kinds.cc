#include "schema/kinds.h"

#include <absl/strings/ascii.h>

#include <algorithm>

#include "schema/base/text.h"

namespace berth::schema {
namespace {

struct KnownKind {
  std::string_view kind;
  std::string_view api_version;
  std::string_view short_name;
  bool namespaced = true;
  Family family = Family::kPolicies;
};

constexpr KnownKind kKnownKinds[] = {
    {"Pod", "v1", "po", true, Family::kPods},
    {"Node", "v1", "no", false, Family::kNodes},
    {"PersistentVolume", "v1", "pv", false, Family::kPvs},
    {"PersistentVolumeClaim", "v1", "pvc", true, Family::kPvcs},
    {"Deployment", "apps/v1", "deploy", true, Family::kWorkloads},
    {"ReplicaSet", "apps/v1", "rs", true, Family::kWorkloads},
    {"StatefulSet", "apps/v1", "sts", true, Family::kWorkloads},
    {"DaemonSet", "apps/v1", "ds", true, Family::kWorkloads},
    {"Job", "batch/v1", "", true, Family::kWorkloads},
    {"ReplicationController", "v1", "rc", true, Family::kWorkloads},
    {"PodGroup.naglfar.pingcap.com", "", "pg", true, Family::kPodGroups},
    {"PodGroup.scheduling.incubator.k8s.io", "", "pg", true, Family::kPodGroups},
    {"PodGroup.scheduling.k8s.io", "", "pg", true, Family::kPodGroups},
    {"PodGroup.scheduling.sigs.k8s.io", "", "pg", true, Family::kPodGroups},
    {"PodGroup.scheduling.volcano.sh", "", "pg", true, Family::kPodGroups},
    {"PodGroup.scheduling.x-k8s.io", "", "pg", true, Family::kPodGroups},
    {"Namespace", "v1", "ns", false},
    {"Service", "v1", "svc"},
    {"PriorityClass", "scheduling.k8s.io/v1", "pc", false},
    {"RuntimeClass", "node.k8s.io/v1", "", false},
    {"PodDisruptionBudget", "policy/v1", "pdb"},
    {"StorageClass", "storage.k8s.io/v1", "sc", false},
    {"CSINode", "storage.k8s.io/v1", "", false},
    {"CSIDriver", "storage.k8s.io/v1", "", false},
    {"CSIStorageCapacity", "storage.k8s.io/v1", ""},

    // Kept, but not interpreted.
    {"APIService", "apiregistration.k8s.io/v1", "", false},
    {"CertificateSigningRequest", "certificates.k8s.io/v1", "csr", false},
    {"ClusterRole", "rbac.authorization.k8s.io/v1", "", false},
    {"ClusterRoleBinding", "rbac.authorization.k8s.io/v1", "", false},
    {"ComponentStatus", "v1", "cs", false},
    {"ConfigMap", "v1", "cm"},
    {"ControllerRevision", "apps/v1", ""},
    {"CronJob", "batch/v1", "cj"},
    {"CustomResourceDefinition", "apiextensions.k8s.io/v1", "crd", false},
    {"DeviceClass", "resource.k8s.io/v1", "", false},
    {"EndpointSlice", "discovery.k8s.io/v1", ""},
    {"Endpoints", "v1", "ep"},
    {"Event", "v1", "ev"},
    {"FlowSchema", "flowcontrol.apiserver.k8s.io/v1", "", false},
    {"HorizontalPodAutoscaler", "autoscaling/v2", "hpa"},
    {"IPAddress", "networking.k8s.io/v1", "ip", false},
    {"Ingress", "networking.k8s.io/v1", "ing"},
    {"IngressClass", "networking.k8s.io/v1", "", false},
    {"Lease", "coordination.k8s.io/v1", ""},
    {"LimitRange", "v1", "limits"},
    {"MutatingWebhookConfiguration", "admissionregistration.k8s.io/v1", "", false},
    {"NetworkPolicy", "networking.k8s.io/v1", "netpol"},
    {"PodSecurityPolicy", "policy/v1beta1", "psp", false},
    {"PodTemplate", "v1", ""},
    {"PriorityLevelConfiguration", "flowcontrol.apiserver.k8s.io/v1", "", false},
    {"ResourceClaim", "resource.k8s.io/v1", ""},
    {"ResourceClaimTemplate", "resource.k8s.io/v1", ""},
    {"ResourceQuota", "v1", "quota"},
    {"ResourceSlice", "resource.k8s.io/v1", "", false},
    {"Role", "rbac.authorization.k8s.io/v1", ""},
    {"RoleBinding", "rbac.authorization.k8s.io/v1", ""},
    {"Secret", "v1", ""},
    {"ServiceAccount", "v1", "sa"},
    {"ServiceCIDR", "networking.k8s.io/v1", "", false},
    {"ValidatingAdmissionPolicy", "admissionregistration.k8s.io/v1", "", false},
    {"ValidatingAdmissionPolicyBinding", "admissionregistration.k8s.io/v1", "", false},
    {"ValidatingWebhookConfiguration", "admissionregistration.k8s.io/v1", "", false},
    {"VolumeAttachment", "storage.k8s.io/v1", "", false},
    {"VolumeAttributesClass", "storage.k8s.io/v1", "vac", false},
};

const KnownKind* FindKnownKind(std::string_view canonical_kind) {
  const auto* found = std::ranges::find(kKnownKinds, canonical_kind, &KnownKind::kind);
  return found == std::end(kKnownKinds) ? nullptr : found;
}

bool IsBuiltInGroup(std::string_view group) {
  return group.empty() || group == "extensions" || group == "events.k8s.io" ||
         std::ranges::any_of(kKnownKinds,
                             [&](const KnownKind& known) { return ApiGroupOf(known.api_version) == group; });
}

std::string PluralOf(const std::string& singular) {
  if (singular == "endpoints") return singular;
  for (const char* ending : {"s", "x", "z", "ch", "sh"}) {
    if (singular.ends_with(ending)) return singular + "es";
  }
  const bool consonant_y = singular.size() > 1 && singular.back() == 'y' &&
                           std::string_view("aeiou").find(singular[singular.size() - 2]) == std::string_view::npos;
  return consonant_y ? singular.substr(0, singular.size() - 1) + "ies" : singular + "s";
}

std::pair<std::string_view, std::string_view> SplitAtFirstDot(std::string_view text) {
  const size_t dot = text.find('.');
  return {text.substr(0, dot), dot == std::string_view::npos ? std::string_view() : text.substr(dot + 1)};
}

// `word` is in lower case: "deploy", "deployments.apps" or "deployments.v1.apps".
bool WordMeans(std::string_view word, const KnownKind& known) {
  const auto [name, qualifier] = SplitAtFirstDot(word);
  auto [kind, group] = SplitAtFirstDot(known.kind);
  if (name.empty() || (!kind.empty() && name[0] != absl::ascii_tolower(kind[0]) && name != known.short_name)) {
    return false;
  }
  if (group.empty()) group = ApiGroupOf(known.api_version);
  const auto [version, after_version] = SplitAtFirstDot(qualifier);
  const bool versioned = version.size() > 1 && version[0] == 'v' && absl::ascii_isdigit(version[1]);
  if (!qualifier.empty() && (versioned ? after_version : qualifier) != group) return false;
  const std::string singular = absl::AsciiStrToLower(ToAbsl(kind));
  return name == known.short_name || name == singular || name == PluralOf(singular);
}

}  // namespace

std::string_view ApiGroupOf(std::string_view api_version) {
  const size_t slash = api_version.find('/');
  return api_version.substr(0, slash == std::string_view::npos ? 0 : slash);
}

std::string_view CurrentApiVersion(std::string_view canonical_kind) {
  const KnownKind* known = FindKnownKind(canonical_kind);
  return known ? known->api_version : std::string_view();
}

std::string CanonicalKind(std::string_view api_version, std::string_view kind) {
  const std::string_view group = ApiGroupOf(api_version);
  if (group.empty() || (kind != "PodGroup" && IsBuiltInGroup(group))) return std::string(kind);
  return Cat(kind, ".", group);
}

std::vector<std::string> ResolveKind(std::string_view word, const std::vector<std::string>& stored) {
  if (FindKnownKind(word)) return {std::string(word)};
  const std::string lower = absl::AsciiStrToLower(ToAbsl(word));
  std::vector<std::string> kinds;
  for (const KnownKind& known : kKnownKinds) {
    if (WordMeans(lower, known)) kinds.emplace_back(known.kind);
  }
  // As in kubectl, "job" is Kubernetes' own, even beside a custom Job.
  if (!kinds.empty()) return kinds;
  for (const std::string& kind : stored) {
    if (WordMeans(lower, {kind}) && std::ranges::find(kinds, kind) == kinds.end()) kinds.push_back(kind);
  }
  return kinds;
}

bool IsNamespaced(std::string_view canonical_kind) {
  const KnownKind* known = FindKnownKind(canonical_kind);
  return !known || known->namespaced;
}

Family FamilyOf(std::string_view canonical_kind) {
  const KnownKind* known = FindKnownKind(canonical_kind);
  return known ? known->family : Family::kPolicies;
}

std::string RecordKey(std::string_view canonical_kind, std::string_view namespace_name, std::string_view name) {
  switch (FamilyOf(canonical_kind)) {
    case Family::kNodes:
    case Family::kPvs:
      return std::string(name);
    case Family::kPods:
    case Family::kPvcs:
      return Cat(namespace_name, "/", name);
    default:
      return ManifestKey(canonical_kind, namespace_name, name);
  }
}

std::string ManifestKey(std::string_view canonical_kind, std::string_view namespace_name, std::string_view name) {
  return Cat(canonical_kind, "/", IsNamespaced(canonical_kind) ? namespace_name : std::string_view(), "/", name);
}

}  // namespace berth::schema
