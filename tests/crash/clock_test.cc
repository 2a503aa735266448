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
  site.Pass(20s);
  site.Step();
  site.Outage(1h, Landing());
  EXPECT_EQ(site.Step(), 40s);
  site.SetWallClock(Landing() + 24h);
  EXPECT_EQ(site.Step(), 40s);
  EXPECT_EQ(site.Pod("web").state, PodState::kWaitingAtPermit);
  site.Pass(40s);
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

}  // namespace
}  // namespace berth::test
