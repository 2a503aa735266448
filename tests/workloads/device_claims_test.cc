// The life of a claim: it is made, allocated, shared, preempted and let go.
#include "tests/workloads/devices.h"

namespace berth::test {
namespace {

using namespace std::chrono_literals;
using DeviceClaims = DeviceSite;

constexpr std::string_view kFromTemplate = ", resourceClaims: [{name: dev, resourceClaimTemplateName: one}]";
constexpr std::string_view kUrgent = ", priority: 100";

Names VictimsOf(const std::vector<Effect>& evictions) {
  Names names;
  for (const Effect& eviction : evictions) names.push_back(eviction.pod.name);
  return names;
}

class DeviceClaimsOnDisk : public DeviceSite {
 protected:
  DeviceClaimsOnDisk() : DeviceSite(Site::Store::kDiskReopenedAlways) {}
};

TEST_F(DeviceClaimsOnDisk, AnOpenBindKeepsItsDevicesAndARefusedOneFreesThem) {
  site_.Apply(SliceYaml("n1", PlainDevices(1)) + PodAndClaim("a") + PodAndClaim("b"));
  const std::vector<Effect> binds = site_.Open(EffectType::kBind);
  ASSERT_THAT(binds, SizeIs(1));
  EXPECT_EQ(binds[0].devices.at(0).name, "d0");
  EXPECT_THAT(Allocation("a"), ElementsAre("r n1/d0"));
  EXPECT_EQ(site_->info().format_version, 2);

  site_.Settle(binds[0], Outcome::kRefused);
  EXPECT_THAT(Allocation("a"), IsEmpty());
  site_.Bind();
  site_.Apply(DeviceClaimYaml("b"));
  EXPECT_THAT(Bound(), ElementsAre("b"));
  EXPECT_THAT(Allocation("b"), ElementsAre("r n1/d0"));
}

TEST_F(DeviceClaims, ASharedClaimKeepsItsPodsTogetherUntilTheLastHasGone) {
  Place(NodeYaml("n2") + SliceYaml("n1", PlainDevices(1)) + SliceYaml("n2", PlainDevices(1)) + DeviceClaimYaml("c") +
        ClaimingPod("a", "c") + ClaimingPod("b", "c"));
  EXPECT_THAT(site_.Nodes(), ElementsAre("n1", "n1"));
  EXPECT_THAT(site_.Get("ResourceClaim", "c").At("status").At("reservedFor").items(), SizeIs(2));
  EXPECT_THAT(Refusal(DeviceClaimYaml("c", RequestYaml(", count: 2"))), HasSubstr("spec cannot change"));

  site_.Delete("Pod", "a");
  EXPECT_THAT(Allocation("c"), SizeIs(1));
  site_.Report("b", "{phase: Succeeded}");
  EXPECT_THAT(Allocation("c"), IsEmpty());
}

TEST_F(DeviceClaims, AClaimInUseIsDeletedOnlyWithItsLastPod) {
  Place(SliceYaml("n1", PlainDevices(1)) + PodAndClaim("a"));
  site_.Delete("ResourceClaim", "a");
  Place(ClaimingPod("b", "a") + PodAndClaim("c"));
  EXPECT_EQ(Message("b"), "resourceclaim \"a\" is being deleted");
  site_.Delete("Pod", "a");
  site_.Bind();
  EXPECT_THAT(site_.NamesOf("ResourceClaim"), ElementsAre("c"));
  EXPECT_THAT(Bound(), ElementsAre("c"));
}

TEST_F(DeviceClaims, EachReplicaGetsAClaimFromItsTemplateAndTakesItAlong) {
  Place(SliceYaml("n1", PlainDevices(2)) + Replicas("Deployment", 3, "", PodSpecYaml("v1", kFromTemplate)));
  EXPECT_EQ(Message(site_.Pods().at(0)), "could not find ResourceClaimTemplate \"default/one\"");
  Place(TemplateYaml("one"));
  ASSERT_THAT(Bound(), SizeIs(2));
  EXPECT_THAT(site_.NamesOf("ResourceClaim"), SizeIs(3));

  const std::string pod = Bound().at(0);
  const Json statuses = site_.Get("Pod", pod).At("status").At("resourceClaimStatuses");
  const std::string claim = statuses.items().at(0).At("resourceClaimName").text();
  EXPECT_THAT(claim, StartsWith(pod + "-dev-"));
  site_.Apply(site_.Get("Pod", pod).ToJson());
  EXPECT_THAT(Allocation(claim), SizeIs(1));

  site_.Scale("Deployment", 0);
  site_.Run();
  EXPECT_THAT(site_.NamesOf("ResourceClaim"), IsEmpty());
}

TEST_F(DeviceClaims, AFreedDeviceDoesNotWakeTheWholeQueue) {
  std::string pods = SliceYaml("n1", PlainDevices(1));
  for (int i = 0; i < 10; ++i) pods += PodAndClaim(Cat("p", i));
  Place(pods);
  site_.Wait(1min);
  const uint64_t woken = site_->metrics().pods_woken;
  site_.Delete("Pod", "p0");
  site_.Bind();
  EXPECT_THAT(Bound(), ElementsAre("p1"));
  // One for the room that the pod has left, and one for its device.
  EXPECT_LE(site_->metrics().pods_woken, woken + 2);
}

TEST_F(DeviceClaims, AGangGetsAllOfItsDevicesOrNone) {
  std::string gang =
      "{apiVersion: scheduling.x-k8s.io/v1alpha1, kind: PodGroup, metadata: {name: g}, spec: {minMember: 3}}\n---\n";
  for (const char* name : {"a", "b", "c"})
    gang += PodAndClaim(name, RequestYaml(), "", ", labels: {scheduling.x-k8s.io/pod-group: g}");
  Place(SliceYaml("n1", PlainDevices(2)) + gang);
  const std::vector<DeviceStatus> devices = site_->ListDevices().value();
  for (const DeviceStatus& device : devices) EXPECT_THAT(device.holders, IsEmpty());
  site_.Wait(1min);
  Place(SliceYaml("n1", PlainDevices(3)));
  EXPECT_THAT(Bound(), SizeIs(3));
}

TEST_F(DeviceClaims, AStarvingGangCollectsDevices) {
  Place(SliceYaml("n1", PlainDevices(2)) + PodAndClaim("old-0") + PodAndClaim("old-1"));
  std::string gang =
      "{apiVersion: scheduling.x-k8s.io/v1alpha1, kind: PodGroup, metadata: {name: g}, spec: {minMember: 2}}\n---\n";
  for (const char* name : {"a", "b"})
    gang += PodAndClaim(name, RequestYaml(), "", ", labels: {scheduling.x-k8s.io/pod-group: g}");
  Place(gang);
  site_.Wait(11min);
  site_.Bind();
  for (const char* number : {"0", "1"}) {
    site_.Delete("Pod", Cat("old-", number));
    site_.Wait(11s);
    Place(PodAndClaim(Cat("new-", number)));
  }
  EXPECT_THAT(Bound(), ElementsAre("a", "b"));
}

TEST_F(DeviceClaims, APodThatComesBoundIsToldThatItHasNoDevices) {
  Place(SliceYaml("n1", PlainDevices(2)) + PodAndClaim("placed") + PodAndClaim("p", RequestYaml(), ", nodeName: n1"));
  EXPECT_THAT(Message("p"), StartsWith("its claim p has no devices"));
  EXPECT_EQ(Message("placed"), "");
  EXPECT_EQ(site_.Get("ResourceClaim", "p").At("status").ToJson(), "{}");
}

TEST_F(DeviceClaimsOnDisk, PreemptionFreesADeviceAndKeepsItForThePreemptor) {
  Place(SliceYaml("n1", PlainDevices(2)) + PodAndClaim("low") + PodAndClaim("mid", RequestYaml(), ", priority: 50") +
        PodYaml("name: bystander", PodSpecYaml("v1")));
  site_.Apply(PodAndClaim("waiting", RequestYaml()) + PodAndClaim("urgent", RequestYaml(), kUrgent));
  EXPECT_THAT(VictimsOf(site_.Run()), ElementsAre("low"));
  EXPECT_THAT(Bound(), ElementsAre("bystander", "mid", "urgent"));
}

TEST_F(DeviceClaims, ADeviceThatAMoreImportantPodSharesIsNotFreed) {
  Place(SliceYaml("n1", PlainDevices(1)) + DeviceClaimYaml("c") + ClaimingPod("low", "c") +
        ClaimingPod("top", "c", ", priority: 200"));
  site_.Apply(PodAndClaim("urgent", RequestYaml(), kUrgent));
  EXPECT_THAT(site_.Run(), IsEmpty());
  site_.Delete("Pod", "top");
  EXPECT_THAT(VictimsOf(site_.Run()), ElementsAre("low"));
}

TEST_F(DeviceClaims, APodThatSharesThePreemptorsClaimWaitsForTheVictimToo) {
  Place(SliceYaml("n1", PlainDevices(1)) + PodAndClaim("low"));
  site_.Apply(PodAndClaim("urgent", RequestYaml(), kUrgent) + ClaimingPod("partner", "urgent"));
  EXPECT_THAT(site_.Open(EffectType::kBind), IsEmpty());
  EXPECT_THAT(VictimsOf(site_.Run()), ElementsAre("low"));
  EXPECT_THAT(Bound(), ElementsAre("partner", "urgent"));
}

TEST_F(DeviceClaims, WhatKubeSchedulerWouldPreemptComesFirst) {
  Place(NodeYaml("n2") + SliceYaml("n1", PlainDevices(1)) + PodAndClaim("cheap"));
  Place(SliceYaml("n2", PlainDevices(1)) +
        PodYaml("name: dear", PodSpecYaml("v1", ", priority: 50, nodeName: n2", "4")));
  site_.Apply(PodAndClaim("urgent", RequestYaml(), kUrgent));
  EXPECT_THAT(VictimsOf(site_.Run()), ElementsAre("dear"));
}

TEST_F(DeviceClaims, AnAllocationThatNobodyUsesIsClearedIfItKeepsThePodFromANode) {
  Place(NodeYaml("n2", "zone: west") + SliceYaml("n1", PlainDevices(1)) + SliceYaml("n2", PlainDevices(1)) +
        DeviceClaimYaml("c", RequestYaml(), "", AllocatedYaml("d0")) +
        PodAndClaim("other", RequestYaml(), ", nodeSelector: {zone: east}"));
  EXPECT_THAT(Bound(), IsEmpty());
  Place(ClaimingPod("p", "c", ", nodeSelector: {zone: west}"));
  EXPECT_THAT(Allocation("c"), ElementsAre("r n2/d0"));
  EXPECT_THAT(Bound(), ElementsAre("other", "p"));
}

TEST_F(DeviceClaims, ANoExecuteTaintEvictsWhenItsTolerationEnds) {
  Place(SliceYaml("n1", PlainDevices(3)) + PodAndClaim("plain") +
        PodAndClaim("patient",
                    RequestYaml(", tolerations: [{operator: Exists, effect: NoExecute, tolerationSeconds: 60}]")) +
        PodAndClaim("stoic", RequestYaml(", tolerations: [{operator: Exists}]")));
  site_.Apply(ResourceYaml("DeviceTaintRule", "recall",
                           "deviceSelector: {driver: example.com}, taint: {key: recalled, effect: NoExecute}"));
  EXPECT_THAT(VictimsOf(site_.Run()), ElementsAre("plain"));
  site_.Wait(61s);
  EXPECT_THAT(VictimsOf(site_.Run()), ElementsAre("patient"));
  EXPECT_THAT(Bound(), ElementsAre("stoic"));
}

TEST_F(DeviceClaims, AClassServesAnExtendedResourceWhereNoNodeAdvertisesIt) {
  const auto wanting = [](std::string_view name, int count) {
    return PodYaml(Cat("name: ", name),
                   Cat("{containers: [{name: main, image: v1, resources: {limits: {example.com/gpu: ", count, "}}}]}"));
  };
  Place(SliceYaml("n1", PlainDevices(2)) + wanting("a", 2) + wanting("b", 1));
  EXPECT_THAT(Message("a"), HasSubstr("Insufficient example.com/gpu"));
  Place(ResourceYaml("DeviceClass", "any", "extendedResourceName: example.com/gpu"));
  EXPECT_THAT(Bound(), ElementsAre("a"));
  const Json status = site_.Get("Pod", "a").At("status").At("extendedResourceClaimStatus");
  EXPECT_THAT(Allocation(status.At("resourceClaimName").text()),
              ElementsAre("container-0-request-0 n1/d0", "container-0-request-0 n1/d1"));
  EXPECT_EQ(status.At("requestMappings").items().at(0).At("containerName").text(), "main");
  EXPECT_FALSE(site_->ListNodeUsage().value().at(0).overcommitted);

  Place(absl::StrReplaceAll(NodeYaml("n2"), {{"pods: 110", "pods: 110, example.com/gpu: 1"}}));
  EXPECT_THAT(site_.Nodes(), ElementsAre("n1", "n2"));
  site_.Delete("Pod", "a");
  EXPECT_THAT(site_.NamesOf("ResourceClaim"), IsEmpty());
}

TEST_F(DeviceClaims, AFencedPodGetsOtherDevices) {
  Place(SliceYaml("n1", PlainDevices(1)) + PodAndClaim("p"));
  site_.Apply(NodeYaml("n2") + SliceYaml("n2", PlainDevices(1)));
  ASSERT_TRUE(site_->Fence("n1").ok());
  site_.Bind();
  EXPECT_THAT(Allocation("p"), ElementsAre("r n2/d0"));
}

class DeviceClaimsOfACluster : public DeviceSite {
 protected:
  DeviceClaimsOfACluster() : DeviceSite(Site::Store::kMemory, true) { site_.Apply(SliceYaml("n1", PlainDevices(1))); }

  static constexpr std::string_view kForA = "{resource: pods, name: a, uid: a-uid}";
};

TEST_F(DeviceClaimsOfACluster, ADecisionOutlastsAnOlderEchoAndEndsWithTheApiServersWord) {
  Place(PodAndClaim("a", RequestYaml(), "", ", uid: a-uid") + PodAndClaim("b"));
  Place(absl::StrReplaceAll(DeviceClaimYaml("a"), {{"name: a", "name: a, finalizers: [x]"}}));
  EXPECT_THAT(Bound(), ElementsAre("a"));
  site_.Apply(DeviceClaimYaml("a", RequestYaml(), "", AllocatedYaml("d0", kForA)));
  site_.Delete("Pod", "a");
  site_.Bind();
  EXPECT_THAT(Bound(), IsEmpty());
  Place(DeviceClaimYaml("a"));
  EXPECT_THAT(Bound(), ElementsAre("b"));
}

TEST_F(DeviceClaimsOfACluster, APreemptorWaitsForItsVictimsClaimToBeDeallocated) {
  Place(SliceYaml("n1", PlainDevices(2)) + DeviceClaimYaml("a", RequestYaml(), "", AllocatedYaml("d0", kForA)) +
        ClaimingPod("a", "a", ", nodeName: n1", ", uid: a-uid") + PodAndClaim("b", RequestYaml(), ", priority: 50"));
  site_.Apply(PodAndClaim("urgent", RequestYaml(), kUrgent));
  EXPECT_THAT(VictimsOf(site_.Run()), ElementsAre("a"));
  Place(DeviceClaimYaml("a"));
  EXPECT_THAT(Bound(), ElementsAre("b", "urgent"));
}

TEST_F(DeviceClaimsOfACluster, APodWaitsToBeToldTheNameOfItsClaim) {
  const std::string spec = PodSpecYaml("v1", kFromTemplate);
  Place(TemplateYaml("one") + PodYaml("name: a, uid: a-uid", spec) +
        absl::StrReplaceAll(DeviceClaimYaml("made"), {{"name: made", "name: made" + OwnedBy("Pod", "a")}}));
  EXPECT_EQ(Message("a"), "pod \"default/a\": ResourceClaim not created yet");
  Place(PodYaml("name: a, uid: a-uid", spec, "{resourceClaimStatuses: [{name: dev, resourceClaimName: made}]}"));
  EXPECT_THAT(Allocation("made"), SizeIs(1));
}

}  // namespace
}  // namespace berth::test
