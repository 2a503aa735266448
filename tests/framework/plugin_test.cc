// Each extension point, as a host's plugin meets it.
#include <absl/strings/str_join.h>

#include <fstream>
#include <sstream>

#include "tests/framework/fake_plugin.h"
#include "tests/framework/uplink.h"

namespace berth::test {
namespace {

using testing::HasSubstr;
using testing::Not;
using namespace std::chrono_literals;

class Plugins : public testing::Test {
 protected:
  Hooks::AtNode Noting(const std::string& point, const Verdict& verdict = {}) {
    return [=, this](const PodView& pod, std::string_view node) {
      calls_.push_back(Cat(point, " ", pod.name(), " ", node));
      return verdict;
    };
  }
  std::string TakeCalls() { return absl::StrJoin(std::exchange(calls_, {}), ", "); }

  std::vector<std::string> calls_;
};

TEST_F(Plugins, ViewsShowThePodAndTheCluster) {
  Host host(With({{.begin = [&](const PodView& pod, const ClusterView& cluster) {
    const NodeView node = *cluster.node("n1");
    calls_ = {Cat(pod.namespace_name(), "/", pod.name(), " ", pod.uid(), " ", pod.priority(), " ", *pod.label("app"),
                  " ", *pod.annotation("note"), " ", pod.request("cpu"), " ", pod.request("example.com/none")),
              Cat(cluster.nodes().size(), " ", *node.label("rack"), " ", *node.annotation("note"), " ",
                  node.requested("cpu"), "/", node.allocatable("cpu"), " ", node.pods().at(0).name())};
    EXPECT_FALSE(pod.label("missing") || node.annotation("missing") || cluster.node("missing"));
    EXPECT_THAT(pod.json().value(), HasSubstr(R"("image":"app")"));
    EXPECT_THAT(node.json().value(), HasSubstr(R"("rack":"r1")"));
  }}}));
  host.Run(
      "node n1..2 label=rack:r1 annotation=note:old\npod resident cpu=1 on=n1\n"
      "pod shop/a uid=u priority=3 app=web annotation=note:new cpu=250m\nstep");
  EXPECT_EQ(TakeCalls(), "shop/a u 3 web new 250 0, 2 r1 old 1000/4000 resident");
}

TEST_F(Plugins, ConfigureGetsEachProfilesArgumentsAndMayRefuseThem) {
  Host host(With({{.configure = [&](std::string_view profile, std::string_view args) {
    calls_.push_back(Cat(profile, " ", args));
    return profile == "bad" ? absl::UnknownError("no such level") : absl::OkStatus();
  }}}));
  host.Run(
      "configure\n  profiles: [{schedulerName: a, pluginConfig: [{name: Fake, args: {level: 2}}]}, "
      "{schedulerName: b}]");
  EXPECT_EQ(TakeCalls(), R"(a {"level":2})");
  EXPECT_EQ(host.Run("configure\n  profiles: [{schedulerName: bad, pluginConfig: [{name: Fake, args: {level: 9}}]}]"),
            "error INVALID_ARGUMENT: profile bad: plugin \"Fake\": no such level\n");
}

TEST_F(Plugins, NeedNamesOfTheirOwn) {
  for (const std::vector<Hooks>& plugins : {std::vector<Hooks>{{.name = "NodePorts"}}, {{.name = ""}}, {{}, {}}}) {
    EXPECT_TRUE(absl::IsInvalidArgument(OpenOn(NewMemoryStore(), With(plugins)).status()));
  }
}

TEST_F(Plugins, RunInEveryProfileThatDoesNotDisableThem) {
  Host host(With({{.filter = [](auto&, auto&) { return Verdict::Unresolvable("no"); }}}));
  EXPECT_EQ(host.Run("configure\n  profiles: [{schedulerName: with}, "
                     "{schedulerName: without, plugins: {multiPoint: {disabled: [{name: Fake}]}}}]\n"
                     "node n1\npod a scheduler=with\npod b scheduler=without\nstep"),
            "bind b n1\nwait a: 1 no\n");
}

TEST_F(Plugins, PreEnqueueKeepsAPodFromBeingTriedUntilItChanges) {
  Host host(With(
      {{.pre_enqueue = [](auto& pod) { return pod.label("paid") ? Verdict() : Verdict::Unresolvable("unpaid"); }}}));
  EXPECT_EQ(host.Run("node n1\npod a\nsleep 1h\nstatus a"),
            "wait a: running PreEnqueue plugin \"Fake\": unpaid\n"
            "a unschedulable, priority 0, attempts 0: running PreEnqueue plugin \"Fake\": unpaid\n");
  EXPECT_EQ(host.Run("crash\npod a label=paid:yes\nstep"), "bind a n1\n");
}

TEST_F(Plugins, QueueSortIsUsedOnlyIfConfigured) {
  const Options options = With({{.less = [](auto& a, auto& b) { return a.name() > b.name(); }}});
  const std::string pods = "node n1\npod a priority=9\npod b,c\ncrash\nstep";
  EXPECT_EQ(Host(options).Run(pods), "bind a n1\nbind b n1\nbind c n1\n");
  EXPECT_EQ(Host(options).Run("configure\n  profiles: [{plugins: {queueSort: {enabled: [{name: Fake}]}}}]\n" + pods),
            "bind c n1\nbind b n1\nbind a n1\n");
}

TEST_F(Plugins, AQueueSortThatThrowsLosesNoPod) {
  Host host(With({{.less = [](auto&, auto&) -> bool { throw std::runtime_error("broken"); }}}));
  EXPECT_EQ(host.Run("configure\n  profiles: [{plugins: {queueSort: {enabled: [{name: Fake}]}}}]\n"
                     "node n1\npod a,b,c\ndelete pod b\nstep"),
            "bind a n1\nbind c n1\n");
}

TEST_F(Plugins, PreFilterNarrowsSkipsOrRejects) {
  Host host(With({{.pre_filter =
                       [](auto& pod, auto& nodes) {
                         if (pod.name() == "narrowed") nodes = {"n2", "unknown"};
                         if (pod.name() == "rejected") return Verdict::Unresolvable("not today");
                         return pod.name() == "skipped" ? Verdict::Skip() : Verdict::Ok();
                       },
                   .filter =
                       [&](auto& pod, auto& node) {
                         if (calls_.empty()) calls_.push_back(Cat(pod.name(), " ", node.name()));
                         return Verdict::Unresolvable("filtered");
                       }}}));
  EXPECT_EQ(host.Run("node n1..2\npod skipped,rejected,narrowed\nstep"),
            "bind skipped n1\nwait narrowed: 1 filtered, 1 node(s) didn't satisfy plugin(s) [Fake]\n"
            "wait rejected: not today\n");
  EXPECT_EQ(TakeCalls(), "narrowed n2");
}

TEST_F(Plugins, AddPodAndRemovePodKeepStateInStepWithATrial) {
  int licensed = 0;
  Host host(
      With({{.begin =
                 [&](auto&, auto& cluster) {
                   licensed = 0;
                   for (const PodView& pod : cluster.node("n1")->pods()) licensed += pod.label("app") ? 1 : 0;
                 },
             .moved = [&](auto& other, bool added) { licensed += other.label("app") ? (added ? 1 : -1) : 0; },
             .filter = [&](auto&, auto&) { return licensed < 2 ? Verdict() : Verdict::Unschedulable("no seat"); }}}));
  EXPECT_EQ(
      host.Run("node n1\npod a,b app=cad on=n1\npod other priority=-1 on=n1\npod urgent app=cad priority=9\nstep"),
      "evict b n1 (preempted)\nwait urgent (nominated n1): 1 no seat\n");
  EXPECT_EQ(licensed, 2);
}

TEST_F(Plugins, PostFilterMayNominateWhenPreemptionHasNotHelped) {
  Host host(With({{.post_filter = [](auto& pod, std::string& node) {
    node = "n1";
    return pod.name() == "big" ? Verdict::Ok() : Verdict::Unschedulable("");
  }}}));
  EXPECT_EQ(host.Run("node n1\npod resident cpu=2 on=n1\npod big cpu=4\npod small cpu=1\nstep"),
            "wait big (nominated n1): 1 Insufficient cpu\nwait small: 1 Insufficient cpu\n");
  EXPECT_THAT(host.Run("crash\ndelete pod resident\nstep"), testing::StartsWith("bind big n1\n"));
}

TEST_F(Plugins, ScoresAreNormalizedUnlessPreScoreSkips) {
  Host host(With({{.pre_score =
                       [](auto& pod, auto nodes) {
                         EXPECT_EQ(nodes.size(), 2);
                         return pod.name() == "skipped" ? Verdict::Skip() : Verdict::Ok();
                       },
                   .score = [](auto&, auto& node) { return node.allocatable("pods"); },
                   .normalize =
                       [](auto&, std::span<int64_t> scores) {
                         const int64_t highest = std::ranges::max(scores);
                         for (int64_t& score : scores) score = score * 100 / highest;
                         return Verdict::Ok();
                       }}}));
  EXPECT_EQ(host.Run("node n1 pods=250\nnode n2 pods=1000\nnode n3 pods=0\npod a,skipped\nexplain a Fake"),
            "would go to n2\nn1: fits Fake=25\nn2: fits Fake=100\nn3: Too many pods\n");
  EXPECT_THAT(host.Run("explain skipped Fake"), Not(HasSubstr("Fake")));
}

TEST_F(Plugins, AScoreOutOfRangeIsAnError) {
  Host host(With({{.score = [](auto& pod, auto&) { return pod.priority(); }}}));
  EXPECT_EQ(host.Run("node n1..2\npod high priority=101\npod low priority=-1\npod top priority=100\nstep"),
            "bind top n1\nwait high: running Score plugin \"Fake\": score 101 is not between 0 and 100\n"
            "wait low: running Score plugin \"Fake\": score -1 is not between 0 and 100\n");
}

TEST_F(Plugins, BindingPointsRunInOrderAndReserveIsReplayed) {
  Host host(With({{.reserve = Noting("reserve"),
                   .unreserve = Noting("unreserve"),
                   .permit = Noting("permit"),
                   .pre_bind = Noting("prebind"),
                   .post_bind = Noting("postbind")}}));
  host.Run("node n1\npod a\nexplain a");
  EXPECT_EQ(TakeCalls(), "");
  host.Run("step");
  EXPECT_EQ(TakeCalls(), "reserve a n1, permit a n1, prebind a n1");
  host.Run("pod b,c,d\nstep");
  TakeCalls();
  host.Run("done a\nrefuse b\ndelete pod c");
  EXPECT_EQ(TakeCalls(), "postbind a n1, unreserve b n1, unreserve c n1");
  host.Run("crash\nstep");
  EXPECT_EQ(TakeCalls(), "reserve d n1");
}

TEST_F(Plugins, ARejectionAtReserveUnreservesInReverse) {
  Host host(With({{.name = "First", .reserve = Noting("reserve1"), .unreserve = Noting("unreserve1")},
                  {.name = "Second",
                   .reserve = Noting("reserve2", Verdict::Unschedulable("sold out")),
                   .unreserve = Noting("unreserve2")}}));
  EXPECT_EQ(host.Run("node n1\npod a cpu=1\nstep\nusage cpu"),
            "wait a: running Reserve plugin \"Second\": sold out\nn1 0 of 4000\n");
  EXPECT_EQ(TakeCalls(), "reserve1 a n1, reserve2 a n1, unreserve2 a n1, unreserve1 a n1");
}

TEST_F(Plugins, APermitWaitHoldsTheRoomAcrossARestartUntilEveryPluginAllows) {
  Host host(With({{.name = "One", .permit = Noting("permit", Verdict::Wait(1h))},
                  {.name = "Two", .permit = Noting("permit", Verdict::Wait(1h))}}));
  EXPECT_EQ(host.Run("node n1\npod a,b cpu=4\nstep"),
            "wait a: waiting for plugin \"One\" at Permit\nwait b: 1 Insufficient cpu\n");
  TakeCalls();
  EXPECT_EQ(host.Run("crash\nallow a One\ncrash\nstep"), "wait a: waiting for plugin \"Two\" at Permit\n");
  EXPECT_EQ(host.Run("allow a One"), "error NOT_FOUND: Pod default/a is not waiting for plugin \"One\"\n");
  EXPECT_EQ(host.Run("allow a Two\nsleep 2h"), "bind a n1\n");
  EXPECT_EQ(TakeCalls(), "");
}

TEST_F(Plugins, APermitWaitEndsByRejectionOrByItsTimeWhichDowntimeDoesNotCount) {
  Host host(With({{.unreserve = Noting("unreserve"), .permit = [](auto&, auto) { return Verdict::Wait(30s); }}}));
  host.Run("node n1\npod a,b\nstep");
  EXPECT_EQ(host.Run("reject b Fake\nstep\ndelete pod b"),
            "wait b: running Permit plugin \"Fake\": the host says no\n");
  EXPECT_EQ(host.Run("sleep 20s\ncrash 1h\nsleep 10s"),
            "+10s wait a: running Permit plugin \"Fake\": the wait timed out\n");
  EXPECT_EQ(TakeCalls(), "unreserve b n1, unreserve a n1");
}

TEST_F(Plugins, APodAtPermitIsPreemptedWithoutAnEviction) {
  Host host(With({{.permit = [](auto& pod, auto) { return pod.name() == "a" ? Verdict::Wait(1h) : Verdict(); }}}));
  host.Run("node n1\npod a cpu=4\nstep");
  EXPECT_EQ(host.Run("pod urgent cpu=4 priority=9\nstep"), "bind urgent n1\nwait a: preempted by default/urgent\n");
}

TEST_F(Plugins, APodThatBeginsToBeDeletedAtPermitIsNeverBound) {
  Host host(With({{.permit = [](auto& pod, auto) { return pod.name() == "a" ? Verdict::Wait(1h) : Verdict(); }}}));
  host.Run("node n1\npod a,b cpu=4\nstep");
  EXPECT_EQ(host.Run("update pod a deleting\nstep"), "bind b n1\nwait a: it is being deleted\n");
}

TEST_F(Plugins, AGangWaitsForEachMembersPermit) {
  Host host(With({{.permit = [](auto& pod, auto) { return pod.name() == "g2" ? Verdict::Wait(1h) : Verdict(); }}}));
  EXPECT_THAT(host.Run("node n1\ngang g min=2\npod g1..2 gang=g\nsleep 5m"), Not(HasSubstr("bind")));
  EXPECT_EQ(host.Run("crash\nallow g2 Fake\nstep"), "bind g1 n1\nbind g2 n1\n");
}

TEST_F(Plugins, OneMembersRejectionLeavesAGangWithNothing) {
  Host host(
      With({{.reserve = [](auto& pod, auto) { return pod.name() == "g2" ? Verdict::Unschedulable("no") : Verdict(); },
             .unreserve = Noting("unreserve")}}));
  EXPECT_EQ(host.Run("node n1\ngang g min=3\npod g1..3 cpu=1 gang=g\nstep\nusage cpu"),
            "wait g1 g2 g3: running Reserve plugin \"Fake\": no\nn1 0 of 4000\n");
  EXPECT_EQ(TakeCalls(), "unreserve g2 n1, unreserve g1 n1");
}

// A plugin that passes every pod but "bad", at one point.
Hooks FailingAt(const std::string& point, const std::function<Verdict()>& fail) {
  const auto hook = [=](const PodView& pod, auto&&...) { return pod.name() == "bad" ? fail() : Verdict::Ok(); };
  if (point == "PreEnqueue") return {.pre_enqueue = hook};
  if (point == "PreFilter") return {.pre_filter = hook};
  if (point == "Filter") return {.filter = hook};
  if (point == "PostFilter") return {.post_filter = hook};
  if (point == "PreScore") return {.pre_score = hook};
  if (point == "NormalizeScores") return {.normalize = hook};
  if (point == "Reserve") return {.reserve = hook};
  if (point == "Permit") return {.permit = hook};
  if (point == "PreBind") return {.pre_bind = hook};
  return {.score = [=](auto& pod, auto&) {
    return hook(pod).reason.empty() ? absl::StatusOr<int64_t>(0) : absl::UnknownError(fail().reason);
  }};
}

TEST_F(Plugins, AnErrorOrExceptionFailsThatPodAloneUnderThePluginsNameAndItIsTriedAgain) {
  for (const std::string point : {"PreEnqueue", "PreFilter", "Filter", "PostFilter", "PreScore", "Score",
                                  "NormalizeScores", "Reserve", "Permit", "PreBind"}) {
    for (const bool throws : {false, true}) {
      SCOPED_TRACE(Cat(point, throws ? " throws" : " fails"));
      bool broken = true;
      Host host(With({FailingAt(point, [&] {
        if (broken && throws) throw std::runtime_error("out of order");
        return broken ? Verdict::Error("out of order") : Verdict::Ok();
      })}));
      const std::string named = point == "PreScore" || point == "NormalizeScores" ? "Score" : point;
      EXPECT_THAT(
          host.Run(Cat("node n1..2\npod bad cpu=", point == "PostFilter" ? 8 : 1, "\npod good\nstep")),
          testing::MatchesRegex(Cat("bind good n1\nwait bad: running ", named, " plugin \"Fake\": .*out of order\n")));
      EXPECT_EQ(host.Run("usage cpu"), "n1 0 of 4000\nn2 0 of 4000\n");
      broken = false;
      EXPECT_THAT(host.Run("node n3 cpu=64\nsleep 2s"), testing::StartsWith("+1s bind bad "));
    }
  }
}

TEST_F(Plugins, AnExceptionInATrialEvictsNobody) {
  Host host(With({{.moved = [](auto&, bool) { throw 7; }}}));
  EXPECT_THAT(host.Run("node n1\npod victim cpu=4 on=n1\npod a cpu=4 priority=9\nstep\nusage cpu"),
              testing::MatchesRegex("wait a: running .* plugin \"Fake\": RemovePod: .*\nn1 4000 of 4000\n"));
}

TEST_F(Plugins, ExceptionsAfterTheDecisionChangeNothing) {
  const auto throwing = [](auto&, auto) -> Verdict { throw std::runtime_error("late"); };
  Host host(With({{.unreserve = throwing, .post_bind = throwing}}));
  host.Run("node n1\npod a,b\nstep");
  EXPECT_EQ(host.Run("done a\nrefuse b\npods"), "a bound n1\nb backoff\n");
}

TEST_F(Plugins, DependenciesSayWhatWakesARejectedPod) {
  const auto woken_by = [](uint32_t dependencies) {
    Host host(
        With({{.dependencies = dependencies, .filter = [](auto&, auto&) { return Verdict::Unresolvable("no"); }}}));
    host.Run("node n1\npod a\nstep");
    std::vector<std::string> causes;
    for (const char* change : {"node n1 label=a:b", "pod b on=n1", "delete pod b", "volume v1", "budget b min=1"}) {
      if (!host.Run(Cat(change, "\nsleep 1m")).empty()) causes.emplace_back(change);
    }
    return absl::StrJoin(causes, ", ");
  };
  EXPECT_EQ(woken_by(Plugin::kNodes), "node n1 label=a:b");
  EXPECT_EQ(woken_by(Plugin::kPods), "pod b on=n1, delete pod b");
  EXPECT_EQ(woken_by(Plugin::kVolumes), "volume v1");
  EXPECT_EQ(woken_by(Plugin::kEverything), "node n1 label=a:b, pod b on=n1, delete pod b, volume v1, budget b min=1");
}

TEST_F(Plugins, PodsThatLookAlikeShareNoAnswers) {
  Host host(With({{.filter = [](auto& pod, auto& node) {
    return pod.name().back() == node.name().back() ? Verdict::Ok() : Verdict::Unresolvable(std::string(pod.name()));
  }}}));
  EXPECT_EQ(host.Run("node n1..2\npod p4,p2,p3,p1\nstep"), "bind p2 n2\nbind p1 n1\nwait p3: 2 p3\nwait p4: 2 p4\n");
}

TEST(PluginsManual, ItsExampleWorks) {
  Options options;
  options.plugins.push_back(std::make_shared<Uplink>());
  Host host(options);
  EXPECT_EQ(host.Run("node n1 annotation=uplink-mbps:100\nnode n2 annotation=uplink-mbps:200\nnode n3\n"
                     "pod camera1..4 annotation=uplink-mbps:80\nrun"),
            "bind camera1 n2\nbind camera2 n1\nbind camera3 n2\nwait camera4: 3 node(s) had too little uplink\n");
  EXPECT_EQ(host.Run("delete pod camera4\npod urgent annotation=uplink-mbps:150 priority=9\nstep"),
            "evict camera1 n2 (preempted)\nevict camera3 n2 (preempted)\n"
            "wait urgent (nominated n2): 3 node(s) had too little uplink\n");
}

TEST(PluginsManual, ItsExampleIsTheOneThatIsTested) {
  const auto read = [](const std::string& path) { return (std::ostringstream() << std::ifstream(path).rdbuf()).str(); };
  const std::string example = read(BERTH_TESTS_DIR "/framework/uplink.h");
  const size_t start = example.find("#include");
  EXPECT_THAT(read(BERTH_TESTS_DIR "/../docs/plugins.md"),
              HasSubstr(Cat("```cpp\n", example.substr(start, example.find("// [excerpt end]") - start), "```\n")));
}

}  // namespace
}  // namespace berth::test
