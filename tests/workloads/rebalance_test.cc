#include <random>

#include "tests/workloads/nodes.h"

namespace berth::test {
namespace {

using namespace std::chrono_literals;

constexpr const char* kPacking =
    "{apiVersion: kubescheduler.config.k8s.io/v1, kind: KubeSchedulerConfiguration, profiles: [{pluginConfig: "
    "[{name: NodeResourcesFit, args: {scoringStrategy: {type: MostAllocated}}}]}]}";

std::string Named(const std::string& name, const std::string& workload) {
  return absl::StrReplaceAll(workload, {{"web", name}});
}

std::string Budget(std::string_view rule) {
  return Cat("{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: b}, spec: {", rule,
             ", selector: {matchLabels: {app: web}}}}\n---\n");
}

// All of the pods start on n1, and then n2 and n3 join.
void CrowdOneNode(Site& site, const std::string& objects) {
  site.Apply(NodeWith("n1", "") + objects);
  site.Bind();
  site.Apply(NodeWith("n2", "") + NodeWith("n3", ""));
}

std::vector<Move> Plan(Site& site) { return site->Rebalance().value().moves; }

// Settles one effect at a time, evictions first, until a round moves nothing. Returns the fewest pods that were bound.
size_t RebalanceToTheEnd(Site& site) {
  size_t fewest = SIZE_MAX;
  for (int round = 0; !Plan(site).empty(); ++round) {
    if (round == 40) throw std::runtime_error("rebalancing does not end");
    while (true) {
      std::vector<Effect> open = site.Open(EffectType::kEvict);
      if (open.empty()) open = site.Open(EffectType::kBind);
      fewest = std::min(fewest, site.Pods(PodState::kBound).size());
      if (open.empty()) break;
      site.Settle(open.front());
    }
  }
  return fewest;
}

TEST(Rebalance, SpreadsADeploymentWithoutEverServingLess) {
  Site site(Site::Store::kDiskReopenedAlways);
  CrowdOneNode(site, Replicas("Deployment", 6) + Budget("minAvailable: 6"));
  EXPECT_THAT(Plan(site), SizeIs(2));
  EXPECT_EQ(site.Get("Deployment", "web").At("status").At("availableReplicas").AsInt(), 6);
  EXPECT_TRUE(site->Rebalance().value().under_way);
  EXPECT_EQ(RebalanceToTheEnd(site), 6U);
  EXPECT_THAT(site.Nodes(), ElementsAre("n1", "n1", "n2", "n2", "n3", "n3"));
  EXPECT_THAT(site.Pods(), SizeIs(6));
}

TEST(Rebalance, StopsOnePodAtATimeWhereItCannotStartFirst) {
  for (const std::string& workload :
       {Replicas("StatefulSet", 3), Replicas("Deployment", 3, ", strategy: {type: Recreate}")}) {
    Site site(Site::Store::kDiskReopenedAlways);
    CrowdOneNode(site, workload);
    const Move move = Plan(site).at(0);
    EXPECT_FALSE(move.starts_first);
    // The destination is held against a pod that would fill it.
    site.Apply(
        PodYaml("name: rival", PodSpecYaml("v1", Cat(", nodeSelector: {kubernetes.io/hostname: ", move.to, "}"), "4")));
    EXPECT_THAT(site.Open(EffectType::kBind), IsEmpty());
    site.Delete("Pod", "rival");
    EXPECT_EQ(RebalanceToTheEnd(site), 2U);
    EXPECT_THAT(site.Nodes(), ElementsAre("n1", "n2", "n3"));
    EXPECT_THAT(site.Pods(), SizeIs(3));
  }
}

TEST(Rebalance, SparesWhatMustNotMove) {
  const std::string annotated = absl::StrReplaceAll(
      Replicas("Deployment", 3), {{"{labels:", "{annotations: {karpenter.sh/do-not-disrupt: 'true'}, labels:"}});
  for (const std::string& objects :
       {PodYaml("name: a", PodSpecYaml("v1", "", "2")) + PodYaml("name: b", PodSpecYaml("v1", "", "2")),
        Replicas("Deployment", 3, "", PodSpecYaml("v1", ", volumes: [{name: v, emptyDir: {}}]")),
        Replicas("Deployment", 3, "", PodSpecYaml("v1", ", volumes: [{name: v, hostPath: {path: /v}}]")),
        WorkloadYaml("Job", ", parallelism: 3", PodSpecYaml("v1", ", restartPolicy: Never")),
        Replicas("StatefulSet", 3) + Budget("maxUnavailable: 0"), annotated}) {
    Site site;
    CrowdOneNode(site, objects);
    EXPECT_THAT(Plan(site), IsEmpty()) << objects;
  }
}

TEST(Rebalance, RepairsAnAffinityThatANodesLabelsHaveBroken) {
  Site site;
  site.Apply(NodeWith("n1", "", "", "disk: fast") +
             Replicas("Deployment", 1, "", PodSpecYaml("v1", ", nodeSelector: {disk: fast}")));
  site.Bind();
  site.Apply(NodeWith("n1", ""));
  EXPECT_THAT(Plan(site), IsEmpty());
  site.Apply(NodeWith("n2", "") + NodeWith("n3", "", "", "disk: fast"));
  EXPECT_EQ(Plan(site).at(0).purpose, "repair");
  EXPECT_EQ(RebalanceToTheEnd(site), 1U);
  EXPECT_THAT(site.Nodes(), ElementsAre("n3"));
}

TEST(Rebalance, RepairsASpreadWhenAZoneJoins) {
  Site site;
  const std::string spread =
      ", topologySpreadConstraints: [{maxSkew: 1, topologyKey: zone, whenUnsatisfiable: DoNotSchedule, "
      "labelSelector: {matchLabels: {app: web}}}]";
  site.Apply(NodeWith("n1", "", "", "zone: a") + NodeWith("n2", "", "", "zone: a") +
             Replicas("Deployment", 2, "", PodSpecYaml("v1", spread)));
  site.Bind();
  site.Apply(NodeWith("n3", "", "", "zone: b"));
  RebalanceToTheEnd(site);
  EXPECT_THAT(site.Nodes(), testing::Contains("n3").Times(1));
}

TEST(Rebalance, GivesUpOnAReplacementThatNeverBecomesReady) {
  Site site(Site::Store::kDisk, true, /*readiness=*/true);
  CrowdOneNode(site, Replicas("Deployment", 2));
  const Names before = site.Pods();
  for (const std::string& pod : before) site.Tell(pod, {.ready = true});
  EXPECT_THAT(Plan(site), SizeIs(1));
  EXPECT_THAT(site.Run(), IsEmpty());
  site.Wait(10min);
  EXPECT_THAT(site.Run(), SizeIs(1));
  EXPECT_EQ(site.Pods(), before);
}

TEST(Rebalance, ARefusedEvictionEndsTheMove) {
  Site site;
  CrowdOneNode(site, Replicas("StatefulSet", 2));
  EXPECT_THAT(Plan(site), SizeIs(1));
  site.Settle(site.Open(EffectType::kEvict).at(0), Outcome::kRefused);
  EXPECT_THAT(site.Run(), IsEmpty());
  EXPECT_THAT(site.Pods(), ElementsAre("web-0", "web-1"));
}

// Two nodes, each with one pod of 1 CPU, and from now on a configuration that packs.
void ScatterAndThenPack(Site& site, std::string& configuration) {
  site.Apply(NodeWith("n1", "") + NodeWith("n2", "") + Replicas("Deployment", 2, "", PodSpecYaml("v1")));
  site.Bind();
  configuration = kPacking;
  site.Reopen();
}

TEST(Rebalance, UnderPackingEmptiesANode) {
  std::string configuration;
  Site site(Site::Store::kDisk, [&](Options& options) { options.configuration = configuration; });
  ScatterAndThenPack(site, configuration);
  EXPECT_EQ(Plan(site).at(0).purpose, "empty node");
  EXPECT_EQ(RebalanceToTheEnd(site), 2U);
  EXPECT_THAT(site.Nodes(), ElementsAre("n2", "n2"));
}

TEST(Rebalance, UnderPackingMakesRoomForAPodThatFitsOnlyInSum) {
  std::string configuration;
  Site site(Site::Store::kDisk, [&](Options& options) { options.configuration = configuration; });
  ScatterAndThenPack(site, configuration);
  site.Apply(PodYaml("name: large", PodSpecYaml("v1", "", "4")));
  site.Bind();
  EXPECT_EQ(Plan(site).at(0).purpose, "make room");
  RebalanceToTheEnd(site);
  EXPECT_EQ(PodStatusOf(site, "large").state, PodState::kBound);
}

TEST(Rebalance, EndsOnRandomSitesAndLeavesEveryPodRunning) {
  const char* const rules[] = {
      "", "",
      ", topologySpreadConstraints: [{maxSkew: 1, topologyKey: zone, whenUnsatisfiable: ScheduleAnyway, "
      "labelSelector: {matchExpressions: [{key: app, operator: Exists}]}}]",
      ", affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: zone, "
      "labelSelector: {matchLabels: {app: w0}}}]}}",
      ", affinity: {nodeAffinity: {preferredDuringSchedulingIgnoredDuringExecution: [{weight: 50, preference: "
      "{matchExpressions: [{key: zone, operator: In, values: [z0]}]}}]}}"};
  size_t rebalanced = 0;
  for (unsigned seed = 0; seed < 24; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    Site site(Site::Store::kMemory, [&](Options& options) { options.configuration = seed % 3 == 0 ? kPacking : ""; });
    const auto add_node = [&](int node) { site.Apply(NodeWith(Cat("n", node), "", "", Cat("zone: z", random() % 3))); };
    for (int node = 0; node < 2; ++node) add_node(node);
    for (int workload = 0; workload < 4; ++workload) {
      const char* kind = random() % 3 == 0 ? "StatefulSet" : "Deployment";
      const char* rule = rules[random() % std::size(rules)];
      const std::string spec = PodSpecYaml("v1", rule, Cat(100 + random() % 600, "m"));
      site.Apply(Named(Cat("w", workload), Replicas(kind, static_cast<int>(1 + random() % 4), "", spec)));
    }
    site.Bind();
    for (int node = 1; node < 5; ++node) add_node(node);
    site.Bind();
    const size_t running = site.Pods(PodState::kBound).size();
    rebalanced += RebalanceToTheEnd(site) != SIZE_MAX ? 1 : 0;
    EXPECT_GE(site.Pods(PodState::kBound).size(), running);
  }
  EXPECT_GT(rebalanced, 12U);
}

}  // namespace
}  // namespace berth::test
