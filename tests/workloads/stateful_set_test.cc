#include <absl/strings/str_replace.h>

#include "tests/workloads/site.h"

namespace berth::test {
namespace {

using namespace std::chrono_literals;

std::string Stateful(std::string_view more, const std::string& pod_spec = PodSpecYaml("v1")) {
  return WorkloadYaml("StatefulSet", more, pod_spec);
}

constexpr std::string_view kDataClaim =
    ", volumeClaimTemplates: [{metadata: {name: data}, "
    "spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}]";

Names PodsOfEffects(const std::vector<Effect>& effects) {
  Names names;
  for (const Effect& effect : effects) names.push_back(effect.pod.name);
  return names;
}

TEST(StatefulSet, EachWaitsForThoseBeforeIt) {
  Site site;
  site.Apply(NodeYaml("n1") + Stateful(", replicas: 3"));
  const Effect first = site.Open(EffectType::kBind).at(0);
  EXPECT_THAT(site.Pods(), ElementsAre("web-0"));
  site.Settle(first);
  site.Report("web-0", "{phase: Running, conditions: [{type: Ready, status: 'False'}]}");
  site.Bind();
  EXPECT_THAT(site.Pods(), ElementsAre("web-0", "web-1"));
  site.Report("web-0", "{phase: Running, conditions: [{type: Ready, status: 'True'}]}");
  EXPECT_THAT(site.Pods(), ElementsAre("web-0", "web-1", "web-2"));
}

TEST(StatefulSet, SaysOnceWhyItsPodCannotBeMade) {
  Site site;
  // The first release accepted a name that is too long for its pods.
  const std::string name(252, 'w');
  for (const char* replicas : {", replicas: 2", ", replicas: 3", ", replicas: 4"}) {
    Batch batch;
    const std::string set = absl::StrReplaceAll(Stateful(replicas), {{"name: web", "name: " + name}});
    ASSERT_EQ(batch.Apply(set, {.validation = Validation::kTrusted}), absl::OkStatus());
    ASSERT_EQ(site->Commit(std::move(batch)).status(), absl::OkStatus());
  }
  EXPECT_THAT(site.Pods(), IsEmpty());
  std::vector<HistoryEntry> history = *site->History();
  std::erase_if(history, [](const HistoryEntry& entry) { return entry.event != "error"; });
  ASSERT_THAT(history, SizeIs(1));
  EXPECT_EQ(history[0].pod, (ObjectRef{"StatefulSet", "default", name}));
  EXPECT_THAT(history[0].detail, HasSubstr(name + " cannot make a pod"));
  EXPECT_THAT(history[0].detail, HasSubstr("metadata.name"));
  EXPECT_THAT(*site->History(ObjectRef{"Pod", "default", name}), IsEmpty());
}

TEST(StatefulSet, ParallelPodsHaveIdentitiesAndClaimsThatOutliveThem) {
  Site site;
  site.Apply(
      Stateful(Cat(", replicas: 2, serviceName: db, podManagementPolicy: Parallel, ordinals: {start: 5}", kDataClaim)));
  EXPECT_THAT(site.Pods(), ElementsAre("web-5", "web-6"));
  const Json pod = site.Get("Pod", "web-6");
  EXPECT_EQ(pod.At("metadata").At("labels").At("statefulset.kubernetes.io/pod-name").text(), "web-6");
  EXPECT_EQ(pod.At("metadata").At("labels").At("apps.kubernetes.io/pod-index").text(), "6");
  EXPECT_EQ(pod.At("spec").At("hostname").text(), "web-6");
  EXPECT_EQ(pod.At("spec").At("subdomain").text(), "db");
  EXPECT_EQ(pod.At("spec").At("volumes").ToJson(),
            R"([{"name":"data","persistentVolumeClaim":{"claimName":"data-web-6"}}])");

  const std::string claim = site.Get("pvc", "data-web-6").ToJson();
  site.Delete("Pod", "web-6");
  EXPECT_NE(site.Get("Pod", "web-6").At("metadata").At("uid").text(), pod.At("metadata").At("uid").text());
  site.Delete("StatefulSet", "web");
  EXPECT_THAT(site.Pods(), IsEmpty());
  EXPECT_EQ(site.Get("pvc", "data-web-6").ToJson(), claim);
}

TEST(StatefulSet, RollsAndScalesDownFromTheTop) {
  Site site;
  site.Apply(NodeYaml("n1") + Stateful(", replicas: 3"));
  site.Bind();
  site.Apply(Stateful(", replicas: 3", PodSpecYaml("v2")));
  EXPECT_THAT(PodsOfEffects(site.Run()), ElementsAre("web-2", "web-1", "web-0"));
  EXPECT_THAT(site.Images(), ElementsAre("v2", "v2", "v2"));
  site.Apply(Stateful(", replicas: 1", PodSpecYaml("v2")));
  EXPECT_THAT(PodsOfEffects(site.Open(EffectType::kEvict)), ElementsAre("web-2"));
  EXPECT_THAT(PodsOfEffects(site.Run()), ElementsAre("web-2", "web-1"));
}

TEST(StatefulSet, ScalingBackUpWaitsForThePodThatIsLeaving) {
  Site site;
  site.Apply(NodeYaml("n1") + WorkloadYaml("StatefulSet", ", replicas: 3"));
  site.Bind();
  site.Scale("StatefulSet", 1);
  site.Scale("StatefulSet", 4);
  EXPECT_THAT(site.Pods(PodState::kTerminating), ElementsAre("web-2"));
  EXPECT_THAT(site.Pods(), SizeIs(3));
  EXPECT_THAT(site.Run(), SizeIs(1));
  EXPECT_THAT(site.Pods(PodState::kBound), ElementsAre("web-0", "web-1", "web-2", "web-3"));
}

TEST(StatefulSet, PodsBelowThePartitionKeepTheirTemplate) {
  constexpr std::string_view kCanary = ", replicas: 3, updateStrategy: {rollingUpdate: {partition: 2}}";
  Site site(Site::Store::kDiskReopenedAlways);
  site.Apply(NodeYaml("n1") + Stateful(kCanary));
  site.Bind();
  site.Apply(Stateful(kCanary, PodSpecYaml("v2")));
  site.Delete("Pod", "web-0");
  EXPECT_THAT(PodsOfEffects(site.Run()), ElementsAre("web-2"));
  EXPECT_THAT(site.Images(), ElementsAre("v1", "v1", "v2"));
  EXPECT_EQ(site.Get("StatefulSet", "web").At("status").At("currentReplicas").AsInt(), 2);
}

TEST(StatefulSet, ClaimsFollowTheRetentionPolicyAndComeBackForAPendingPod) {
  const auto set = [](int replicas) {
    return Stateful(Cat(", podManagementPolicy: Parallel, replicas: ", replicas, kDataClaim,
                        ", persistentVolumeClaimRetentionPolicy: {whenScaled: Delete, whenDeleted: Delete}"));
  };
  Site site;
  site.Apply(set(3));
  site.Apply(set(1));
  const std::string uid = site.Get("pvc", "data-web-0").At("metadata").At("uid").text();
  site.Delete("pvc", "data-web-0");
  EXPECT_THAT(site.NamesOf("pvc"), ElementsAre("data-web-0"));
  EXPECT_NE(site.Get("pvc", "data-web-0").At("metadata").At("uid").text(), uid);
  site.Delete("StatefulSet", "web");
  EXPECT_THAT(site.NamesOf("pvc"), IsEmpty());
}

TEST(StatefulSet, BadTemplateCostsOnePodUntilItIsMended) {
  Site site;
  site.Apply(NodeYaml("n1") + Stateful(", replicas: 3"));
  site.Bind();
  site.Apply(Stateful(", replicas: 3", PodSpecYaml("huge", "", "64")));
  EXPECT_THAT(site.Run(), SizeIs(1));
  site.Apply(Stateful(", replicas: 3", PodSpecYaml("v3")));
  site.Run();
  EXPECT_THAT(site.Images(), ElementsAre("v3", "v3", "v3"));
}

TEST(StatefulSet, OnDeleteReplacesOnlyWhatIsDeleted) {
  Site site;
  site.Apply(NodeYaml("n1") + Stateful(", replicas: 2"));
  site.Bind();
  site.Apply(Stateful(", replicas: 2, updateStrategy: {type: OnDelete}", PodSpecYaml("v2")));
  site.Delete("Pod", "web-0");
  EXPECT_THAT(site.Run(), IsEmpty());
  EXPECT_THAT(site.Images(), ElementsAre("v1", "v2"));
}

TEST(StatefulSet, FailedPodComesBackUnderItsName) {
  Site site;
  site.Apply(NodeYaml("n1") + Stateful(""));
  site.Bind();
  site.Report("web-0", "{phase: Failed}");
  site.Bind();
  EXPECT_THAT(site.Pods(PodState::kFailed), ElementsAre("web-0"));
  site.Wait(1s);
  site.Bind();
  EXPECT_THAT(site.Pods(PodState::kBound), ElementsAre("web-0"));
}

TEST(StatefulSet, WaitsForAStrangerThatHasTheName) {
  Site site;
  site.Apply(NodeYaml("n1") + PodYaml("name: web-0", PodSpecYaml("stranger")) + Stateful(""));
  site.Bind();
  EXPECT_THAT(site.Images(), ElementsAre("stranger"));
  site.Delete("Pod", "web-0");
  site.Bind();
  EXPECT_THAT(site.Images(), ElementsAre("v1"));
}

TEST(StatefulSet, NaglfarGangStartsAsSoonAsItsVolumesAreMade) {
  Site site;
  std::string set = Stateful(Cat(", replicas: 2, podManagementPolicy: Parallel", kDataClaim));
  set.insert(set.find("labels: {app: web}"), "annotations: {naglfar/podgroup: db}, ");
  site.Apply(NodeYaml("n1") + set + R"(
{apiVersion: naglfar.pingcap.com/v1, kind: PodGroup, metadata: {name: db}, spec: {minMember: 2}}
---
{apiVersion: storage.k8s.io/v1, kind: StorageClass, provisioner: example.com/disk,
 metadata: {name: standard, annotations: {storageclass.kubernetes.io/is-default-class: 'true'}}})");
  const std::vector<Effect> provisions = site.Open(EffectType::kProvision);
  ASSERT_THAT(provisions, SizeIs(2));
  for (const Effect& provision : provisions) {
    site.Bind();
    site.Apply(Cat("{apiVersion: v1, kind: PersistentVolume, metadata: {name: for-", provision.claim.name,
                   "}, spec: {storageClassName: standard, accessModes: [ReadWriteOnce], capacity: {storage: 1Gi}, ",
                   "hostPath: {path: /data}, claimRef: {namespace: default, name: ", provision.claim.name, "}}}"));
  }
  EXPECT_THAT(site.Open(EffectType::kBind), SizeIs(2));
}

}  // namespace
}  // namespace berth::test
