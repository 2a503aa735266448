// What a new manifest is refused for, and a stored one is not.
#include "schema/base/limits.h"
#include "schema/base/scalars.h"
#include "schema/config/configuration.h"
#include "tests/schema/reading.h"

namespace berth::schema {
namespace {

using testing::Not;

void ExpectRefusedUnlessStored(Expectations cases) {
  ExpectErrors(cases);
  for (const auto& [text, message] : cases)
    EXPECT_EQ(ReadAll(text, kStored).manifests.size(), 1) << text.substr(0, 500);
}

std::string DeploymentText(std::string_view spec, std::string_view pod_spec = "") {
  return WorkloadText("apps/v1", "Deployment", Cat("selector: {matchLabels: {app: a}}, ", spec), pod_spec);
}

std::string ClaimSpecText(std::string_view fields) {
  return Cat("spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1}}, ", fields, "}");
}

std::string VolumeText(std::string_view fields) {
  return ObjectText("v1", "PersistentVolume",
                    Cat("spec: {accessModes: [ReadWriteOnce], capacity: {storage: 1}, ", fields, "}"));
}

std::string WithName(std::string text, std::string_view name) { return text.replace(text.find("name: x"), 7, name); }

TEST(NearMisses, AreRefusedOrOnRequestWarnedOf) {
  const Expectations cases = {
      {PodText("nodeSelecter: {a: b}"), "did you mean nodeSelector?"},
      {PodText("node_selector: {a: b}"), "did you mean nodeSelector?"},
      {PodText("", "resource: {}"), "did you mean resources?"},
      {PodText("volumes: [{name: v, persistentVolumeClaims: {}}]"), "did you mean persistentVolumeClaim?"},
      {PodText("volumes: [{name: v, gcePersistantDisk: {}}]"), "did you mean gcePersistentDisk?"},
      {DeploymentText("", "toleration: []"), "did you mean tolerations?"},
      {DeploymentText("replica: 3"), "did you mean replicas?"},
      {DeploymentText("stratgy: {}"), "did you mean strategy?"},
      {DeploymentText("nodeSelector: {a: b}"), "it belongs in a pod's spec"},
      {ObjectText("v1", "Node", "spec: {taint: []}"), "did you mean taints?"},
      {ObjectText("v1", "Node", "status: {allocateable: {}}"), "did you mean allocatable?"},
      {VolumeText("nodeAfinity: {}"), "did you mean nodeAffinity?"},
      {ObjectText("v1", "PersistentVolumeClaim", ClaimSpecText("storageClassname: a")),
       "did you mean storageClassName?"},
      {ObjectText("policy/v1", "PodDisruptionBudget", "spec: {minAvaliable: 1}"), "did you mean minAvailable?"},
      {ObjectText("scheduling.volcano.sh/v1beta1", "PodGroup", "spec: {minMembers: 2}"), "did you mean minMember?"},
  };
  ExpectRefusedUnlessStored(cases);
  for (const auto& [text, hint] : cases) {
    EXPECT_THAT(ReadAll(text, kOnlyWarn).warnings, ElementsAre(HasSubstr(Cat("unknown field, ignored; ", hint))));
  }
  // It resembles nothing, so it may be a field of a later Kubernetes.
  EXPECT_THAT(ReadAll(PodText("affinity: {rackAwareness: {}}")).warnings, ElementsAre(HasSubstr("unknown field")));
}

std::string CronJobSpec(std::string_view pod_fields) {
  return Cat("spec: {schedule: '@daily', jobTemplate: {spec: {template: {spec: {restartPolicy: Never, ",
             "containers: [{name: main, image: i}], ", pod_fields, "}}}}}");
}

TEST(HostFields, MustBeTextWhereKubernetesWantsText) {
  EXPECT_EQ(ErrorOf("apiVersion: v1\nkind: ConfigMap\nmetadata: {name: x}\ndata:\n  port: 0042\n"),
            "f:5:9: ConfigMap default/x: data.port: must be a string, not the number 34; put it in quotes");
  constexpr std::string_view kInit = "initContainers: [{name: i, image: i, args: [1.10]}]";
  ExpectRefusedUnlessStored({
      {PodText("", "env: [{name: PIN, value: 0042}]"), "containers[0].env[0].value: must be a string"},
      {PodText("", "env: [{value: a}]"), "env[0].name: is required"},
      {PodText("", "env: {A: b}"), "env: must be a list"},
      {PodText("", "command: [sleep, 10]"), "command[1]: must be a string"},
      {PodText("", "command: sleep 10"), "command: must be a list"},
      {PodText("", "livenessProbe: {exec: {command: [true]}}"), "exec.command[0]: must be a string"},
      {PodText("", "lifecycle: {preStop: {exec: {command: [sleep, 5]}}}"), "exec.command[1]: must be a string"},
      {PodText("dnsConfig: {options: [{name: ndots, value: 2}]}"), "options[0].value: must be a string"},
      {PodText(kInit), "initContainers[0].args[0]: must be a string"},
      {DeploymentText("", kInit), "template.spec.initContainers[0].args[0]: must be a string"},
      {ObjectText("batch/v1", "CronJob", CronJobSpec(kInit)), "args[0]"},
      {ObjectText("v1", "ConfigMap", "data: {country: NO}"), "data.country: must be a string, not the boolean false"},
      {ObjectText("storage.k8s.io/v1", "StorageClass", "provisioner: p, parameters: {iops: 010}"), "parameters.iops"},
      {VolumeText("csi: {driver: d, volumeHandle: h, volumeAttributes: {v: 4.10}}"), "volumeAttributes.v"},
  });
  ReadOne(PodText("", "env: [{name: PIN, value: '0042'}, {name: EMPTY, value: }], args: ['1.10']"));
}

TEST(HostFields, AMountMustNameAVolume) {
  constexpr std::string_view kMounts =
      "initContainers: [{name: i, image: i, volumeMounts: [{name: data, mountPath: /d}]}]";
  ExpectRefusedUnlessStored({
      {PodText(kMounts), "volumeMounts[0].name: the pod has no volume named \"data\""},
      {DeploymentText("", kMounts), "no volume named \"data\""},
      {PodText("", "volumeDevices: [{name: data, devicePath: /d}]"), "no volume named \"data\""},
      {PodText("volumes: [{name: data}]", "volumeMounts: [{name: data}]"), "mountPath: is required"},
  });
  ReadOne(PodText(Cat(kMounts, ", volumes: [{name: data}]")));
  ReadOne(WorkloadText("apps/v1", "StatefulSet",
                       Cat("selector: {matchLabels: {app: a}}, volumeClaimTemplates: [{metadata: {name: data}, ",
                           ClaimSpecText(""), "}]"),
                       kMounts));
}

TEST(Secrets, ASlipInTheKindIsRefused) {
  ExpectRefusedUnlessStored({
      {ObjectText("v1", "secret", ""), "did you mean Secret?"},
      {ObjectText("v1", "Secrets", ""), "did you mean Secret?"},
      {ObjectText("v1", "Secert", ""), "did you mean Secret?"},
      {ObjectText("core/v1", "secret", ""), "did you mean Secret?"},
      {ObjectText("core/v1", "Secret", ""), "there is no Secret in core/v1; use v1"},
      {ObjectText("v1", "Configmap", ""), "did you mean ConfigMap?"},
      {ObjectText("scheduling.volcano.sh/v1beta1", "Podgroup", ""), "did you mean PodGroup?"},
  });
  ReadOne(ObjectText("vault.example.com/v1", "Secret", ""));
  ReadOne(ObjectText("resource.k8s.io/v1alpha2", "ResourceClass", ""));
}

TEST(Secrets, NoMessageQuotesTheirText) {
  const auto messages = [](std::string_view text, bool keep) {
    const absl::StatusOr<ReadResult> result = ReadManifests(text, {.keep_secrets = keep});
    return result.ok() ? testing::PrintToString(result->warnings) : std::string(result.status().message());
  };
  for (const char* head :
       {"kind: Secret\nmetadata:\n  name: s\n", "kind: secret\nmetadata:\n  name: s\n", "metadata:\n  name: s\n"}) {
    for (const char* body : {"stringData:\n  p: *7734", "stringData:\n  p: 7734", "stringData: a7734", "data: [a7734]",
                             "data:\n  p: \"a7734", "data:\n  p: @7734", "data:\n  p: a7734: b", "data:\n  p: {7734}x",
                             "data:\n  p: !!binary 7734*", "data:\n  p: a7734\xff", "data:\n  p: \"\\q7734\"",
                             "data: {p: a,7734,7734}", "data: {p: a,7734: 1}", "  annotations:\n    p: 7734",
                             "  annotations:\n    7734!: a", "  labels:\n    p: 7734!", "  creationTimestamp: a7734"}) {
      const std::string text = Cat("apiVersion: v1\n", head, body, "\n");
      EXPECT_NE(messages(text, true), "{}") << text;
      for (const bool keep : {false, true}) EXPECT_THAT(messages(text, keep), Not(HasSubstr("7734"))) << text;
      EXPECT_THAT(ReadConfiguration(text, "f").status().ToString(), Not(HasSubstr("7734"))) << text;
    }
  }
  for (const char* text :
       {R"({"apiVersion":"v1","kind":"Secret","data":{"p":a7734 "q"}})", R"({} {"kind":"Secret","data":{"p":*7734}})",
        R"({"apiVersion":"v1","kind":"SecretList","items":[{"metadata":{"name":"s"},"data":{"p":7734}}]})"}) {
    EXPECT_THAT(messages(text, true), AllOf(StartsWith("input:1:"), Not(HasSubstr("7734"))));
  }
  EXPECT_EQ(messages("apiVersion: v1\nkind: Secret\nmetadata: {name: s}\nstringData:\n  p: 7734\n", true),
            "input:5:6: Secret default/s: stringData.*: must be a string, not a number; put it in quotes");
}

TEST(Secrets, ThatAreSkippedAreCounted) {
  const std::string secret = ObjectText("v1", "Secret", "");
  const std::string text = Repeated(secret + "\n---\n", kMaxWarnings + 1);
  const auto drop = [](Manifest) {};
  EXPECT_EQ(ForEachManifest(text, {}, drop)->skipped_secrets, kMaxWarnings + 1);
  EXPECT_EQ(ForEachManifest(text, kStored, drop)->skipped_secrets, 0);
  EXPECT_THAT(ReadManifest(*Json::Parse(secret), {}).status().ToString(), HasSubstr("stored only on request"));
}

TEST(Sizes, AreThoseOfAnApiServer) {
  const auto job = [](size_t name_size, std::string_view spec) {
    return WithName(WorkloadText("batch/v1", "Job", spec, "restartPolicy: Never"),
                    Cat("name: ", std::string(name_size, 'j')));
  };
  const auto annotated = [](size_t bytes) {
    return PodText("", "", Cat("annotations: {a: ", std::string(bytes - 1, 'v'), "}"));
  };
  const auto generated = [](std::string_view prefix) { return WithName(PodText(), Cat("generateName: ", prefix)); };
  ExpectRefusedUnlessStored({
      {job(64, ""), "at most 63 bytes in a Job"},
      {job(61, "completionMode: Indexed, completions: 11"), "would give a pod the host name"},
      {WithName(ObjectText("batch/v1", "CronJob", CronJobSpec("")), Cat("name: ", std::string(53, 'j'))),
       "at most 52 bytes"},
      {WithName(WorkloadText("apps/v1", "StatefulSet", "selector: {matchLabels: {app: a}}"), "name: a.b"),
       "not a valid name"},
      {annotated(kMaxAnnotationsBytes + 1), "metadata.annotations: are larger than the limit of 256 KiB"},
  });
  for (const std::string& text :
       {job(63, ""), job(64, "manualSelector: true"), job(61, "completionMode: Indexed, completions: 10"),
        annotated(kMaxAnnotationsBytes), generated(std::string(253, 'p')), generated(std::string(252, 'p') + "-")}) {
    ReadOne(text);
  }
  ExpectErrors({{generated(std::string(254, 'p')), "does not begin a valid name"}});
  for (const char* text : {"1500us", "1500\u00b5s", "1500\u03bcs"})
    EXPECT_EQ(ParseDurationMs(text).value_or(0), 2) << text;
}

TEST(LaterFields, AreReadAndChecked) {
  constexpr std::string_view kGold = "volumeAttributesClassName: gold";
  const auto claim = [](std::string_view fields) {
    return ObjectText("v1", "PersistentVolumeClaim", ClaimSpecText(fields));
  };
  const auto ephemeral = [](std::string_view fields) {
    return PodText(Cat("volumes: [{name: v, ephemeral: {volumeClaimTemplate: {", ClaimSpecText(fields), "}}}]"));
  };
  const auto budget = [](std::string_view policy) {
    return ObjectText("policy/v1", "PodDisruptionBudget",
                      Cat("spec: {minAvailable: 1, unhealthyPodEvictionPolicy: ", policy, "}"));
  };
  EXPECT_EQ(ReadOne(claim(kGold)).body.AsPersistentVolumeClaim()->spec->volume_attributes_class_name, "gold");
  EXPECT_EQ(ReadOne(ephemeral(kGold)).body.AsPod()->spec->volumes.at(0)->ephemeral->spec->volume_attributes_class_name,
            "gold");
  EXPECT_EQ(ReadOne(VolumeText(kGold)).body.AsPersistentVolume()->volume_attributes_class_name, "gold");
  EXPECT_EQ(ReadOne(budget("AlwaysAllow")).body.AsPodDisruptionBudget()->unhealthy_pod_eviction_policy,
            fb::UnhealthyPodEvictionPolicy::AlwaysAllow);
  ExpectRefusedUnlessStored({
      {claim("volumeAttributesClassName: Gold"), "is not a valid name"},
      {ephemeral("volumeAttributesClassName: [gold]"), "must be a string"},
      {VolumeText("volumeAttributesClassName: ''"), "must not be empty"},
      {VolumeText("volumeAttributesClassName: 1"), "must be a string"},
      {budget("Always"), "is not one of IfHealthyBudget, AlwaysAllow"},
  });
  const ReadResult stored = ReadAll(budget("Always"), kStored);
  const fb::PodDisruptionBudgetT& body = *stored.manifests.at(0).object->body.AsPodDisruptionBudget();
  EXPECT_EQ(body.unhealthy_pod_eviction_policy, fb::UnhealthyPodEvictionPolicy::IfHealthyBudget);
  EXPECT_EQ(body.min_available->value, 1);
}

TEST(NullAmounts, AreZero) {
  const auto requests = [](std::string_view resources, const ReadOptions& options) {
    const ReadResult result = ReadAll(PodText("", Cat("resources: {", resources, "}")), options);
    return Listed(result.manifests.at(0).object->body.AsPod()->spec->containers.at(0)->resources->requests);
  };
  EXPECT_EQ(requests("requests: {cpu: null}, limits: {cpu: 2}", {}), "cpu=0");
  EXPECT_EQ(requests("requests: {cpu: null}, limits: {cpu: 2}", kStored), "cpu=0");
  ExpectErrors({{PodText("", "resources: {requests: {cpu: 1}, limits: {cpu: null}}"), "above the limit of 0"}});
  EXPECT_EQ(requests("requests: {cpu: 1}, limits: {cpu: null}", kStored), "cpu=1000");
  EXPECT_FALSE(ReadManifests(PodText("", "resources: {requests: {cpu: 2}, limits: {cpu: 1}}"), kStored).ok());
}

}  // namespace
}  // namespace berth::schema
