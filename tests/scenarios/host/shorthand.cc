#include "tests/scenarios/host/shorthand.h"

#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>

#include <algorithm>
#include <map>
#include <stdexcept>

#include "schema/base/text.h"

namespace berth::test {
namespace {

using schema::Json;

// YAML to merge into the manifest, by field. $0 is the field's value, and $1 and $2 its parts around a colon.
// `container` stands for a pod's only container.
using Fields = std::map<std::string, std::string>;

struct Kind {
  std::string api_version;
  std::string kind;
  std::string base;
  Fields fields;
};

std::string PodTerm(const std::string& affinity, const std::string& key) {
  return Cat("spec: {affinity: {", affinity, ": {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: ", key,
             ", labelSelector: {matchLabels: {app: '$0'}}}]}}}");
}

std::string Spread(const std::string& more) {
  return Cat("spec: {topologySpreadConstraints: [{maxSkew: 1, topologyKey: kubernetes.io/hostname, ", more,
             "whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: '$0'}}}]}");
}

std::string VolumeAt(const std::string& key) {
  return Cat("spec: {nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: ", key,
             ", operator: In, values: ['$0']}]}]}}}");
}

const Fields kCommonFields = {
    {"label", "metadata: {labels: {'$1': '$2'}}"},
    {"app", "metadata: {labels: {app: '$0'}}"},
    {"annotation", "metadata: {annotations: {'$1': '$2'}}"},
    {"uid", "metadata: {uid: '$0'}"},
    {"deleting", "metadata: {deletionTimestamp: '2030-01-01T00:00:00Z'}"},
    {"phase", "status: {phase: $0}"},
};

const Fields kNodeFields = {
    {"cpu", "status: {allocatable: {cpu: '$0'}}"},
    {"memory", "status: {allocatable: {memory: '$0'}}"},
    {"gpu", "status: {allocatable: {nvidia.com/gpu: '$0'}}"},
    {"pods", "status: {allocatable: {pods: '$0'}}"},
    {"zone", "metadata: {labels: {topology.kubernetes.io/zone: '$0'}}"},
    {"taint", "spec: {taints: [{key: '$0', effect: NoSchedule}]}"},
    {"exclusive", "metadata: {annotations: {naglfar/exclusive: 'true'}}"},
    {"heartbeat", "status: {conditions: [{type: Ready, status: 'True', lastHeartbeatTime: '2030-01-01T00:00:$0Z'}]}"},
};

const Fields kPodFields = {
    {"cpu", "container: {resources: {requests: {cpu: '$0'}}}"},
    {"memory", "container: {resources: {requests: {memory: '$0'}}}"},
    {"gpu", "container: {resources: {limits: {nvidia.com/gpu: '$0'}}}"},
    {"host-port", "container: {ports: [{containerPort: 80, hostPort: $0}]}"},
    {"on", "spec: {nodeName: '$0'}"},
    {"only", "spec: {nodeSelector: {kubernetes.io/hostname: '$0'}}"},
    {"select", "spec: {nodeSelector: {'$1': '$2'}}"},
    {"tolerate", "spec: {tolerations: [{key: '$0', operator: Exists}]}"},
    {"priority", "spec: {priority: $0}"},
    {"class", "spec: {priorityClassName: '$0'}"},
    {"never-preempts", "spec: {preemptionPolicy: Never}"},
    {"scheduler", "spec: {schedulerName: '$0'}"},
    {"gate", "spec: {schedulingGates: [{name: '$0'}]}"},
    {"started", "status: {startTime: '2029-01-$0T00:00:00Z'}"},
    {"daemon",
     "metadata: {ownerReferences: [{apiVersion: apps/v1, kind: DaemonSet, name: d, uid: d, controller: true}]}"},
    {"owner",
     "metadata: {ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: '$0', uid: '$0', controller: true}]}"},
    {"unready", "status: {phase: Running, conditions: [{type: Ready, status: 'False'}]}"},
    {"claim", "spec: {volumes: [{name: '$0', persistentVolumeClaim: {claimName: '$0'}}]}"},
    {"near", PodTerm("podAffinity", "kubernetes.io/hostname")},
    {"near-zone", PodTerm("podAffinity", "topology.kubernetes.io/zone")},
    {"avoid", PodTerm("podAntiAffinity", "kubernetes.io/hostname")},
    {"avoid-zone", PodTerm("podAntiAffinity", "topology.kubernetes.io/zone")},
    {"spread", Spread("")},
    {"spread-untainted", Spread("nodeTaintsPolicy: Honor, ")},
    {"gang", "metadata: {labels: {scheduling.x-k8s.io/pod-group: '$0'}}"},
    {"old-gang", "metadata: {labels: {pod-group.scheduling.sigs.k8s.io: '$0'}}"},
    {"naglfar", "metadata: {labels: {naglfar/podgroup: '$0'}}"},
    {"volcano", "metadata: {annotations: {scheduling.k8s.io/group-name: '$0'}}"},
    {"role", "metadata: {annotations: {volcano.sh/task-spec: '$0'}}"},
    {"k8s-group", "spec: {schedulingGroup: {podGroupName: '$0'}}"},
};

const Fields kVolumeFields = {
    {"size", "spec: {capacity: {storage: '$0'}}"},
    {"class", "spec: {storageClassName: '$0'}"},
    {"attributes", "spec: {volumeAttributesClassName: '$0'}"},
    {"access", "spec: {accessModes: [$0]}"},
    {"on", VolumeAt("kubernetes.io/hostname")},
    {"zone", VolumeAt("topology.kubernetes.io/zone")},
    {"for", "spec: {claimRef: {namespace: default, name: '$0'}}"},
    {"reclaim", "spec: {persistentVolumeReclaimPolicy: $0}"},
};

const Fields kClaimFields = {
    {"size", "spec: {resources: {requests: {storage: '$0'}}}"},
    {"class", "spec: {storageClassName: '$0'}"},
    {"attributes", "spec: {volumeAttributesClassName: '$0'}"},
    {"access", "spec: {accessModes: [$0]}"},
    {"volume", "spec: {volumeName: '$0'}"},
};

const Fields kStorageClassFields = {
    {"delayed", "volumeBindingMode: WaitForFirstConsumer"},
    {"provisions", "provisioner: csi.example.com"},
    {"default", "metadata: {annotations: {storageclass.kubernetes.io/is-default-class: 'true'}}"},
};

const Fields kBudgetFields = {
    {"covers", "spec: {selector: {matchLabels: {app: '$0'}}}"},
    {"min", "spec: {minAvailable: $0}"},
    {"max-down", "spec: {maxUnavailable: $0}"},
    {"allowed", "status: {disruptionsAllowed: $0}"},
};

const Fields kGangFields = {
    {"min", "spec: {minMember: $0}"},
    {"timeout", "spec: {scheduleTimeoutSeconds: $0}"},
    {"min-cpu", "spec: {minResources: {cpu: '$0'}}"},
    {"role", "spec: {minTaskMember: {'$1': $2}}"},
    {"class", "spec: {priorityClassName: '$0'}"},
};

const Fields kNaglfarFields = {
    {"min", "spec: {minMember: $0}"},
    {"timeout", "spec: {scheduleTimeout: $0}"},
    {"exclusive", "spec: {exclusive: true}"},
    {"sub", "spec: {subGroups: $0}"},
};

const Fields kKubernetesGroupFields = {
    {"min", "spec: {schedulingPolicy: {gang: {minCount: $0}}}"},
    {"one-zone", "spec: {schedulingConstraints: {topology: [{key: topology.kubernetes.io/zone}]}}"},
    {"together", "spec: {disruptionMode: {all: {}}}"},
    {"priority", "spec: {priority: $0}"},
};

const std::map<std::string, Kind> kKinds = {
    {"node",
     {"v1", "Node",
      "{metadata: {labels: {kubernetes.io/hostname: '$0'}}, status: {allocatable: {cpu: 4, memory: 16Gi, pods: 110}}}",
      kNodeFields}},
    {"pod", {"v1", "Pod", "container: {name: main, image: app}", kPodFields}},
    {"volume",
     {"v1", "PersistentVolume", "spec: {capacity: {storage: 1Gi}, csi: {driver: csi.example.com, volumeHandle: '$0'}}",
      kVolumeFields}},
    {"claim", {"v1", "PersistentVolumeClaim", "spec: {resources: {requests: {storage: 1Gi}}}", kClaimFields}},
    {"storage-class",
     {"storage.k8s.io/v1", "StorageClass", "provisioner: kubernetes.io/no-provisioner", kStorageClassFields}},
    {"priority-class", {"scheduling.k8s.io/v1", "PriorityClass", "{}", {{"value", "value: $0"}}}},
    {"namespace", {"v1", "Namespace", "{}", {}}},
    {"replica-set",
     {"apps/v1",
      "ReplicaSet",
      "{metadata: {uid: '$0'}, spec: {selector: {matchLabels: {app: '$0'}}, template: {metadata: {labels: {app: "
      "'$0'}}, "
      "spec: {containers: [{name: main, image: app}]}}}}",
      {{"replicas", "spec: {replicas: $0}"}}}},
    {"budget", {"policy/v1", "PodDisruptionBudget", "{}", kBudgetFields}},
    {"gang", {"scheduling.x-k8s.io/v1alpha1", "PodGroup", "{}", kGangFields}},
    {"old-gang", {"scheduling.sigs.k8s.io/v1alpha1", "PodGroup", "{}", kGangFields}},
    {"volcano", {"scheduling.volcano.sh/v1beta1", "PodGroup", "{}", kGangFields}},
    {"kube-batch", {"scheduling.incubator.k8s.io/v1alpha1", "PodGroup", "{}", kGangFields}},
    {"naglfar", {"naglfar.pingcap.com/v1", "PodGroup", "{}", kNaglfarFields}},
    {"k8s-group", {"scheduling.k8s.io/v1beta1", "PodGroup", "{}", kKubernetesGroupFields}},
};

// Lists grow, and null takes a field away.
void Merge(const Json& from, Json& into) {
  if (from.type() == Json::Type::kObject && into.type() == Json::Type::kObject) {
    for (const auto& [key, value] : from.members()) value.is_null() ? into.Erase(key) : Merge(value, into[key]);
  } else if (from.type() == Json::Type::kArray && into.type() == Json::Type::kArray) {
    for (const Json& item : from.items()) into.Append(item);
  } else {
    into = from;
  }
}

void MergeYaml(const std::string& yaml, const std::string& value, Json& draft) {
  const std::pair<std::string, std::string> parts = absl::StrSplit(value, absl::MaxSplits(':', 1));
  const absl::StatusOr<Json> fragment =
      Json::Parse(absl::StrReplaceAll(yaml, {{"$0", value}, {"$1", parts.first}, {"$2", parts.second}}));
  if (!fragment.ok()) throw std::invalid_argument(Cat(yaml, ": ", fragment.status().message()));
  Merge(*fragment, draft);
}

}  // namespace

bool IsKindWord(const std::string& word) { return kKinds.contains(word); }

ObjectRef RefTo(const std::string& kind_word, const std::string& name) {
  const size_t slash = name.find('/');
  ObjectRef ref{kind_word, slash == std::string::npos ? "" : name.substr(0, slash), name.substr(slash + 1)};
  if (!IsKindWord(kind_word)) return ref;
  const Kind& kind = kKinds.at(kind_word);
  ref.kind = kind.kind;
  if (kind.kind == "PodGroup") ref.kind += "." + kind.api_version.substr(0, kind.api_version.find('/'));
  return ref;
}

Json NewDraft(const std::string& kind_word, const std::string& name) {
  const Kind& kind = kKinds.at(kind_word);
  const ObjectRef ref = RefTo(kind_word, name);
  Json draft = Json::Object({{"apiVersion", kind.api_version}, {"kind", kind.kind}});
  draft["metadata"]["name"] = ref.name;
  if (!ref.namespace_name.empty()) draft["metadata"]["namespace"] = ref.namespace_name;
  MergeYaml(kind.base, ref.name, draft);
  return draft;
}

void AddFields(const std::string& kind_word, std::span<const std::string> fields, Json& draft) {
  const Fields& own = kKinds.at(kind_word).fields;
  for (const std::string& field : fields) {
    const std::pair<std::string, std::string> parts = absl::StrSplit(field, absl::MaxSplits('=', 1));
    const Fields& table = own.contains(parts.first) ? own : kCommonFields;
    const bool raw = field.starts_with('{');
    if (!raw && !table.contains(parts.first)) throw std::invalid_argument(Cat("a ", kind_word, " has no ", field));
    MergeYaml(raw ? field : table.at(parts.first), parts.second, draft);
  }
}

std::string ManifestOf(Json draft) {
  if (const Json container = draft.At("container"); !container.is_null()) draft["spec"]["containers"].Append(container);
  draft.Erase("container");
  if (draft.At("kind").text().starts_with("PersistentVolume") && draft.At("spec").At("accessModes").is_null()) {
    draft["spec"]["accessModes"].Append("ReadWriteOnce");
  }
  return draft.ToJson();
}

}  // namespace berth::test
