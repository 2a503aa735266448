// A store that an earlier build wrote must mean the same to this one.
#include "tests/format/sample.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <filesystem>

#include "storage/rocks/open.h"
#include "tests/crash/site.h"

namespace berth::test {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::UnorderedElementsAre;

constexpr const char* kSample = BERTH_TESTS_DIR "/format/format-1/store";

std::vector<std::string> Brief(const std::vector<Effect>& effects) {
  std::vector<std::string> lines;
  for (const Effect& effect : effects) {
    std::string& line = lines.emplace_back(Cat(NameOf(effect.type), " ", effect.pod.name, " ", effect.node));
    if (!effect.group.empty()) line += " of " + effect.group;
    if (!effect.claim.name.empty()) line += " for " + effect.claim.name;
    for (const auto& [claim, volume] : effect.volumes) line += Cat(" ", claim, "=", volume);
    if (effect.reason == EvictReason::kPreempted) line += " preempted";
    if (effect.sent) line += " sent";
  }
  return lines;
}

TEST(Sample, UsesEveryFamily) {
  const auto store = Must(storage::OpenStore({kSample, storage::Mode::kReadOnly}));
  for (size_t family = 0; family < kFamilyCount; ++family) {
    int records = 0;
    Must(store->Scan(static_cast<Family>(family), "", [&](std::string_view, std::string_view) {
      ++records;
      return absl::OkStatus();
    }));
    EXPECT_GT(records, 0) << kFamilyNames[family];
  }
}

TEST(Sample, ShowsWhatWasWritten) {
  const auto scheduler = Must(Scheduler::Open(SampleOptions(kSample, OpenMode::kReadOnly)));
  EXPECT_THAT(Must(scheduler->Check()), IsEmpty());
  EXPECT_EQ(scheduler->info().host, "sample");

  using enum PodState;
  using Row = std::tuple<std::string, PodState, std::string>;
  std::vector<Row> pods;
  for (const PodStatus& pod : Must(scheduler->ListPodStatus())) {
    pods.emplace_back(pod.pod.name, pod.state, pod.node + pod.nominated_node);
  }
  EXPECT_THAT(pods,
              ElementsAre(Row("batch", kAssumed, "roomy"), Row("db", kAssumed, "roomy"), Row("gated", kGated, ""),
                          Row("guest", kWaitingAtPermit, "roomy"), Row("huge", kUnschedulable, ""),
                          Row("new", kActive, ""), Row("pair-1", kBound, "roomy"), Row("pair-2", kAssumed, "roomy"),
                          Row("refused", kBackoff, ""), Row("urgent", kUnschedulable, "small"),
                          Row("victim", kTerminating, "small"), Row("web-0", kBound, "roomy")));
  EXPECT_THAT(Brief(Must(scheduler->OpenEffects())),
              ElementsAre("bind pair-2 roomy of pair sent", "evict victim small preempted", "bind db roomy data=disk",
                          "provision batch roomy for scratch"));
  EXPECT_EQ(Must(scheduler->GetPodStatus({"Pod", "", "urgent"})).priority, 100);
  EXPECT_THAT(Must(scheduler->GetPodStatus({"Pod", "", "refused"})).last_refusal, HasSubstr("busy"));
  EXPECT_EQ(Must(scheduler->ListNodeUsage()).at(0).resources.at("cpu").requested, 5250);
  EXPECT_EQ(Must(scheduler->ListGroupStatus()).at(0).min_member, 2);
  EXPECT_THAT(Must(scheduler->Get({"ConfigMap", "", "note"})).json, HasSubstr("kept"));
  EXPECT_EQ(Must(scheduler->List({})).size(), 23);
  EXPECT_EQ(Must(scheduler->History(ObjectRef{"Pod", "", "victim"})).back().event, "evicting");
}

TEST(Sample, GoesOnWhereItStopped) {
  const std::string copy = Cat(testing::TempDir(), "berth-sample-", getpid());
  std::filesystem::copy(kSample, copy);
  auto scheduler = Must(Scheduler::Open(SampleOptions(copy, OpenMode::kMustExist)));
  EXPECT_EQ(scheduler->Evict({"Pod", "", "web-0"}).code(), absl::StatusCode::kAborted);

  // The workload keeps the pod that it has, and the stored configuration gives the backoff.
  const StepResult step = Must(scheduler->Step());
  EXPECT_EQ(step.again_in, 2s);
  ASSERT_EQ(step.effects.size(), 5);
  EXPECT_EQ(step.effects.back().pod.name, "new");

  Must(scheduler->Apply(VolumeOf("made", "lazy", "scratch") + NodeOf("vast", 64)));
  Must(scheduler->Allow({"Pod", "", "guest"}, "Doorman"));
  for (const Effect& effect : step.effects) Must(scheduler->Settle(effect.id, Outcome::kDone));
  EXPECT_THAT(Brief(Must(scheduler->Step()).effects),
              UnorderedElementsAre("bind batch roomy", "bind guest roomy", "bind urgent small", "bind huge vast"));
  EXPECT_THAT(Must(scheduler->Check()), IsEmpty());
  scheduler.reset();
  std::filesystem::remove_all(copy);
}

TEST(Sample, WithOnePodsRecordInAnothersPlaceIsDamaged) {
  const std::string copy = Cat(testing::TempDir(), "berth-twice-", getpid());
  std::filesystem::copy(kSample, copy);
  auto store = Must(storage::OpenStore({copy}));
  RecordBatch batch;
  batch.Put(Family::kPods, "default/new", Must(store->Get(Family::kPods, "default/db")).value());
  Must(store->Commit(batch));
  store.reset();
  const absl::Status status = Scheduler::Open(SampleOptions(copy, OpenMode::kMustExist)).status();
  EXPECT_EQ(status.code(), absl::StatusCode::kDataLoss);
  EXPECT_THAT(status.ToString(), HasSubstr("another pod's place of arrival"));
  std::filesystem::remove_all(copy);
}

}  // namespace
}  // namespace berth::test
