// Applied sets: what is pruned and replaced, and all that must not be.
#include <fstream>

#include "tests/workloads/nodes.h"

namespace berth::test {
namespace {

std::string Config(std::string_view name, std::string_view value = "1", std::string_view more = "") {
  return Cat("{apiVersion: v1, kind: ConfigMap, metadata: {name: ", name, more, "}, data: {v: '", value, "'}}\n---\n");
}

absl::StatusOr<CommitResult> Give(Site& site, const std::string& manifests, const std::string& set = "shop",
                                  SetOptions options = {.prune = true}) {
  Batch batch;
  EXPECT_EQ(batch.Apply(manifests), absl::OkStatus());
  batch.MakeSet(set, options);
  return site->Commit(std::move(batch));
}

std::string RefusalOf(const absl::StatusOr<CommitResult>& result) {
  return absl::IsInvalidArgument(result.status()) ? std::string(result.status().message()) : "not refused";
}

TEST(AppliedSet, PrunesOnlyItsOwnInOneCommit) {
  Site site(Site::Store::kDisk);
  site.Apply(Config("apart"));
  ASSERT_TRUE(Give(site, Config("other"), "till").ok());
  ASSERT_TRUE(Give(site, Config("a") + Config("b") + Config("c")).ok());
  site.Apply(Config("b", "edited"));
  site.Delete("ConfigMap", "c");
  site.Apply(Config("c"));
  site.Reopen();
  const uint64_t before = site->info().commit_number;
  EXPECT_THAT(Give(site, Config("a"))->pruned, ElementsAre(ObjectRef{"ConfigMap", "default", "b"}));
  EXPECT_THAT(site.NamesOf("ConfigMap"), ElementsAre("a", "apart", "c", "other"));
  EXPECT_EQ(Give(site, Config("a"))->unchanged, 1);
  EXPECT_EQ(site->info().commit_number, before + 1);
  EXPECT_THAT(Give(site, Config("d"), "shop", {})->pruned, IsEmpty());
}

TEST(AppliedSet, AnObjectOfTwoSetsGoesWithTheLast) {
  Site site;
  ASSERT_TRUE(Give(site, Config("both") + Config("a")).ok());
  EXPECT_THAT(RefusalOf(Give(site, Config("both", "2"), "till")), HasSubstr("is in the set shop too"));
  ASSERT_TRUE(Give(site, Config("both") + Config("b"), "till").ok());
  EXPECT_THAT(Give(site, Config("a"))->pruned, IsEmpty());
  EXPECT_THAT(Give(site, Config("b"), "till")->pruned, SizeIs(1));
}

TEST(AppliedSet, RefusesWhatLooksLikeAnAccident) {
  Site site;
  ASSERT_TRUE(Give(site, Config("a")).ok());
  EXPECT_THAT(RefusalOf(Give(site, "# nothing\n")), HasSubstr("no objects"));
  EXPECT_THAT(RefusalOf(Give(site, Config("b"), "")), HasSubstr("the set's name"));
  EXPECT_THAT(RefusalOf(Give(site, PodYaml("generateName: p-", PodSpecYaml("v1")))), HasSubstr("needs a name"));

  const std::filesystem::path folder = testing::TempDir() + Cat("berth-folder-", getpid());
  EXPECT_THAT(RefusalOf(site->Deliver(folder, "shop")), HasSubstr("cannot read"));
  std::filesystem::create_directory(folder);
  EXPECT_THAT(RefusalOf(site->Deliver(folder, "shop")), HasSubstr("holds no"));
  std::ofstream(folder / "a.yaml") << "";
  std::ofstream(folder / "b.yaml") << Config("b");
  EXPECT_THAT(RefusalOf(site->Deliver(folder, "shop")), HasSubstr("a.yaml is empty"));
  EXPECT_THAT(site.NamesOf("ConfigMap"), ElementsAre("a"));
  std::filesystem::remove(folder / "a.yaml");
  EXPECT_TRUE(site->Deliver(folder, "shop").ok());
  EXPECT_THAT(site.NamesOf("ConfigMap"), ElementsAre("b"));
  std::filesystem::remove_all(folder);
}

TEST(AppliedSet, APrunedClaimWaitsForItsPodAndCanBeGivenAgain) {
  Site site;
  const std::string volume =
      "{apiVersion: v1, kind: PersistentVolume, metadata: {name: disk}, spec: {capacity: {storage: 1Gi}, "
      "accessModes: [ReadWriteOnce], hostPath: {path: /d}}}\n---\n";
  const std::string claim =
      "{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], "
      "resources: {requests: {storage: 1Gi}}}}\n---\n";
  const std::string pod =
      PodYaml("name: db", PodSpecYaml("v1", ", volumes: [{name: d, persistentVolumeClaim: {claimName: data}}]"));
  site.Apply(NodeYaml("n1") + volume);
  ASSERT_TRUE(Give(site, claim + pod).ok());
  site.Bind();
  const std::string uid = site->Get({"pvc", "", "data"})->uid;
  EXPECT_THAT(Give(site, Config("a"))->terminating, SizeIs(2));
  EXPECT_EQ(PodStatusOf(site, "db").state, PodState::kTerminating);

  ASSERT_TRUE(Give(site, claim + pod).ok());
  EXPECT_THAT(site.Run(), SizeIs(1));
  EXPECT_EQ(PodStatusOf(site, "db").state, PodState::kBound);
  EXPECT_EQ(site->Get({"pvc", "", "data"})->uid, uid);

  ASSERT_TRUE(Give(site, Config("a")).ok());
  site.Run();
  EXPECT_THAT(site.Pods(), IsEmpty());
  EXPECT_THAT(site.NamesOf("PersistentVolumeClaim"), IsEmpty());
}

TEST(AppliedSet, KeepsWhatOthersStillNeed) {
  Site site;
  const std::string space = "{apiVersion: v1, kind: Namespace, metadata: {name: default}}\n---\n";
  const std::string claims =
      ", volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: "
      "{storage: 1Gi}}}}]";
  ASSERT_TRUE(Give(site, space + NodeYaml("n1") + Replicas("StatefulSet", 1, claims)).ok());
  site.Apply(PodYaml("name: apart", PodSpecYaml("v1")));
  site.Bind();
  EXPECT_THAT(Give(site, NodeYaml("n2"))->warnings,
              ElementsAre(HasSubstr("Namespace default is not pruned"), HasSubstr("Node n1 is not pruned")));
  EXPECT_THAT(site.NamesOf("PersistentVolumeClaim"), ElementsAre("data-web-0"));
  EXPECT_THAT(site.Pods(), ElementsAre("apart"));
}

TEST(AppliedSet, ReplacesALonePodThatCannotBeUpdatedOnceItHasStopped) {
  Site site(Site::Store::kDisk);
  site.Apply(NodeYaml("n1", "disk: ssd"));
  ASSERT_TRUE(Give(site, PodYaml("name: lone", PodSpecYaml("v1"))).ok());
  site.Bind();
  const std::string uid = PodStatusOf(site, "lone").uid;
  ASSERT_TRUE(Give(site, PodYaml("name: lone", PodSpecYaml("v2"))).ok());
  EXPECT_THAT(site.Open(EffectType::kEvict), IsEmpty());
  for (int i = 0; i < 2; ++i)
    ASSERT_TRUE(Give(site, PodYaml("name: lone", PodSpecYaml("v3", ", nodeSelector: {disk: ssd}"))).ok());
  site.Reopen();
  EXPECT_THAT(site.Open(EffectType::kBind), IsEmpty());
  EXPECT_THAT(site.Run(), ElementsAre(testing::Field(&Effect::uid, uid)));
  EXPECT_THAT(site.Images(), ElementsAre("v3"));
  EXPECT_THAT(Give(site, Config("a"))->pruned, SizeIs(1));
}

TEST(AppliedSet, ReplacesAJobOnlyOnceItHasFinished) {
  Site site;
  const auto job = [](std::string_view image) {
    return Cat("{apiVersion: batch/v1, kind: Job, metadata: {name: migrate}, spec: {template: {spec: ",
               PodSpecYaml(image, ", restartPolicy: Never"), "}}}\n---\n");
  };
  site.Apply(NodeYaml("n1"));
  ASSERT_TRUE(Give(site, job("v1")).ok());
  site.Bind();
  EXPECT_THAT(RefusalOf(Give(site, job("v2"))), HasSubstr("spec.template cannot change"));
  site.Tell(site.Pods().at(0), {}, PodPhase::kSucceeded);
  EXPECT_EQ(Give(site, job("v1"))->unchanged, 1);
  ASSERT_TRUE(Give(site, job("v2")).ok());
  site.Run();
  EXPECT_THAT(site.Images(), ElementsAre("v2"));
}

TEST(AppliedSet, TakesEditsBackUnlessAskedToKeepThem) {
  Site site;
  ASSERT_TRUE(Give(site, Replicas("Deployment", 1)).ok());
  site.Scale("Deployment", 3);
  EXPECT_EQ(Give(site, Replicas("Deployment", 1), "shop", {.prune = true, .keep_edits = true})->unchanged, 1);
  EXPECT_THAT(site.Pods(), SizeIs(3));
  ASSERT_TRUE(Give(site, Replicas("Deployment", 1)).ok());
  EXPECT_THAT(site.Pods(), SizeIs(1));
}

TEST(Batch, WarnsOfAnObjectThatIsGivenTwice) {
  Batch batch;
  const std::string json = R"({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a"}})";
  ASSERT_TRUE(batch.Apply(Config("b") + Config("a") + Config("a", "1", ", namespace: x"), {.source = "one.yaml"}).ok());
  ASSERT_TRUE(batch.Apply(Cat("[\n", json, ",", json, "]"), {.source = "two.json"}).ok());
  EXPECT_THAT(batch.warnings(),
              ElementsAre(StartsWith("two.json:2:1: ConfigMap default/a was given before, at one.yaml:3:1"),
                          StartsWith(Cat("two.json:2:", json.size() + 2,
                                         ": ConfigMap default/a was given before, at two.json:2:1"))));
}

}  // namespace
}  // namespace berth::test
