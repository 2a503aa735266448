// Which devices a claim gets, and what is said when it gets none.
#include "tests/workloads/devices.h"

namespace berth::test {
namespace {

using DeviceSearch = DeviceSite;

constexpr std::string_view kSameNuma = ", constraints: [{matchAttribute: example.com/numa}]";

std::string SharedGpus(int count, std::string_view policy = "") {
  return PlainDevices(count, Cat(", allowMultipleAllocations: true, capacity: {memory: {value: 16Gi", policy, "}}"));
}

std::string Wanting(std::string_view memory, std::string_view name = "r") {
  return RequestYaml(Cat(", capacity: {requests: {memory: ", memory, "}}"), name);
}

TEST_F(DeviceSearch, TakesTheFirstSolutionAndBacktracksAcrossClaims) {
  Place(SliceYaml("n1", PlainDevices(3)) + DeviceClaimYaml("first") +
        DeviceClaimYaml("picky", RequestYaml(SelectorYaml("device.attributes['example.com'].index == 0"))) +
        PodYaml("name: p", PodSpecYaml("v1",
                                       ", resourceClaims: [{name: a, resourceClaimName: first}, "
                                       "{name: b, resourceClaimName: picky}]")));
  EXPECT_THAT(Allocation("first"), ElementsAre("r n1/d1"));
  EXPECT_THAT(Allocation("picky"), ElementsAre("r n1/d0"));
}

TEST_F(DeviceSearch, FallsBackToALaterOptionWithItsConfiguration) {
  site_.Apply(SliceYaml("n1", PlainDevices(2)) +
              ResourceYaml("DeviceClass", "any", "config: [{opaque: {driver: example.com, parameters: {a: 1}}}]") +
              DeviceClaimYaml("p",
                              "{name: r, firstAvailable: [{name: many, deviceClassName: any, count: 3}, "
                              "{name: one, deviceClassName: any}]}",
                              ", config: [{requests: [r/many], opaque: {driver: example.com, parameters: {b: 2}}}, "
                              "{requests: [r], opaque: {driver: example.com, parameters: {c: 3}}}]") +
              ClaimingPod("p", "p"));
  const Effect bind = site_.Open(EffectType::kBind).at(0);
  EXPECT_THAT(ToJson(bind), HasSubstr(R"("devices":{"p":["r/one example.com/n1/d0"]})"));
  EXPECT_EQ(bind.resource_claims.at(0).allocation,
            R"({"devices":{"results":[{"request":"r/one","driver":"example.com","pool":"n1","device":"d0"}],"config":[)"
            R"({"source":"FromClass","requests":["r/one"],"opaque":{"driver":"example.com","parameters":{"a":1}}},)"
            R"({"source":"FromClaim","requests":["r"],"opaque":{"driver":"example.com","parameters":{"c":3}}}]},)"
            R"("nodeSelector":{"nodeSelectorTerms":[{"matchFields":[{"key":"metadata.name","operator":"In",)"
            R"("values":["n1"]}]}]}})");
}

TEST_F(DeviceSearch, ExplainsWhichSelectorOrConstraintFailed) {
  Place(SliceYaml("n1", PlainDevices(4)) + PodAndClaim("holder") +
        PodAndClaim("picky", RequestYaml(SelectorYaml("device.attributes['example.com'].index < 1"))) +
        DeviceClaimYaml("alike", RequestYaml(", count: 3"), kSameNuma) + ClaimingPod("alike", "alike") +
        PodAndClaim("greedy", RequestYaml(", count: 2") + RequestYaml(", count: 2", "s")));
  EXPECT_EQ(Message("picky"),
            "0/1 nodes are available: 1 cannot allocate all claims. still not schedulable, preemption: 0/1 nodes are "
            "available: 1 Preemption is not helpful for scheduling.");
  EXPECT_THAT(Reasons("picky"),
              ElementsAre("cannot allocate all claims",
                          "claim picky: request r needs 1 device, and the node has 3 rejected by selector #0 "
                          "(device.attributes['example.com'].index < 1), 1 in use"));
  EXPECT_EQ(Reasons("alike").at(1),
            "claim alike: the suitable devices do not meet constraint #0 (matchAttribute example.com/numa)");
  EXPECT_THAT(Reasons("greedy").at(1), HasSubstr("too few for all of them together"));
}

TEST_F(DeviceSearch, AllNeedsEveryMatchFreeUnlessItHasAdminAccess) {
  site_.Apply(
      "{apiVersion: v1, kind: Namespace, metadata: {name: default, labels: "
      "{resource.kubernetes.io/admin-access: 'true'}}}");
  Place(SliceYaml("n1", PlainDevices(2)) + PodAndClaim("one") +
        PodAndClaim("all", RequestYaml(", allocationMode: All")) +
        PodAndClaim("admin", RequestYaml(", allocationMode: All, adminAccess: true")));
  EXPECT_THAT(Bound(), ElementsAre("admin", "one"));
  site_.Delete("Pod", "one");
  site_.Bind();
  EXPECT_THAT(Allocation("all"), ElementsAre("r n1/d0", "r n1/d1"));
}

TEST_F(DeviceSearch, ASelectorThatFailsFailsTheAttempt) {
  Place(SliceYaml("n1", PlainDevices(1)) +
        PodAndClaim("p", RequestYaml(SelectorYaml("device.attributes['example.com'].model == 'x'"))));
  EXPECT_EQ(Message("p"),
            "running \"DynamicResources\" filter plugin: claim default/p: selector #0: CEL runtime error: no such key: "
            "model");
}

TEST_F(DeviceSearch, SharesAreRoundedUpAndNeverExceedTheCapacity) {
  Place(
      SliceYaml("n1", SharedGpus(2, ", requestPolicy: {default: 2Gi, validRange: {min: 2Gi, step: 4Gi, max: 14Gi}}")) +
      PodAndClaim("a", Wanting("7Gi")) + PodAndClaim("b", Wanting("7Gi")) + PodAndClaim("c") +
      PodAndClaim("d", Wanting("5Gi")) + PodAndClaim("e", Wanting("5Gi")) + PodAndClaim("f", Wanting("15Gi")));
  EXPECT_THAT(Bound(), ElementsAre("a", "b", "c", "d"));
  EXPECT_THAT(Allocation("c"), ElementsAre("r n1/d0"));
  EXPECT_THAT(Allocation("d"), ElementsAre("r n1/d1"));
  const std::vector<DeviceStatus> devices = site_->ListDevices().value();
  EXPECT_EQ(devices.at(0).capacity.at("memory").used, "12Gi");
  EXPECT_EQ(devices.at(0).holders.at(0).consumed.at("memory"), "10Gi");
  EXPECT_EQ(devices.at(1).used, 1);
  EXPECT_THAT(Reasons("f").at(1), HasSubstr("2 without the capacity asked for"));
}

TEST_F(DeviceSearch, ARequestWithNoAmountTakesAllOfADeviceWithNoDefault) {
  Place(SliceYaml("n1", SharedGpus(1)) + PodAndClaim("a") + PodAndClaim("b", Wanting("1")));
  EXPECT_THAT(Bound(), ElementsAre("a"));
}

TEST_F(DeviceSearch, TwoRequestsShareADeviceUnlessTheyMustDiffer) {
  const std::string two = Wanting("1Gi") + Wanting("1Gi", "s");
  Place(SliceYaml("n1", SharedGpus(2)) + PodAndClaim("a", two) +
        DeviceClaimYaml("b", two, ", constraints: [{distinctAttribute: example.com/index}]") + ClaimingPod("b", "b"));
  EXPECT_THAT(Allocation("a"), ElementsAre("r n1/d0", "s n1/d0"));
  EXPECT_THAT(Allocation("b"), ElementsAre("r n1/d0", "s n1/d1"));
}

TEST_F(DeviceSearch, PartitionsDrawFromTheirPoolsCounters) {
  const auto part = [](std::string_view name, int cores) {
    return Cat("{name: ", name, ", attributes: {cores: {int: ", cores,
               "}}, consumesCounters: [{counterSet: chip, counters: {cores: {value: ", cores, "}}}]},");
  };
  const auto sized = [](int cores) {
    return RequestYaml(SelectorYaml(Cat("device.attributes['example.com'].cores == ", cores)));
  };
  Place(SliceYaml("n1", part("whole", 4) + part("left", 2) + part("right", 2),
                  ", sharedCounters: [{name: chip, counters: {cores: {value: 4}}}]") +
        PodAndClaim("two", RequestYaml(", count: 2")) + PodAndClaim("big", sized(4)));
  EXPECT_THAT(Allocation("two"), ElementsAre("r n1/left", "r n1/right"));
  EXPECT_THAT(Reasons("big").at(1), HasSubstr("1 short of shared counters"));
  site_.Delete("Pod", "two");
  Place(PodAndClaim("small", sized(2)));
  EXPECT_THAT(Bound(), SizeIs(1));
}

TEST_F(DeviceSearch, ADeviceOnTheNetworkFollowsTheNodesLabels) {
  constexpr std::string_view kWest =
      "nodeSelector: {nodeSelectorTerms: [{matchExpressions: [{key: zone, operator: In, values: [west]}]}]}";
  Place(SliceYaml("fabric", Cat("{name: far, nodeName: n9}, {name: near, ", kWest, "}"), "",
                  "perDeviceNodeSelection: true") +
        PodAndClaim("p"));
  EXPECT_THAT(Bound(), IsEmpty());
  Place(NodeYaml("n1", "zone: west"));
  EXPECT_THAT(Allocation("p"), ElementsAre("r fabric/near"));
  EXPECT_THAT(site_.Get("ResourceClaim", "p").At("status").At("allocation").At("nodeSelector").ToJson(),
              HasSubstr("west"));
}

TEST_F(DeviceSearch, ATaintedDeviceGoesOnlyToThoseWhoTolerateIt) {
  Place(SliceYaml("n1", PlainDevices(2, ", taints: [{key: worn, effect: NoSchedule}]")) + PodAndClaim("plain") +
        PodAndClaim("tolerant", RequestYaml(", tolerations: [{key: worn, operator: Exists}]")));
  EXPECT_THAT(Bound(), ElementsAre("tolerant"));
  Place(SliceYaml("n1", PlainDevices(2)));
  EXPECT_THAT(Bound(), SizeIs(2));
}

TEST_F(DeviceSearch, SeesQuicklyThatThereAreTooFewAndFindsWhatIsHidden) {
  std::string singles;
  for (int i = 0; i < 31; ++i) singles += RequestYaml("", Cat("r", i));
  // The first NUMA node is one device short, and the second is not.
  Place(SliceYaml("n1", PlainDevices(30)) + PodAndClaim("many", singles) +
        DeviceClaimYaml("late",
                        RequestYaml(", count: 15" + SelectorYaml("device.attributes['example.com'].index != 28")),
                        kSameNuma) +
        ClaimingPod("late", "late"));
  EXPECT_THAT(Message("many"), HasSubstr("1 cannot allocate all claims"));
  EXPECT_THAT(Allocation("late"), testing::AllOf(SizeIs(15), testing::Contains("r n1/d29")));
}

TEST_F(DeviceSearch, SeesQuicklyThatTheCountersAreTooFew) {
  Place(SliceYaml("n1", PlainDevices(32, ", consumesCounters: [{counterSet: chip, counters: {cores: {value: 1}}}]"),
                  ", sharedCounters: [{name: chip, counters: {cores: {value: 7}}}]") +
        PodAndClaim("eight", RequestYaml(", count: 8")));
  EXPECT_THAT(Message("eight"), HasSubstr("1 cannot allocate all claims"));
  Place(PodAndClaim("seven", RequestYaml(", count: 7")));
  EXPECT_THAT(Bound(), ElementsAre("seven"));
}

TEST_F(DeviceSearch, GivesUpAfterAStatedNumberOfSteps) {
  std::string singles;
  for (int i = 0; i < 13; ++i) singles += RequestYaml("", Cat("r", i));
  Place(SliceYaml("n1", PlainDevices(24)) + DeviceClaimYaml("p", singles, kSameNuma) + ClaimingPod("p", "p"));
  EXPECT_THAT(Message("p"), HasSubstr("1 timed out trying to allocate devices (100000 steps)"));
}

TEST_F(DeviceSearch, ReadsTheBetaVersions) {
  Place(
      "{apiVersion: resource.k8s.io/v1beta1, kind: ResourceSlice, metadata: {name: n1}, spec: {driver: example.com, "
      "nodeName: n1, pool: {name: n1, resourceSliceCount: 1}, devices: [{name: a}, {name: b, basic: {attributes: "
      "{good: {bool: true}}}}]}}\n---\n"
      "{apiVersion: resource.k8s.io/v1beta1, kind: ResourceClaim, metadata: {name: p}, spec: {devices: {requests: "
      "[{name: r, deviceClassName: any" +
      SelectorYaml("has(device.attributes['example.com'].good)") + "}]}}}\n---\n" + ClaimingPod("p", "p") +
      absl::StrReplaceAll(DeviceClaimYaml("q"), {{"/v1", "/v1beta2"}}) + ClaimingPod("q", "q"));
  EXPECT_THAT(Allocation("p"), ElementsAre("r n1/b"));
  EXPECT_THAT(Allocation("q"), ElementsAre("r n1/a"));
}

TEST_F(DeviceSearch, RefusesWhatAnApiServerWould) {
  const std::pair<std::string, std::string> cases[] = {
      {DeviceClaimYaml("c", RequestYaml(SelectorYaml("device.drivr == 'x'"))),
       "ResourceClaim default/c: request r: selectors[0].cel.expression: 1:"},
      {DeviceClaimYaml("c", RequestYaml(", adminAccess: true")), "resource.kubernetes.io/admin-access=true"},
      {DeviceClaimYaml("c", "{name: r, deviceClassName: any}"), "belongs in exactly"},
      {DeviceClaimYaml("c", RequestYaml(", cuont: 2")), "did you mean count?"},
      {DeviceClaimYaml("c", RequestYaml(", allocationMode: All, count: 2")), "must not be set"},
      {DeviceClaimYaml("c", RequestYaml() + RequestYaml()), "is used twice"},
      {DeviceClaimYaml("c", RequestYaml(), ", constraints: [{matchAttribute: numa}]"), "with its domain"},
      {DeviceClaimYaml("c", RequestYaml(), ", constraints: [{requests: [x], matchAttribute: a.b/c}]"), "no request"},
      {absl::StrReplaceAll(DeviceClaimYaml("c"), {{"/v1", "/v1alpha2"}}), "is not served"},
      {SliceYaml("s", PlainDevices(129)), "more than the limit of 128"},
      {SliceYaml("s", "{name: d, attributes: {v: {version: '1.0'}}}"), "device d: attribute v: "},
      {SliceYaml("s", "{name: d, attributes: {v: 1}}"), "exactly one of int, bool, string and version"},
      {SliceYaml("s", "", ", allNodes: true"), "exactly one of nodeName"},
      {PodYaml("name: p", PodSpecYaml("v1", ", resourceClaims: [{name: a}]")), "exactly one of resourceClaimName"}};
  for (const auto& [manifest, cause] : cases) EXPECT_THAT(Refusal(manifest), HasSubstr(cause)) << manifest;
}

}  // namespace
}  // namespace berth::test
