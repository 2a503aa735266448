// The tree, who belongs to it, and whose turn it is.
#include "tests/shares/teams.h"

namespace berth::test {
namespace {

using namespace std::chrono_literals;
using testing::Contains;

TEST(Queues, APodThatNamesOneRunsAsBeforeWhereThereAreNone) {
  Site site;
  site.Apply(Box("n1", "cpu: 4") + Work{"absent"}.Pods() + Work{"missing", 1, "cpu: 1", Dialect::kKueue}.Pods());
  site.Run();
  EXPECT_THAT(site.Pods(PodState::kBound), SizeIs(2));
}

TEST(Queues, SayWhyAPodCannotStartInThemAndLetItOnceTheyAreMended) {
  const std::pair<std::string, std::string> cases[] = {
      {Volcano("other"), "queue \"a\" not found"},
      {Volcano("a", "state: Closed"), "queue \"a\" is closed"},
      {Volcano("a", "parent: b") + Volcano("b", "state: Closed"), "queue \"b\" is closed"},
      {Volcano("a", "parent: b"), "queue \"b\", the parent of queue \"a\", not found"},
      {Volcano("a", "parent: b") + Volcano("b", "parent: a"), "the parents of queue \"a\" form a cycle: a -> b -> a"},
      {Volcano("a") + Volcano("b", "parent: a"),
       "queue \"a\" has queues below it, and a pod must name one that has none"}};
  for (const auto& [queues, message] : cases) {
    Site site;
    site.Apply(Box("n1", "cpu: 4") + queues + Work{"a"}.Pods());
    site.Run();
    EXPECT_EQ(WhyWaiting(site, "a-0"), message);
    site.Apply(Volcano("a") + Volcano("b"));
    site.Run();
    EXPECT_EQ(Running(site, "a"), 1) << message;
  }
}

TEST(Queues, PodsGoOnWhenTheLastQueueIsDeleted) {
  Site site;
  site.Apply(Box("n1", "cpu: 4") + Volcano("a", "capability: {cpu: 1}") + Work{"a", 3}.Pods());
  site.Run();
  EXPECT_EQ(Running(site, "a"), 1);
  site.Delete("queue", "a");
  site.Run();
  EXPECT_EQ(Running(site, "a"), 3);
}

TEST(Queues, AJobOrAPodGroupNamesTheQueueForItsPods) {
  Site site;
  site.Apply(Box("n1", "cpu: 16") + Kueue("a", "nominalQuota: 2") + Volcano("v", "capability: {cpu: 3}") +
             Custom("batch/v1", "Job", "job, labels: {kueue.x-k8s.io/queue-name: a}",
                    Cat("parallelism: 4, completions: 4, template: {spec: ", PodSpecYaml("i", ", restartPolicy: Never"),
                        "}")) +
             Custom("scheduling.volcano.sh/v1beta1", "PodGroup", "g", "minMember: 2, queue: v"));
  for (int i = 0; i < 5; ++i)
    site.Apply(PodYaml(Cat("name: g-", i, ", annotations: {scheduling.k8s.io/group-name: g}"), PodSpecYaml("i")));
  site.Run();
  EXPECT_EQ(Running(site, "job"), 2);
  EXPECT_EQ(Running(site, "g"), 3);
  EXPECT_EQ(site.Get("localqueue", "a").At("status").At("admittedWorkloads").AsInt(), 1);
}

TEST(Queues, AGangWaitsForQuotaForItsWholeMinimum) {
  Site site;
  site.Apply(Box("n1", "cpu: 16") + Volcano("a", "capability: {cpu: 4}") + Work{"a", 2, "cpu: 1", {}, "lone"}.Pods());
  site.Run();
  site.Apply(GangOf("g", 4) + Work{.queue = "a", .count = 4, .labels = InGang("g")}.Pods());
  site.Delete("Pod", "alone-0");
  site.Run();
  EXPECT_EQ(WhyWaiting(site, "a-2"), "waiting for quota in queue \"a\": short of 1 cpu, under its limit of 4");
  site.Delete("Pod", "alone-1");
  site.Run();
  EXPECT_EQ(Running(site, "a"), 4);
}

TEST(Queues, AGangStartsWithoutASpareMemberThatFitsNowhere) {
  Site site;
  site.Apply(Box("n1", "cpu: 4") + Volcano("a") + GangOf("g", 2) +
             Work{"a", 1, "cpu: 8", {}, "huge", "", InGang("g")}.Pods() +
             Work{.queue = "a", .count = 2, .labels = InGang("g")}.Pods());
  site.Run();
  EXPECT_EQ(Running(site, "a"), 2);
}

TEST(Queues, AMemberWaitsForItsPodGroup) {
  Site site;
  site.Apply(Box("n1", "cpu: 4") + Volcano("a") + Work{.queue = "a", .count = 2, .labels = InGang("g")}.Pods());
  site.Run();
  EXPECT_EQ(WhyWaiting(site, "a-0"), "pod group \"g\" not found");
  site.Apply(GangOf("g", 2));
  site.Run();
  EXPECT_EQ(Running(site, "a"), 2);
}

TEST(Queues, WhatIsReservedIsNotLent) {
  Site site;
  site.Apply(Box("n1", "cpu: 4") + Volcano("a") + Volcano("idle", "guarantee: {resource: {cpu: 3}}") +
             Work{"a", 2}.Pods());
  site.Run();
  EXPECT_EQ(WhyWaiting(site, "a-1"),
            "waiting for quota in queue \"a\": short of 1 cpu, of what other queues neither use nor reserve");
  site.Apply(Box("n2", "cpu: 1"));
  site.Run();
  EXPECT_EQ(Running(site, "a"), 2);
}

TEST(Queues, FreedRoomGoesToTheQueueFurthestBelowItsShare) {
  Site site;
  site.Apply(Box("n1", "cpu: 4") + Volcano("a", "reclaimable: false") + Volcano("b") + Work{"a", 8}.Pods());
  site.Run();
  site.Apply(Work{"b", 8}.Pods());
  site.Run();
  EXPECT_THAT(WhyWaiting(site, "a-7"), HasSubstr("It would take queue \"a\" 3 cpu over its share of 2."));
  const uint64_t failures = site->metrics().attempts_unschedulable;
  for (int i = 0; i < 4; ++i) {
    site.Delete("Pod", Cat("a-", i));
    site.Run();
  }
  EXPECT_THAT(site.Pods(PodState::kBound), ElementsAre("a-4", "a-5", "b-0", "b-1"));
  EXPECT_EQ(site->metrics().attempts_unschedulable, failures);
}

TEST(Queues, TheChangeFeedTellsOfAQueueWhoseUseChanges) {
  Site site;
  site.Apply(Box("n1", "cpu: 4") + Volcano("a") + Volcano("b"));
  const uint64_t commit = site->info().commit_number;
  site.Apply(Work{"a"}.Pods());
  Names changed;
  for (const ChangeList list = site->Changes(commit).value(); const Change& change : list.changes)
    changed.push_back(change.object.name);
  EXPECT_THAT(changed, testing::UnorderedElementsAre("a", "a-0"));
}

// Each minute the oldest small pod ends and another comes. Returns the minute in which the large work starts.
int MinutesUntilLargeStarts(Site& site, const Work& small, const std::string& large) {
  site.Apply(small.Pods(0) + small.Pods(1) + small.Pods(2) + small.Pods(3));
  site.Run();
  site.Apply(large);
  for (int minute = 0; minute < 60; ++minute) {
    site.Apply(small.Pods(4 + minute));
    EXPECT_THAT(site.Run(), IsEmpty());
    if (Running(site, "a-large") > 0) return minute;
    site.Wait(1min);
    site.Delete("Pod", Cat(small.name(), "-", minute));
  }
  return 60;
}

TEST(Starvation, ALargePodCollectsRoomInItsOwnQueueOrAnother) {
  for (const char* queue : {"a", "b"}) {
    Site site;
    site.Apply(Box("n1", "cpu: 4") + Volcano("a") + Volcano("b"));
    EXPECT_EQ(MinutesUntilLargeStarts(site, {queue}, Work{"a", 1, "cpu: 4", {}, "-large"}.Pods()), 14) << queue;
    site.Wait(30min);
    EXPECT_THAT(site.Run(), IsEmpty());
  }
}

TEST(Starvation, ABorrowerCollectsNothingThatAnotherQueueIsGuaranteed) {
  Site site;
  site.Apply(Box("n1", "cpu: 4") + Volcano("a", "deserved: {cpu: 2}") + Volcano("b", "deserved: {cpu: 2}") +
             Work{"a", 4}.Pods());
  site.Run();
  site.Apply(Work{"a", 1, "cpu: 4", {}, "-large"}.Pods());
  site.Run();
  site.Wait(11min);
  site.Delete("Pod", "a-0");
  site.Apply(Work{"a"}.Pods(4));
  site.Run();
  ASSERT_THAT(WhyWaiting(site, "a-large-0"), StartsWith("collecting room"));
  site.Delete("Pod", "a-1");
  site.Delete("Pod", "a-2");
  site.Apply(Work{"b", 2}.Pods());
  EXPECT_THAT(site.Run(), IsEmpty());
  EXPECT_EQ(Running(site, "b"), 2);
}

TEST(Starvation, AGangCollectsQuota) {
  Site site;
  site.Apply(Box("n1", "cpu: 64") + Volcano("a", "capability: {cpu: 4}"));
  const Work large{.queue = "a", .count = 4, .suffix = "-large", .labels = InGang("g")};
  EXPECT_EQ(MinutesUntilLargeStarts(site, {"a"}, GangOf("g", 4) + large.Pods()), 14);
}

TEST(Starvation, APodThatCouldNeverFitHoldsNothing) {
  Site site;
  site.Apply(Box("n1", "cpu: 4") + Volcano("a"));
  EXPECT_EQ(MinutesUntilLargeStarts(site, {"a"}, Work{"a", 1, "cpu: 5", {}, "-large"}.Pods()), 60);
  site.Run();
  EXPECT_EQ(Running(site, "a"), 4);
}

TEST(QueueManifests, NameWhatIsNotHonoured) {
  const std::pair<std::string, std::string> cases[] = {
      {Volcano("a", "priority: 5"), "spec.priority: is not honoured"},
      {Kai("a", "gpu: {quota: 1}", "priority: 5"), "spec.priority: is not honoured"},
      {Kueue("a", "nominalQuota: 1", "queueingStrategy: StrictFIFO"), "spec.queueingStrategy: is not honoured"},
      {Kueue("a", "nominalQuota: 1", "admissionChecks: [x]"), "spec.admissionChecks: is not honoured"},
      {Custom("kueue.x-k8s.io/v1beta2", "ClusterQueue", "a", "resourceGroups: [{flavors: [{name: x}, {name: z}]}]"),
       "the choice among several flavors is not honoured"}};
  Site site;
  const auto warnings_of = [&](const std::string& manifest) {
    Batch batch;
    EXPECT_EQ(batch.Apply(manifest), absl::OkStatus());
    return site->Commit(std::move(batch)).value().warnings;
  };
  for (const auto& [manifest, warning] : cases) EXPECT_THAT(warnings_of(manifest), Contains(HasSubstr(warning)));
  EXPECT_THAT(warnings_of(Kueue("b", "nominalQuota: 1", "queueingStrategy: BestEffortFIFO")), IsEmpty());
}

TEST(QueueManifests, RefuseAmountsThatContradictEachOther) {
  const std::pair<std::string, std::string> cases[] = {
      {Elastic("a", "min: {cpu: 2}, max: {cpu: 1}"), "spec.min: cpu must not be more than in max"},
      {Volcano("a", "deserved: {cpu: 2}, capability: {cpu: 1}"),
       "spec.deserved: cpu must not be more than in capability"},
      {Kai("a", "gpu: {quota: -2}"), "must be -1, for unlimited"},
      {Kueue("a", "nominalQuota: 1, lendingLimit: 2"), "lendingLimit: must not be more than nominalQuota"}};
  Site site;
  for (const auto& [manifest, error] : cases) EXPECT_THAT(site->Apply(manifest).ToString(), HasSubstr(error));
}

}  // namespace
}  // namespace berth::test
