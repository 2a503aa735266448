#include "schema/kinds.h"

#include <absl/strings/ascii.h>

#include <algorithm>

#include "schema/base/text.h"

namespace berth::schema {
namespace {

constexpr bool kNamespaced = true;
constexpr bool kClusterScoped = false;

constexpr unsigned kReadByAdmission = 1;
constexpr unsigned kAboutStorage = 2;
// Services and workloads are watched for default spreading, and PriorityClasses for gangs. tools/kube's berth.yaml must
// grant access to each watched kind.
constexpr unsigned kWatched = 4;

constexpr Kind Interpreted(Kind kind, fb::Body body, unsigned traits = 0) {
  kind.body = body;
  kind.read_by_admission = (traits & kReadByAdmission) != 0;
  kind.about_storage = (traits & kAboutStorage) != 0;
  kind.watched = (traits & kWatched) != 0;
  return kind;
}

constexpr Kind PodGroupKind(std::string_view name, std::string_view api_version, std::string_view older_versions = {}) {
  Kind kind = {name, api_version, "podgroups", "pg", kNamespaced, Family::kPodGroups};
  kind.older_versions = older_versions;
  return Interpreted(kind, fb::Body::PodGroup, kReadByAdmission | kWatched);
}

constexpr Kind QueueKind(Kind kind, std::string_view older_versions = {}) {
  kind.older_versions = older_versions;
  return Interpreted(kind, fb::Body::Queue, kWatched);
}

constexpr Kind kKnownKinds[] = {
    Interpreted({"Pod", "v1", "pods", "po", kNamespaced, Family::kPods}, fb::Body::Pod, kWatched),
    Interpreted({"Node", "v1", "nodes", "no", kClusterScoped, Family::kNodes}, fb::Body::Node, kWatched),
    Interpreted({"PersistentVolume", "v1", "persistentvolumes", "pv", kClusterScoped, Family::kPvs},
                fb::Body::PersistentVolume, kWatched),
    Interpreted({"PersistentVolumeClaim", "v1", "persistentvolumeclaims", "pvc", kNamespaced, Family::kPvcs},
                fb::Body::PersistentVolumeClaim, kWatched),
    Interpreted({"Deployment", "apps/v1", "deployments", "deploy", kNamespaced, Family::kWorkloads},
                fb::Body::Workload),
    Interpreted({"ReplicaSet", "apps/v1", "replicasets", "rs", kNamespaced, Family::kWorkloads}, fb::Body::Workload,
                kWatched),
    Interpreted({"StatefulSet", "apps/v1", "statefulsets", "sts", kNamespaced, Family::kWorkloads}, fb::Body::Workload,
                kWatched),
    Interpreted({"DaemonSet", "apps/v1", "daemonsets", "ds", kNamespaced, Family::kWorkloads}, fb::Body::Workload),
    Interpreted({"Job", "batch/v1", "jobs", "", kNamespaced, Family::kWorkloads}, fb::Body::Workload),
    Interpreted({"ReplicationController", "v1", "replicationcontrollers", "rc", kNamespaced, Family::kWorkloads},
                fb::Body::Workload, kWatched),
    PodGroupKind("PodGroup.naglfar.pingcap.com", "naglfar.pingcap.com/v1"),
    PodGroupKind("PodGroup.scheduling.incubator.k8s.io", "scheduling.incubator.k8s.io/v1alpha1"),
    PodGroupKind("PodGroup.scheduling.k8s.io", "scheduling.k8s.io/v1beta1", "v1alpha3 v1alpha2"),
    PodGroupKind("PodGroup.scheduling.sigs.k8s.io", "scheduling.sigs.k8s.io/v1alpha1"),
    PodGroupKind("PodGroup.scheduling.volcano.sh", "scheduling.volcano.sh/v1beta1"),
    PodGroupKind("PodGroup.scheduling.x-k8s.io", "scheduling.x-k8s.io/v1alpha1"),
    Interpreted({"Namespace", "v1", "namespaces", "ns", kClusterScoped}, fb::Body::Namespace, kWatched),
    Interpreted({"Service", "v1", "services", "svc"}, fb::Body::Service, kWatched),
    Interpreted({"PriorityClass", "scheduling.k8s.io/v1", "priorityclasses", "pc", kClusterScoped},
                fb::Body::PriorityClass, kReadByAdmission | kWatched),
    Interpreted({"RuntimeClass", "node.k8s.io/v1", "runtimeclasses", "", kClusterScoped}, fb::Body::RuntimeClass,
                kReadByAdmission),
    Interpreted({"PodDisruptionBudget", "policy/v1", "poddisruptionbudgets", "pdb"}, fb::Body::PodDisruptionBudget,
                kWatched),
    Interpreted({"StorageClass", "storage.k8s.io/v1", "storageclasses", "sc", kClusterScoped}, fb::Body::StorageClass,
                kReadByAdmission | kAboutStorage | kWatched),
    Interpreted({"CSINode", "storage.k8s.io/v1", "csinodes", "", kClusterScoped}, fb::Body::CsiNode,
                kAboutStorage | kWatched),
    Interpreted({"CSIDriver", "storage.k8s.io/v1", "csidrivers", "", kClusterScoped}, fb::Body::CsiDriver,
                kAboutStorage | kWatched),
    Interpreted({"CSIStorageCapacity", "storage.k8s.io/v1", "csistoragecapacities", ""}, fb::Body::CsiStorageCapacity,
                kAboutStorage | kWatched),
    // The first release only kept these, so a stored one may have no body.
    Interpreted({"PodGroup.scheduling.run.ai", "scheduling.run.ai/v2alpha2", "podgroups", "pg"}, fb::Body::PodGroup,
                kReadByAdmission | kWatched),
    Interpreted({"ResourceQuota", "v1", "resourcequotas", "quota"}, fb::Body::ResourceQuota),
    Interpreted({"VolumeAttachment", "storage.k8s.io/v1", "volumeattachments", "", kClusterScoped},
                fb::Body::VolumeAttachment, kWatched),
    Interpreted({"CronJob", "batch/v1", "cronjobs", "cj"}, fb::Body::CronJob),
    Interpreted({"LimitRange", "v1", "limitranges", "limits"}, fb::Body::LimitRange),
    Interpreted({"DeviceClass", "resource.k8s.io/v1", "deviceclasses", "", kClusterScoped}, fb::Body::DeviceClass,
                kWatched),
    Interpreted({"ResourceSlice", "resource.k8s.io/v1", "resourceslices", "", kClusterScoped}, fb::Body::ResourceSlice,
                kWatched),
    Interpreted({"ResourceClaim", "resource.k8s.io/v1", "resourceclaims", ""}, fb::Body::ResourceClaim, kWatched),
    Interpreted({"ResourceClaimTemplate", "resource.k8s.io/v1", "resourceclaimtemplates", ""},
                fb::Body::ResourceClaimTemplate),
    // It has no namespace in Kubernetes. The first release stored it in one, so it stays there, and applies to all.
    Interpreted({"DeviceTaintRule", "resource.k8s.io/v1", "devicetaintrules", ""}, fb::Body::DeviceTaintRule, kWatched),
    QueueKind({"ClusterQueue.kueue.x-k8s.io", "kueue.x-k8s.io/v1beta2", "clusterqueues", "cq", kClusterScoped},
              "v1beta1"),
    QueueKind({"Cohort.kueue.x-k8s.io", "kueue.x-k8s.io/v1beta2", "cohorts", "", kClusterScoped}, "v1beta1 v1alpha1"),
    QueueKind({"ElasticQuota.scheduling.x-k8s.io", "scheduling.x-k8s.io/v1alpha1", "elasticquotas", "eq"}),
    QueueKind({"LocalQueue.kueue.x-k8s.io", "kueue.x-k8s.io/v1beta2", "localqueues", "lq"}, "v1beta1"),
    QueueKind({"Queue.scheduling.run.ai", "scheduling.run.ai/v2", "queues", "", kClusterScoped}),
    QueueKind({"Queue.scheduling.volcano.sh", "scheduling.volcano.sh/v1beta1", "queues", "q", kClusterScoped}),

    // Kept, but not interpreted.
    {"APIService", "apiregistration.k8s.io/v1", "apiservices", "", kClusterScoped},
    {"CertificateSigningRequest", "certificates.k8s.io/v1", "certificatesigningrequests", "csr", kClusterScoped},
    {"ClusterRole", "rbac.authorization.k8s.io/v1", "clusterroles", "", kClusterScoped},
    {"ClusterRoleBinding", "rbac.authorization.k8s.io/v1", "clusterrolebindings", "", kClusterScoped},
    {"ComponentStatus", "v1", "componentstatuses", "cs", kClusterScoped},
    {"ConfigMap", "v1", "configmaps", "cm"},
    {"ControllerRevision", "apps/v1", "controllerrevisions", ""},
    {"CustomResourceDefinition", "apiextensions.k8s.io/v1", "customresourcedefinitions", "crd", kClusterScoped},
    {"EndpointSlice", "discovery.k8s.io/v1", "endpointslices", ""},
    {"Endpoints", "v1", "endpoints", "ep"},
    {"Event", "v1", "events", "ev"},
    {"FlowSchema", "flowcontrol.apiserver.k8s.io/v1", "flowschemas", "", kClusterScoped},
    {"HorizontalPodAutoscaler", "autoscaling/v2", "horizontalpodautoscalers", "hpa"},
    {"IPAddress", "networking.k8s.io/v1", "ipaddresses", "ip", kClusterScoped},
    {"Ingress", "networking.k8s.io/v1", "ingresses", "ing"},
    {"IngressClass", "networking.k8s.io/v1", "ingressclasses", "", kClusterScoped},
    {"Lease", "coordination.k8s.io/v1", "leases", ""},
    {"MutatingWebhookConfiguration", "admissionregistration.k8s.io/v1", "mutatingwebhookconfigurations", "",
     kClusterScoped},
    {"NetworkPolicy", "networking.k8s.io/v1", "networkpolicies", "netpol"},
    {"PodSecurityPolicy", "policy/v1beta1", "podsecuritypolicies", "psp", kClusterScoped},
    {"PodTemplate", "v1", "podtemplates", ""},
    {"PriorityLevelConfiguration", "flowcontrol.apiserver.k8s.io/v1", "prioritylevelconfigurations", "",
     kClusterScoped},
    {"Role", "rbac.authorization.k8s.io/v1", "roles", ""},
    {"RoleBinding", "rbac.authorization.k8s.io/v1", "rolebindings", ""},
    {"Secret", "v1", "secrets", ""},
    {"ServiceAccount", "v1", "serviceaccounts", "sa"},
    {"ServiceCIDR", "networking.k8s.io/v1", "servicecidrs", "", kClusterScoped},
    {"ValidatingAdmissionPolicy", "admissionregistration.k8s.io/v1", "validatingadmissionpolicies", "", kClusterScoped},
    {"ValidatingAdmissionPolicyBinding", "admissionregistration.k8s.io/v1", "validatingadmissionpolicybindings", "",
     kClusterScoped},
    {"ValidatingWebhookConfiguration", "admissionregistration.k8s.io/v1", "validatingwebhookconfigurations", "",
     kClusterScoped},
    {"VolumeAttributesClass", "storage.k8s.io/v1", "volumeattributesclasses", "vac", kClusterScoped},
};

bool IsBuiltInGroup(std::string_view group) {
  return group.empty() || group == "extensions" || group == "events.k8s.io" ||
         std::ranges::any_of(kKnownKinds, [&](const Kind& known) {
           return !known.has_group_in_name() && ApiGroupOf(known.api_version) == group;
         });
}

// A guess, for custom kinds, whose definitions berth does not read.
std::string PluralOf(const std::string& singular) {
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
bool WordMeans(std::string_view word, const Kind& known) {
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
  return name == known.short_name || name == singular ||
         name == (known.plural.empty() ? PluralOf(singular) : std::string(known.plural));
}

}  // namespace

std::span<const Kind> KnownKinds() { return kKnownKinds; }

const Kind* FindKind(std::string_view canonical_kind) {
  const auto* found = std::ranges::find(kKnownKinds, canonical_kind, &Kind::kind);
  return found == std::end(kKnownKinds) ? nullptr : found;
}

std::string_view ApiGroupOf(std::string_view api_version) {
  const size_t slash = api_version.find('/');
  return api_version.substr(0, slash == std::string_view::npos ? 0 : slash);
}

std::string_view CurrentApiVersion(std::string_view canonical_kind) {
  const Kind* known = FindKind(canonical_kind);
  return known && !known->has_group_in_name() ? known->api_version : std::string_view();
}

std::string CanonicalKind(std::string_view api_version, std::string_view kind) {
  const std::string_view group = ApiGroupOf(api_version);
  if (group.empty() || (kind != "PodGroup" && IsBuiltInGroup(group))) return std::string(kind);
  return Cat(kind, ".", group);
}

std::vector<std::string> ResolveKind(std::string_view word, const std::vector<std::string>& stored) {
  if (FindKind(word)) return {std::string(word)};
  const std::string lower = absl::AsciiStrToLower(ToAbsl(word));
  std::vector<std::string> kinds;
  for (const Kind& known : kKnownKinds) {
    if (WordMeans(lower, known)) kinds.emplace_back(known.kind);
  }
  // As in kubectl, "job" is Kubernetes' own, even beside a custom Job.
  if (!kinds.empty() && !FindKind(kinds.front())->has_group_in_name()) return kinds;
  for (const std::string& kind : stored) {
    if (WordMeans(lower, {kind}) && std::ranges::find(kinds, kind) == kinds.end()) kinds.push_back(kind);
  }
  return kinds;
}

std::string ResourceNameOf(std::string_view canonical_kind) {
  const Kind* known = FindKind(canonical_kind);
  const auto [name, custom_group] = SplitAtFirstDot(canonical_kind);
  const std::string_view group = known ? ApiGroupOf(known->api_version) : custom_group;
  return Cat(known ? std::string(known->plural) : PluralOf(absl::AsciiStrToLower(ToAbsl(name))),
             group.empty() ? "" : ".", group);
}

bool IsNamespaced(std::string_view canonical_kind) {
  const Kind* known = FindKind(canonical_kind);
  return !known || known->namespaced;
}

Family FamilyOf(std::string_view canonical_kind) {
  const Kind* known = FindKind(canonical_kind);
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
  const Kind* known = FindKind(canonical_kind);
  const bool keeps_namespace = !known || known->namespaced || known->body == fb::Body::Queue;
  return Cat(canonical_kind, "/", keeps_namespace ? namespace_name : std::string_view(), "/", name);
}

}  // namespace berth::schema
