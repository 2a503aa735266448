#include "tests/workloads/site.h"

namespace berth::test {
namespace {

using namespace std::chrono_literals;

std::string JobYaml(std::string_view more, std::string_view status = "{}") {
  return NodeYaml("n1") + WorkloadYaml("Job", more, PodSpecYaml("v1", ", restartPolicy: Never"), status);
}

Names Running(Site& site) {
  site.Bind();
  return site.Pods(PodState::kBound);
}

// Ends the first running pod, and deletes it.
void FinishOne(Site& site, std::string_view phase) {
  const std::string pod = Running(site).at(0);
  site.Report(pod, Cat("{phase: ", phase, "}"));
  site.Delete("Pod", pod);
}

std::string ConditionOfJob(Site& site) {
  const Json conditions = site.Get("Job", "web").At("status").At("conditions");
  return conditions.items().empty() ? "" : conditions.items()[0].At("type").text();
}

TEST(Job, CountsSurviveThePodsAndARestart) {
  Site site(Site::Store::kDiskReopenedAlways);
  site.Apply(JobYaml(", parallelism: 2, completions: 3"));
  for (const int running : {2, 2, 1}) {
    EXPECT_THAT(Running(site), SizeIs(running));
    FinishOne(site, "Succeeded");
  }
  site.Apply(JobYaml(", parallelism: 2, completions: 3"));
  EXPECT_THAT(site.Pods(), IsEmpty());
  EXPECT_EQ(ConditionOfJob(site), "Complete");
  EXPECT_EQ(site.Get("Job", "web").At("status").At("succeeded").AsInt(), 3);
  site.Delete("Job", "web");
  EXPECT_THAT(site.TimerRecords(), IsEmpty());
}

TEST(Job, PodThatEndsAndGoesInOneBatchCounts) {
  Site site;
  site.Apply(JobYaml(""));
  const std::string name = Running(site).at(0);
  Json pod = site.Get("Pod", name);
  pod["status"]["phase"] = "Succeeded";
  Batch batch;
  ASSERT_TRUE(batch.Apply(pod.ToJson()).ok());
  batch.Delete({"Pod", "", name});
  ASSERT_TRUE(site->Commit(std::move(batch)).ok());
  EXPECT_THAT(site.Pods(), IsEmpty());
}

TEST(Job, BacksOffAndThenGivesUp) {
  Site site;
  site.Apply(JobYaml(", parallelism: 2, completions: 5, backoffLimit: 1"));
  FinishOne(site, "Failed");
  EXPECT_THAT(Running(site), SizeIs(1));
  site.Wait(10s);
  EXPECT_THAT(Running(site), SizeIs(2));
  FinishOne(site, "Failed");
  site.Wait(1min);
  EXPECT_THAT(site.Run(), SizeIs(1));
  EXPECT_THAT(site.Pods(), IsEmpty());
  EXPECT_EQ(ConditionOfJob(site), "Failed");
}

TEST(Job, BackoffDoublesToSixMinutes) {
  Site site;
  site.Apply(JobYaml(", backoffLimit: 99"));
  for (const auto delay : {10s, 20s, 40s, 80s, 160s, 320s, 360s, 360s}) {
    FinishOne(site, "Failed");
    EXPECT_EQ(site->Step()->again_in, delay);
    site.Wait(delay);
  }
}

TEST(Job, LostPodIsAFailure) {
  Site site;
  site.Apply(JobYaml(", backoffLimit: 0"));
  site.Delete("Pod", Running(site).at(0));
  site.Wait(1h);
  EXPECT_THAT(Running(site), IsEmpty());
  EXPECT_EQ(site.ConditionOf("Job", "Failed"), "True/BackoffLimitExceeded");
}

TEST(Job, EvictionThatIsRefusedIsNoFailure) {
  Site site;
  site.Apply(JobYaml(", backoffLimit: 0"));
  const Names pods = Running(site);
  ASSERT_TRUE(site->Evict({"Pod", "", pods.at(0)}).ok());
  site.Wait(1h);
  site.Settle(site.Open(EffectType::kEvict).at(0), Outcome::kRefused);
  EXPECT_EQ(Running(site), pods);
  EXPECT_EQ(ConditionOfJob(site), "");
}

TEST(Job, ReplacementPolicySaysWhetherToWaitForAStoppingPod) {
  for (const auto& [policy, pods] : {std::pair("TerminatingOrFailed", 2), std::pair("Failed", 1)}) {
    Site site;
    site.Apply(JobYaml(Cat(", podReplacementPolicy: ", policy)));
    const ObjectRef running{"Pod", "", Running(site).at(0)};
    ASSERT_TRUE(site->Evict(running).ok());
    site.Wait(10s);
    site.Bind();
    EXPECT_THAT(site.Pods(), SizeIs(pods));
  }
}

TEST(Job, FailurePolicyIgnoresDisruptionAndHeedsExitCodes) {
  Site site(Site::Store::kDiskReopenedAlways);
  site.Apply(
      JobYaml(", backoffLimit: 0, podFailurePolicy: {rules: ["
              "{action: Ignore, onPodConditions: [{type: DisruptionTarget}]}, "
              "{action: FailJob, onExitCodes: {operator: In, values: [42]}}]}"));
  const ObjectRef running{"Pod", "", Running(site).at(0)};
  ASSERT_TRUE(site->Evict(running).ok());
  site.Run();
  site.Wait(10s);
  site.Tell(Running(site).at(0), {.containers = {{.name = "main", .exit_code = 42}}}, PodPhase::kFailed);
  EXPECT_EQ(site.ConditionOf("Job", "Failed"), "True/PodFailurePolicy");
}

TEST(Job, RestartsCountUnderOnFailure) {
  Site site;
  site.Apply(NodeYaml("n1") +
             WorkloadYaml("Job", ", backoffLimit: 2", PodSpecYaml("v1", ", restartPolicy: OnFailure")));
  site.Tell(Running(site).at(0), {.containers = {{"main", 1}}});
  EXPECT_THAT(site.Run(), IsEmpty());
  site.Tell(Running(site).at(0), {.containers = {{"main", 2}}});
  EXPECT_EQ(ConditionOfJob(site), "FailureTarget");
  EXPECT_THAT(site.Run(), SizeIs(1));
  EXPECT_EQ(ConditionOfJob(site), "Failed");
}

TEST(Job, EndsAtItsDeadlineAndGoesAfterItsTimeToLive) {
  Site site(Site::Store::kDisk);
  site.Apply(JobYaml(", activeDeadlineSeconds: 60, ttlSecondsAfterFinished: 30"));
  site.Wait(59s);
  EXPECT_THAT(site.Run(), IsEmpty());
  site.Wait(1s);
  EXPECT_THAT(site.Run(), SizeIs(1));
  site.Wait(29s);
  site.Run();
  EXPECT_EQ(site.ConditionOf("Job", "Failed"), "True/DeadlineExceeded");
  site.Wait(1s);
  site.Run();
  EXPECT_THAT(site.NamesOf("Job"), IsEmpty());
  EXPECT_THAT(site.TimerRecords(), IsEmpty());
}

TEST(Job, IndexesFailAndSucceedByTheirOwnRules) {
  constexpr std::string_view kIndexed = ", completionMode: Indexed, completions: 3, parallelism: 3";
  Site site;
  site.Apply(JobYaml(Cat(kIndexed, ", backoffLimitPerIndex: 0")));
  for (const std::string_view phase : {"Failed", "Succeeded", "Succeeded"}) FinishOne(site, phase);
  EXPECT_EQ(site.ConditionOf("Job", "Failed"), "True/FailedIndexes");
  EXPECT_EQ(site.Get("Job", "web").At("status").At("failedIndexes").text(), "0");

  Site led;
  led.Apply(JobYaml(Cat(kIndexed, ", successPolicy: {rules: [{succeededIndexes: '0'}]}")));
  FinishOne(led, "Succeeded");
  EXPECT_THAT(led.Run(), SizeIs(2));
  EXPECT_EQ(led.ConditionOf("Job", "Complete"), "True/SuccessPolicy");
}

TEST(Job, OfAnotherControllerGetsNoPods) {
  Site site;
  site.Apply(JobYaml(", managedBy: example.com/queue"));
  EXPECT_THAT(site.Pods(), IsEmpty());
}

TEST(Job, TemplateCannotChange) {
  const auto job = [](std::string_view image, std::string_view more) {
    return WorkloadYaml("Job", "", PodSpecYaml(image, Cat(", restartPolicy: Never", more)));
  };
  Site site;
  site.Apply(NodeYaml("n1") + job("v1", ", dnsPolicy: ClusterFirst, securityContext: {}"));
  FinishOne(site, "Succeeded");
  EXPECT_TRUE(site->Apply(job("v1", "")).ok());
  EXPECT_THAT(site->Apply(job("v2", "")).ToString(), HasSubstr("spec.template cannot change"));
}

TEST(Job, WorkQueueEndsWithItsLastPodAfterASuccess) {
  Site site;
  site.Apply(JobYaml(", parallelism: 2"));
  FinishOne(site, "Succeeded");
  EXPECT_THAT(Running(site), SizeIs(1));
  EXPECT_EQ(ConditionOfJob(site), "");
  FinishOne(site, "Succeeded");
  EXPECT_EQ(ConditionOfJob(site), "Complete");
}

TEST(Job, SuspendingIsNoFailure) {
  Site site;
  site.Apply(JobYaml(", backoffLimit: 0"));
  const std::string pod = Running(site).at(0);
  site.Apply(JobYaml(", backoffLimit: 0, suspend: true"));
  site.Report(pod, "{phase: Failed}");
  site.Run();
  EXPECT_THAT(site.Pods(), IsEmpty());
  site.Apply(JobYaml(", backoffLimit: 0"));
  EXPECT_THAT(Running(site), SizeIs(1));
}

TEST(Job, IndexedRunsEachIndexUntilItSucceeds) {
  Site site;
  site.Apply(JobYaml(", completionMode: Indexed, parallelism: 2, completions: 3"));
  EXPECT_THAT(Running(site), ElementsAre(StartsWith("web-0-"), StartsWith("web-1-")));
  EXPECT_THAT(site.Get("Pod", Running(site)[1]).ToJson(), HasSubstr(R"({"name":"JOB_COMPLETION_INDEX","value":"1"})"));
  FinishOne(site, "Succeeded");
  FinishOne(site, "Failed");
  site.Wait(10s);
  EXPECT_THAT(Running(site), ElementsAre(StartsWith("web-1-"), StartsWith("web-2-")));
}

TEST(Job, SuppliedStatusCounts) {
  const auto pods_of = [](std::string_view more, std::string_view status) {
    Site site;
    site.Apply(JobYaml(more, status));
    site.Wait(1s);
    return Running(site);
  };
  EXPECT_THAT(pods_of(", parallelism: 4, completions: 5", "{succeeded: 3}"), SizeIs(2));
  EXPECT_THAT(pods_of("", "{conditions: [{type: Complete, status: 'True'}]}"), IsEmpty());
  EXPECT_THAT(pods_of(", backoffLimit: 2", "{failed: 3}"), IsEmpty());
  EXPECT_THAT(pods_of(", completionMode: Indexed, parallelism: 4, completions: 70", "{completedIndexes: '0,2-68'}"),
              ElementsAre(StartsWith("web-1-"), StartsWith("web-69-")));
}

TEST(Job, DumpCarriesProgress) {
  Site site;
  site.Apply(JobYaml(", completionMode: Indexed, completions: 70", "{completedIndexes: '1-65,67'}"));
  FinishOne(site, "Succeeded");
  EXPECT_EQ(site.Get("Job", "web").At("status").At("completedIndexes").text(), "0-65,67");
  Site copy;
  copy.Apply(site.Dump());
  FinishOne(copy, "Succeeded");
  EXPECT_THAT(Running(copy), ElementsAre(StartsWith("web-68-")));
}

}  // namespace
}  // namespace berth::test
