// Conditions, heartbeats, NoExecute taints and fencing.
#include "tests/workloads/nodes.h"

namespace berth::test {
namespace {

using namespace std::chrono_literals;

constexpr std::string_view kSharedDisk =
    "{apiVersion: v1, kind: PersistentVolume, metadata: {name: disk}, spec: {capacity: {storage: 1Gi}, "
    "accessModes: [ReadWriteOnce], csi: {driver: d, volumeHandle: h}}}\n---\n"
    "{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data}, spec: {volumeName: disk, "
    "accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}\n---\n";

// Its pods are on n1, which is then reported Unknown. n2 is empty.
void LoseNodeUnder(Site& site, const std::string& objects) {
  site.Apply(NodeThatIs("True", "n1") + objects);
  site.Bind();
  site.Apply(NodeThatIs("True", "n2") + NodeThatIs("Unknown", "n1"));
}

size_t EvictionsAfter(Site& site, std::chrono::milliseconds time) {
  site.Wait(time);
  return site.Open(EffectType::kEvict).size();
}

TEST(NodeHealth, ConditionsGiveTaintsThatGoWithThem) {
  Site site;
  site.Apply(NodeThatIs("True", "n2") +
             NodeWith("n1", "{type: Ready, status: False}, {type: DiskPressure, status: True}"));
  EXPECT_THAT(TaintsOf(site, "n1"),
              ElementsAre("not-ready:NoSchedule", "not-ready:NoExecute", "disk-pressure:NoSchedule"));
  site.Apply(Replicas("Deployment", 3));
  site.Bind();
  EXPECT_THAT(site.Nodes(), ElementsAre("n2", "n2", "n2"));

  // A host reports by editing what it has read, taints and all.
  Json node = site.Get("Node", "n1");
  node["status"]["conditions"] = Json::Parse("[{type: Ready, status: 'True'}]").value();
  for (int delivery = 0; delivery < 2; ++delivery) {
    site.Apply(node.ToJson());
    EXPECT_THAT(TaintsOf(site, "n1"), IsEmpty());
  }
}

TEST(NodeHealth, ADeploymentMovesAfterFiveMinutesThatNeitherARestartNorTheWallClockChanges) {
  Site site(Site::Store::kDiskReopenedAlways);
  LoseNodeUnder(site, Replicas("Deployment", 2));
  EXPECT_EQ(site.ConditionOf("Deployment", "Available"), "False/MinimumReplicasUnavailable");
  for (int minute = 0; minute < 4; ++minute) EXPECT_EQ(EvictionsAfter(site, 1min), 0U);
  site.SetWallClock("2040-01-01T00:00:00Z");
  EXPECT_EQ(EvictionsAfter(site, 59s), 0U);
  EXPECT_EQ(EvictionsAfter(site, 1s), 2U);
  EXPECT_EQ(site.Open(EffectType::kEvict).at(0).reason, EvictReason::kTainted);
  site.Bind();
  EXPECT_THAT(site.Nodes(), ElementsAre("n2", "n2"));
  EXPECT_THAT(site.Pods(PodState::kTerminating), SizeIs(2));
}

TEST(NodeHealth, ABoxThatReturnsInTimeLosesNothing) {
  Site site(Site::Store::kDisk);
  LoseNodeUnder(site, PodYaml("name: lone", PodSpecYaml("v1")));
  EXPECT_EQ(EvictionsAfter(site, 299s), 0U);
  site.Apply(NodeThatIs("True", "n1"));
  EXPECT_EQ(EvictionsAfter(site, 1h), 0U);
  EXPECT_THAT(site.TimerRecords(), IsEmpty());
}

TEST(NodeHealth, TheHostSetsTheDefaultTolerationAndAPodItsOwn) {
  Site site(Site::Store::kMemory, [](Options& options) { options.default_toleration = 20s; });
  const std::string own = ", tolerations: [{key: node.kubernetes.io/unreachable, operator: Exists, effect: NoExecute";
  LoseNodeUnder(site, PodYaml("name: plain", PodSpecYaml("v1")) +
                          PodYaml("name: patient", PodSpecYaml("v1", own + ", tolerationSeconds: 60}]")) +
                          PodYaml("name: stays", PodSpecYaml("v1", own + "}]")));
  EXPECT_EQ(EvictionsAfter(site, 19s), 0U);
  EXPECT_EQ(EvictionsAfter(site, 1s), 1U);
  EXPECT_EQ(EvictionsAfter(site, 40s), 2U);
  EXPECT_EQ(EvictionsAfter(site, 24h), 2U);
}

TEST(NodeHealth, NothingIsEvictedWhileMostNodesAreDown) {
  Site site;
  LoseNodeUnder(site, Replicas("Deployment", 1));
  site.Apply(NodeThatIs("Unknown", "n2"));
  EXPECT_EQ(EvictionsAfter(site, 1h), 0U);
  site.Apply(NodeThatIs("Unknown", "n3") + NodeThatIs("True", "n4"));
  EXPECT_EQ(EvictionsAfter(site, 1h), 0U);
  site.Apply(NodeThatIs("True", "n3"));
  EXPECT_EQ(EvictionsAfter(site, 299s), 0U);
  EXPECT_EQ(EvictionsAfter(site, 1s), 1U);
}

TEST(NodeHealth, AZoneThatIsWhollyDownIsLeft) {
  Site site;
  const std::string east = "topology.kubernetes.io/zone: east";
  LoseNodeUnder(site, Replicas("Deployment", 1));
  for (const char* node : {"n1", "n3", "n4"}) site.Apply(NodeThatIs("Unknown", node, east));
  EXPECT_EQ(EvictionsAfter(site, 5min), 1U);
}

TEST(NodeHealth, ARolloutNeverStopsTheLastPodThatCanBeReached) {
  Site site;
  const std::string strategy = ", strategy: {rollingUpdate: {maxSurge: 0, maxUnavailable: 1}}";
  site.Apply(NodeThatIs("True", "n1") + NodeThatIs("True", "n2") + Replicas("Deployment", 2, strategy));
  site.Bind();
  site.Apply(NodeThatIs("Unknown", "n1") + Replicas("Deployment", 2, strategy, PodSpecYaml("v2", "", "64")));
  EXPECT_THAT(site.Open(EffectType::kEvict), ElementsAre(testing::Field(&Effect::node, "n1")));
}

TEST(TaintEviction, IsAskedForAgainAfterARefusal) {
  Site site;
  site.Apply(NodeWith("n1", "") + PodYaml("name: lone", PodSpecYaml("v1")));
  site.Bind();
  site.Apply(NodeWith("n1", "", "{key: offline, effect: NoExecute}"));
  site.Settle(site.Open(EffectType::kEvict).at(0), Outcome::kRefused);
  EXPECT_EQ(EvictionsAfter(site, 9s), 0U);
  EXPECT_EQ(EvictionsAfter(site, 1s), 1U);
}

TEST(TaintEviction, APodThatMayComeAndNotStayDoesNotLoop) {
  Site site;
  const std::string brief =
      ", tolerations: [{key: offline, operator: Exists, effect: NoExecute, tolerationSeconds: 0}]";
  site.Apply(NodeWith("n1", "", "{key: offline, effect: NoExecute}") +
             Replicas("Deployment", 1, "", PodSpecYaml("v1", brief)));
  EXPECT_THAT(site.Run(), IsEmpty());
  site.Wait(1s);
  EXPECT_THAT(site.Run(), SizeIs(1));
}

TEST(Heartbeat, IsExpectedAgainOnceAFenceIsLifted) {
  Site site;
  site.Apply(NodeYaml("n1") + NodeYaml("n2"));
  ASSERT_TRUE(site->Heartbeat("n1").ok());
  ASSERT_TRUE(site->Fence("n1").ok());
  ASSERT_TRUE(site->Cordon("n1", false).ok());
  site.Wait(50s);
  site.Bind();
  EXPECT_TRUE(site->ListNodeUsage()->at(0).unreachable);
}

TEST(Heartbeat, WritesNothingAndItsAbsenceMakesTheNodeUnreachable) {
  Site site(Site::Store::kDisk);
  site.Apply(NodeYaml("n1") + NodeYaml("n2") + NodeYaml("unwatched"));
  const uint64_t commits = site->info().commit_number;
  for (int beat = 0; beat < 10; ++beat) {
    for (const char* node : {"n1", "n2"}) ASSERT_TRUE(site->Heartbeat(node).ok());
    EXPECT_EQ(site->Step().value().again_in, 50s);
    site.Wait(40s);
  }
  EXPECT_EQ(site->info().commit_number, commits);
  EXPECT_TRUE(absl::IsNotFound(site->Heartbeat("n9")));

  ASSERT_TRUE(site->Heartbeat("n2").ok());
  site.Wait(10s);
  site.Bind();
  EXPECT_EQ(site.ConditionOf("Node", "Ready", "n1"), "Unknown/NodeStatusUnknown");
  EXPECT_THAT(TaintsOf(site, "n1"), ElementsAre("unreachable:NoSchedule", "unreachable:NoExecute"));
  EXPECT_EQ(site->metrics().down_nodes, 1U);

  // What was read while it was silent is applied again, and does not outlast its return.
  site.Apply(site.Get("Node", "n1").ToJson());
  ASSERT_TRUE(site->Heartbeat("n1").ok());
  EXPECT_THAT(TaintsOf(site, "n1"), IsEmpty());
  EXPECT_EQ(site.ConditionOf("Node", "Ready", "n1"), "True/");
}

TEST(Heartbeat, EveryWatchedNodeGetsAWholeGracePeriodAfterARestart) {
  Site site(Site::Store::kDisk);
  site.Apply(NodeYaml("n1") + NodeYaml("unwatched"));
  ASSERT_TRUE(site->Heartbeat("n1").ok());
  site.Wait(49s);
  site.Bind();
  site.Reopen();
  site.Wait(49s);
  site.Bind();
  EXPECT_EQ(site->metrics().down_nodes, 0U);
  site.Wait(1s);
  site.Bind();
  site.Reopen();
  EXPECT_EQ(site->metrics().down_nodes, 1U);
  site.Delete("Node", "n1");
  EXPECT_THAT(site.TimerRecords(), IsEmpty());
}

TEST(Fence, AStatefulSetWaitsForItAndALonePodIsQueuedAgain) {
  for (const bool by_taint : {false, true}) {
    Site site(Site::Store::kDiskReopenedAlways);
    LoseNodeUnder(site, Replicas("StatefulSet", 1) + PodYaml("name: lone", PodSpecYaml("v1")) +
                            PodYaml("name: placed", PodSpecYaml("v1", ", nodeName: n1"), "{phase: Running}"));
    EXPECT_EQ(EvictionsAfter(site, 1h), 3U);
    EXPECT_THAT(site.Open(EffectType::kBind), IsEmpty());
    if (by_taint) {
      site.Apply(NodeWith("n1", "{type: Ready, status: Unknown}",
                          "{key: node.kubernetes.io/out-of-service, value: nodeshutdown, effect: NoExecute}"));
    } else {
      EXPECT_EQ(ToJson(site->Fence("n1").value()),
                R"({"requeued":["default/lone","default/placed"],"deleted":["default/web-0"]})");
      EXPECT_EQ(site->info().format_version, 2U);
    }
    EXPECT_THAT(site.Run(), IsEmpty());
    EXPECT_THAT(site.Nodes(), ElementsAre("n2", "n2", "n2"));
    EXPECT_TRUE(site->ListNodeUsage().value().at(0).fenced);
    site.Apply(NodeThatIs("True", "n1"));
    EXPECT_THAT(TaintsOf(site, "n1"), IsEmpty());
  }
}

TEST(Fence, LastsUntilTheNodeIsUncordonedOrHeardFrom) {
  Site site;
  site.Apply(NodeThatIs("True", "n1") + PodYaml("name: lone", PodSpecYaml("v1")));
  for (const bool heard : {false, true}) {
    site.Bind();
    ASSERT_TRUE(site->Fence("n1").ok());
    site.Apply(NodeThatIs("True", "n1", heard ? "edited: again" : "edited: once"));
    EXPECT_THAT(site.Open(EffectType::kBind), IsEmpty());
    ASSERT_TRUE((heard ? site->Heartbeat("n1") : site->Cordon("n1", false)).ok());
    EXPECT_THAT(site.Open(EffectType::kBind), SizeIs(1));
  }
}

TEST(Fence, AReplacementWaitsForItsReadWriteOnceVolume) {
  Site site;
  const std::string mounts = ", volumes: [{name: v, persistentVolumeClaim: {claimName: data}}]";
  LoseNodeUnder(site, Cat(kSharedDisk, Replicas("Deployment", 1, "", PodSpecYaml("v1", mounts))));
  EXPECT_EQ(EvictionsAfter(site, 1h), 1U);
  EXPECT_THAT(PodStatusOf(site, site.Pods(PodState::kUnschedulable).at(0)).message, HasSubstr("ReadWriteOnce volume"));
  ASSERT_TRUE(site->Fence("n1").ok());
  site.Bind();
  EXPECT_THAT(site.Nodes(), ElementsAre("n2"));
}

TEST(LostPods, AreThoseOfANodeThatWasDeletedOrReplaced) {
  Site site(Site::Store::kDiskReopenedAlways);
  site.Apply(NodeYaml("n1") + PodYaml("name: a", PodSpecYaml("v1")) + PodYaml("name: b", PodSpecYaml("v1")));
  site.Bind();
  Batch batch;
  batch.Delete({"Node", "", "n1"});
  EXPECT_THAT(site->Commit(std::move(batch)).value().warnings, ElementsAre(HasSubstr("2 pods on it are lost")));
  site.Apply(NodeYaml("n1"));
  EXPECT_THAT(PodStatusOf(site, "a").message, HasSubstr("was replaced"));
  site.Tell("a", {.ready = true});
  EXPECT_FALSE(PodStatusOf(site, "a").lost);
  EXPECT_EQ(site->metrics().lost_pods, 1U);

  site.Delete("Node", "n1");
  EXPECT_EQ(site->metrics().lost_pods, 2U);
  EXPECT_THAT(site->Fence("n1").value().requeued, SizeIs(2));
  EXPECT_EQ(site->metrics().lost_pods, 0U);
  EXPECT_TRUE(absl::IsNotFound(site->Fence("n1").status()));
}

TEST(Drain, NamesThePodsThatHaveNowhereToGo) {
  Site site;
  site.Apply(NodeYaml("n1") + Replicas("Deployment", 2, "", PodSpecYaml("v1", "", "2")));
  site.Bind();
  site.Apply(NodeYaml("n2") + PodYaml("name: resident", PodSpecYaml("v1", ", nodeName: n2")));
  const DrainResult result = site->Drain("n1").value();
  EXPECT_THAT(result.evicting, SizeIs(2));
  EXPECT_THAT(result.stranded,
              ElementsAre(testing::Field(&DrainResult::Blocked::cause, HasSubstr("1 Insufficient cpu"))));
}

TEST(Drain, TakesTheNodeOutOfASpreadThatHonoursTaints) {
  Site site;
  const std::string spread =
      ", topologySpreadConstraints: [{maxSkew: 1, topologyKey: kubernetes.io/hostname, nodeTaintsPolicy: Honor, "
      "whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web}}}]";
  site.Apply(NodeWith("n1", "") + NodeWith("n2", "") + Replicas("Deployment", 2, "", PodSpecYaml("v1", spread)));
  site.Bind();
  ASSERT_TRUE(site->Drain("n1").ok());
  site.Run();
  EXPECT_THAT(site.Nodes(), ElementsAre("n2", "n2"));
}

}  // namespace
}  // namespace berth::test
