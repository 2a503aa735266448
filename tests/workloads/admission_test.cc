#include "tests/workloads/site.h"

namespace berth::test {
namespace {

std::string PriorityClassYaml(std::string_view name, int value, std::string_view more = "") {
  return Cat("{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: ", name, "}, value: ", value,
             more, "}\n---\n");
}

PodStatus StatusOfPod(Site& site, const std::string& name) { return site->GetPodStatus({"Pod", "", name}).value(); }

TEST(Admission, PriorityComesFromAClassAnywhereInTheBatch) {
  Site site;
  site.Apply(PodYaml("name: named", PodSpecYaml("v1", ", priorityClassName: high")) +
             PodYaml("name: plain", PodSpecYaml("v1")) +
             PodYaml("name: system", PodSpecYaml("v1", ", priorityClassName: system-node-critical")) +
             WorkloadYaml("StatefulSet", "", PodSpecYaml("v1", ", priorityClassName: high")) +
             PriorityClassYaml("high", 100) + PriorityClassYaml("usual", 7, ", globalDefault: true"));
  EXPECT_EQ(StatusOfPod(site, "named").priority, 100);
  EXPECT_EQ(StatusOfPod(site, "web-0").priority, 100);
  EXPECT_EQ(StatusOfPod(site, "plain").priority, 7);
  EXPECT_EQ(StatusOfPod(site, "system").priority, 2'000'001'000);
  site.Delete("PriorityClass", "high");
  site.Report("named", "{phase: Pending}");
  EXPECT_EQ(StatusOfPod(site, "named").priority, 100);
}

TEST(Admission, PodWaitsForAMissingClass) {
  Site site(Site::Store::kDiskReopenedAlways);
  site.Apply(NodeYaml("n1") + WorkloadYaml("StatefulSet", "", PodSpecYaml("v1", ", priorityClassName: high")));
  site.Bind();
  EXPECT_THAT(StatusOfPod(site, "web-0").message, HasSubstr("PriorityClass \"high\""));
  site.Apply(PriorityClassYaml("high", 100));
  EXPECT_THAT(site.Run(), IsEmpty());
  EXPECT_EQ(StatusOfPod(site, "web-0").state, PodState::kBound);
  EXPECT_EQ(StatusOfPod(site, "web-0").priority, 100);
}

TEST(Admission, RuntimeClassAddsOverheadSelectorAndTolerations) {
  Site site;
  site.Apply(NodeYaml("n1") + NodeYaml("n2", "sandbox: kata", "{key: sandbox, effect: NoSchedule}") +
             PodYaml("name: boxed", PodSpecYaml("v1", ", runtimeClassName: kata")));
  site.Bind();
  EXPECT_THAT(StatusOfPod(site, "boxed").message, HasSubstr("RuntimeClass \"kata\""));
  site.Apply(R"({apiVersion: node.k8s.io/v1, kind: RuntimeClass, metadata: {name: kata}, handler: kata,
    overhead: {podFixed: {cpu: 250m}},
    scheduling: {nodeSelector: {sandbox: kata}, tolerations: [{key: sandbox, operator: Exists}]}})");
  site.Bind();
  EXPECT_THAT(site.Nodes(), ElementsAre("n2"));
  EXPECT_EQ(site->ListNodeUsage()->at(1).resources.at("cpu").requested, 1250);
}

TEST(Admission, ClaimThatNamesNoClassGetsTheDefaultOneWhenThereIsOne) {
  const auto claim = [](std::string_view name, std::string_view more) {
    return Cat("{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: ", name,
               "}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}", more, "}}\n---\n");
  };
  Site site;
  site.Apply(claim("early", ""));
  site.Apply(claim("late", "") + claim("classless", ", storageClassName: ''") +
             R"({apiVersion: storage.k8s.io/v1, kind: StorageClass, provisioner: example.com/disk,
    metadata: {name: fast, annotations: {storageclass.kubernetes.io/is-default-class: 'true'}}})");
  const auto class_of = [&](const char* name) {
    return site.Get("pvc", name).At("spec").At("storageClassName").text();
  };
  EXPECT_EQ(class_of("early"), "fast");
  EXPECT_EQ(class_of("late"), "fast");
  EXPECT_EQ(class_of("classless"), "");
}

TEST(Admission, GenerateNameMakesANewPodEachTime) {
  Site site;
  site.Apply(PodYaml("generateName: run-", PodSpecYaml("v1")));
  site.Apply(PodYaml("generateName: run-", PodSpecYaml("v1")));
  EXPECT_THAT(site.Pods(), testing::AllOf(SizeIs(2), Each(testing::MatchesRegex("run-[a-z0-9]{5}"))));
}

TEST(Admission, NewUidIsANewPod) {
  Site site;
  site.Apply(NodeYaml("n1") + PodYaml("name: p, uid: first", PodSpecYaml("v1")));
  site.Bind();
  site.Apply(PodYaml("name: p", PodSpecYaml("v1")));
  EXPECT_EQ(StatusOfPod(site, "p").uid, "first");
  EXPECT_EQ(StatusOfPod(site, "p").state, PodState::kBound);
  site.Apply(PodYaml("name: p, uid: second", PodSpecYaml("v1")));
  EXPECT_THAT(site.Open(EffectType::kBind), ElementsAre(testing::Field(&Effect::uid, "second")));
}

}  // namespace
}  // namespace berth::test
