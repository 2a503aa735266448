#include "schema/config/configuration.h"

#include "tests/schema/reading.h"

namespace berth::schema {
namespace {

absl::StatusOr<Configuration> Configure(std::string_view fields, std::string_view version = "v1") {
  return ReadConfiguration(
      Cat("apiVersion: kubescheduler.config.k8s.io/", version, "\nkind: KubeSchedulerConfiguration\n", fields), "c");
}

std::string WithArgs(std::string_view plugin, std::string_view args) {
  return Cat("profiles: [{pluginConfig: [{name: ", plugin, ", args: {", args, "}}]}]");
}

TEST(Configuration, HasDefaults) {
  EXPECT_FALSE(ReadConfiguration("", "c")->given);
  const auto configuration = Configure("leaderElection: {leaderElect: false}");
  ASSERT_TRUE(configuration.ok()) << configuration.status();
  EXPECT_TRUE(configuration->given);
  EXPECT_EQ(configuration->max_backoff_ms, 10000);
  ASSERT_EQ(configuration->profiles.size(), 1);
  EXPECT_EQ(configuration->profiles[0].scheduler_name, "default-scheduler");
  EXPECT_FALSE(configuration->profiles[0].percentage_of_nodes_to_score ||
               configuration->profiles[0].default_constraints);
}

TEST(Configuration, ReadsProfilesArgumentsAndExtenders) {
  const auto configuration = Configure(R"(percentageOfNodesToScore: 0
podInitialBackoffSeconds: 2
profiles:
- schedulerName: plain
- schedulerName: packed
  percentageOfNodesToScore: 30
  plugins: {score: {disabled: [{name: "*"}], enabled: [{name: NodeResourcesFit, weight: 5}]}}
  pluginConfig:
  - name: NodeResourcesFit
    args:
      ignoredResourceGroups: [example.com]
      scoringStrategy:
        type: RequestedToCapacityRatio
        resources: [{name: cpu}, {name: example.com/gpu, weight: 9}]
        requestedToCapacityRatio: {shape: [{score: 1}, {utilization: 100, score: 10}]}
  - {name: InterPodAffinity, args: {hardPodAffinityWeight: 0}}
  - {name: PodTopologySpread, args: {defaultingType: List}}
  - name: NodeAffinity
    args: {addedAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{}]}}}
  - {name: naglfar-scheduler, args: {scheduleTimeout: 2m, kubeconfig: k}}
  - {name: Hosts, args: {own: [1]}}
extenders:
- {urlPrefix: u, prioritizeVerb: p, weight: 4, managedResources: [{name: a.com/b, ignoredByScheduler: true}]}
)");
  ASSERT_TRUE(configuration.ok()) << configuration.status();
  EXPECT_THAT(configuration->warnings, IsEmpty());
  EXPECT_EQ(configuration->initial_backoff_ms, 2000);
  EXPECT_EQ(configuration->profiles.at(0).percentage_of_nodes_to_score, 0);
  const ProfileConfiguration& packed = configuration->profiles.at(1);
  EXPECT_EQ(packed.percentage_of_nodes_to_score, 30);
  EXPECT_THAT(packed.plugins.at("score").disabled, ElementsAre("*"));
  EXPECT_EQ(packed.plugins.at("score").enabled.at(0).weight, 5);
  EXPECT_EQ(packed.fit.strategy, FitArgs::Strategy::kRequestedToCapacityRatio);
  EXPECT_EQ(packed.fit.resources.at(0).weight, 1);
  EXPECT_EQ(packed.fit.resources.at(1).weight, 9);
  EXPECT_EQ(packed.fit.shape.at(1).score, 10);
  EXPECT_EQ(packed.hard_pod_affinity_weight, 0);
  EXPECT_TRUE(packed.default_constraints && packed.default_constraints->empty());
  EXPECT_EQ(packed.added_affinity->required->node_selector_terms.size(), 1);
  EXPECT_EQ(packed.gang.schedule_timeout_ms, 120000);
  EXPECT_EQ(packed.plugin_args.at("Hosts"), R"({"own":[1]})");
  EXPECT_EQ(configuration->extenders.at(0).weight, 4);
  EXPECT_TRUE(configuration->extenders[0].managed_resources.at(0).ignored_by_scheduler);
}

TEST(Configuration, RefusesWhatKubeSchedulerRefuses) {
  const std::pair<std::string, const char*> cases[] = {
      {"profile: []", "c:3:1: profile: unknown field; did you mean profiles?"},
      {"percentageOfNodesToScore: 101", "from 0 to 100"},
      {"podInitialBackoffSeconds: 11", "podMaxBackoffSeconds: must be at least"},
      {"profiles: [{}, {}]", "schedulerName: is required"},
      {"profiles: [{schedulerName: a}, {schedulerName: a}]", "an earlier profile has this name"},
      {"profiles: [{schedulerName: a}, {schedulerName: b, plugins: {queueSort: {enabled: [{name: Q}]}}}]",
       "share one queue"},
      {"profiles: [{plugins: {scores: {}}}]", "did you mean score?"},
      {"profiles: [{plugins: {score: {enabled: [{name: A}, {name: A}]}}}]", "enabled twice"},
      {"profiles: [{pluginConfig: [{name: A}, {name: A}]}]", "configured twice"},
      {WithArgs("NodeResourcesFit", "scoringStrategy: {type: MostAlocated}"), "did you mean MostAllocated?"},
      {WithArgs("NodeResourcesFit", "scoringStrategy: {type: RequestedToCapacityRatio}"), "shape: is required"},
      {WithArgs("NodeResourcesFit", "scoringStrategy: {type: MostAllocated, resources: [{name: cpu, weight: 101}]}"),
       "to 100"},
      {WithArgs("VolumeBinding", "shape: [{utilization: 5}, {utilization: 5}]"), "above that of the point before"},
      {WithArgs("NodeResourcesBalancedAllocation", "resources: [{name: cpu, weight: 2}]"), "to 1,"},
      {WithArgs("PodTopologySpread", "defaultConstraints: [{}]"), "must be List"},
      {WithArgs("PodTopologySpread",
                "defaultingType: List, defaultConstraints: [{maxSkew: 1, topologyKey: z, whenUnsatisfiable: "
                "DoNotSchedule, labelSelector: {}}]"),
       "labelSelector: cannot be set"},
      {"extenders: [{urlPrefix: u, prioritizeVerb: p}]", "weight: is required"},
      {"extenders: [{urlPrefix: u, bindVerb: b}, {urlPrefix: v, bindVerb: b}]", "only one extender can bind"},
      {"extenders: [{urlPrefix: u, managedResources: [{name: cpu}]}]", "must be an extended resource"},
      {"---\nkind: Pod", "one document"},
  };
  for (const auto& [fields, message] : cases)
    EXPECT_THAT(std::string(Configure(fields).status().message()), HasSubstr(message)) << fields;
  EXPECT_THAT(std::string(ReadConfiguration(PodText(), "c").status().message()),
              HasSubstr("KubeSchedulerConfiguration"));
}

TEST(Configuration, TakesBetaVersionsWhereTheyMeanTheSame) {
  EXPECT_EQ(Configure(WithArgs("Coscheduling", "permitWaitingTimeSeconds: 10"), "v1beta1")
                ->profiles[0]
                .gang.schedule_timeout_ms,
            10000);
  EXPECT_THAT(std::string(Configure("profiles: [{plugins: {score: {enabled: [{name: NodeResourcesMostAllocated}]}}}]",
                                    "v1beta1")
                              .status()
                              .message()),
              HasSubstr("NodeResourcesFit with scoringStrategy.type: MostAllocated"));
  constexpr std::string_view kDisabled =
      "profiles: [{plugins: {score: {disabled: [{name: NodeResourcesLeastAllocated}]}}}]";
  EXPECT_FALSE(Configure(kDisabled, "v1beta1").ok());
  EXPECT_THAT(Configure(kDisabled, "v1beta3")->warnings, ElementsAre(HasSubstr("does nothing")));
  EXPECT_FALSE(Configure("", "v1alpha1").ok());
}

}  // namespace
}  // namespace berth::schema
