// Who is evicted when a queue takes its share back, and who is not.
#include "tests/shares/teams.h"

namespace berth::test {
namespace {

using namespace std::chrono_literals;

Names VictimsOf(const std::vector<Effect>& evictions) {
  Names names;
  for (const Effect& eviction : evictions) names.push_back(eviction.pod.name);
  std::ranges::sort(names);
  return names;
}

// "owner" deserves all of the site, and "guest" nothing.
std::string OwnerAndGuest(int cpus) { return Volcano("owner", Cat("deserved: {cpu: ", cpus, "}")) + Volcano("guest"); }

TEST(Reclaim, EvictsNobodyUnlessTheClaimantThenFitsANode) {
  Site site;
  site.Apply(Box("n1", "cpu: 2") + Box("n2", "cpu: 2") + OwnerAndGuest(4) + Work{"guest", 4}.Pods());
  site.Run();
  site.Apply(Work{"owner", 1, "cpu: 3"}.Pods() +
             Work{.queue = "owner", .suffix = "2", .spec = "nodeSelector: {gpu: any}"}.Pods());
  EXPECT_THAT(site.Run(), IsEmpty());
  site.Apply(Box("n2", "cpu: 2", "gpu: any"));
  EXPECT_THAT(site.Run(), SizeIs(1));
  EXPECT_EQ(Running(site, "owner2"), 1);
}

TEST(Reclaim, TakesTheFewestVictims) {
  Site site;
  site.Apply(Box("n1", "cpu: 6") + OwnerAndGuest(6) + Work{"guest", 1, "cpu: 3", {}, "-large"}.Pods() +
             Work{"guest", 3}.Pods());
  site.Run();
  site.Apply(Work{"owner", 1, "cpu: 3"}.Pods());
  EXPECT_EQ(site->Explain({"Pod", "default", "owner-0"}).value().preemption.value().victims.at(0).name,
            "guest-large-0");
  EXPECT_THAT(VictimsOf(site.Run()), ElementsAre("guest-large-0"));
}

TEST(Reclaim, CountsOnAVictimThatIsLeavingAlready) {
  Site site;
  site.Apply(Box("n1", "cpu: 6") + OwnerAndGuest(6) + Work{"guest", 2, "cpu: 3"}.Pods());
  site.Run();
  site.Apply(Work{"owner", 3}.Pods());
  EXPECT_THAT(site.Run(), SizeIs(1));
  EXPECT_EQ(Running(site, "owner"), 3);
}

TEST(Reclaim, HoldsTheFreedRoomAgainstHigherPrioritiesAndAcrossRestarts) {
  Site site(Site::Store::kDiskReopenedAlways);
  site.Apply(Box("n1", "cpu: 2") + OwnerAndGuest(2) +
             Work{.queue = "guest", .count = 2, .spec = "priority: 1000"}.Deployment());
  site.Run();
  site.Apply(Work{"owner", 1, "cpu: 2"}.Pods());
  const std::vector<Effect> evictions = site.Open(EffectType::kEvict);
  ASSERT_THAT(evictions, SizeIs(2));
  site.Settle(evictions[0]);
  site.Apply(PodYaml("name: outsider", PodSpecYaml("i", ", priority: 500")));
  EXPECT_THAT(site.Open(EffectType::kBind), IsEmpty());
  site.Delete("Pod", "outsider");
  site.Settle(evictions[1]);
  EXPECT_THAT(site.Run(), IsEmpty());
  EXPECT_THAT(site.Pods(PodState::kBound), ElementsAre("owner-0"));
}

TEST(Reclaim, TurnsToAnotherNodeWhenAnEvictionIsRefused) {
  Site site;
  site.Apply(Box("n1", "cpu: 1") + Box("n2", "cpu: 1") + OwnerAndGuest(2) + Work{"guest", 2}.Pods());
  site.Run();
  site.Apply(Work{"owner"}.Pods());
  const Effect refused = site.Open(EffectType::kEvict).at(0);
  site.Settle(refused, Outcome::kRefused);
  site.Wait(10s);
  const std::vector<Effect> evictions = site.Run();
  ASSERT_THAT(evictions, SizeIs(1));
  EXPECT_NE(evictions[0].node, refused.node);
  EXPECT_EQ(Running(site, "owner"), 1);
}

TEST(Reclaim, EvictsAGangWholeButItsSpareMembersAlone) {
  Site site;
  site.Apply(Box("n1", "cpu: 2") + Box("n2", "cpu: 2") + OwnerAndGuest(4) + GangOf("g", 3) +
             Work{.queue = "guest", .count = 4, .labels = InGang("g")}.Pods());
  site.Run();
  site.Apply(Work{"owner"}.Pods());
  EXPECT_THAT(site.Run(), SizeIs(1));
  site.Apply(Work{"owner"}.Pods(1));
  EXPECT_THAT(site.Run(), SizeIs(3));
}

TEST(Reclaim, AGangClaimsForItsWholeMinimumOrNotAtAll) {
  for (const auto& [deserved, evictions] : {std::pair(2, 0), {3, 3}}) {
    Site site;
    site.Apply(Box("n1", "cpu: 2") + Box("n2", "cpu: 2") + Volcano("a", Cat("deserved: {cpu: ", deserved, "}")) +
               Volcano("b", Cat("deserved: {cpu: ", 4 - deserved, "}")) + Work{"b", 4}.Deployment());
    site.Run();
    site.Apply(GangOf("g", 3) + Work{.queue = "a", .count = 4, .labels = InGang("g")}.Pods());
    EXPECT_THAT(site.Run(), SizeIs(evictions));
    EXPECT_EQ(Running(site, "a"), evictions);
  }
}

TEST(Reclaim, SparesWhatABudgetProtectsIfItCan) {
  Site site;
  site.Apply(
      Box("n1", "cpu: 3") + OwnerAndGuest(3) + Work{"guest", 1, "cpu: 1", {}, "-plain"}.Pods() +
      Work{"guest", 2}.Pods() +
      Custom("policy/v1", "PodDisruptionBudget", "both", "minAvailable: 2, selector: {matchLabels: {app: guest}}"));
  site.Run();
  site.Apply(Work{"owner"}.Pods());
  EXPECT_THAT(VictimsOf(site.Run()), ElementsAre("guest-plain-0"));
  site.Apply(Work{"owner"}.Pods(1));
  EXPECT_THAT(VictimsOf(site.Run()), ElementsAre("guest-1"));
}

TEST(Reclaim, WaitsForTheMinimumRunTime) {
  Site site;
  site.Apply(Box("n1", "cpu: 1") + Kai("owner", "cpu: {quota: 1000, limit: -1}") +
             Kai("guest", "cpu: {quota: 0, limit: -1}", "reclaimMinRuntime: 10m") +
             Work{"guest", 1, "cpu: 1", Dialect::kKai}.Pods());
  site.Run();
  site.Wait(4min);
  site.Apply(Work{"owner", 1, "cpu: 1", Dialect::kKai}.Pods());
  EXPECT_THAT(site.Run(), IsEmpty());
  EXPECT_EQ(site->Step().value().again_in, 6min);
  site.Wait(6min);
  EXPECT_THAT(site.Run(), SizeIs(1));
}

TEST(Reclaim, HonoursEachDialectsWayToForbidIt) {
  const std::string kai = Kai("owner", "cpu: {quota: 1000, limit: -1}");
  const std::tuple<std::string, Dialect, std::string> cases[] = {
      {Volcano("owner", "deserved: {cpu: 2}") + Volcano("guest", "reclaimable: false"), Dialect::kVolcano, ""},
      {Kueue("owner", "nominalQuota: 2") + Kueue("guest", "nominalQuota: 0"), Dialect::kKueue, ""},
      {Kueue("owner", "nominalQuota: 2", "cohortName: all, preemption: {reclaimWithinCohort: LowerPriority}") +
           Kueue("guest", "nominalQuota: 0"),
       Dialect::kKueue, ""},
      {kai + Kai("guest", "cpu: {quota: 2000, limit: -1}"), Dialect::kKai, "priority: 100"}};
  for (const auto& [queues, dialect, spec] : cases) {
    Site site;
    site.Apply(Box("n1", "cpu: 2") + queues + Work{"guest", 2, "cpu: 500m", dialect, "", spec}.Pods() +
               Work{"guest", 1, "cpu: 1", dialect, "2", spec}.Pods());
    site.Run();
    ASSERT_THAT(site.Pods(PodState::kBound), SizeIs(3)) << queues;
    site.Apply(Work{"owner", 1, "cpu: 500m", dialect}.Pods());
    EXPECT_THAT(site.Run(), IsEmpty()) << queues;
  }
}

TEST(Reclaim, PriorityCountsWithinAQueueAndNotBetweenQueues) {
  Site site;
  site.Apply(Box("n1", "cpu: 4") + Volcano("a", "capability: {cpu: 2}") + Volcano("b") + Work{"b", 2}.Pods() +
             Work{"a", 2}.Pods());
  site.Run();
  site.Apply(Work{.queue = "a", .count = 3, .suffix = "-urgent", .spec = "priority: 10"}.Pods());
  EXPECT_THAT(VictimsOf(site.Run()), ElementsAre("a-0", "a-1"));
  site.Apply(Volcano("a"));
  EXPECT_THAT(site.Run(), IsEmpty());
}

TEST(Reclaim, ComparesDepartmentsBeforeTheirTeams) {
  Site site;
  site.Apply(Box("n1", "cpu: 12") + Volcano("x") + Volcano("z") + Volcano("x1", "parent: x") +
             Volcano("x2", "parent: x") + Volcano("z1", "parent: z"));
  for (const char* team : {"x1", "x2", "z1"}) {
    site.Apply(Work{team, 12}.Deployment());
    site.Run();
  }
  EXPECT_THAT((std::vector{Running(site, "x1"), Running(site, "x2"), Running(site, "z1")}), ElementsAre(3, 3, 6));
}

TEST(Reclaim, PodsThatDoNotDivideTheSiteEvenlyComeToRest) {
  Site site;
  site.Apply(Box("n1", "cpu: 11") + Volcano("a", "deserved: {cpu: 5}") + Volcano("b", "deserved: {cpu: 5}") +
             Work{"a", 5, "cpu: 2"}.Deployment());
  site.Run();
  site.Apply(Work{"b", 5, "cpu: 2"}.Deployment());
  EXPECT_THAT(site.Run(), SizeIs(2));
  site.Wait(1h);
  EXPECT_THAT(site.Run(), IsEmpty());
}

TEST(Reclaim, ACohortBorrowsOnceItsUseAndItsIdleReserveExceedItsQuota) {
  Site site;
  site.Apply(Box("n1", "cpu: 64") + Custom("kueue.x-k8s.io/v1beta2", "Cohort", "inner", "parentName: all") +
             Kueue("idle", "nominalQuota: 4, lendingLimit: 0", "cohortName: inner") +
             Kueue("guest", "nominalQuota: 0", "cohortName: inner") +
             Kueue("owner", "nominalQuota: 2", "cohortName: all, preemption: {reclaimWithinCohort: Any}") +
             Work{"guest", 2, "cpu: 1", Dialect::kKueue}.Pods());
  site.Run();
  site.Apply(Work{"owner", 2, "cpu: 1", Dialect::kKueue}.Pods());
  EXPECT_THAT(site.Run(), SizeIs(2));
}

TEST(Reclaim, ACordonedNodeIsNotThereToBeShared) {
  Site site;
  site.Apply(Box("n1", "cpu: 4") + Box("n2", "cpu: 4") + Volcano("a") + Volcano("b"));
  ASSERT_EQ(site->Cordon("n2", true), absl::OkStatus());
  site.Apply(Work{"a", 4}.Deployment());
  site.Run();
  site.Apply(Work{"b", 4}.Deployment());
  EXPECT_THAT(site.Run(), SizeIs(2));
}

TEST(Reclaim, OnlyNonPreemptiblePodsCountAgainstTheirQuota) {
  Site site;
  site.Apply(Box("n1", "cpu: 16") + Kai("a", "cpu: {quota: 2000, limit: -1}") +
             Work{"a", 6, "cpu: 1", Dialect::kKai}.Deployment());
  site.Run();
  site.Apply(Work{"a", 3, "cpu: 1", Dialect::kKai, "fixed", "priority: 100"}.Pods());
  EXPECT_THAT(site.Run(), IsEmpty());
  EXPECT_EQ(Running(site, "afixed"), 2);
  EXPECT_THAT(WhyWaiting(site, "afixed-2"), HasSubstr("cannot borrow"));
}

TEST(Reclaim, LeavesAQueueItsGuaranteeThoughAGangGoesWhole) {
  Site site;
  site.Apply(Box("n1", "cpu: 4") + Volcano("owner", "deserved: {cpu: 3}") +
             Volcano("guest", "guarantee: {resource: {cpu: 1}}") + GangOf("g", 4) +
             Work{.queue = "guest", .count = 4, .labels = InGang("g")}.Pods());
  site.Run();
  site.Apply(Work{"owner"}.Pods());
  EXPECT_THAT(site.Run(), IsEmpty());
}

TEST(Reclaim, ACriticalPodPreemptsInAnyQueue) {
  Site site;
  site.Apply(Box("n1", "cpu: 1") + OwnerAndGuest(1) + Work{"owner"}.Pods());
  site.Run();
  site.Apply(Work{.queue = "guest", .spec = "priorityClassName: system-node-critical"}.Pods());
  EXPECT_THAT(VictimsOf(site.Run()), ElementsAre("owner-0"));
}

TEST(Reclaim, CountsAndFreesDevices) {
  Site site(Site::Store::kMemory, [](Options& options) { options.device_claims = true; });
  const std::string gpus = "gpu.example.com.deviceclass.resource.k8s.io/devices";
  const auto work = [](const char* queue, int count) {
    return Work{
        .queue = queue, .count = count, .spec = "resourceClaims: [{name: gpu, resourceClaimTemplateName: one}]"};
  };
  site.Apply(Box("n1", "cpu: 64") + Custom("resource.k8s.io/v1", "DeviceClass", "gpu.example.com", "") +
             Custom("resource.k8s.io/v1", "ResourceSlice", "n1",
                    "driver: gpu.example.com, nodeName: n1, pool: {name: n1, generation: 1, resourceSliceCount: 1}, "
                    "devices: [{name: g0}, {name: g1}, {name: g2}, {name: g3}]") +
             Custom("resource.k8s.io/v1", "ResourceClaimTemplate", "one",
                    "spec: {devices: {requests: [{name: gpu, exactly: {deviceClassName: gpu.example.com}}]}}") +
             Volcano("a", Cat("capability: {", gpus, ": 3}")) + Volcano("b") + work("a", 4).Deployment());
  site.Run();
  EXPECT_EQ(Running(site, "a"), 3);
  site.Apply(work("b", 4).Deployment());
  EXPECT_THAT(site.Run(), SizeIs(1));
  EXPECT_EQ(StatusOf(site, "a").resources[gpus].used, 2);
  EXPECT_EQ(StatusOf(site, "b").resources[gpus].used, 2);
}

}  // namespace
}  // namespace berth::test
