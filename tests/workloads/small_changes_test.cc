// Reports, evictions, patches, labels, taints and cordons, alone and in a batch.
#include "tests/workloads/nodes.h"

namespace berth::test {
namespace {

const ObjectRef kFirstNode{"Node", "", "n1"};
const ObjectRef kLonePod{"Pod", "", "lone"};
const absl::Status kFine = absl::OkStatus();

std::string ReadyBudget(int min_available) {
  return Cat("{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: web}, spec: {minAvailable: ",
             min_available, ", selector: {matchLabels: {app: web}}}}\n---\n");
}

NodeUsage FirstNodeOf(Site& site) { return site->ListNodeUsage().value().at(0); }

TEST(SmallChanges, AHundredReportsAreOneCommitAndNoManifest) {
  Site site(Site::Store::kDisk);
  const std::string bulky = Cat("{containers: [{name: main, image: v1, args: [", std::string(4000, 'a'), "]}]}");
  site.Apply(NodeYaml("n1") + Replicas("Deployment", 100, "", bulky));
  const std::vector<Effect> binds = site.Open(EffectType::kBind);
  ASSERT_THAT(binds, SizeIs(100));
  const auto report_all = [&](int restarts) {
    Batch batch;
    for (const Effect& bind : binds) batch.Report(bind.pod, bind.uid, PodPhase::kRunning, {true, {{"main", restarts}}});
    return site->Commit(std::move(batch)).value();
  };
  const uint64_t syncs = site->metrics().commit_latency.count;
  EXPECT_EQ(report_all(1).updated, 100);
  EXPECT_EQ(report_all(1).unchanged, 100);
  EXPECT_EQ(site->metrics().commit_latency.count, syncs + 1);
  EXPECT_THAT(site->OpenEffects().value(), IsEmpty());

  const uint64_t bytes = site->metrics().bytes_written;
  site.Tell(binds[0].pod.name, {true, {{"main", 2}}});
  EXPECT_LT(site->metrics().bytes_written - bytes, 2000);
  const PodStatus status = PodStatusOf(site, binds[0].pod.name);
  EXPECT_EQ(std::tuple(status.containers, status.ready, status.restarts), std::tuple(1, true, 2));
}

TEST(SmallChanges, ALateReportIsPassedOverAndABadOneRefusesTheBatch) {
  Site site;
  site.Apply(NodeYaml("n1") + PodYaml("name: lone, uid: u2", PodSpecYaml("v1")));
  site.Bind();
  Batch bad;
  bad.Label(kFirstNode, "rack", "a");
  bad.Report(kLonePod, "u2", PodPhase::kRunning, {true, {{"stranger", 1}}});
  const std::string before = site.Dump();
  EXPECT_TRUE(absl::IsInvalidArgument(site->Commit(std::move(bad)).status()));
  EXPECT_EQ(site.Dump(), before);

  Batch late;
  late.SetPhase(kLonePod, "u1", PodPhase::kFailed);
  late.SetPhase({"Pod", "", "ghost"}, "u0", PodPhase::kFailed);
  late.SetPhase(kLonePod, "u2", PodPhase::kSucceeded);
  EXPECT_THAT(site->Commit(std::move(late)).value().stale,
              ElementsAre(ObjectRef{"Pod", "default", "lone"}, ObjectRef{"Pod", "default", "ghost"}));
  EXPECT_EQ(PodStatusOf(site, "lone").state, PodState::kSucceeded);
}

TEST(SmallChanges, AReportMayFollowItsPodInOneBatch) {
  Site site;
  const auto apply_and_report = [&](const char* container) {
    Batch batch;
    EXPECT_EQ(batch.Apply(NodeYaml("n1") + PodYaml("name: lone, uid: u1", PodSpecYaml("v1", ", nodeName: n1"))), kFine);
    batch.Report(kLonePod, "u1", PodPhase::kRunning, {true, {{container, 2}}});
    return site->Commit(std::move(batch)).status();
  };
  EXPECT_TRUE(absl::IsInvalidArgument(apply_and_report("stranger")));
  EXPECT_THAT(site.Pods(), IsEmpty());
  EXPECT_EQ(apply_and_report("main"), kFine);
  EXPECT_EQ(PodStatusOf(site, "lone").restarts, 2);
}

TEST(SmallChanges, AJobCountsAPodThatIsReportedAndDeletedTogether) {
  Site site;
  site.Apply(NodeYaml("n1") + WorkloadYaml("Job", "", PodSpecYaml("v1", ", restartPolicy: Never")));
  const Effect bind = site.Open(EffectType::kBind).at(0);
  Batch batch;
  batch.SetPhase(bind.pod, bind.uid, PodPhase::kSucceeded);
  batch.Delete(bind.pod);
  ASSERT_EQ(site->Commit(std::move(batch)).status(), kFine);
  EXPECT_THAT(site.ConditionOf("Job", "Complete"), StartsWith("True"));
}

TEST(SmallChanges, ABudgetJudgesTheWholeBatch) {
  Site site;
  site.Apply(NodeYaml("n1") + Replicas("Deployment", 3) + ReadyBudget(2));
  site.Bind();
  const std::vector<PodStatus> pods = site->ListPodStatus().value();
  const auto evict_first_and = [&](const std::function<void(Batch&)>& add) {
    Batch batch;
    batch.Evict(pods[0].pod);
    add(batch);
    return site->Commit(std::move(batch)).status();
  };
  EXPECT_TRUE(absl::IsAborted(evict_first_and([&](Batch& batch) { batch.Evict(pods[1].pod); })));
  EXPECT_TRUE(absl::IsAborted(evict_first_and([&](Batch& batch) { batch.Delete(pods[1].pod); })));
  EXPECT_TRUE(absl::IsAborted(
      evict_first_and([&](Batch& batch) { batch.Report(pods[1].pod, pods[1].uid, PodPhase::kRunning, {}); })));
  EXPECT_THAT(site.Open(EffectType::kEvict), IsEmpty());
  EXPECT_EQ(evict_first_and([&](Batch& batch) { batch.Evict(pods[0].pod); }), kFine);
  EXPECT_THAT(site.Open(EffectType::kEvict), SizeIs(1));
}

TEST(SmallChanges, AMergePatchSetsRemovesAndReplaces) {
  Site site;
  site.Apply(
      "{apiVersion: example.com/v1, kind: Thing, metadata: {name: t}, spec: {a: {b: 1, c: 2}, list: [1, 2], d: x}}");
  ASSERT_EQ(site->Patch({"thing", "", "t"},
                        R"({"spec": {"a": {"c": null, "e": {"f": null}}, "list": [3], "d": {"g": "007"}}})"),
            kFine);
  EXPECT_EQ(site.Get("Thing", "t").At("spec").ToJson(), R"({"a":{"b":1,"e":{}},"list":[3],"d":{"g":"007"}})");
  const uint64_t commit = site->info().commit_number;
  EXPECT_EQ(site->Patch({"thing", "", "t"}, "spec: {list: [3]}"), kFine);
  EXPECT_EQ(site->info().commit_number, commit);
}

TEST(SmallChanges, RefusalsChangeNothing) {
  using Code = absl::StatusCode;
  Site site;
  site.Apply(NodeYaml("n1", "rack: a", "{key: gpu, value: old, effect: NoSchedule}") +
             PodYaml("name: lone", PodSpecYaml("v1", ", nodeName: n1")));
  const uint64_t commit = site->info().commit_number;
  for (const char* patch : {"[]", "{", "{kind: Node}", "{metadata: {name: other}}", "{metadata: {uid: null}}",
                            "{spec: null}", "{spec: {nodeSelecter: {a: b}}}", "{spec: {nodeSelector: {a: b}}}"}) {
    EXPECT_EQ(site->Patch(kLonePod, patch).code(), Code::kInvalidArgument) << patch;
  }
  for (const char* taint : {"", "a", "a:Never", "a b:NoSchedule", "a=b c:NoSchedule"})
    EXPECT_EQ(site->Taint("n1", taint).code(), Code::kInvalidArgument) << taint;
  EXPECT_EQ(site->Patch(kLonePod, "{}", "earlier").code(), Code::kAborted);
  EXPECT_EQ(site->Label(kFirstNode, "a b", "c").code(), Code::kInvalidArgument);
  EXPECT_EQ(site->Label(kFirstNode, "rack", "b", {.overwrite = false}).code(), Code::kAborted);
  EXPECT_EQ(site->Label({"Node", "", "n9"}, "rack", "b").code(), Code::kNotFound);
  EXPECT_EQ(site->Taint("n1", "gpu=new:NoSchedule", {.strict = true}).code(), Code::kAborted);
  EXPECT_EQ(site->Untaint("n1", "gpu:NoExecute", {.strict = true}).code(), Code::kNotFound);
  EXPECT_EQ(site->Cordon("n1", true, kAnyone).code(), Code::kInvalidArgument);
  Batch batch;
  batch.Delete(kLonePod);
  batch.Label(kLonePod, "a", "b");
  EXPECT_EQ(site->Commit(std::move(batch)).status().code(), Code::kNotFound);
  EXPECT_EQ(site->info().commit_number, commit);
}

TEST(SmallChanges, EachSeesTheBatchSoFar) {
  Site site;
  Batch batch;
  ASSERT_EQ(batch.Apply(NodeYaml("n1", "rack: a") + Replicas("Deployment", 1)), kFine);
  batch.Label(kFirstNode, "zone", "z");
  batch.Label(kFirstNode, "rack", std::nullopt);
  batch.Taint("n1", "slow:PreferNoSchedule");
  batch.Scale({"deploy", "", "web"}, 2);
  batch.Annotate({"deploy", "", "web"}, "note", "two words");
  EXPECT_EQ(site->Commit(std::move(batch)).value().created, 2);
  EXPECT_EQ(site.Get("Node", "n1").At("metadata").At("labels").ToJson(), R"({"zone":"z"})");
  EXPECT_THAT(TaintsOf(site, "n1"), ElementsAre("slow:PreferNoSchedule"));
  EXPECT_THAT(site.Pods(), SizeIs(2));
}

TEST(SmallChanges, AnEditDoesNotBringBackAPodThatTheBatchRemoves) {
  Site site;
  site.Apply(NodeYaml("n1") + PodYaml("name: lone", PodSpecYaml("v1")));
  site.Bind();
  ASSERT_EQ(site->Evict(kLonePod), kFine);
  Batch batch;
  batch.Settle(site.Open(EffectType::kEvict).at(0).id, Outcome::kDone);
  batch.Label(kLonePod, "a", "b");
  ASSERT_EQ(site->Commit(std::move(batch)).status(), kFine);
  EXPECT_THAT(site.Pods(), IsEmpty());
}

TEST(SmallChanges, AnEditOfAPodKeepsTheLatestReport) {
  Site site;
  site.Apply(NodeYaml("n1") + PodYaml("name: lone", PodSpecYaml("v1"),
                                      "{phase: Pending, conditions: [{type: Ready, status: 'False'}]}"));
  site.Bind();
  site.Tell("lone", {true, {{"main", 3}}});
  ASSERT_EQ(site->Label(kLonePod, "a", "b"), kFine);
  ASSERT_EQ(site->Patch(kLonePod, "status: {podIP: 10.0.0.2}"), kFine);
  const Json status = site.Get("Pod", "lone").At("status");
  EXPECT_THAT((Names{status.At("phase").text(), status.At("podIP").text(), site.ConditionOf("Pod", "Ready", "lone")}),
              ElementsAre("Running", "10.0.0.2", "True/"));
  ASSERT_EQ(site->Patch(kLonePod, "status: {phase: Failed}"), kFine);
  EXPECT_EQ(PodStatusOf(site, "lone").state, PodState::kFailed);
  EXPECT_EQ(PodStatusOf(site, "lone").restarts, 3);
}

TEST(SmallChanges, AnEditOfANodeKeepsWhatCallsHaveSetAndLifted) {
  for (const bool cordoned : {false, true}) {
    Site site;
    site.Apply(absl::StrReplaceAll(
        NodeYaml("n1", "", "{key: old, effect: NoSchedule}"),
        {{"spec: {", cordoned ? "spec: {unschedulable: false, " : "spec: {unschedulable: true, "}}));
    ASSERT_EQ(site->Cordon("n1", cordoned), kFine);
    ASSERT_EQ(site->Untaint("n1", "old"), kFine);
    ASSERT_EQ(site->Taint("n1", "new=1:NoSchedule"), kFine);
    ASSERT_EQ(site->Label(kFirstNode, "a", "b"), kFine);
    EXPECT_EQ(FirstNodeOf(site).unschedulable, cordoned);
    EXPECT_EQ(site.Get("Node", "n1").At("spec").At("taints").ToJson(),
              R"([{"key":"new","effect":"NoSchedule","value":"1"}])");
  }
}

TEST(SmallChanges, AReleasedVolumeIsOfferedAgainOnlyByAPatchOfItsClaimRef) {
  Site site;
  site.Apply(R"(
{apiVersion: v1, kind: PersistentVolume, metadata: {name: disk, uid: d1}, spec: {capacity: {storage: 1Gi},
 accessModes: [ReadWriteOnce], hostPath: {path: /srv}, claimRef: {namespace: default, name: data}}}
---
{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data}, spec: {accessModes: [ReadWriteOnce],
 resources: {requests: {storage: 1Gi}}}})");
  site.Delete("PersistentVolumeClaim", "data");
  const auto phase = [&] { return site.Get("PersistentVolume", "disk").At("status").At("phase").text(); };
  ASSERT_EQ(site->Label({"pv", "", "disk"}, "a", "b"), kFine);
  EXPECT_EQ(phase(), "Released");
  ASSERT_EQ(site->Patch({"pv", "", "disk"}, "spec: {claimRef: null}"), kFine);
  EXPECT_EQ(phase(), "Available");
}

TEST(Holders, TheBoxIsBackDoesNotUndoADrain) {
  Site site(Site::Store::kDiskReopenedAlways);
  site.Apply(NodeYaml("n1"));
  ASSERT_EQ(site->Cordon("n1"), kFine);
  ASSERT_EQ(site->Drain("n1", {.by = "operator"}).status(), kFine);
  site.Reopen();
  EXPECT_THAT(FirstNodeOf(site).cordoned_by, ElementsAre("host", "operator"));
  ASSERT_EQ(site->Fence("n1").status(), kFine);
  ASSERT_EQ(site->Cordon("n1", false), kFine);
  EXPECT_FALSE(FirstNodeOf(site).fenced);
  ASSERT_EQ(site->Patch(kFirstNode, "spec: {unschedulable: false}"), kFine);
  site.Apply(absl::StrReplaceAll(NodeYaml("n1"), {{"spec: {", "spec: {unschedulable: false, "}}));
  EXPECT_TRUE(FirstNodeOf(site).unschedulable);
  EXPECT_EQ(site.Get("Node", "n1").At("status").At("berth").ToJson(), R"({"cordonedBy":["operator"]})");
  ASSERT_EQ(site->Cordon("n1", false, kAnyone), kFine);
  EXPECT_FALSE(FirstNodeOf(site).unschedulable);
}

TEST(Holders, ATaintLastsUntilAllHaveLiftedIt) {
  Site site(Site::Store::kDiskReopenedAlways);
  site.Apply(NodeYaml("n1") + Replicas("Deployment", 1));
  site.Bind();
  ASSERT_EQ(site->Taint("n1", "hot:NoExecute"), kFine);
  ASSERT_EQ(site->Taint("n1", "hot:NoExecute", {.by = "operator"}), kFine);
  EXPECT_THAT(site.Run(), SizeIs(1));
  site.Apply(NodeYaml("n1", "a: b"));
  ASSERT_EQ(site->Untaint("n1", "hot"), kFine);
  site.Bind();
  EXPECT_THAT(site.Nodes(), IsEmpty());
  ASSERT_EQ(site->Untaint("n1", "hot:NoExecute", {.by = "operator"}), kFine);
  site.Bind();
  EXPECT_THAT(site.Nodes(), ElementsAre("n1"));
}

TEST(Query, ByNode) {
  Site site;
  site.Apply(NodeYaml("n1") + NodeYaml("n2") + PodYaml("name: web", PodSpecYaml("v1", ", nodeName: n1")) +
             PodYaml("name: web-2", PodSpecYaml("v1", ", nodeName: n2")) +
             PodYaml("name: huge", PodSpecYaml("v1", "", "9")) +
             PodYaml("name: done", PodSpecYaml("v1", ", nodeName: n1"), "{phase: Succeeded}"));
  Names listed;
  for (const Object& object : site->List({.node = "n1"}).value_or(std::vector<Object>()))
    listed.push_back(object.ref.name);
  EXPECT_THAT(listed, ElementsAre("done", "web"));
  EXPECT_THAT(site->ListPodStatus({.node = "n2"}).value(), SizeIs(1));
  EXPECT_THAT(site->List({.kind = "nodes", .node = "n1"}).value(), IsEmpty());
}

}  // namespace
}  // namespace berth::test
