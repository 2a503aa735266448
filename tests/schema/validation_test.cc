#include "tests/schema/reading.h"

namespace berth::schema {
namespace {

std::string WithNodeTerm(std::string_view term) {
  return PodText(Cat("affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [",
                     term, "]}}}"));
}

std::string WithSpread(std::string_view fields) {
  return PodText(
      Cat("topologySpreadConstraints: [{topologyKey: zone, whenUnsatisfiable: ScheduleAnyway, ", fields, "}]"));
}

TEST(Validation, TypesAndNames) {
  ExpectErrors({
      {"{apiVersion: v1, Kind: Pod}", "Kind: unknown field; did you mean kind?"},
      {"{kind: Pod}", "apiVersion: is required"},
      {"{apiVersion: v1, kind: Node}", "Node: metadata.name: is required"},
      {"{apiVersion: v1, kind: Node, metadata: {name: Edge_1}}", "\"Edge_1\" is not a valid name"},
      {"{apiVersion: v1, kind: Node, metadata: {name: \"a\\e[2J\"}}", "Node \"a\\u001b[2J\": metadata.name"},
      {"{apiVersion: v1, kind: Node, metadata: {name: n}}", "not the boolean false; put it in quotes"},
      {ObjectText("v1", "Deployment", ""), "there is no Deployment in v1; use apps/v1"},
      {ObjectText("app/v1", "Deployment", ""), "there is no Deployment in app/v1"},
      {ObjectText("apps/v1", "Deploymnet", ""), "did you mean Deployment?"},
      {ObjectText("v1", "pod", ""), "did you mean Pod?"},
      {ObjectText("kubescheduler.config.k8s.io/v1", "KubeSchedulerConfiguration", ""),
       "pass it as the scheduler's configuration"},
      {PodText("", "", "namespace: a.b"), "metadata.namespace: \"a.b\" is not a valid name"},
      {PodText("", "", "labels: {version: 2}"), "labels.version: must be a string, not the number 2; put it in quotes"},
      {PodText("", "", "labels: {a/b/c: d}"), "labels[\"a/b/c\"]: \"a/b/c\" is not a valid key"},
      {PodText("nodeSelector: {disk: 'fast ssd'}"), "is not a valid label value"},
      {PodText("priority: 2147483648"), "spec.priority: must be a whole number"},
      {PodText("tolerations: {key: a}"), "must be a list, not a mapping"},
  });
  EXPECT_THAT(
      NamesIn("{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: 'system:Reader'}}"),
      ElementsAre("ClusterRole system:Reader"));
  EXPECT_THAT(NamesIn(ObjectText("batch.volcano.sh/v1alpha1", "Job", "spec: {tasks: []}")),
              ElementsAre("Job.batch.volcano.sh x"));
}

TEST(Validation, ContainersAndResources) {
  ExpectErrors({
      {ObjectText("v1", "Pod", ""), "spec: is required"},
      {ObjectText("v1", "Pod", "spec: {containers: []}"), "spec.containers: must not be empty"},
      {ObjectText("v1", "Pod", "spec: {containers: [null]}"), "spec.containers[0].name: is required"},
      {PodText("initContainers: [{name: c, image: i}]"), "initContainers[0].name: \"c\" is used twice"},
      {PodText("", "resources: {requests: {cpu: -1m}}"), "must not be negative"},
      {PodText("", "resources: {requests: {memroy: 1}}"), "did you mean memory?"},
      {PodText("", "resources: {limits: {gpu: 1}}"), "need a domain"},
      {PodText("", "resources: {requests: {cpu: 2}, limits: {cpu: 1500m}}"),
       "request of 2 is above the limit of 1500m"},
      {PodText("", "resources: {limits: {a.com/gpu: 0.5}}"), "must be a whole number"},
      {PodText("", "resources: {requests: {a.com/gpu: 1}, limits: {a.com/gpu: 2}}"), "must equal the limit"},
      {PodText("resources: {requests: {cpu: 1}}", "resources: {requests: {cpu: 2}}"),
       "is below the 2 that the containers request"},
      {PodText("resources: {limits: {a.com/gpu: 1}}"), "only cpu, memory and huge pages"},
      {PodText("", "ports: [{containerPort: 80, hostPort: 65536}]"), "from 0 to 65535"},
      {PodText("", "ports: [{containerPort: 80, protocol: tcp}]"), "did you mean TCP?"},
      {PodText("", "ports: [{containerPort: 1, hostPort: 80}, {containerPort: 2, hostPort: 80}]"), "80 is used twice"},
      {PodText("hostNetwork: true", "ports: [{containerPort: 80, hostPort: 81}]"), "must equal containerPort"},
  });
}

TEST(Validation, Constraints) {
  ExpectErrors({
      {WithNodeTerm(""), "nodeSelectorTerms: must not be empty"},
      {WithNodeTerm("{matchExpressions: [{key: a, values: [b]}]}"), "operator: is required"},
      {WithNodeTerm("{matchExpressions: [{key: a, operator: In}]}"), "values: is required"},
      {WithNodeTerm("{matchExpressions: [{key: a, operator: Exists, values: [b]}]}"), "must be empty"},
      {WithNodeTerm("{matchExpressions: [{key: a, operator: Gt, values: ['1', '2']}]}"), "must be one"},
      {WithNodeTerm("{matchFields: [{key: spec.x, operator: In, values: [b]}]}"), "is not one of metadata.name"},
      {PodText("affinity: {nodeAffinity: {preferredDuringSchedulingIgnoredDuringExecution: [{weight: 101}]}}"),
       "from 1 to 100"},
      {PodText("affinity: {podAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{}]}}"),
       "topologyKey: is required"},
      {WithSpread("maxSkew: 0"), "maxSkew: must be a whole number from 1"},
      {WithSpread("maxSkew: 1, minDomains: 2"), "needs whenUnsatisfiable: DoNotSchedule"},
      {WithSpread("maxSkew: 1, matchLabelKeys: [a]"), "needs a labelSelector"},
      {WithSpread("maxSkew: 1, labelSelector: {matchExpressions: [{key: a, operator: Gt, values: ['1']}]}"),
       "\"Gt\" is not one of"},
      {PodText("tolerations: [{effect: NoSchedule}]"), "must be Exists when there is no key"},
      {PodText("tolerations: [{key: a, effect: Unset}]"), "is not one of NoSchedule, PreferNoSchedule, NoExecute"},
      {PodText("nodeName: a, schedulingGates: [{name: g}]"), "while there are schedulingGates"},
  });
}

TEST(Validation, OtherKinds) {
  ExpectErrors({
      {ObjectText("v1", "Node", "spec: {taints: [{key: a}]}"), "effect: is required"},
      {ObjectText("v1", "PersistentVolumeClaim", "spec: {accessModes: [ReadWriteOnce]}"),
       "spec.resources.requests.storage: is required"},
      {ObjectText("v1", "PersistentVolume", "spec: {accessModes: [ReadWriteOnce], capacity: {storage: 1}, local: {}}"),
       "required for a local volume"},
      {ObjectText("scheduling.k8s.io/v1", "PriorityClass", "value: 1000000001"), "to 1000000000"},
      {ObjectText("policy/v1", "PodDisruptionBudget", "spec: {minAvailable: 1, maxUnavailable: 1}"),
       "beside minAvailable"},
      {ObjectText("policy/v1", "PodDisruptionBudget", "spec: {minAvailable: 101%}"), "from 0% to 100%"},
      {WorkloadText("apps/v1", "Deployment", ""), "spec.selector.matchLabels: is required"},
      {WorkloadText("apps/v1", "Deployment", "selector: {matchLabels: {app: b}}"), "do not match spec.selector"},
      {WorkloadText("apps/v1", "DaemonSet", "selector: {matchExpressions: [{key: app, operator: NotIn, values: [a]}]}"),
       "do not match"},
      {WorkloadText("v1", "ReplicationController", "replicas: -1"), "spec.replicas: must be a whole number from 0"},
      {WorkloadText("batch/v1", "Job", ""), "must be Never or OnFailure in a Job"},
      {ObjectText("naglfar.pingcap.com/v1", "PodGroup", "spec: {scheduleTimeout: 100}"), "is not a duration"},
      {ObjectText("naglfar.pingcap.com/v1", "PodGroup", "spec: {subGroups: {a.b: {}}}"), "without '.'"},
      {ObjectText("scheduling.k8s.io/v1beta1", "PodGroup", "spec: {schedulingPolicy: {}}"), "either gang or basic"},
  });
}

TEST(Warnings, NameTheSlipAndTheLikelyField) {
  constexpr std::string_view kSelector = "selector: {matchLabels: {app: a}}, ";
  const Expectations cases = {
      {PodText("nodeSelecter: {a: b}"),
       "Pod default/x: spec.nodeSelecter: unknown field, ignored; did you mean nodeSelector?"},
      {PodText("nodename: a"), "did you mean nodeName?"},
      {PodText("schedulingGruop: {}"), "did you mean schedulingGroup?"},
      {PodText("", "resources: {request: {cpu: 1}}"), "did you mean requests?"},
      {PodText("", "resources: {cpu: 1}"), "resources.cpu: unknown field"},
      {PodText("", "resources: {limits: {memory: 512m}}"), "did you mean 512Mi?"},
      {PodText("", "nodeSelector: {a: b}"), "it belongs in a pod's spec"},
      {PodText("", "", "lables: {a: b}"), "did you mean labels?"},
      {PodText("affinity: {nodeAffinity: {requiredDuringSchedulingRequiredDuringExecution: {}}}"),
       "did you mean requiredDuringSchedulingIgnoredDuringExecution?"},
      {WithSpread("maxSkew: 1, labelSelector: {app: a}"), "labels belong in matchLabels"},
      {WorkloadText("apps/v1", "Deployment", Cat(kSelector, "tolerations: []")), "it belongs in a pod's spec"},
      {WorkloadText("apps/v1", "Deployment", Cat(kSelector, "minReadySecond: 5")), "did you mean minReadySeconds?"},
      {WorkloadText("apps/v1", "StatefulSet", Cat(kSelector, "updateStrategy: {rollingUpdate: {maxUnavailable: 2}}")),
       "maxUnavailable: is ignored"},
      {ObjectText("scheduling.x-k8s.io/v1alpha1", "PodGroup", "spec: {minMembers: 2}"), "did you mean minMember?"},
      {ObjectText("example.com/v1", "PodGroup", ""), "not a PodGroup dialect"},
  };
  for (const auto& [text, message] : cases)
    EXPECT_THAT(ReadAll(text, kOnlyWarn).warnings, ElementsAre(HasSubstr(std::string(message)))) << text;
}

TEST(Warnings, SpareRealFields) {
  for (const std::string& text :
       {PodText("hostname: h, hostPID: true, os: {name: linux}, ephemeralContainers: [], aFieldOfALaterRelease: 1, "
                "tolerations: [{operator: Exists, tolerationSeconds: 5}]",
                "env: [], resizePolicy: [], restartPolicyRules: [], resources: {claims: []}, ports: [{name: p, "
                "containerPort: 1}]",
                "generation: 1, finalizers: [], creationTimestamp: null"),
        WorkloadText(
            "apps/v1", "Deployment",
            "selector: {matchLabels: {app: a}}, strategy: {rollingUpdate: {maxSurge: 25%}}}, status: {replicas: 1"),
        ObjectText("v1", "PersistentVolumeClaim",
                   "spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1}, limits: {storage: 2}}}, "
                   "status: {capacity: {}}"),
        PodText("hostnameOverride: h"),
        WorkloadText("batch/v1", "Job", "scheduling: {}, manualSelector: false", "restartPolicy: Never"),
        ObjectText("v1", "Node", "status: {declaredFeatures: [], features: {}}"),
        ObjectText("storage.k8s.io/v1", "CSIDriver", "spec: {preventPodSchedulingIfMissing: true}"),
        ObjectText("scheduling.k8s.io/v1beta1", "PodGroup", "spec: {schedulingPolicy: {basic: {}}, workloadRef: {}}"),
        ObjectText("v1", "Namespace", "spec: {finalizers: []}, status: {phase: Active}")}) {
    EXPECT_THAT(ReadAll(text).warnings, IsEmpty()) << text;
  }
}

}  // namespace
}  // namespace berth::schema
