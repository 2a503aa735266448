// Filtering, scoring, choosing a node, and sampling.
#include <set>

#include "tests/framework/fake_plugin.h"

namespace berth::test {
namespace {

using testing::AnyOf;
using testing::ElementsAre;

int NumberOf(const NodeView& node) { return std::stoi(std::string(node.name().substr(1))); }

Hooks Refusing(const std::string& name, const std::function<bool(const PodView&, const NodeView&)>& refuses) {
  return {.name = name, .filter = [=](const PodView& pod, const NodeView& node) {
            return refuses(pod, node) ? Verdict::Unschedulable(name + " says no") : Verdict::Ok();
          }};
}

const Hooks kAlways = Refusing("Always", [](auto&, auto&) { return false; });
const Hooks kNever = Refusing("Never", [](auto&, auto&) { return true; });
const Hooks kNamesake = Refusing("Namesake", [](auto& pod, auto& node) { return pod.name() != node.name(); });
const Hooks kVacant = Refusing("Vacant", [](auto&, auto& node) { return !node.pods().empty(); });
const Hooks kRising = {.name = "Rising", .score = [](auto&, auto& node) { return 10 * NumberOf(node); }};
const Hooks kFalling = {.name = "Falling", .score = [](auto&, auto& node) { return 100 - 10 * NumberOf(node); }};

std::string ChoiceAmong(const std::vector<int64_t>& scores) {
  Host host(With({{.score = [&](auto&, auto& node) { return scores[NumberOf(node) - 1]; }}}));
  return host.Run(Cat("node n1..", scores.size(), "\npod a\nstep"));
}

TEST(Choosing, TheHighestScoreWins) {
  EXPECT_EQ(ChoiceAmong({10, 20}), "bind a n2\n");
  EXPECT_EQ(ChoiceAmong({99, 100, 0}), "bind a n2\n");
}

TEST(Choosing, ATieGoesToOneOfTheBestAndAlwaysTheSame) {
  EXPECT_THAT(ChoiceAmong({10, 20, 20, 20}), AnyOf("bind a n2\n", "bind a n3\n", "bind a n4\n"));
  EXPECT_THAT(ChoiceAmong({30, 30, 20, 10, 30}), AnyOf("bind a n1\n", "bind a n2\n", "bind a n5\n"));
  EXPECT_EQ(ChoiceAmong({30, 30, 20, 10, 30}), ChoiceAmong({30, 30, 20, 10, 30}));
}

TEST(Choosing, NoNodesIsAResultAndNotAnError) {
  EXPECT_EQ(ChoiceAmong({}), "wait a: no nodes available to schedule pods\n");
}

TEST(Choosing, OnlyFeasibleNodesAreScored) {
  EXPECT_EQ(Host(With({kAlways, kRising})).Run("node n1..3\npod n2\nstep"), "bind n2 n3\n");
  EXPECT_EQ(Host(With({kNamesake, kRising})).Run("node n1..3\npod n2\nstep"), "bind n2 n2\n");
}

TEST(Choosing, WeightsDecideBetweenPlugins) {
  Host host(With({kRising, kFalling}));
  EXPECT_EQ(host.Run("configure\n  profiles: [{plugins: {score: {enabled: [{name: Falling, weight: 2}]}}}]\n"
                     "node n1..3\npod a\nexplain a Rising Falling"),
            "would go to n1\nn1: fits Falling=180 Rising=10\nn2: fits Falling=160 Rising=20\n"
            "n3: fits Falling=140 Rising=30\n");
}

TEST(Filtering, AnyNodeWillDoIfAllPass) {
  EXPECT_THAT(Host(With({kAlways})).Run("node n1..2\npod a\nstep"), AnyOf("bind a n1\n", "bind a n2\n"));
}

TEST(Filtering, OneRefusalIsEnough) {
  EXPECT_EQ(Host(With({kNever})).Run("node n1..2\npod a\nstep"), "wait a: 2 Never says no\n");
  EXPECT_EQ(Host(With({kAlways, kNever, kRising})).Run("node n1..3\npod a\nstep"), "wait a: 3 Never says no\n");
}

TEST(Filtering, NodesMayFailForDifferentReasons) {
  EXPECT_EQ(Host(With({kVacant, kNamesake})).Run("node n1..2\npod resident on=n2\npod n2\nstep"),
            "wait n2: 1 Namesake says no, 1 Vacant says no\n");
}

TEST(Filtering, EachFailingNodeHasItsReason) {
  Host host(With({kAlways, kNamesake}));
  EXPECT_EQ(host.Run("node n1..3\npod n1,a\nexplain n1"),
            "would go to n1\nn1: fits\nn2: Namesake says no\nn3: Namesake says no\n");
  EXPECT_THAT(host.Run("explain a"),
              testing::EndsWith("\nn1: Namesake says no\nn2: Namesake says no\nn3: Namesake says no\n"));
}

TEST(Filtering, AllReasonsGoesOnPastTheFirst) {
  Host host(With({kAlways, kNamesake, kNever}));
  host.Run("node n1\npod a cpu=8");
  const auto reasons = [&](bool all) {
    return Must(host.scheduler().Explain({"Pod", "", "a"}, {all})).nodes[0].reasons;
  };
  EXPECT_THAT(reasons(false), ElementsAre("Insufficient cpu"));
  EXPECT_THAT(reasons(true), ElementsAre("Insufficient cpu", "Namesake says no", "Never says no"));
}

TEST(Filtering, PreemptionIsTriedOnlyWhereThePluginSaysThatItMayHelp) {
  Host host(With({{.filter = [](auto&, auto& node) {
    if (node.pods().empty()) return Verdict::Ok();
    return node.name() == "n1" ? Verdict::Unresolvable("hopeless") : Verdict::Unschedulable("busy");
  }}}));
  EXPECT_EQ(host.Run("node n1..2\npod cheap on=n1\npod dear priority=5 on=n2\npod a priority=10\nstep"),
            "evict dear n2 (preempted)\nwait a (nominated n2): 1 busy, 1 hopeless\n");
}

class Sampling : public testing::Test {
 protected:
  void AddNodes(int count) {
    std::string nodes;
    for (int i = 1; i <= count; ++i) {
      nodes += Cat(R"({"apiVersion":"v1","kind":"Node","metadata":{"name":"n)", i,
                   R"("},"status":{"allocatable":{"pods":"110"}}})", "\n");
    }
    Must(host_.scheduler().Apply(nodes));
  }
  void SetPercentage(int percentage) { host_.Run(Cat("configure\n  percentageOfNodesToScore: ", percentage)); }
  // The nodes that one more pod is scored on.
  std::set<int> NextSample() {
    scored_.clear();
    host_.Run(Cat("pod p", ++pods_, "\nstep"));
    return scored_;
  }

  std::set<int> scored_;
  int pods_ = 0;
  Host host_{With({{.score = [this](auto&, auto& node) {
    scored_.insert(NumberOf(node));
    return 0;
  }}})};
};

TEST_F(Sampling, FollowsUpstreamsCount) {
  for (const auto& [nodes, adaptive, at_forty] : {std::array{10, 10, 10}, {1000, 420, 400}, {6000, 300, 2400}}) {
    AddNodes(nodes);
    SetPercentage(0);
    EXPECT_EQ(NextSample().size(), adaptive);
    SetPercentage(40);
    EXPECT_EQ(NextSample().size(), at_forty);
  }
}

TEST_F(Sampling, IsOffUnlessAskedFor) {
  AddNodes(1000);
  EXPECT_EQ(NextSample().size(), 1000);
  host_.Run("configure\n  podInitialBackoffSeconds: 2");
  EXPECT_EQ(NextSample().size(), 1000);
}

TEST_F(Sampling, RotatesFromAStoredStartThatExplainLeavesAlone) {
  AddNodes(400);
  SetPercentage(25);
  const std::set<int> first = NextSample();
  std::set<int> all = first;
  for (const char* between : {"crash", "explain p1", "crash"}) {
    host_.Run(between);
    all.merge(NextSample());
  }
  EXPECT_EQ(first.size(), 100);
  EXPECT_EQ(all.size(), 400);
  EXPECT_EQ(NextSample(), first);
}

TEST_F(Sampling, FindsTheOnlyNodeThatFits) {
  AddNodes(400);
  SetPercentage(25);
  EXPECT_EQ(host_.Run("node n999\npod a cpu=1\nstep"), "bind a n999\n");
}

}  // namespace
}  // namespace berth::test
