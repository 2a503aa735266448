#include "tests/workloads/site.h"

namespace berth::test {
namespace {

using namespace std::chrono_literals;

std::string Web(int replicas, const std::string& pod_spec = PodSpecYaml("v1"), std::string_view more = "") {
  return WorkloadYaml("Deployment", Cat(", replicas: ", replicas, more), pod_spec);
}

std::string TwoNodes() { return NodeYaml("n1") + NodeYaml("n2"); }

TEST(Replicas, EachKindKeepsItsCount) {
  for (const std::string kind : {"Deployment", "ReplicaSet", "ReplicationController"}) {
    Site site;
    site.Apply(WorkloadYaml(kind, ", replicas: 3") + TwoNodes());
    site.Bind();
    const Names first = site.Pods(PodState::kBound);
    ASSERT_THAT(first, SizeIs(3)) << kind;
    EXPECT_EQ(site.Get("Pod", first[0]).At("metadata").At("ownerReferences").items().at(0).At("kind").text(), kind);
    site.Delete("Pod", first[0]);
    site.Bind();
    EXPECT_THAT(site.Pods(PodState::kBound), testing::AllOf(SizeIs(3), Each(testing::Ne(first[0]))));
  }
}

TEST(Replicas, PodHasWhatSchedulingDoesNotRead) {
  Site site;
  site.Apply(Web(2, PodSpecYaml("v1", ", serviceAccountName: shop")));
  const Json pod = site.Get("Pod", site.Pods().at(1));
  EXPECT_EQ(pod.At("spec").At("serviceAccountName").text(), "shop");
  EXPECT_THAT(site.Pods(),
              Each(StartsWith("web-" + pod.At("metadata").At("labels").At("pod-template-hash").text() + "-")));
}

TEST(Replicas, NothingIsWrittenWhenIdleOrAppliedAgain) {
  Site site;
  site.Apply(TwoNodes() + Web(8));
  site.Bind();
  const uint64_t commit = site->info().commit_number;
  site.Apply(TwoNodes() + Web(8));
  site.Wait(1h);
  site.Run();
  EXPECT_EQ(site->info().commit_number, commit);
  EXPECT_FALSE(site->Step()->again_in);
}

TEST(Replicas, ScaleDownTakesPendingPodsFirstAndEvictsTheRest) {
  Site site;
  site.Apply(NodeYaml("n1") + Web(6));
  site.Bind();
  site.Apply(Web(4));
  EXPECT_THAT(site.Run(), IsEmpty());
  EXPECT_THAT(site.Pods(), SizeIs(4));
  site.Apply(Web(1));
  EXPECT_THAT(site.Run(), testing::AllOf(SizeIs(3), Each(testing::Field(&Effect::reason, EvictReason::kScaledDown))));
  EXPECT_THAT(site.Pods(), SizeIs(1));
}

TEST(Replicas, RefusedEvictionBacksOff) {
  Site site;
  site.Apply(NodeYaml("n1") + Web(2));
  site.Bind();
  site.Apply(Web(1));
  for (const auto delay : {1000ms, 2000ms}) {
    site.Settle(site.Open(EffectType::kEvict).at(0), Outcome::kRefused);
    site.Wait(delay - 1ms);
    EXPECT_THAT(site.Open(EffectType::kEvict), IsEmpty());
    site.Wait(1ms);
  }
  EXPECT_THAT(site.Run(), SizeIs(1));
}

TEST(Replicas, FailedPodIsReplacedAfterAGrowingBackoff) {
  Site site;
  site.Apply(NodeYaml("n1") + Web(1));
  for (const auto delay : {1000ms, 2000ms, 4000ms}) {
    site.Bind();
    site.Report(site.Pods(PodState::kBound).at(0), "{phase: Failed}");
    site.Wait(delay - 1ms);
    site.Bind();
    EXPECT_EQ(site.Pods(), site.Pods(PodState::kFailed));
    site.Wait(1ms);
  }
  site.Bind();
  EXPECT_THAT(site.Pods(), SizeIs(1));
  EXPECT_THAT(site.Pods(PodState::kBound), SizeIs(1));
}

TEST(Rollout, ThreeReplicasGoOneAtATime) {
  Site site;
  site.Apply(TwoNodes() + Web(3));
  site.Bind();
  site.Apply(Web(3, PodSpecYaml("v2")));
  for (int i = 0; i < 3; ++i) {
    const std::vector<Effect> binds = site.Open(EffectType::kBind);
    ASSERT_THAT(binds, SizeIs(1));
    site.Settle(binds[0]);
    const std::vector<Effect> evicts = site.Open(EffectType::kEvict);
    ASSERT_THAT(evicts, SizeIs(1));
    EXPECT_EQ(evicts[0].reason, EvictReason::kReplaced);
    site.Settle(evicts[0]);
  }
  EXPECT_THAT(site.Run(), IsEmpty());
  EXPECT_THAT(site.Images(), ElementsAre("v2", "v2", "v2"));
}

TEST(Rollout, TakesBackThePodsThatScalingInProportionGaveBeyondReplicas) {
  const std::string strategy = ", strategy: {rollingUpdate: {maxSurge: 100%, maxUnavailable: 25%}}";
  // With room for the extra pod, and without.
  for (const char* cpu : {"0", "64"}) {
    Site site(Site::Store::kDiskReopenedAlways, true, /*readiness=*/true);
    site.Apply(TwoNodes() + WorkloadYaml("Deployment", ", replicas: 4" + strategy, PodSpecYaml("v1", "", "0")));
    site.Run();
    for (const std::string& pod : site.Pods()) site.Tell(pod, {.ready = true});
    site.Apply(WorkloadYaml("Deployment", ", replicas: 4" + strategy, PodSpecYaml("v2", "", cpu)));
    site.Run();
    site.Scale("Deployment", 6);
    EXPECT_EQ(site.Get("Deployment", "web").At("status").At("updatedReplicas").AsInt(), 7) << cpu;
    site.Run();
    site.Wait(std::chrono::seconds(cpu[0] == '0' ? 0 : 1));
    site.Run();
    EXPECT_EQ(site.Get("Deployment", "web").At("status").At("updatedReplicas").AsInt(), 6) << cpu;
  }
}

TEST(Rollout, StopsAtAPodThatCannotBePlacedAndRollsBack) {
  for (const int replicas : {1, 3}) {
    Site site;
    site.Apply(TwoNodes() + Web(replicas));
    site.Bind();
    site.Apply(Web(replicas, PodSpecYaml("huge", "", "64")));
    site.Run();
    EXPECT_EQ(site.Images(), Names(replicas, "v1"));
    site.Apply(Web(replicas));
    EXPECT_THAT(site.Run(), IsEmpty());
    EXPECT_THAT(site.Pods(), SizeIs(replicas));
    EXPECT_EQ(site.Images(), Names(replicas, "v1"));
  }
}

TEST(Rollout, OnAFullNodeNeedsLeaveToStopAPod) {
  Site site;
  site.Apply(NodeYaml("n1") + Web(1, PodSpecYaml("v1", "", "3")));
  site.Bind();
  site.Apply(Web(1, PodSpecYaml("v2", "", "3")));
  EXPECT_THAT(site.Run(), IsEmpty());
  site.Apply(Web(1, PodSpecYaml("v2", "", "3"), ", strategy: {rollingUpdate: {maxUnavailable: 1}}"));
  EXPECT_THAT(site.Run(), SizeIs(1));
  EXPECT_THAT(site.Images(), ElementsAre("v2"));
}

TEST(Rollout, RecreateWaitsUntilTheOldPodsHaveStopped) {
  Site site;
  site.Apply(TwoNodes() + Web(2, PodSpecYaml("v1"), ", strategy: {type: Recreate}"));
  site.Bind();
  site.Apply(Web(2, PodSpecYaml("v2"), ", strategy: {type: Recreate}"));
  site.Settle(site.Open(EffectType::kEvict).at(1));
  EXPECT_THAT(site.Pods(), SizeIs(1));
  site.Run();
  EXPECT_THAT(site.Images(), ElementsAre("v2", "v2"));
}

TEST(Rollout, ScalesBothTemplatesInProportion) {
  const auto web = [](int replicas, std::string_view image) {
    return Web(replicas, PodSpecYaml(image, "", image == "huge" ? "64" : "0"),
               ", strategy: {rollingUpdate: {maxSurge: 3, maxUnavailable: 2}}");
  };
  Site site;
  site.Apply(TwoNodes() + web(10, "v1"));
  site.Bind();
  site.Apply(web(10, "huge"));
  site.Run();
  EXPECT_THAT(site.Images(), SizeIs(8));
  EXPECT_THAT(site.Images(PodState::kUnschedulable), SizeIs(5));
  site.Apply(web(15, "huge"));
  site.Run();
  EXPECT_THAT(site.Images(), SizeIs(11));
  EXPECT_THAT(site.Images(PodState::kUnschedulable), SizeIs(7));
}

TEST(Rollout, PausedDeploymentGrowsOnItsOldTemplate) {
  Site site(Site::Store::kDiskReopenedAlways);
  site.Apply(TwoNodes() + Web(1));
  site.Apply(Web(2, PodSpecYaml("v2"), ", paused: true"));
  site.Run();
  EXPECT_THAT(site.Images(), ElementsAre("v1", "v1"));
}

TEST(Rollout, WaitsForReadinessAndMinReadySeconds) {
  Site site(Site::Store::kMemory, true, true);
  site.Apply(TwoNodes() + Web(1, PodSpecYaml("v1"), ", minReadySeconds: 5"));
  site.Bind();
  const std::string old = site.Pods().at(0);
  EXPECT_EQ(site.ConditionOf("Pod", "Ready", old), "False/");
  site.Tell(old, {.ready = true});
  site.Wait(5s);
  site.Run();
  site.Apply(Web(1, PodSpecYaml("v2"), ", minReadySeconds: 5"));
  site.Bind();
  const std::string successor = site.Pods().at(site.Pods().at(0) == old ? 1 : 0);
  for (const bool ready : {true, false, true}) {
    site.Tell(successor, {.ready = ready});
    site.Wait(4999ms);
    EXPECT_THAT(site.Run(), IsEmpty());
  }
  const uint64_t commit = site->info().commit_number;
  site.Tell(successor, {.ready = true});
  EXPECT_EQ(site->info().commit_number, commit);
  site.Wait(1ms);
  EXPECT_THAT(site.Run(), SizeIs(1));
  EXPECT_EQ(site.Pods(), Names{successor});
}

TEST(Rollout, PassesItsDeadlineAndIsUndone) {
  const ObjectRef web{"Deployment", "", "web"};
  Site site;
  site.Apply(TwoNodes() + Web(2));
  site.Bind();
  EXPECT_TRUE(absl::IsNotFound(site->UndoRollout(web)));
  site.Apply(Web(2, PodSpecYaml("huge", "", "64")));
  site.Wait(599s);
  site.Run();
  EXPECT_EQ(site.ConditionOf("Deployment", "Progressing"), "True/ReplicaSetUpdated");
  site.Wait(1s);
  site.Run();
  EXPECT_EQ(site.ConditionOf("Deployment", "Available"), "True/MinimumReplicasAvailable");
  EXPECT_EQ(site->GetRolloutStatus(web)->state, RolloutStatus::State::kDeadlineExceeded);

  ASSERT_TRUE(site->UndoRollout(web).ok());
  EXPECT_THAT(site.Run(), IsEmpty());
  EXPECT_EQ(site->GetRolloutStatus(web)->state, RolloutStatus::State::kComplete);
  EXPECT_THAT(*site->ListRevisions(web),
              ElementsAre(testing::Field(&Revision::number, 2), testing::Field(&Revision::number, 3)));
}

TEST(Rollout, RestartsRollAndHistoryIsBounded) {
  const ObjectRef web{"Deployment", "", "web"};
  Site site;
  site.Apply(TwoNodes() + Web(1, PodSpecYaml("v1"), ", revisionHistoryLimit: 2"));
  site.Bind();
  for (int i = 0; i < 4; ++i) {
    ASSERT_TRUE(site->RestartRollout(web).ok());
    EXPECT_THAT(site.Run(), SizeIs(1));
  }
  EXPECT_THAT(*site->ListRevisions(web), SizeIs(3));
  EXPECT_TRUE(absl::IsNotFound(site->UndoRollout(web, 1)));
}

TEST(Rollout, SurgePodDoesNotPreemptItsOwnDeployment) {
  Site site;
  site.Apply(NodeYaml("n1") + Web(2, PodSpecYaml("v1", "", "2")));
  site.Bind();
  site.Apply(Web(2, PodSpecYaml("v2", ", priorityClassName: system-node-critical", "2")));
  EXPECT_THAT(site.Run(), IsEmpty());
  EXPECT_THAT(site.Images(), ElementsAre("v1", "v1"));
}

TEST(Replicas, ScaleDownGoesByDeletionCostAndThenByCrowding) {
  Site site;
  site.Apply(NodeYaml("n1") + Web(3));
  site.Bind();
  site.Apply(NodeYaml("n2") + Web(4));
  site.Bind();
  site.Apply(Web(2));
  site.Run();
  EXPECT_THAT(site.Nodes(), testing::UnorderedElementsAre("n1", "n2"));
  for (const std::string& name : site.Pods()) {
    Json pod = site.Get("Pod", name);
    const bool dear = pod.At("spec").At("nodeName").text() == "n2";
    pod["metadata"]["annotations"]["controller.kubernetes.io/pod-deletion-cost"] = dear ? "1" : "-1";
    site.Apply(pod.ToJson());
  }
  site.Apply(Web(1));
  site.Run();
  EXPECT_THAT(site.Nodes(), ElementsAre("n2"));
}

TEST(Replicas, CrowdingIsRankedOnceForEachScaleDown) {
  Site site;
  for (const auto& [node, replicas] : {std::pair("n1", 4), std::pair("n2", 6), std::pair("n3", 7)}) {
    site.Apply(NodeYaml(node) + Web(replicas));
    site.Bind();
  }
  ASSERT_THAT(site.Nodes(), ElementsAre("n1", "n1", "n1", "n1", "n2", "n2", "n3"));
  site.Scale("Deployment", 2);
  site.Run();
  EXPECT_THAT(site.Nodes(), ElementsAre("n2", "n3"));
}

TEST(Rollout, OnlyWhatTheFirstReleaseWouldGetWrongRaisesTheFormat) {
  Site site(Site::Store::kDisk);
  site.Apply(TwoNodes() + Web(2, PodSpecYaml("v1"), ", strategy: {rollingUpdate: {maxSurge: 25%}}"));
  site.Run();
  EXPECT_EQ(site->info().format_version, 1);
  site.Apply(Web(2, PodSpecYaml("v1"), ", strategy: {type: Recreate}"));
  EXPECT_EQ(site->info().format_version, 2);
}

TEST(Rollout, InvalidStrategyIsRefusedWithItsField) {
  Site site;
  for (const auto& [more, field] : std::vector<std::pair<std::string, std::string>>{
           {", strategy: {rollingUpdate: {maxSurge: 0, maxUnavailable: 0%}}", "rollingUpdate.maxUnavailable"},
           {", strategy: {rollingUpdate: {maxUnavailable: 101%}}", "rollingUpdate.maxUnavailable"},
           {", strategy: {rollingUpdate: {maxSurg: 1}}", "did you mean maxSurge"},
           {", strategy: {type: Recreate, rollingUpdate: {maxSurge: 1}}", "spec.strategy.rollingUpdate"},
           {", minReadySeconds: 600", "spec.progressDeadlineSeconds"}}) {
    EXPECT_THAT(site->Apply(Web(1, PodSpecYaml("v1"), more)).ToString(), HasSubstr(field));
  }
  EXPECT_EQ(site.Dump(), "");
}

TEST(Rollout, WaitsWhilePaused) {
  Site site;
  site.Apply(TwoNodes() + Web(2));
  site.Bind();
  site.Apply(Web(2, PodSpecYaml("v2"), ", paused: true"));
  EXPECT_THAT(site.Run(), IsEmpty());
  site.Apply(Web(2, PodSpecYaml("v2")));
  EXPECT_THAT(site.Run(), SizeIs(2));
}

TEST(Rollout, OrderOfKeysAndNullsAreNoChange) {
  Site site;
  site.Apply(TwoNodes() + Web(2, PodSpecYaml("v1", ", hostname: a, subdomain: b")));
  site.Bind();
  site.Apply(Web(2, PodSpecYaml("v1", ", subdomain: b, affinity: null, hostname: a")));
  EXPECT_THAT(site.Run(), IsEmpty());
}

TEST(Rollout, GoesOnInAStoreMadeFromADump) {
  Site site;
  site.Apply(TwoNodes() + Web(3));
  site.Bind();
  site.Apply(Web(3, PodSpecYaml("v2")));
  site.Bind();
  Site copy;
  copy.Apply(site.Dump());
  copy.Run();
  EXPECT_THAT(copy.Images(), ElementsAre("v2", "v2", "v2"));
}

std::string ClusterPod(std::string_view hash, std::string_view suffix, std::string_view phase = "Running") {
  return PodYaml(Cat("name: web-", hash, "-", suffix, ", labels: {app: web, pod-template-hash: ", hash, "}",
                     OwnedBy("ReplicaSet", Cat("web-", hash))),
                 PodSpecYaml("v1", ", nodeName: n1"), Cat("{phase: ", phase, "}"));
}

std::string ClusterSet(std::string_view hash, int replicas) {
  return Cat("{apiVersion: apps/v1, kind: ReplicaSet, metadata: {name: web-", hash, ", uid: web-", hash,
             "-uid, annotations: {deployment.kubernetes.io/desired-replicas: '2'}", OwnedBy("Deployment", "web"),
             "}, spec: {replicas: ", replicas, ", selector: {matchLabels: {app: web}}, ",
             "template: {metadata: {labels: {app: web}}, spec: ", PodSpecYaml("v1"), "}}}\n---\n");
}

std::string ClusterPods() { return TwoNodes() + ClusterPod("x7f", "a") + ClusterPod("x7f", "b"); }

TEST(Adoption, DumpIsLeftAsItIsUntilTheDeploymentChanges) {
  Site site;
  const std::string dump =
      ClusterPods() + ClusterPod("x7f", "c", "Failed") + ClusterSet("x7f", 2) + ClusterSet("b2d", 0) + Web(2);
  site.Apply(dump);
  site.Wait(1min);
  EXPECT_THAT(site.Run(), IsEmpty());
  EXPECT_THAT(site.Pods(), ElementsAre("web-x7f-a", "web-x7f-b", "web-x7f-c"));

  site.Apply(Web(1));
  EXPECT_THAT(site.Run(), SizeIs(1));
  site.Apply(Web(3));
  EXPECT_THAT(site.Run(), IsEmpty());
  EXPECT_THAT(site.Images(), ElementsAre("v1", "v1", "v1"));
  site.Apply(Web(3, PodSpecYaml("v2")));
  EXPECT_THAT(site.Run(), SizeIs(3));
  EXPECT_THAT(site.Images(), ElementsAre("v2", "v2", "v2"));
}

TEST(Adoption, DumpTakenDuringARolloutEvictsNothing) {
  Site site;
  site.Apply(Web(2) + ClusterSet("x7f", 2) + ClusterSet("b2d", 1) + ClusterPods() + ClusterPod("b2d", "c"));
  EXPECT_THAT(site.Run(), IsEmpty());
  EXPECT_THAT(site.Pods(), SizeIs(3));
}

TEST(Adoption, PodsThatComeLaterDisplaceThoseMadeMeanwhile) {
  Site site;
  site.Apply(Web(2));
  site.Apply(ClusterSet("x7f", 2));
  site.Apply(ClusterPods());
  EXPECT_THAT(site.Run(), IsEmpty());
  EXPECT_THAT(site.Pods(), ElementsAre("web-x7f-a", "web-x7f-b"));
}

TEST(Adoption, DumpWithoutItsReplicaSets) {
  Site site;
  Json deployment = *Json::Parse(Web(2).substr(0, Web(2).find('\n')));
  deployment["metadata"]["annotations"]["deployment.kubernetes.io/revision"] = "4";
  site.Apply(ClusterPods() + deployment.ToJson());
  EXPECT_THAT(site.Pods(), ElementsAre("web-x7f-a", "web-x7f-b"));
  site.Delete("Deployment", "web");
  site.Run();
  EXPECT_THAT(site.Pods(), IsEmpty());
}

TEST(Adoption, PodsWithoutTheirOwnerStay) {
  Site site;
  site.Apply(ClusterPods());
  EXPECT_THAT(site.Run(), IsEmpty());
  EXPECT_THAT(site.Pods(), SizeIs(2));
}

TEST(Adoption, WorkloadsThatShareAUidKeepTheirOwnPods) {
  Site site;
  site.Apply(Web(2) + WorkloadYaml("ReplicaSet", ", replicas: 3"));
  EXPECT_THAT(site.Pods(), SizeIs(5));
}

TEST(Deletion, TakesPodsReplicaSetsAndRecords) {
  Site site(Site::Store::kDisk);
  site.Apply(ClusterPods() + ClusterSet("x7f", 2) + Web(10));
  site.Bind();
  site.Delete("Deployment", "web");
  EXPECT_THAT(site.Pods(), SizeIs(8));
  EXPECT_THAT(site.Pods(PodState::kTerminating), SizeIs(8));
  site.Settle(site.Open(EffectType::kEvict).front(), Outcome::kRefused);
  site.Settle(site.Open(EffectType::kEvict).back(), Outcome::kRefused);
  site.Run();
  site.Reopen();
  site.Wait(1s);
  EXPECT_THAT(site.Run(), SizeIs(2));
  EXPECT_THAT(site.Pods(), IsEmpty());
  EXPECT_THAT(*site->List({"ReplicaSet"}), IsEmpty());
  EXPECT_THAT(site.TimerRecords(), IsEmpty());
}

TEST(Deletion, NewUidIsANewWorkload) {
  Site site;
  site.Apply(TwoNodes() + Web(2));
  site.Bind();
  std::string again = Web(2);
  site.Apply(again.replace(again.find("web-uid"), 3, "new"));
  EXPECT_THAT(site.Run(), SizeIs(2));
  EXPECT_THAT(site.Pods(PodState::kBound), SizeIs(2));
}

TEST(Controllers, DoNothingWhileOffOrPaused) {
  Site site(Site::Store::kDisk, false);
  site.Apply(TwoNodes() + Web(2));
  EXPECT_THAT(site.Pods(), IsEmpty());
  site.Reopen();
  site.Bind();
  EXPECT_THAT(site.Pods(PodState::kBound), SizeIs(2));

  site.Restore();
  site.Delete("Deployment", "web");
  site.Apply(WorkloadYaml("ReplicaSet", ""));
  EXPECT_THAT(site.Run(), IsEmpty());
  EXPECT_THAT(site.Pods(), SizeIs(2));
  ASSERT_TRUE(site->Resume().ok());
  EXPECT_THAT(site.Run(), SizeIs(2));
  EXPECT_THAT(site.Pods(PodState::kBound), SizeIs(1));
}

}  // namespace
}  // namespace berth::test
