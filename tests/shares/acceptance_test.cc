// The examples that each project gives of its own rules, in its own dialect.
#include "tests/shares/teams.h"

namespace berth::test {
namespace {

TEST(Acceptance, ResourceQuotaRefusesAPodThatWouldPassIt) {
  Site site;
  site.Apply(Custom("v1", "ResourceQuota", "memory", "hard: {requests.memory: 1Gi}"));
  site.Apply(Work{.queue = "first", .requests = "memory: 600Mi", .dialect = Dialect::kKai}.Pods());
  const absl::Status status = site->Apply(Work{.queue = "second", .requests = "memory: 700Mi"}.Pods());
  EXPECT_THAT(std::string(status.message()), HasSubstr("exceeded quota"));
  EXPECT_THAT(site.Pods(), ElementsAre("first-0"));
}

TEST(Acceptance, ElasticQuotaLendsAndTakesBack) {
  const auto gpus = [](const char* queue, int count) {
    return Work{queue, count, "nvidia.com/gpu: 1", Dialect::kElastic};
  };
  Site site;
  site.Apply(Box("n1", "nvidia.com/gpu: 10") + Elastic("a", "min: {nvidia.com/gpu: 4}, max: {nvidia.com/gpu: 6}") +
             Elastic("b", "min: {nvidia.com/gpu: 6}, max: {nvidia.com/gpu: 8}") + gpus("b", 3).Pods() +
             gpus("a", 7).Pods());
  EXPECT_THAT(site.Run(), IsEmpty());
  EXPECT_EQ(Running(site, "a"), 6);
  EXPECT_EQ(WhyWaiting(site, "a-6", "a"),
            "waiting for quota in ElasticQuota \"a/a\": short of 1 nvidia.com/gpu, under its limit of 6");

  site.Apply(gpus("b", 3).Pods(3));
  EXPECT_THAT(site.Run(), SizeIs(2));
  site.Apply(gpus("b", 2).Pods(6));
  EXPECT_THAT(site.Run(), IsEmpty());
  EXPECT_EQ(Running(site, "a"), 4);
  EXPECT_EQ(Running(site, "b"), 6);
  const Json quota = Json::Parse(site->Get({"eq", "b", "b"}).value().json).value();
  EXPECT_EQ(quota.At("status").At("used").At("nvidia.com/gpu").text(), "6");
}

TEST(Acceptance, VolcanoQueuesEndAtWhatTheyDeserve) {
  Site site;
  site.Apply(Box("n1", "cpu: 8") + Volcano("a", "deserved: {cpu: 2}") + Volcano("b", "deserved: {cpu: 6}") +
             Work{"a", 8}.Deployment());
  site.Run();
  EXPECT_EQ(Running(site, "a"), 8);
  site.Apply(Work{"b", 8}.Deployment());
  EXPECT_THAT(site.Run(), SizeIs(6));
  EXPECT_EQ(Running(site, "a"), 2);
  EXPECT_EQ(Running(site, "b"), 6);
  const Json status = site.Get("queue", "b").At("status");
  EXPECT_EQ(status.At("state").text(), "Open");
  EXPECT_EQ(status.At("allocated").At("cpu").text(), "6");
}

TEST(Acceptance, KaiDividesTheSurplusByWeight) {
  Site site;
  site.Apply(Box("n1", "nvidia.com/gpu: 100") + Kai("a", "gpu: {quota: 10, limit: -1, overQuotaWeight: 3}") +
             Kai("b", "gpu: {quota: 10, limit: -1, overQuotaWeight: 1}") +
             Work{"a", 100, "nvidia.com/gpu: 1", Dialect::kKai}.Deployment() +
             Work{"b", 100, "nvidia.com/gpu: 1", Dialect::kKai}.Deployment());
  EXPECT_THAT(site.Run(), IsEmpty());
  EXPECT_EQ(StatusOf(site, "a").resources["nvidia.com/gpu"].share, 70);
  EXPECT_EQ(StatusOf(site, "b").resources["nvidia.com/gpu"].share, 30);
  EXPECT_EQ(Running(site, "a"), 70);
  EXPECT_EQ(Running(site, "b"), 30);
}

TEST(Acceptance, KueueBorrowsWithinItsLimits) {
  for (const auto& [a, b, reached] :
       {std::tuple("", "", 21), {"borrowingLimit: 1", "", 10}, {"", "lendingLimit: 1", 10}}) {
    Site site;
    site.Apply(Box("n1", "cpu: 64") + Kueue("a", Cat("nominalQuota: 9, ", a)) +
               Kueue("b", Cat("nominalQuota: 12, ", b)) + Work{"a", 25, "cpu: 1", Dialect::kKueue}.Deployment());
    site.Run();
    EXPECT_EQ(Running(site, "a"), reached) << a << b;
    const Json status = site.Get("clusterqueue", "a").At("status");
    EXPECT_EQ(status.At("pendingWorkloads").AsInt(), 25 - reached);
    EXPECT_EQ(status.At("flavorsUsage").items().at(0).At("resources").items().at(0).At("borrowed").text(),
              Cat(reached - 9));
  }
}

TEST(Acceptance, KueueEvictsOnlyWhereThatIsFairer) {
  for (const auto& [of_c, cpus, evictions] : {std::tuple(1, 1, 1), {0, 2, 0}}) {
    Site site;
    site.Apply(Box("n1", "cpu: 64"));
    for (const auto& [name, count] : {std::pair("a", 3), {"b", 5}, {"c", of_c}}) {
      site.Apply(Kueue(name, "nominalQuota: 3", "cohortName: all, preemption: {reclaimWithinCohort: Any}") +
                 Work{name, count, "cpu: 1", Dialect::kKueue}.Pods());
    }
    site.Run();
    site.Apply(Work{"a", 1, Cat("cpu: ", cpus), Dialect::kKueue}.Pods(3));
    EXPECT_THAT(site.Run(), SizeIs(evictions));
    EXPECT_EQ(Running(site, "a"), 3 + evictions);
    EXPECT_EQ(Running(site, "b"), 5 - evictions);
  }
}

}  // namespace
}  // namespace berth::test
