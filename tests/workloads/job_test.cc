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
  site.Wait(1s);
  EXPECT_THAT(Running(site), SizeIs(2));
  FinishOne(site, "Failed");
  site.Wait(1min);
  EXPECT_THAT(site.Run(), SizeIs(1));
  EXPECT_THAT(site.Pods(), IsEmpty());
  EXPECT_EQ(ConditionOfJob(site), "Failed");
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
  site.Wait(1s);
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
