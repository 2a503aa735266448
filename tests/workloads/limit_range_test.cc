#include "tests/workloads/site.h"

namespace berth::test {
namespace {

std::string RangeYaml(std::string_view item) {
  return Cat("{apiVersion: v1, kind: LimitRange, metadata: {name: range}, spec: {limits: [{", item, "}]}}\n---\n");
}

std::string PodWith(std::string_view resources, std::string_view labels = "") {
  return Cat("{apiVersion: v1, kind: Pod, metadata: {name: p, labels: {", labels,
             "}}, spec: {containers: [{name: main, image: v1, resources: {", resources, "}}]}}\n---\n");
}

TEST(LimitRange, DefaultsReachTheManifestAndOutlastTheRange) {
  Site site;
  site.Apply(PodWith("limits: {memory: 1Gi}") + NodeYaml("n1") +
             RangeYaml("type: Container, max: {cpu: 2, memory: 2Gi}, defaultRequest: {cpu: 500m}"));
  site.Bind();
  site.Delete("LimitRange", "range");
  site.Apply(PodWith("limits: {memory: 1Gi}", "new: label"));
  EXPECT_EQ(site.Get("Pod", "p").At("spec").At("containers").items().at(0).At("resources").ToJson(),
            R"({"limits":{"memory":"1Gi","cpu":"2"},"requests":{"cpu":"500m"}})");
  EXPECT_EQ(site->ListNodeUsage()->at(0).resources.at("cpu").requested, 500);
}

TEST(LimitRange, RefusesWhatIsOutOfBounds) {
  const std::string cases[][3] = {
      {"type: Container, min: {cpu: 1}", PodWith("requests: {cpu: 500m}"), "minimum cpu usage per Container is 1"},
      {"type: Pod, max: {cpu: 1}", PodWith(""), "No limit is specified"},
      {"type: Container, default: {cpu: 1}", PodWith("requests: {cpu: 2}"), "limit"},
      {"type: Container, maxLimitRequestRatio: {memory: 1.5}",
       PodWith("requests: {memory: 1Gi}, limits: {memory: 2Gi}"), "is 1.5, but provided ratio is 2"},
      {"type: PersistentVolumeClaim, max: {storage: 1Gi}",
       "{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: c}, "
       "spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 2Gi}}}}",
       "but request is 2Gi"},
      {"type: Container, min: {cpu: 2}, max: {cpu: 1}", "", "spec.limits[0].min"}};
  for (const auto& [item, object, cause] : cases) {
    Site site;
    EXPECT_THAT(site->Apply(RangeYaml(item) + object).ToString(), HasSubstr(cause));
    EXPECT_EQ(site.Dump(), "");
  }
}

TEST(LimitRange, WorkloadSaysWhyItHasNoPodsUntilTheRangeGoes) {
  Site site;
  site.Apply(RangeYaml("type: Container, min: {cpu: 2}") + WorkloadYaml("Deployment", ""));
  EXPECT_EQ(site.ConditionOf("Deployment", "ReplicaFailure"), "True/FailedCreate");
  site.Delete("LimitRange", "range");
  EXPECT_THAT(site.Pods(), SizeIs(1));
  EXPECT_EQ(site.ConditionOf("Deployment", "ReplicaFailure"), "");
}

}  // namespace
}  // namespace berth::test
