// Resizing in place, on one node of 4 CPUs.
#include "tests/workloads/nodes.h"

namespace berth::test {
namespace {

class Resizing : public testing::Test {
 protected:
  void SetUp() override {
    site_.Apply(NodeYaml("n1"));
    Want("a", "2");
    Want("b", "1");
    site_.Bind();
  }

  void Want(const std::string& pod, const char* cpu, const char* status = "{}") {
    site_.Apply(PodYaml("name: " + pod, PodSpecYaml("v1", "", cpu), status));
  }
  NodeUsage Usage() { return site_->ListNodeUsage().value().at(0); }
  int64_t Counted() { return Usage().resources.at("cpu").requested; }
  std::vector<Effect> Resizes() { return site_.Open(EffectType::kResize); }

  Site site_{Site::Store::kDiskReopenedAlways, [](Options& options) { options.resize_effects = true; }};
};

TEST_F(Resizing, CountsAsTheGreaterUntilItIsSettled) {
  Want("a", "3");
  EXPECT_EQ(Counted(), 4000);
  EXPECT_EQ(site_.ConditionOf("Pod", "PodResizeInProgress", "a"), "True/");
  site_.Settle(Resizes().at(0));
  EXPECT_EQ(site_.ConditionOf("Pod", "PodResizeInProgress", "a"), "");

  Want("a", "1");
  EXPECT_EQ(Counted(), 4000);
  site_.Settle(Resizes().at(0));
  EXPECT_EQ(Counted(), 2000);
  EXPECT_THAT(Resizes(), IsEmpty());
}

TEST_F(Resizing, OneThatFitsLaterWaitsAheadOfNewPods) {
  Want("a", "4");
  Want("c", "1");
  EXPECT_THAT(Resizes(), IsEmpty());
  EXPECT_EQ(site_.ConditionOf("Pod", "PodResizePending", "a"), "True/Deferred");
  EXPECT_FALSE(Usage().overcommitted);
  site_.Delete("Pod", "b");
  EXPECT_THAT(Resizes(), SizeIs(1));
  EXPECT_THAT(site_.Open(EffectType::kBind), IsEmpty());
}

TEST_F(Resizing, OneThatCanNeverFitTakesNothing) {
  Want("a", "100");
  EXPECT_EQ(Counted(), 3000);
  EXPECT_EQ(site_.ConditionOf("Pod", "PodResizePending", "a"), "True/Infeasible");
  Json pod = site_.Get("Pod", "a");
  pod["spec"]["containers"].items().at(0)["resources"]["requests"]["cpu"] = "2";
  site_.Apply(pod.ToJson());
  EXPECT_THAT(Resizes(), IsEmpty());
  EXPECT_EQ(site_.ConditionOf("Pod", "PodResizePending", "a"), "");
}

TEST_F(Resizing, ARefusalGivesTheRoomBackAndIsNotAskedAgain) {
  Want("a", "3");
  site_.Settle(Resizes().at(0), Outcome::kRefused);
  EXPECT_EQ(Counted(), 3000);
  site_.Delete("Pod", "b");
  EXPECT_THAT(Resizes(), IsEmpty());
}

TEST_F(Resizing, ALaterWishWithdrawsTheEffectAndStillCountsWhatMayHaveBeenDone) {
  Want("a", "3");
  const EffectId first = Resizes().at(0).id;
  Want("a", "1");
  EXPECT_THAT(Resizes(), ElementsAre(testing::Field(&Effect::id, testing::Gt(first))));
  EXPECT_EQ(Counted(), 4000);
  site_.Delete("Pod", "a");
  EXPECT_THAT(Resizes(), IsEmpty());
}

TEST_F(Resizing, ARestoredStoreAsksAgain) {
  Want("a", "3");
  site_.Restore();
  ASSERT_TRUE(site_->Resume().ok());
  EXPECT_THAT(Resizes(), SizeIs(1));
}

TEST_F(Resizing, ANodeThatShrinksBelowItsPodsIsOvercommitted) {
  site_.Apply(absl::StrReplaceAll(NodeYaml("n1"), {{"cpu: 4", "cpu: 2"}}));
  EXPECT_TRUE(Usage().overcommitted);
}

TEST(ResizeInAStatus, CountsAsKubeSchedulerCountsIt) {
  const std::tuple<const char*, const char*, int64_t> cases[] = {
      {"1", "", 3000}, {"4", "Deferred", 4000}, {"5", "Deferred", 5000}, {"100", "Infeasible", 3000}};
  for (const auto& [cpu, reason, counted] : cases) {
    Site site;
    site.Apply(NodeYaml("n1") + PodYaml("name: a", PodSpecYaml("v1", ", nodeName: n1", cpu),
                                        Cat("{conditions: [{type: PodResizePending, status: 'True', reason: '", reason,
                                            "'}], containerStatuses: [{name: main, resources: {requests: {cpu: 2}}, "
                                            "allocatedResources: {cpu: 3}}]}")));
    EXPECT_EQ(site->ListNodeUsage().value().at(0).resources.at("cpu").requested, counted) << cpu;
  }
}

}  // namespace
}  // namespace berth::test
