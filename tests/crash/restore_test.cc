// Restore and Repair, on stores that a simulation has left in the middle of things.
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <filesystem>

#include "storage/rocks/open.h"
#include "tests/crash/simulation/host.h"
#include "tests/crash/site.h"

namespace berth::test {
namespace {

using testing::IsEmpty;
using testing::Not;

class NewEpoch : public testing::TestWithParam<uint64_t> {
 protected:
  void SetUp() override {
    std::filesystem::create_directories(root_);
    host_.Act(100);
    host_.rig().Step();
    Must(host_.rig().twin().Backup(backup_));
  }
  void TearDown() override { std::filesystem::remove_all(root_); }

  absl::StatusOr<std::unique_ptr<Scheduler>> OpenIn(const std::string& directory) {
    Options options = host_.options();
    options.directory = directory;
    return Scheduler::Open(options);
  }

  void ExpectSoundAndPaused(Scheduler& scheduler) {
    EXPECT_THAT(Must(scheduler.Check()), IsEmpty());
    EXPECT_TRUE(scheduler.info().paused);
    EXPECT_EQ(scheduler.info().epoch, 2);
    EXPECT_THAT(Must(scheduler.Step()).effects, IsEmpty());
    EXPECT_THAT(Must(scheduler.OpenEffects()), IsEmpty());
    EXPECT_EQ(scheduler.metrics().assumed_pods, 0);
  }

  void ExpectRepairGivesAStoreThatWorks() {
    EXPECT_THAT(Must(Scheduler::Repair(backup_, copy_)), Not(IsEmpty()));
    std::unique_ptr<Scheduler> scheduler = Must(OpenIn(copy_));
    ExpectSoundAndPaused(*scheduler);
    Must(scheduler->Resume());
    for (const Effect& effect : Must(scheduler->Step()).effects) {
      EXPECT_GT(effect.id, uint64_t{1} << 32);
      Must(scheduler->Settle(effect.id, Outcome::kDone));
    }
    scheduler.reset();
    EXPECT_THAT(Must(Must(OpenIn(copy_))->Check()), IsEmpty());
  }

  const std::string root_ = Cat(testing::TempDir(), "berth-epoch-", getpid());
  const std::string backup_ = root_ + "/backup";
  const std::string copy_ = root_ + "/copy";
  Host host_{{.seed = GetParam(), .crash_percent = 5}};
};

INSTANTIATE_TEST_SUITE_P(Seed, NewEpoch, testing::Range<uint64_t>(0, 4));

TEST_P(NewEpoch, RestoreIsPausedAndReusesNoId) {
  const Sight at_backup = host_.rig().sight();
  Must(Scheduler::Restore(backup_, copy_));
  ExpectSoundAndPaused(*Must(OpenIn(copy_)));

  // The invariants remember every id, and that no bound pod may go missing.
  host_.rig().GoOnFrom(copy_);
  EXPECT_EQ(host_.rig().sight().pods.size(), at_backup.pods.size());
  Must(host_.rig().Do("resume", [](Scheduler& scheduler) -> absl::StatusOr<std::string> {
    if (absl::Status status = scheduler.Resume(); !status.ok()) return status;
    return "ok";
  }));
  host_.Act(40);
  host_.ComeToRest();
}

TEST_P(NewEpoch, RepairAfterRecordsOfEveryKindAreLost) {
  Random random(GetParam());
  // A backup cannot be written, so an ordinary copy of it takes its place.
  Must(Must(Must(storage::OpenStore({backup_, storage::Mode::kReadOnly}))->TakeSnapshot())
           ->CopyTo(copy_, {}, storage::CopyKind::kStore));
  std::filesystem::remove_all(backup_);
  std::filesystem::rename(copy_, backup_);
  {
    const auto store = Must(storage::OpenStore({backup_}));
    RecordBatch losses;
    for (size_t index = 1; index < kFamilyCount; ++index) {
      Must(store->Scan(static_cast<Family>(index), "", [&](std::string_view key, std::string_view) {
        if (random.Percent(10)) losses.Delete(static_cast<Family>(index), key);
        if (random.Percent(5)) losses.Put(static_cast<Family>(index), key, "garbage");
        return absl::OkStatus();
      }));
    }
    Must(store->Commit(losses));
  }
  ASSERT_EQ(OpenIn(backup_).status().code(), absl::StatusCode::kDataLoss);
  ExpectRepairGivesAStoreThatWorks();
}

// The store goes on after its backup, and so does each copy. They all get the same calls at the same times.
TEST(NewEpochs, ShareNoUidNameOrEffectIdWithTheOriginalOrEachOther) {
  const std::string root = Cat(testing::TempDir(), "berth-epochs-", getpid());
  std::filesystem::create_directories(root);
  const auto open = [&](const std::string& name) {
    return Must(Scheduler::Open(
        {.directory = root + name, .mode = OpenMode::kCreateIfMissing, .clock = [] { return Time(); }}));
  };
  std::set<std::string> given;
  const auto go_on = [&](const std::string& name) {
    SCOPED_TRACE(name);
    const std::unique_ptr<Scheduler> scheduler = open(name);
    Must(scheduler->Resume());
    Must(scheduler->Apply(R"(
--- {apiVersion: v1, kind: Pod, metadata: {generateName: lone-}, spec: {containers: [{name: c, image: i}]}}
--- {apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {replicas: 3, selector: {matchLabels: {a: b}},
     template: {metadata: {labels: {a: b}}, spec: {containers: [{name: c, image: i}]}}}})"));
    const std::vector<Effect> effects = Must(scheduler->Step()).effects;
    EXPECT_EQ(effects.size(), 4);
    for (const Effect& effect : effects) {
      for (const std::string& id : {Cat(effect.id), effect.uid, effect.pod.name}) {
        EXPECT_TRUE(given.insert(id).second) << id << " is given twice";
      }
    }
  };
  Must(open("/store")->Apply(NodeOf("n1", 4)));
  Must(open("/store")->Backup(root + "/backup"));
  go_on("/store");
  for (const std::string name : {"/restored", "/restored-again"}) {
    Must(Scheduler::Restore(root + "/backup", root + name));
    go_on(name);
  }
  for (const std::string name : {"/repaired", "/repaired-again"}) {
    Must(Scheduler::Repair(root + "/backup", root + name));
    go_on(name);
  }
  std::filesystem::remove_all(root);
}

}  // namespace
}  // namespace berth::test
