// One fixed workload on RocksDB, with the power cut at each of its syncs in turn.
#include <gtest/gtest.h>

#include "tests/crash/simulation/manifests.h"
#include "tests/crash/site.h"

namespace berth::test {
namespace {

void RunGangThatPreemptsAndNeedsVolumes(Site& site) {
  using enum EffectType;
  site.Apply(kClasses + NodeOf("n1", 4) + NodeOf("n2", 4) + PodOf("old-1", 3) + PodOf("old-2", 3));
  site.Step();
  site.Settle(kBind, "old-1", Outcome::kDone);
  site.Settle(kBind, "old-2", Outcome::kSent);

  site.Apply(GroupOf("train", 2) + ClaimOf("ready", "local") + VolumeOf("disk", "local") + ClaimOf("fresh", "lazy") +
             PodOf("train-1", 3, Mounting("ready") + "priorityClassName: high", In("train")) +
             PodOf("train-2", 3, Mounting("fresh") + "priorityClassName: high", In("train")) + PodOf("late", 2));
  site.Step();
  site.Settle(kEvict, "old-1", Outcome::kDone);
  site.Step();
  site.Settle(kBind, "old-2", Outcome::kDone);
  site.Step();
  site.Settle(kEvict, "old-2", Outcome::kDone);
  site.Step();
  Require(site.Open(kProvision, "train-2") != nullptr && site.Open(kBind, "train-1") == nullptr,
          "the gang does not wait for its volume");

  site.Apply(VolumeOf("made", "lazy", "fresh"));
  site.Step();
  site.Settle(kBind, "train-1", Outcome::kDone);
  site.Settle(kBind, "train-2", Outcome::kDone);
  site.Step();
  site.CheckAtRest();
}

TEST(PowerCut, AtEverySyncOfAGangThatPreemptsAndNeedsVolumes) {
  Tally total;
  for (int cut = 1;; ++cut) {
    SCOPED_TRACE(Cat("cut at sync ", cut));
    Site site({.seed = static_cast<uint64_t>(cut), .medium = Medium::kFaultyDisk, .cut_at_sync = cut});
    ASSERT_NO_THROW(RunGangThatPreemptsAndNeedsVolumes(site));
    EXPECT_EQ(site.sight().claims.at("ready").volume, "disk");
    EXPECT_EQ(site.sight().claims.at("fresh").volume, "made");
    EXPECT_EQ(site.Pod("late").state, PodState::kUnschedulable);
    if (site.tally().crashes == 0) break;
    ++total.crashes;
    total.commits_lost += site.tally().commits_lost;
    total.commits_kept += site.tally().commits_kept;
  }
  RecordProperty("cuts", total.crashes);
  EXPECT_GT(total.commits_lost, 0);
  EXPECT_GT(total.commits_kept, 0);
}

}  // namespace
}  // namespace berth::test
