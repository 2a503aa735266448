// A clock that jumps strands no pod and frees no hold.
#include <gtest/gtest.h>

#include "tests/crash/site.h"

namespace berth::test {
namespace {

using namespace std::chrono_literals;
using Wall = std::chrono::system_clock::time_point;

class WaitsAMinute : public Plugin {
 public:
  std::string name() const override { return "WaitsAMinute"; }
  Verdict Permit(const PodView& /*pod*/, std::string_view /*node*/) override { return Verdict::Wait(60s); }
};

class ClockJump : public testing::TestWithParam<int> {
 protected:
  static Wall Landing() { return Wall(std::chrono::years(GetParam())); }
};

// The rig's clock begins 55 years after 1970.
INSTANTIATE_TEST_SUITE_P(YearsAfter1970, ClockJump, testing::Values(0, 54, 56, 200));

TEST_P(ClockJump, NeitherShortensNorLengthensAPermitWait) {
  Site site({}, {.plugins = {std::make_shared<WaitsAMinute>()}});
  site.Apply(NodeOf("n1", 1) + PodOf("web", 1));
  site.Step();
  // Half of the wait has been served, so this step saves the clocks.
  site.Pass(35s);
  site.Step();
  site.Outage(1h, Landing());
  EXPECT_EQ(site.Step(), 25s);
  site.SetWallClock(Landing() + 24h);
  EXPECT_EQ(site.Step(), 25s);
  EXPECT_EQ(site.Pod("web").state, PodState::kWaitingAtPermit);
  site.Pass(25s);
  site.Step();
  EXPECT_EQ(site.Pod("web").state, PodState::kBackoff);
}

TEST_P(ClockJump, DoesNotExpireABindThatWasSent) {
  Site site({}, {.assumed_ttl = 30s});
  site.Apply(NodeOf("n1", 1) + PodOf("web", 1));
  site.Step();
  site.Settle(EffectType::kBind, "web", Outcome::kSent);
  site.Pass(29s);
  site.Step();
  site.Outage(1h, Landing());
  EXPECT_EQ(site.Step(), 30s);
  EXPECT_EQ(site.Pod("web").state, PodState::kAssumed);
}

TEST_P(ClockJump, DoesNotLengthenBackoff) {
  Site site;
  site.Apply(NodeOf("n1", 1) + PodOf("web", 1));
  site.Step();
  site.Settle(EffectType::kBind, "web", Outcome::kRefused);
  const bool forwards = Landing() > site.now().wall;
  site.Outage(1h, Landing());
  site.Step();
  EXPECT_EQ(site.Pod("web").state, forwards ? PodState::kAssumed : PodState::kBackoff);
  site.Pass(1s);
  site.Step();
  EXPECT_EQ(site.Pod("web").state, PodState::kAssumed);
}

class WaitsTenMinutes : public WaitsAMinute {
  Verdict Permit(const PodView& /*pod*/, std::string_view /*node*/) override { return Verdict::Wait(10min); }
};

// A host that opens the store, steps once and ends, as the berth program does.
class ShortRuns : public testing::Test {
 protected:
  Machine MachineWith(Options options) {
    options.clock = [this] { return now_; };
    return {std::move(options), Medium::kMemory, 0};
  }
  void Pass(std::chrono::milliseconds time) { now_ = {now_.wall + time, now_.monotonic + time}; }
  static StepResult RunOnce(Machine& machine, const std::string& manifests = "") {
    Must(machine.Open());
    if (!manifests.empty()) Must(machine.scheduler().Apply(manifests));
    StepResult step = Must(machine.scheduler().Step());
    machine.Close();
    return step;
  }

  Time now_{Wall(std::chrono::years(55)), std::chrono::steady_clock::time_point(1h)};
};

TEST_F(ShortRuns, EndABackoffAfterTheClockHasGoneBack) {
  Machine machine = MachineWith({});
  const EffectId bind = RunOnce(machine, NodeOf("n1", 1) + PodOf("web", 1)).effects.at(0).id;
  Must(machine.Open());
  Must(machine.scheduler().Settle(bind, Outcome::kRefused));
  machine.Close();
  now_.wall -= 24h;
  EXPECT_EQ(RunOnce(machine).effects.size(), 0);
  Pass(2s);
  EXPECT_EQ(RunOnce(machine).effects.size(), 1);
}

TEST_F(ShortRuns, CountTheTimeBetweenThemOnlyWithinOneBoot) {
  for (const std::string boot : {"", "first"}) {
    Machine machine = MachineWith({.plugins = {std::make_shared<WaitsAMinute>()}, .boot_id = boot});
    EXPECT_EQ(RunOnce(machine, NodeOf("n1", 1) + PodOf("web", 1)).again_in, 60s);
    Pass(20s);
    EXPECT_EQ(RunOnce(machine).again_in, boot.empty() ? 60s : 40s);
    Pass(15s);
    EXPECT_EQ(RunOnce(machine).again_in, boot.empty() ? 60s : 25s);

    // The next boot's clock says nothing of the last one's, even if it is further on. The idle runs wrote nothing, so
    // the wait goes on from the last commit.
    machine.options().boot_id = "second";
    Pass(1h);
    EXPECT_EQ(RunOnce(machine).again_in, 60s);
    Pass(5s);
    EXPECT_EQ(RunOnce(machine).again_in, 55s);
  }
}

using PollingHost = ShortRuns;

TEST_F(PollingHost, CommitsAFewTimesInALongWaitAndNeverWhenIdle) {
  const std::string permit_wait = NodeOf("n1", 1) + PodOf("web", 1);
  const std::string gang_wait =
      NodeOf("n1", 1) + PodOf("a", 1, "", In("g")) + PodOf("b", 1, "", In("g")) + GroupOf("g", 2);
  const std::string idle = NodeOf("n1", 1) + PodOf("huge", 2);
  for (const auto& [site, most] : {std::pair(permit_wait, 10), std::pair(gang_wait, 10), std::pair(idle, 0)}) {
    Machine machine = MachineWith({.plugins = {std::make_shared<WaitsTenMinutes>()}});
    Must(machine.Open());
    Must(machine.scheduler().Apply(site));
    Must(machine.scheduler().Step());
    const uint64_t before = machine.scheduler().info().commit_number;
    for (int second = 1; second < 600; ++second) {
      Pass(1s);
      Must(machine.scheduler().Step());
    }
    EXPECT_LE(machine.scheduler().info().commit_number - before, most) << site;
  }
}

TEST_F(PollingHost, LosesAtMostHalfOfAWaitInACrash) {
  for (const std::chrono::seconds served : {100s, 299s, 301s, 440s, 590s}) {
    Machine machine = MachineWith({.plugins = {std::make_shared<WaitsTenMinutes>()}});
    Must(machine.Open());
    Must(machine.scheduler().Apply(NodeOf("n1", 1) + PodOf("web", 1)));
    Must(machine.scheduler().Step());
    for (auto time = 0s; time < served; ++time) {
      Pass(1s);
      Must(machine.scheduler().Step());
    }
    machine.Crash();
    const auto left = RunOnce(machine).again_in;
    EXPECT_GE(left, 10min - served);
    EXPECT_LE(left, 2 * (10min - served));
  }
}

}  // namespace
}  // namespace berth::test
