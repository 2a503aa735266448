// The store in release-0.1-workloads, whose README.md says what it holds.
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <filesystem>

#include "schema/json/json.h"
#include "tests/format/release-0.1/story.h"

namespace berth::test {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

class ReleasedWorkloads : public testing::Test {
 protected:
  void SetUp() override {
    std::filesystem::copy(BERTH_TESTS_DIR "/format/release-0.1-workloads/store", copy_);
    Options options = ReleasedOptions(copy_);
    now_ = options.clock();
    now_.wall += 150min;
    options.clock = [this] { return now_; };
    scheduler_ = Must(Scheduler::Open(options));
  }
  void TearDown() override {
    EXPECT_THAT(Must(scheduler_->Check()), IsEmpty());
    scheduler_.reset();
    std::filesystem::remove_all(copy_);
  }

  // Carries out effects until there are none. Returns the workload of each pod that was evicted, sorted.
  std::vector<std::string> Serve() {
    std::vector<std::string> evicted;
    for (bool moving = true; moving;) {
      const std::vector<Effect> effects = Must(scheduler_->Step(now_)).effects;
      for (const Effect& effect : effects) {
        if (effect.type == EffectType::kEvict) evicted.push_back(effect.pod.name.substr(0, effect.pod.name.find('-')));
        Must(scheduler_->Settle(effect.id, Outcome::kDone));
      }
      moving = !effects.empty();
    }
    std::ranges::sort(evicted);
    return evicted;
  }

  // By the pods' names.
  std::vector<std::string> ImagesOf(const std::string& app) const {
    std::vector<std::string> images;
    for (const Object& pod : Must(scheduler_->List({.kind = "Pod", .label_selector = "app=" + app}))) {
      const schema::Json json = Must(schema::Json::Parse(pod.json));
      images.push_back(json.At("spec").At("containers").items().at(0).At("image").text());
    }
    return images;
  }

  std::vector<std::string> JobNames() const {
    std::vector<std::string> names;
    for (const Object& job : Must(scheduler_->List({"Job"}))) names.push_back(job.ref.name);
    return names;
  }

  const std::string copy_ = Cat(testing::TempDir(), "berth-released-workloads-", getpid());
  Time now_;
  std::unique_ptr<Scheduler> scheduler_;
};

TEST_F(ReleasedWorkloads, WithoutAnUpgradeRolloutsEndAndTheRestIsInert) {
  EXPECT_THAT(Serve(), ElementsAre("canary", "canary", "canary", "rolling", "rolling", "rolling"));
  EXPECT_THAT(JobNames(), ElementsAre("import"));
  EXPECT_EQ(scheduler_->info().format_version, 1);
}

TEST_F(ReleasedWorkloads, AnUpgradeReplacesOnlyThePodsThatARolloutOwes) {
  Must(scheduler_->Upgrade());
  EXPECT_THAT(Serve(), ElementsAre("canary", "rolling", "rolling", "rolling"));
  EXPECT_THAT(ImagesOf("canary"), ElementsAre("old", "old", "new"));
  EXPECT_THAT(ImagesOf("rolling"), ElementsAre("new", "new", "new"));
  for (const char* app : {"web", "agent", "db", "held"}) EXPECT_THAT(ImagesOf(app), ElementsAre("old", "old")) << app;
  // Pods that were running do not wait for minReadySeconds again.
  EXPECT_EQ(Must(scheduler_->GetRolloutStatus({"Deployment", "", "web"})).state, RolloutStatus::State::kComplete);

  Must(scheduler_->PauseRollout({"Deployment", "", "held"}, false));
  EXPECT_THAT(Serve(), ElementsAre("held", "held"));
  EXPECT_THAT(ImagesOf("held"), ElementsAre("new", "new"));
}

TEST_F(ReleasedWorkloads, AnUpgradeBringsCronJobsLimitsAndDeadlinesAlive) {
  EXPECT_THAT(Must(scheduler_->Upgrade()).invalid, ElementsAre(HasSubstr("spec.schedule")));
  Serve();
  // The minute of 02:00, which is the latest of the two times that it missed.
  EXPECT_THAT(JobNames(), ElementsAre("hourly-28928280", "import"));
  EXPECT_THAT(Must(scheduler_->Get({"Pod", "", "canary-2"})).json, HasSubstr("250m"));
  EXPECT_EQ(scheduler_->info().format_version, 2);

  now_.monotonic += 10min;
  EXPECT_THAT(Serve(), ElementsAre("import"));
  EXPECT_THAT(Must(scheduler_->Get({"Job", "", "import"})).json, HasSubstr("DeadlineExceeded"));
}

}  // namespace
}  // namespace berth::test
