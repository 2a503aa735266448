// Extenders, as callbacks.
#include "tests/framework/fake_plugin.h"

namespace berth::test {
namespace {

Options Extended(std::vector<Extender> extenders) { return {.extenders = std::move(extenders)}; }

// Filters out, and vetoes preemption on, every other node.
Extender Allowing(const std::set<std::string>& allowed) {
  return {.name = "fence",
          .filter =
              [=](auto&, std::span<const NodeView> nodes) {
                Extender::Rejections rejections;
                for (const NodeView& node : nodes) {
                  const std::string name(node.name());
                  if (!allowed.contains(name)) rejections[name] = Verdict::Unschedulable("fenced off");
                }
                return rejections;
              },
          .preempt =
              [=](auto&, Extender::Victims& victims) {
                std::erase_if(victims, [&](const auto& entry) { return !allowed.contains(entry.first); });
                return absl::OkStatus();
              }};
}

Extender Unreachable(bool ignorable) {
  const auto fail = [](auto&, auto&&) { return absl::UnavailableError("no answer"); };
  return {.name = "far", .ignorable = ignorable, .filter = fail, .prioritize = fail, .preempt = fail};
}

TEST(Extenders, FiltersNarrowOneAfterAnother) {
  const std::string script = "node n1..3\nnode n4 cpu=1\npod a cpu=2\nstep";
  EXPECT_EQ(Host(Extended({Allowing({"n2", "n3"}), Allowing({"n1", "n3"})})).Run(script), "bind a n3\n");
  EXPECT_EQ(Host(Extended({Allowing({"n4"})})).Run(script), "wait a: 1 Insufficient cpu, 3 fenced off\n");
}

TEST(Extenders, APodThatOneRejectedIsWokenByAnything) {
  bool open = false;
  Host host(Extended({{.filter = [&](auto&, auto) {
    return open ? Extender::Rejections() : Extender::Rejections{{"n1", Verdict::Unresolvable("closed")}};
  }}}));
  EXPECT_EQ(host.Run("node n1\npod a\nstep"), "wait a: 1 closed\n");
  open = true;
  EXPECT_EQ(host.Run("volume v1\nstep"), "bind a n1\n");
}

TEST(Extenders, AnErrorFailsTheAttemptUnlessTheExtenderIsIgnorable) {
  const std::string script = "node n1..2\npod a\nstep";
  EXPECT_EQ(Host(Extended({Unreachable(false)})).Run(script), "wait a: running extender \"far\": no answer\n");
  EXPECT_EQ(Host(Extended({Unreachable(true), Allowing({"n2"})})).Run(script), "bind a n2\n");
  const auto throwing = [](auto&, auto) -> Extender::Rejections { throw std::runtime_error("broken"); };
  EXPECT_THAT(Host(Extended({{.name = "odd", .filter = throwing}})).Run(script),
              testing::MatchesRegex("wait a: running extender \"odd\": .*broken\n"));
}

TEST(Extenders, ScoresAreScaledAndWeightedAndAnErrorLeavesThemOut) {
  const auto scores = [](auto&, auto) { return std::map<std::string, int64_t>{{"n1", 1}, {"n2", 10}, {"gone", 10}}; };
  Host host(Extended({{.name = "rank", .weight = 3, .prioritize = scores},
                      {.name = "far", .prioritize = Unreachable(false).prioritize}}));
  EXPECT_EQ(host.Run("node n1..3\npod a\nexplain a rank far\nstep"),
            "would go to n2\nn1: fits rank=30\nn2: fits rank=300\nn3: fits rank=0\nbind a n2\n");
}

TEST(Extenders, ScoresBeyondTenCountAsTheyAre) {
  const auto choice = [](int64_t n1, int64_t n2) {
    const auto scores = [=](auto&, auto) { return std::map<std::string, int64_t>{{"n1", n1}, {"n2", n2}}; };
    return Host(Extended({{.weight = 5, .prioritize = scores}})).Run("node n1..2\npod a\nstep");
  };
  EXPECT_EQ(choice(20, 90), "bind a n2\n");
  EXPECT_EQ(choice(-2, -1), "bind a n2\n");
  EXPECT_EQ(choice(INT64_MIN, INT64_MAX), "bind a n2\n");
}

TEST(Extenders, SeeOnlyPodsThatAskForTheirResourcesWhichFitMayLeaveToThem) {
  for (const bool left_to_extender : {true, false}) {
    Extender extender = Allowing({"n2"});
    extender.managed_resources = {{"nvidia.com/gpu", left_to_extender}};
    EXPECT_EQ(Host(Extended({extender})).Run("node n1..2\npod plain only=n1\npod gpu gpu=1\nstep"),
              Cat("bind plain n1\n", left_to_extender ? "bind gpu n2\n" : "wait gpu: 2 Insufficient nvidia.com/gpu\n"));
  }
}

// Left alone, the preemptor takes n3 as it is; and without n3, n2.
std::string Preempt(std::vector<Extender> extenders, const std::string& nodes = "n1..3") {
  return Host(Extended(std::move(extenders)))
      .Run(Cat("node ", nodes, " cpu=5\npod a1 cpu=1 priority=100 on=n1\npod a2 cpu=1 on=n1\n",
               "pod b cpu=3 priority=100 on=n2\npod new cpu=5 priority=1000\nstep"));
}

TEST(Extenders, VetoNodesForPreemption) {
  const std::string on_n1 =
      "evict a1 n1 (preempted)\nevict a2 n1 (preempted)\nwait new (nominated n1): 1 fenced off, 2 Insufficient cpu\n";
  EXPECT_EQ(Preempt({}), "bind new n3\n");
  EXPECT_EQ(Preempt({Allowing({"n1", "n2", "n3"}), Allowing({"n1"})}), on_n1);
  EXPECT_EQ(Preempt({Unreachable(true), Allowing({"n1"})}), on_n1);
  EXPECT_EQ(Preempt({Allowing({})}), "wait new: 1 fenced off, 2 Insufficient cpu\n");
  EXPECT_EQ(Preempt({Unreachable(false)}, "n1..2"), "wait new: running extender \"far\": no answer\n");
}

TEST(Extenders, HaveNoVetoOverPodsThatDoNotConcernThem) {
  Extender indifferent = Allowing({"n1"});
  indifferent.managed_resources = {{"example.com/dongle", false}};
  EXPECT_EQ(Preempt({indifferent, Allowing({"n1", "n2", "n3"})}), "bind new n3\n");
  EXPECT_EQ(Preempt({indifferent}, "n1..2"), "evict b n2 (preempted)\nwait new (nominated n2): 2 Insufficient cpu\n");
}

TEST(Extenders, TrimVictimsBeforeTheNodeIsChosen) {
  const auto spare_a1 = [](auto&, Extender::Victims& victims) {
    std::erase_if(victims.at("n1"), [](const PodView& pod) { return pod.name() == "a1"; });
    return absl::OkStatus();
  };
  EXPECT_EQ(Preempt({{.preempt = spare_a1}}, "n1..2"),
            "evict a2 n1 (preempted)\nwait new (nominated n1): 2 Insufficient cpu\n");
}

TEST(Extenders, BindInTheHostsPlaceWhichHearsOnlyOfUnknownResults) {
  Host host(Extended({{.managed_resources = {{"nvidia.com/gpu", true}}, .bind = [](auto& effect, std::string& reason) {
                         if (effect.pod.name == "throws") throw std::runtime_error("cut off");
                         reason = "no driver";
                         if (effect.pod.name == "done") return Outcome::kDone;
                         return effect.pod.name == "sent" ? Outcome::kSent : Outcome::kRefused;
                       }}}));
  EXPECT_EQ(host.Run("node n1\npod done,refused,sent,throws gpu=1\npod plain\nstep\nstatus done"),
            "bind sent n1 (sent)\nbind throws n1 (sent)\nbind plain n1\n"
            "wait refused: bind to n1 was refused: no driver\ndone bound n1, priority 0, attempts 0\n");
}

TEST(Extenders, ComeFromTheConfigurationThroughTheHost) {
  const std::string configure = "configure\n  extenders: [{urlPrefix: 'http://fence.invalid', filterVerb: filter}]\n";
  EXPECT_EQ(Host().Run(configure),
            "error INVALID_ARGUMENT: extender http://fence.invalid needs Options::connect_extender\n");
  Host host({.connect_extender = [](std::string_view entry) {
    EXPECT_THAT(std::string(entry), testing::HasSubstr(R"("filterVerb":"filter")"));
    return Allowing({"n2"});
  }});
  EXPECT_EQ(host.Run(configure + "node n1..2\npod a\ncrash\nstep"), "bind a n2\n");
}

}  // namespace
}  // namespace berth::test
