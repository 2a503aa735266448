#include "schema/base/cron_schedule.h"
#include "schema/base/scalars.h"
#include "tests/workloads/site.h"

namespace berth::test {
namespace {

using namespace std::chrono_literals;

std::string CronYaml(std::string_view schedule, std::string_view more = "") {
  return NodeYaml("n1") +
         Cat("{apiVersion: batch/v1, kind: CronJob, metadata: {name: web}, spec: {schedule: '", schedule,
             "', jobTemplate: {spec: {template: {spec: ", PodSpecYaml("v1", ", restartPolicy: Never", "0"), "}}}", more,
             "}}");
}

// The times that its Jobs are for, as of `now`.
Names JobTimes(Site& site, std::string_view now) {
  site.SetWallClock(now);
  site.Run();
  Names times = site.NamesOf("Job");
  for (std::string& job : times) job = schema::FormatTimestamp(std::stoll(job.substr(4)) * 60).substr(5, 11);
  return times;
}

void FinishAll(Site& site) {
  for (const std::string& pod : site.Pods(PodState::kBound)) site.Tell(pod, {}, PodPhase::kSucceeded);
}

TEST(CronSchedule, FindsTheNextTime) {
  const std::string_view cases[][4] = {{"*/15 9-17 * * mon-FRI", "", "2027-01-01T17:45:00Z", "2027-01-04T09:00:00Z"},
                                       {"0 0 13 * 5", "", "2027-01-09T00:00:00Z", "2027-01-13T00:00:00Z"},
                                       {"5/20 * ? * *", "", "2027-01-01T00:05:00Z", "2027-01-01T00:25:00Z"},
                                       {"0 0 29 feb *", "", "2027-01-01T00:00:00Z", "2028-02-29T00:00:00Z"},
                                       {"@weekly", "Asia/Kathmandu", "2027-01-01T00:00:00Z", "2027-01-02T18:15:00Z"},
                                       {"@every 90m", "", "2027-01-01T00:00:07Z", "2027-01-01T01:30:07Z"},
                                       // The clocks skip 02:30 in spring, and pass it twice in autumn.
                                       {"30 2 * * *", "Europe/Berlin", "2027-03-27T02:00:00Z", "2027-03-29T00:30:00Z"},
                                       {"30 2 * * *", "Europe/Berlin", "2027-10-31T00:30:00Z", "2027-10-31T01:30:00Z"}};
  for (const auto& [text, zone_name, after, wanted] : cases) {
    const schema::CronSchedule schedule = schema::CronSchedule::Parse(text).value();
    const absl::TimeZone zone = schema::FindTimeZone(zone_name).value_or(absl::UTCTimeZone());
    const int64_t start = *schema::ParseTimestamp(after);
    const int64_t next = schedule.Next(start, zone).value_or(0);
    EXPECT_EQ(schema::FormatTimestamp(next), wanted) << text;
    EXPECT_EQ(schedule.Latest(start, next + 59, zone), next) << text;
    EXPECT_EQ(schedule.Latest(start, next - 1, zone), std::nullopt) << text;
  }
  EXPECT_EQ(schema::CronSchedule::Parse("0 0 30 2 *")->Next(0, absl::UTCTimeZone()), std::nullopt);
}

TEST(CronJob, InvalidScheduleOrZoneIsRefused) {
  Site site;
  for (const std::string_view schedule : {"* * * *", "60 * * * *", "*/0 * * * *", "5-1 * * * *", "TZ=UTC * * * * *"})
    EXPECT_THAT(site->Apply(CronYaml(schedule)).ToString(), HasSubstr("spec.schedule")) << schedule;
  for (const std::string_view zone : {"Mars/Olympus", "../zoneinfo/UTC", "localtime"})
    EXPECT_THAT(site->Apply(CronYaml("@daily", Cat(", timeZone: ", zone))).ToString(), HasSubstr("spec.timeZone"));
  EXPECT_EQ(site.Dump(), "");
}

TEST(CronJob, RunsTheLatestMissedTimeOnceWhateverTheClockDoes) {
  Site site(Site::Store::kDiskReopenedAlways);
  site.SetWallClock("2027-01-01T00:59:30Z");
  site.Apply(CronYaml("@hourly", ", successfulJobsHistoryLimit: 0"));
  EXPECT_EQ(site->Step()->again_in, 30s);
  EXPECT_THAT(JobTimes(site, "2027-01-08T05:30:00Z"), ElementsAre("01-08T05:00"));
  FinishAll(site);
  EXPECT_THAT(JobTimes(site, "1970-01-01T03:00:00Z"), IsEmpty());
  EXPECT_EQ(site->Step()->again_in, 1min);
  EXPECT_THAT(JobTimes(site, "2027-01-08T05:31:00Z"), IsEmpty());
  EXPECT_THAT(JobTimes(site, "2027-01-08T06:00:00Z"), ElementsAre("01-08T06:00"));
  site.Delete("CronJob", "web");
  EXPECT_THAT(site.Run(), SizeIs(1));
  EXPECT_THAT(site.TimerRecords(), IsEmpty());
}

TEST(CronJob, ConcurrencyPolicySaysWhatBecomesOfAnOverlap) {
  const std::pair<std::string_view, Names> cases[] = {
      {"Allow", {"01-01T01:00", "01-01T02:00"}}, {"Forbid", {"01-01T01:00"}}, {"Replace", {"01-01T02:00"}}};
  for (const auto& [policy, jobs] : cases) {
    Site site;
    site.SetWallClock("2027-01-01T00:30:00Z");
    site.Apply(CronYaml("@hourly", Cat(", successfulJobsHistoryLimit: 0, concurrencyPolicy: ", policy)));
    JobTimes(site, "2027-01-01T01:00:00Z");
    EXPECT_EQ(JobTimes(site, "2027-01-01T02:00:00Z"), jobs) << policy;
    FinishAll(site);
    EXPECT_THAT(JobTimes(site, "2027-01-01T02:10:00Z"), SizeIs(policy == "Forbid" ? 1 : 0)) << policy;
  }
}

TEST(CronJob, HeedsItsDeadlineSuspensionAndHistoryLimit) {
  Site site;
  site.SetWallClock("2027-01-01T00:30:00Z");
  site.Apply(CronYaml("@hourly", ", suspend: true"));
  EXPECT_THAT(JobTimes(site, "2027-01-01T01:05:00Z"), IsEmpty());
  site.Apply(CronYaml("@hourly", ", startingDeadlineSeconds: 60"));
  EXPECT_THAT(JobTimes(site, "2027-01-01T02:01:01Z"), IsEmpty());
  for (const char hour : {'3', '4', '5', '6'}) {
    JobTimes(site, Cat("2027-01-01T0", std::string(1, hour), ":01:00Z"));
    FinishAll(site);
  }
  EXPECT_THAT(JobTimes(site, "2027-01-01T06:30:00Z"), ElementsAre("01-01T04:00", "01-01T05:00", "01-01T06:00"));
  EXPECT_EQ(site.Get("CronJob", "web").At("status").At("lastSuccessfulTime").text(), "2027-01-01T06:01:00Z");
}

}  // namespace
}  // namespace berth::test
