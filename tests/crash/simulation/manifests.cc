#include "tests/crash/simulation/manifests.h"

#include <absl/strings/substitute.h>

#include <utility>

#include "tests/crash/simulation/devices.h"

namespace berth::test {
namespace {

using absl::Substitute;

enum Group { kNaglfar, kNestedNaglfar, kSchedulerPlugins, kSchedulerPluginsOld, kVolcano, kKubernetes };

std::string Document(std::string_view version, std::string_view kind, const std::string& metadata,
                     const std::string& rest) {
  return Cat("--- {apiVersion: ", version, ", kind: ", kind, ", metadata: {", metadata, "}, ", rest, "}\n");
}

std::string VolumeSpec(const std::string& node) {
  std::string spec = "capacity: {storage: 1Gi}, accessModes: [ReadWriteOnce, ReadWriteOncePod], hostPath: {path: /v}";
  if (node.empty()) return spec;
  return Cat(spec, ", nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: ",
             "[{key: kubernetes.io/hostname, operator: In, values: [", node, "]}]}]}}");
}

}  // namespace

const char* const kClasses = R"(
--- {apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: mid}, value: 10}
--- {apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: high}, value: 100}
--- {apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: local},
     provisioner: kubernetes.io/no-provisioner, volumeBindingMode: WaitForFirstConsumer}
--- {apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: lazy},
     provisioner: example.com/disks, volumeBindingMode: WaitForFirstConsumer}
--- {apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: eager}, provisioner: example.com/disks}
)";

std::string Manifests::Node(const std::string& name) {
  const std::string zone = random_.OneOf({"east", "west"});
  const std::string taints =
      random_.Percent(10) ? random_.OneOf({"{key: broken, effect: NoSchedule}", "{key: failing, effect: NoExecute}"})
                          : "";
  const std::string ready = random_.Percent(12) ? random_.OneOf({"Unknown", "False"}) : "True";
  const int cpus = random_.Between(3, 8);
  const int gpus = random_.Between(0, 2);
  return Document("v1", "Node", Substitute("name: $0, labels: {kubernetes.io/hostname: $0, zone: $1}", name, zone),
                  Substitute("spec: {taints: [$0]}, status: {conditions: [{type: Ready, status: '$4'}], "
                             "capacity: {cpu: '$1', example.com/gpu: '$2', pods: '$3'}}",
                             taints, cpus, gpus, random_.Between(4, 8), ready));
}

std::string Manifests::PodMetadata(int group, const std::string& app) {
  std::string label;
  std::string annotations;
  switch (group) {
    case kNaglfar:
      label = "naglfar/podgroup: g0";
      break;
    case kNestedNaglfar:
      label = Cat("naglfar/podgroup: g1", random_.OneOf({"", ".left", ".left", ".right"}));
      break;
    case kSchedulerPlugins:
      label = "scheduling.x-k8s.io/pod-group: g2";
      break;
    case kSchedulerPluginsOld:
      label = "pod-group.scheduling.sigs.k8s.io: g3";
      break;
    case kVolcano:
      annotations = Cat("scheduling.k8s.io/group-name: g4, volcano.sh/task-spec: ", random_.OneOf({"chief", "worker"}));
      break;
    default:
      break;
  }
  // A gang's members are all in one queue. The last number stands for none.
  if (const int queue = !queues_     ? -1
                        : group >= 0 ? group % kQueueNames
                                     : random_.Below(kQueueNames);
      queue >= 0 && queue < kQueueNames - 1) {
    annotations = Cat("scheduling.volcano.sh/queue-name: q", queue, ", ", annotations);
  }
  return Substitute("labels: {app: $0, $1}, annotations: {$2}", app, label, annotations);
}

std::string Manifests::Constraint() {
  const std::string selector = Substitute("labelSelector: {matchLabels: {app: $0}}", AnyApp());
  const auto affinity = [&](const char* kind, const char* key) {
    return Substitute("affinity: {$0: {requiredDuringSchedulingIgnoredDuringExecution: [{$1, topologyKey: $2}]}},",
                      kind, selector, key);
  };
  switch (random_.Below(16)) {
    case 0:
      return affinity("podAntiAffinity", "kubernetes.io/hostname");
    case 1:
      return affinity("podAffinity", "zone");
    case 2:
      return Cat("topologySpreadConstraints: [{maxSkew: 1, topologyKey: zone, whenUnsatisfiable: DoNotSchedule, ",
                 selector, "}],");
    case 3:
      return Cat("nodeSelector: {zone: ", random_.OneOf({"east", "west"}), "},");
    default:
      return "";
  }
}

std::string Manifests::PodSpec(int group, const std::string& priority_class) {
  std::string spec =
      Cat("containers: [{name: c, image: i, resources: {requests: {cpu: '", random_.OneOf({1, 1, 2, 3}), "'}");
  const bool camera = uses_devices_ && random_.Percent(10);
  spec += camera                ? ", limits: {example.com/camera: '1'}}"
          : random_.Percent(15) ? ", limits: {example.com/gpu: '1'}}"
                                : "}";
  spec += random_.Percent(8) ? ", ports: [{containerPort: 80, hostPort: 80}]}]," : "}],";
  spec += Constraint();
  if (uses_devices_ && random_.Percent(50)) spec += AnyDeviceClaims(random_);
  if (!priority_class.empty()) spec += Cat("priorityClassName: ", priority_class, ",");
  if (group == kKubernetes) spec += "schedulingGroup: {podGroupName: g5},";
  return spec;
}

std::string Manifests::ClaimSpec() {
  const std::string storage_class = random_.OneOf({"local", "lazy", "lazy", "eager"});
  return Substitute("spec: {storageClassName: $0, accessModes: [$1], resources: {requests: {storage: 1Gi}}}",
                    storage_class, random_.Percent(20) ? "ReadWriteOncePod" : "ReadWriteOnce");
}

std::string Manifests::Pod(const std::string& name, int group, const std::string& priority_class) {
  const std::string metadata = PodMetadata(group, AnyApp());
  std::string spec = PodSpec(group, priority_class) + "volumes: [";
  for (int i = 0; i < 2 && random_.Percent(25); ++i) {
    spec += random_.Percent(30)
                ? Substitute("{name: v$0, ephemeral: {volumeClaimTemplate: {$1}}},", i, ClaimSpec())
                : Substitute("{name: v$0, persistentVolumeClaim: {claimName: c$1}},", i, random_.Below(kClaimNames));
  }
  return Document("v1", "Pod", Substitute("name: $0, uid: u$1, $2", name, ++serial_, metadata),
                  Cat("spec: {", spec, "]}"));
}

std::string Manifests::BoundPod(const std::string& name) {
  const std::string metadata = PodMetadata(-1, AnyApp());
  // Nobody allocates the claims of a pod that comes bound.
  const bool uses_devices = std::exchange(uses_devices_, false);
  const std::string spec = PodSpec(-1, "");
  uses_devices_ = uses_devices;
  return Document("v1", "Pod", Substitute("name: $0, uid: u$1, $2", name, ++serial_, metadata),
                  Cat("spec: {", spec, "nodeName: ", AnyNodeName(), "}"));
}

std::string Manifests::PodGroup(int group) {
  const int minimum = random_.Between(2, 4);
  const auto document = [&](const char* version, const std::string& spec) {
    return Document(version, "PodGroup", Cat("name: g", group), Cat("spec: {", spec, "}"));
  };
  const std::string plain = Cat("minMember: ", minimum);
  switch (group) {
    case kNaglfar:
      return document("naglfar.pingcap.com/v1", plain + ", scheduleTimeout: 30s");
    case kNestedNaglfar:
      return document("naglfar.pingcap.com/v1", plain + ", subGroups: {left: {minMember: 2}, right: {minMember: 1}}");
    case kSchedulerPlugins:
      return document("scheduling.x-k8s.io/v1alpha1", plain + ", scheduleTimeoutSeconds: 10");
    case kSchedulerPluginsOld:
      return document("scheduling.sigs.k8s.io/v1alpha1", plain);
    case kVolcano:
      return document("scheduling.volcano.sh/v1beta1",
                      plain + (random_.Percent(50) ? ", minTaskMember: {chief: 1, worker: 1}" : ""));
    default:
      std::string spec = Cat("schedulingPolicy: {gang: {minCount: ", minimum, "}}");
      if (random_.Percent(50)) spec += ", schedulingConstraints: {topology: [{key: zone}]}";
      if (random_.Percent(50)) spec += ", disruptionMode: PodGroup";
      return document("scheduling.k8s.io/v1alpha2", spec);
  }
}

std::string Manifests::Claim(const std::string& name) {
  return Document("v1", "PersistentVolumeClaim", Cat("name: ", name, ", uid: u", ++serial_), ClaimSpec());
}

std::string Manifests::ChangedClaim(const std::string& name) {
  return Document("v1", "PersistentVolumeClaim", "name: " + name, ClaimSpec());
}

std::string Manifests::Volume(const std::string& name) {
  const int serial = ++serial_;
  const std::string storage_class = random_.OneOf({"local", "local", "local", "lazy", "eager"});
  const std::string spec = VolumeSpec(random_.Percent(75) ? AnyNodeName() : "");
  return Document("v1", "PersistentVolume", Cat("name: ", name.empty() ? Cat("pv", serial) : name, ", uid: u", serial),
                  Substitute("spec: {storageClassName: $0, persistentVolumeReclaimPolicy: $1, $2}", storage_class,
                             random_.OneOf({"Retain", "Delete"}), spec));
}

std::string Manifests::VolumeFor(const Effect& provision) {
  return Document(
      "v1", "PersistentVolume", Cat("name: pv", ++serial_),
      Substitute("spec: {storageClassName: $0, persistentVolumeReclaimPolicy: Delete, $1, "
                 "claimRef: {namespace: default, name: $2}}",
                 provision.node.empty() ? "eager" : "lazy", VolumeSpec(provision.node), provision.claim.name));
}

std::string Manifests::Queue(int number) {
  const int deserved = random_.Between(0, 6);
  std::string spec = Cat("weight: ", random_.Between(1, 3), ", deserved: {cpu: ", deserved, "},");
  if (number < 2) spec += Cat("parent: q", kQueueNames - 1, ",");
  if (random_.Percent(40)) spec += Cat("capability: {cpu: ", deserved + random_.Between(1, 4), "},");
  if (random_.Percent(15)) spec += Cat("guarantee: {resource: {cpu: ", deserved / 2, "}},");
  if (random_.Percent(15)) spec += random_.OneOf({"reclaimable: false", "state: Closed"});
  return Document("scheduling.volcano.sh/v1beta1", "Queue", Cat("name: q", number), Cat("spec: {", spec, "}"));
}

std::string Manifests::Budget() {
  const std::string app = AnyApp();
  return Document(
      "policy/v1", "PodDisruptionBudget", "name: " + app,
      Substitute("spec: {selector: {matchLabels: {app: $0}}, minAvailable: $1}", app, random_.Between(1, 3)));
}

// Its times are further apart than a site needs to come to rest.
std::string Manifests::CronJob(const std::string& name) {
  const std::string pod = PodSpec(-1, AnyPriorityClass());
  const std::string policy = random_.OneOf({"Allow", "Forbid", "Replace"});
  const std::string more = random_.OneOf({"", "", "suspend: true,", "startingDeadlineSeconds: 300,"});
  return Document(
      "batch/v1", "CronJob", "name: " + name,
      Substitute("spec: {schedule: '1,31 * * * *', concurrencyPolicy: $0, successfulJobsHistoryLimit: 0, $1 "
                 "jobTemplate: {spec: {template: {metadata: {labels: {app: $2}}, spec: {$3 restartPolicy: Never}}}}}",
                 policy, more, name, pod));
}

ObjectRef Manifests::WorkloadRef(int number) {
  constexpr const char* kKinds[kWorkloadNames] = {"Deployment", "StatefulSet", "Job", "DaemonSet"};
  return {kKinds[number], "default", Cat("w", number)};
}

std::string Manifests::Workload(int number) {
  const auto [kind, namespace_name, name] = WorkloadRef(number);
  const int group = kind != "DaemonSet" && random_.Percent(40) ? AnyGroup() : -1;
  const std::string metadata = PodMetadata(group, name);
  std::string pod = PodSpec(group, AnyPriorityClass());
  if (random_.Percent(20)) pod += Cat("nodeName: ", AnyNodeName(), ",");
  std::string spec = Substitute("selector: {matchLabels: {app: $0}},", name);
  const int replicas = random_.Between(0, 4);
  if (kind == "Job") {
    // Its template cannot change, so another template is another Job.
    if (job_.empty() || random_.Percent(50)) {
      job_ = Cat("uid: u", ++serial_);
      job_spec_ = Substitute("completions: 4, $0 template: {metadata: {$1}, spec: {$2 restartPolicy: Never}}",
                             random_.OneOf({"", "completionMode: Indexed, backoffLimitPerIndex: 1,",
                                            "podReplacementPolicy: Failed, ttlSecondsAfterFinished: 5,",
                                            "activeDeadlineSeconds: 60, backoffLimit: 2,"}),
                             metadata, pod);
    }
    return Document("batch/v1", kind, Cat("name: ", name, ", ", job_),
                    Substitute("spec: {parallelism: $0, $1}", replicas, job_spec_));
  }
  if (kind != "DaemonSet") spec += Cat("replicas: ", replicas, ",");
  if (random_.Percent(25)) spec += "minReadySeconds: 3,";
  if (random_.Percent(50)) {
    spec += kind == "StatefulSet" ? "updateStrategy: {rollingUpdate: {partition: 1}},"
            : kind == "DaemonSet" ? "updateStrategy: {rollingUpdate: {maxSurge: 1, maxUnavailable: 0}},"
                                  : random_.OneOf({"strategy: {type: Recreate},",
                                                   "strategy: {rollingUpdate: {maxUnavailable: 2}},", "paused: true,"});
  }
  if (kind == "StatefulSet") {
    spec += Cat("serviceName: s, podManagementPolicy: ", random_.OneOf({"OrderedReady", "Parallel"}), ",");
    spec += Cat("volumeClaimTemplates: [{metadata: {name: data}, ", ClaimSpec(), "}],");
  }
  return Document("apps/v1", kind, "name: " + name,
                  Substitute("spec: {$0 template: {metadata: {$1}, spec: {$2}}}", spec, metadata, pod));
}

}  // namespace berth::test
