// With no change from outside, effects end. These stories are rare among the simulation's random ones.
#include <gtest/gtest.h>

#include "tests/crash/simulation/host.h"
#include "tests/crash/site.h"

namespace berth::test {
namespace {

std::string DeploymentOf(const std::string& name, int replicas, int cpus, const std::string& spec,
                         const std::string& labels = "") {
  return Cat("--- {apiVersion: apps/v1, kind: Deployment, metadata: {name: ", name, "}, spec: {replicas: ", replicas,
             ", selector: {matchLabels: {app: ", name, "}}, template: {metadata: {labels: {app: ", name, ", ", labels,
             "}}, spec: {containers: [{name: c, image: i, resources: {requests: {cpu: '", cpus, "'}}}], ", spec,
             "}}}}\n");
}

int BoundPodsOf(Host& host, const std::string& app) {
  int bound = 0;
  for (const auto& [uid, pod] : host.rig().sight().pods) bound += pod.bound() && pod.demands->app == app ? 1 : 0;
  return bound;
}

TEST(EffectsEnd, WhenAGangOfMixedPrioritiesPreemptsAWorkloadBetweenThem) {
  const std::string pods = PodOf("chief", 2, "priorityClassName: high", In("g")) + PodOf("worker", 2, "", In("g"));
  const std::string workloads =
      DeploymentOf("chief", 1, 2, "priorityClassName: high", In("g")) + DeploymentOf("worker", 1, 2, "", In("g"));
  for (const std::string& members : {pods, workloads}) {
    Host host({.crash_percent = 25},
              NodeOf("n1", 2) + NodeOf("n2", 2) + DeploymentOf("web", 1, 2, "priorityClassName: mid"));
    host.ComeToRest();
    host.Apply(GroupOf("g", 2) + members);
    host.ComeToRest();
    // Once the gang has been bound, each member has its own priority again.
    EXPECT_EQ(BoundPodsOf(host, "chief"), 1);
    EXPECT_EQ(BoundPodsOf(host, "web"), 1);
    EXPECT_EQ(BoundPodsOf(host, "worker"), 0);
  }
}

TEST(EffectsEnd, WhenAPreemptorTakesTheNodeThatATemplateNames) {
  Host host({.crash_percent = 25}, NodeOf("n1", 3) + DeploymentOf("web", 2, 2, "nodeName: n1"));
  host.ComeToRest();
  EXPECT_EQ(BoundPodsOf(host, "web"), 1);
  host.Apply(PodOf("urgent", 2, "priorityClassName: high"));
  host.ComeToRest();
  EXPECT_EQ(BoundPodsOf(host, "urgent"), 1);
  EXPECT_EQ(BoundPodsOf(host, "web"), 0);
}

}  // namespace
}  // namespace berth::test
