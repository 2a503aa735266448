#include "tests/workloads/site.h"

namespace berth::test {
namespace {

std::string Daemon(std::string_view image = "v1") {
  return WorkloadYaml("DaemonSet", "", PodSpecYaml(image, ", nodeSelector: {role: edge}"));
}

std::string Edge(std::string_view name, std::string_view taints = "") { return NodeYaml(name, "role: edge", taints); }

TEST(DaemonSet, FollowsNodesAndTheirLabels) {
  Site site;
  site.Apply(Daemon() + Edge("n1") + NodeYaml("n2"));
  site.Bind();
  EXPECT_THAT(site.Nodes(), ElementsAre("n1"));
  site.Apply(NodeYaml("n1") + Edge("n2") + Edge("n3"));
  EXPECT_THAT(site.Run(), ElementsAre(testing::Field(&Effect::node, "n1")));
  EXPECT_THAT(site.Nodes(), ElementsAre("n2", "n3"));
  site.Apply(Edge("n4"));
  site.Delete("Node", "n4");
  site.Delete("Node", "n3");
  EXPECT_THAT(site.Run(), ElementsAre(testing::Field(&Effect::node, "n3")));
  EXPECT_THAT(site.Pods(), SizeIs(1));
}

TEST(DaemonSet, NoScheduleKeepsAPodAwayAndNoExecuteSendsItAway) {
  Site site;
  site.Apply(Daemon() + Edge("n1") + Edge("n2", "{key: k, effect: NoSchedule}"));
  site.Bind();
  site.Apply(Edge("n1", "{key: k, effect: NoSchedule}"));
  EXPECT_THAT(site.Run(), IsEmpty());
  EXPECT_THAT(site.Pods(), SizeIs(1));
  site.Apply(Edge("n1", "{key: k, effect: NoExecute}") + Edge("n2"));
  site.Run();
  EXPECT_THAT(site.Nodes(), ElementsAre("n2"));
}

TEST(DaemonSet, ToleratesNodesInTrouble) {
  Site site;
  site.Apply(Edge("n1") + Edge("n2", "{key: node.kubernetes.io/unreachable, effect: NoExecute}") +
             Edge("n3", "{key: node.kubernetes.io/network-unavailable, effect: NoSchedule}"));
  ASSERT_TRUE(site->Cordon("n1").ok());
  site.Apply(Daemon());
  site.Bind();
  EXPECT_THAT(site.Nodes(), ElementsAre("n1", "n2"));
  site.Apply(WorkloadYaml("DaemonSet", "", PodSpecYaml("v1", ", hostNetwork: true")));
  site.Run();
  EXPECT_THAT(site.Nodes(), ElementsAre("n1", "n2", "n3"));
}

TEST(DaemonSet, PodWaitsForItsOwnNode) {
  Site site;
  site.Apply(Edge("n1") + Edge("n2") + PodYaml("name: big", PodSpecYaml("big", ", nodeName: n1", "4")) + Daemon());
  site.Bind();
  EXPECT_THAT(site.Pods(PodState::kUnschedulable), SizeIs(1));
  site.Delete("Pod", "big");
  site.Bind();
  EXPECT_THAT(site.Nodes(), ElementsAre("n1", "n2"));
}

TEST(DaemonSet, RollsOneNodeAtATime) {
  Site site;
  site.Apply(Daemon() + Edge("n1") + Edge("n2") + Edge("n3"));
  site.Bind();
  site.Apply(Daemon("v2"));
  site.Settle(site.Open(EffectType::kEvict).at(0));
  EXPECT_THAT(site.Open(EffectType::kEvict), IsEmpty());
  EXPECT_THAT(site.Run(), SizeIs(2));
  EXPECT_THAT(site.Images(), ElementsAre("v2", "v2", "v2"));
}

TEST(DaemonSet, GetsItsFirstPodWhenANodeGainsTheLabel) {
  Site site;
  site.Apply(Daemon() + NodeYaml("n1"));
  site.Apply(Edge("n1"));
  EXPECT_THAT(site.Pods(), SizeIs(1));
}

TEST(DaemonSet, SurgeStartsTheSuccessorFirst) {
  const auto daemon = [](std::string_view image) {
    return WorkloadYaml("DaemonSet", ", updateStrategy: {rollingUpdate: {maxSurge: 2, maxUnavailable: 0}}",
                        PodSpecYaml(image));
  };
  Site site;
  site.Apply(daemon("v1") + Edge("n1") + Edge("n2") + Edge("n3"));
  site.Bind();
  site.Apply(daemon("v2"));
  EXPECT_THAT(site.Open(EffectType::kBind), SizeIs(2));
  EXPECT_THAT(site.Open(EffectType::kEvict), IsEmpty());
  EXPECT_THAT(site.Run(), SizeIs(3));
  EXPECT_THAT(site.Images(), ElementsAre("v2", "v2", "v2"));
}

TEST(DaemonSet, AdoptsPodsEvenBeforeTheirNodes) {
  Site site;
  site.Apply(Daemon() +
             PodYaml("name: old, labels: {controller-revision-hash: 6d5b7c9f4}" + OwnedBy("DaemonSet", "web"),
                     PodSpecYaml("v1", ", nodeName: n1")));
  site.Apply(Edge("n1"));
  EXPECT_THAT(site.Run(), IsEmpty());
  EXPECT_THAT(site.Pods(), ElementsAre("old"));
}

}  // namespace
}  // namespace berth::test
