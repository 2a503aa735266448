#include "tests/workloads/site.h"

namespace berth::test {
namespace {

std::string QuotaYaml(std::string_view hard, std::string_view more = "") {
  return Cat("{apiVersion: v1, kind: ResourceQuota, metadata: {name: q}, spec: {hard: {", hard, "}", more, "}}\n---\n");
}

std::string QuotaPod(std::string_view name, std::string_view resources = "", std::string_view spec = "",
                     std::string_view labels = "") {
  return Cat("{apiVersion: v1, kind: Pod, metadata: {name: ", name, ", labels: {", labels,
             "}}, spec: {containers: [{name: main, image: v1, resources: {", resources, "}}]", spec, "}}\n---\n");
}

std::string QuotaGroup(std::string_view name, int minimum) {
  return Cat("{apiVersion: scheduling.x-k8s.io/v1alpha1, kind: PodGroup, metadata: {name: ", name,
             "}, spec: {minMember: ", minimum, "}}\n---\n");
}

std::string QuotaJob(std::string_view name, int pods, std::string_view group, std::string_view cpu = "100m") {
  return Cat("{apiVersion: batch/v1, kind: Job, metadata: {name: ", name, "}, spec: {parallelism: ", pods,
             ", completions: ", pods, ", template: {metadata: {labels: {scheduling.x-k8s.io/pod-group: '", group,
             "'}}, spec: {restartPolicy: Never, containers: [{name: main, image: ", name,
             ", resources: {requests: {cpu: ", cpu, "}}}]}}}}\n---\n");
}

std::string Used(Site& site) { return site.Get("ResourceQuota", "q").At("status").At("used").ToJson(); }
std::string RefusalOf(Site& site, const std::string& yaml) { return std::string(site->Apply(yaml).message()); }

void FinishBoundPods(Site& site) {
  for (const std::string& pod : site.Pods(PodState::kBound)) site.Tell(pod, {}, PodPhase::kSucceeded);
}

TEST(Quota, RefusesThePodThatWouldExceedIt) {
  Site site(Site::Store::kDiskReopenedAlways);
  site.Apply(QuotaYaml("requests.memory: 1Gi") + QuotaPod("a", "requests: {memory: 600Mi}"));
  EXPECT_EQ(RefusalOf(site, QuotaPod("b", "requests: {memory: 700Mi}")),
            "Pod default/b is forbidden: exceeded quota: q, requested: requests.memory=700Mi, "
            "used: requests.memory=600Mi, limited: requests.memory=1Gi");
  EXPECT_THAT(RefusalOf(site, QuotaPod("b")), HasSubstr("failed quota: q: must specify requests.memory for: main"));
  EXPECT_THAT(RefusalOf(site, QuotaPod("a", "requests: {memory: 2Gi}")), HasSubstr("exceeded quota"));
  EXPECT_EQ(Used(site), R"({"requests.memory":"600Mi"})");

  // A quota that is lowered evicts nothing, and lets pods change that do not grow.
  site.Apply(QuotaYaml("requests.memory: 1Mi") + QuotaPod("a", "requests: {memory: 600Mi}", "", "new: label"));
  site.Delete("Pod", "a");
  EXPECT_EQ(Used(site), R"({"requests.memory":"0"})");
}

TEST(Quota, CountsAsKubernetesDoes) {
  Site site;
  site.Apply(
      QuotaYaml(
          "pods: 9, count/pods: 9, cpu: 9, limits.cpu: 8500m, requests.example.com/gpu: 9, requests.storage: 9Gi, "
          "gold.storageclass.storage.k8s.io/persistentvolumeclaims: 9, services.nodeports: 9, configmaps: 9, "
          "count/widgets.example.com: 9") +
      QuotaPod("a", "requests: {cpu: 250m}, limits: {cpu: 1, example.com/gpu: 2}",
               ", initContainers: [{name: init, image: v1, resources: {limits: {cpu: 1500m}}}], volumes: [{name: v, "
               "ephemeral: {volumeClaimTemplate: {spec: {storageClassName: gold, accessModes: [ReadWriteOnce], "
               "resources: {requests: {storage: 5Gi}}}}}}]") +
      PodYaml("name: done", PodSpecYaml("v1"), "{phase: Succeeded}") +
      "{apiVersion: v1, kind: Service, metadata: {name: s}, spec: {type: NodePort, ports: [{port: 1}, {port: "
      "2}]}}\n---\n"
      "{apiVersion: v1, kind: ConfigMap, metadata: {name: c}}\n---\n"
      "{apiVersion: example.com/v1, kind: Widget, metadata: {name: w}}");
  EXPECT_EQ(Used(site),
            R"({"configmaps":"1","count/pods":"2","count/widgets.example.com":"1","cpu":"1500m",)"
            R"("gold.storageclass.storage.k8s.io/persistentvolumeclaims":"1","limits.cpu":"1500m","pods":"1",)"
            R"("requests.example.com/gpu":"2","requests.storage":"5Gi","services.nodeports":"2"})");
  EXPECT_THAT(RefusalOf(site, QuotaPod("b", "requests: {cpu: 1}, limits: {cpu: 7001m}")),
              HasSubstr("limits.cpu=8500m"));
}

TEST(Quota, CountsDevicesByClass) {
  Site site(Site::Store::kDisk, [](Options& options) { options.device_claims = true; });
  site.Apply(QuotaYaml("gpu.deviceclass.resource.k8s.io/devices: 5") +
             "{apiVersion: resource.k8s.io/v1, kind: ResourceClaimTemplate, metadata: {name: two}, spec: {spec: "
             "{devices: {requests: [{name: r, exactly: {deviceClassName: gpu, count: 2}}]}}}}\n---\n" +
             WorkloadYaml("Deployment", ", replicas: 4",
                          PodSpecYaml("v1", ", resourceClaims: [{name: c, resourceClaimTemplateName: two}]")));
  EXPECT_THAT(site.Pods(), SizeIs(2));
  EXPECT_THAT(site.NamesOf("ResourceClaim"), SizeIs(2));
  EXPECT_EQ(Used(site), R"({"gpu.deviceclass.resource.k8s.io/devices":"4"})");
  EXPECT_THAT(RefusalOf(site,
                        "{apiVersion: resource.k8s.io/v1, kind: ResourceClaim, metadata: {name: c}, spec: {devices: "
                        "{requests: [{name: r, exactly: {deviceClassName: gpu, count: 2}}]}}}"),
              HasSubstr("exceeded quota"));
}

TEST(Quota, CountsDevicesHoweverTheyAreAskedFor) {
  Site site(Site::Store::kDisk, [](Options& options) { options.device_claims = true; });
  const std::string claiming = ", resourceClaims: [{name: c, resourceClaimTemplateName: late}]";
  site.Apply(QuotaYaml("gpu.deviceclass.resource.k8s.io/devices: 1") + QuotaPod("a", "", claiming) +
             QuotaPod("b", "", claiming) +
             "{apiVersion: resource.k8s.io/v1, kind: DeviceClass, metadata: {name: gpu}, "
             "spec: {extendedResourceName: example.com/gpu}}");
  EXPECT_THAT(RefusalOf(site, QuotaPod("c", "limits: {example.com/gpu: 2}")), HasSubstr("exceeded quota"));
  EXPECT_THAT(RefusalOf(site,
                        "{apiVersion: resource.k8s.io/v1, kind: ResourceClaimTemplate, metadata: {name: late}, spec: "
                        "{spec: {devices: {requests: [{name: r, exactly: {deviceClassName: gpu}}]}}}}"),
              HasSubstr("with the claim for pod default/b, exceeded quota"));
}

TEST(Quota, ScopesChooseThePods) {
  const std::string elsewhere =
      ", affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: z, namespaces: "
      "[x]}]}}";
  const auto by_class = [](std::string_view rest) {
    return Cat(", scopeSelector: {matchExpressions: [{scopeName: PriorityClass, operator: ", rest, "}]}");
  };
  const std::string plain = QuotaPod("p");
  const std::string high = QuotaPod("p", "", ", priorityClassName: high");
  const std::string brief = QuotaPod("p", "", ", activeDeadlineSeconds: 5");
  const std::string asking = QuotaPod("p", "requests: {cpu: 1}");
  // The scope, a pod that is in it and one that is not.
  const std::string cases[][3] = {{", scopes: [Terminating]", brief, plain},
                                  {", scopes: [NotTerminating]", plain, brief},
                                  {", scopes: [BestEffort]", plain, asking},
                                  {", scopes: [NotBestEffort]", asking, plain},
                                  {", scopes: [CrossNamespacePodAffinity]", QuotaPod("p", "", elsewhere), plain},
                                  {by_class("In, values: [high]"), high, plain},
                                  {by_class("NotIn, values: [high]"), plain, high},
                                  {by_class("Exists"), high, plain}};
  for (const auto& [scope, inside, outside] : cases) {
    Site site;
    site.Apply(QuotaYaml("pods: 0", scope));
    EXPECT_THAT(RefusalOf(site, inside), HasSubstr("exceeded quota")) << scope;
    EXPECT_EQ(RefusalOf(site, outside), "") << scope;
  }
}

TEST(Quota, AnInvalidOneIsRefused) {
  Site site;
  EXPECT_THAT(RefusalOf(site, QuotaYaml("request.cpu: 1")), HasSubstr("did you mean requests.cpu?"));
  EXPECT_THAT(RefusalOf(site, QuotaYaml("cpu: 1", ", scopes: [BestEffort]")), HasSubstr("with the scope BestEffort"));
  EXPECT_THAT(RefusalOf(site, QuotaYaml("pods: 1", ", scopes: [Best]")), HasSubstr("is not a scope"));
}

TEST(Quota, TakesWhatADumpHolds) {
  Site site;
  site.Apply(QuotaYaml("pods: 0") + PodYaml("name: a, uid: a", PodSpecYaml("v1"), "{phase: Running}"));
  EXPECT_EQ(Used(site), R"({"pods":"1"})");
  EXPECT_THAT(RefusalOf(site, PodYaml("name: copy, uid: a", PodSpecYaml("v1"), "{phase: Running}")),
              HasSubstr("exceeded quota"));
}

TEST(Quota, IsLeftToAnApiServer) {
  Site site(Site::Store::kDisk, [](Options& options) { options.admission = false; });
  site.Apply(QuotaYaml("pods: 0") + QuotaPod("a"));
  EXPECT_THAT(site.Pods(), ElementsAre("a"));
}

TEST(Quota, AWorkloadSaysSoAndGoesOnWhenThereIsRoom) {
  for (const std::string kind : {"Deployment", "StatefulSet"}) {
    Site site(Site::Store::kDisk);
    site.Apply(NodeYaml("n1") + QuotaYaml("pods: 2") + QuotaPod("lone"));
    const std::string more = kind == "Deployment" ? ", replicas: 3" : ", replicas: 3, podManagementPolicy: Parallel";
    Batch batch;
    ASSERT_TRUE(batch.Apply(WorkloadYaml(kind, more)).ok());
    EXPECT_THAT(site->Commit(std::move(batch)).value().warnings, ElementsAre(HasSubstr("exceeded quota: q")));
    EXPECT_EQ(site.ConditionOf(kind, "ReplicaFailure"), "True/FailedCreate");
    site.Reopen();
    site.Delete("Pod", "lone");
    EXPECT_THAT(site.Pods(), SizeIs(2));
    site.Apply(QuotaYaml("pods: 3"));
    EXPECT_THAT(site.Pods(), SizeIs(3));
    EXPECT_EQ(site.ConditionOf(kind, "ReplicaFailure"), "");
  }
}

TEST(Quota, AdmitsWholeGangsOldestFirst) {
  Site site(Site::Store::kDisk);
  site.Apply(NodeYaml("n1") + QuotaYaml("pods: 5"));
  for (const std::string name : {"c", "b", "a"}) {
    site.Apply(QuotaGroup(name, 3) + QuotaJob(name, 3, name));
    site.Wait(std::chrono::seconds(1));
  }
  Batch another;
  ASSERT_TRUE(another.Apply(QuotaGroup("d", 3) + QuotaJob("d", 3, "d")).ok());
  EXPECT_THAT(site->Explain(std::move(another)).value().at(0).message, HasSubstr("needs 3 more pods together"));
  for (const std::string name : {"c", "b", "a"}) {
    site.Bind();
    EXPECT_THAT(site.Images(), ElementsAre(name, name, name));
    EXPECT_EQ(Used(site), R"({"pods":"3"})");
    if (name == "b") site.Reopen();
    FinishBoundPods(site);
  }
  EXPECT_THAT(site->Check().value(), IsEmpty());
}

TEST(Quota, DoesNotLetTwoGangsWaitForEachOther) {
  Site site;
  // Both launchers would fit, and then the workers of neither.
  site.Apply(NodeYaml("n1") + QuotaYaml("pods: 3") + QuotaGroup("a", 3) + QuotaGroup("b", 3) +
             QuotaJob("a-main", 1, "a") + QuotaJob("b-main", 1, "b") + QuotaJob("work-a", 2, "a") +
             QuotaJob("work-b", 2, "b"));
  site.Bind();
  EXPECT_THAT(site.Images(), ElementsAre("a-main", "work-a", "work-a"));
  FinishBoundPods(site);
  site.Bind();
  EXPECT_THAT(site.Images(), ElementsAre("b-main", "work-b", "work-b"));
}

TEST(Quota, NorLonePodsThatArriveOneByOne) {
  Site site;
  const auto member = [](std::string_view name, std::string_view group) {
    return QuotaPod(name, "", "", Cat("scheduling.x-k8s.io/pod-group: ", group));
  };
  site.Apply(QuotaYaml("pods: 4") + QuotaGroup("a", 3) + QuotaGroup("b", 3) + member("a1", "a"));
  EXPECT_THAT(RefusalOf(site, member("b1", "b")), HasSubstr("would both be incomplete"));
  site.Apply(QuotaYaml("pods: 6"));
  EXPECT_EQ(RefusalOf(site, member("b1", "b")), "");
}

}  // namespace
}  // namespace berth::test
