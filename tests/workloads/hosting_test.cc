// What a long-running host relies on: its descriptor, its plugins across restarts, and a box that breaks its pods.
#include <poll.h>

#include "tests/workloads/nodes.h"

namespace berth::test {
namespace {

using namespace std::chrono_literals;

// Rejects the pods whose names begin with its own, until it is charged.
class Battery : public Plugin {
 public:
  explicit Battery(std::string name) : name_(std::move(name)) {}
  std::string name() const override { return name_; }
  std::unique_ptr<PluginAttempt> Begin(const PodView& pod, const ClusterView& /*cluster*/) override {
    struct Flat : PluginAttempt {
      Verdict Filter(const NodeView& /*node*/) override { return Verdict::Unschedulable("the battery is flat"); }
    };
    return charged || !pod.name().starts_with(name_) ? nullptr : std::make_unique<Flat>();
  }

  bool charged = false;

 private:
  std::string name_;
};

bool IsReadable(int descriptor, std::chrono::milliseconds patience) {
  pollfd wanted{descriptor, POLLIN};
  return poll(&wanted, 1, static_cast<int>(patience.count())) == 1;
}

TEST(Descriptor, IsReadableWhileAStepIsDue) {
  Site site;
  const int descriptor = site->Descriptor().value();
  EXPECT_TRUE(IsReadable(descriptor, 60s));
  ASSERT_TRUE(site->Step().ok());
  EXPECT_FALSE(IsReadable(descriptor, 0s));

  site.Apply(NodeYaml("n1") + PodYaml("name: lone", PodSpecYaml("v1")));
  EXPECT_TRUE(IsReadable(descriptor, 60s));
  ASSERT_TRUE(site->Step({}, 0).ok());
  EXPECT_TRUE(IsReadable(descriptor, 60s));
  const Effect bind = site.Open(EffectType::kBind).at(0);
  site.Dump();
  EXPECT_FALSE(IsReadable(descriptor, 0s));

  // Only the end of the backoff can make it readable now.
  site.Settle(bind, Outcome::kRefused);
  site.Wait(999ms);
  EXPECT_EQ(site->Step().value().again_in, 1ms);
  EXPECT_TRUE(IsReadable(descriptor, 60s));
  EXPECT_EQ(site->Descriptor().value(), descriptor);
}

TEST(Wake, RetriesOnlyThatPluginsPodsAndOpenRetriesAll) {
  const auto first = std::make_shared<Battery>("a");
  const auto second = std::make_shared<Battery>("b");
  Site site(Site::Store::kDisk, [&](Options& options) { options.plugins = {first, second}; });
  site.Apply(NodeYaml("n1") + PodYaml("name: a1", PodSpecYaml("v1")) + PodYaml("name: b1", PodSpecYaml("v1")) +
             PodYaml("name: huge", PodSpecYaml("v1", "", "9")));
  site.Bind();
  site.Reopen();
  site.Bind();
  EXPECT_EQ(site->metrics().pods_woken, 0);
  first->charged = second->charged = true;
  site.Bind();
  EXPECT_THAT(site.Pods(PodState::kBound), IsEmpty());
  ASSERT_EQ(site->Wake("a"), absl::OkStatus());
  EXPECT_EQ(site->metrics().pods_woken, 1);
  site.Reopen();
  site.Bind();
  EXPECT_THAT(site.Pods(PodState::kBound), ElementsAre("a1", "b1"));
  EXPECT_TRUE(absl::IsNotFound(site->Wake("NodeAffinity")));
}

TEST(Rollback, ToAHostWithoutAConfiguredPluginSaysHowToGoOn) {
  Options newer{.mode = OpenMode::kCreateIfMissing,
                .configuration =
                    "{apiVersion: kubescheduler.config.k8s.io/v1, kind: KubeSchedulerConfiguration, "
                    "profiles: [{plugins: {filter: {enabled: [{name: Battery}]}}}]}",
                .plugins = {std::make_shared<Battery>("Battery")}};
  std::string root = testing::TempDir() + "berth-rollback-XXXXXX";
  ASSERT_NE(mkdtemp(root.data()), nullptr);
  newer.directory = root;
  ASSERT_EQ(Scheduler::Open(newer).status(), absl::OkStatus());
  EXPECT_THAT(Scheduler::Open({.directory = root}).status().ToString(),
              testing::AllOf(HasSubstr("firmware rollback: \"Battery\""), HasSubstr("berth configure --clear")));
  ASSERT_EQ(Scheduler::Open({.directory = root,
                             .host = "berth",
                             .if_foreign = IfForeign::kVisit,
                             .configuration = "",
                             .store_configuration = true})
                .status(),
            absl::OkStatus());
  EXPECT_EQ(Scheduler::Open({.directory = root}).status(), absl::OkStatus());
  std::filesystem::remove_all(root);
}

// n1 is empty, and so scores best.
void AddGoodAndBadBox(Site& site) {
  site.Apply(NodeYaml("n1") + NodeYaml("n2") + PodYaml("name: resident", PodSpecYaml("v1", ", nodeName: n2")));
}

// Fails the next pod wherever it goes, and says where that was.
std::string FailNextPod(Site& site) {
  site.Wait(1min);
  const Effect bind = site.Open(EffectType::kBind).at(0);
  site.Tell(bind.pod.name, {}, PodPhase::kFailed);
  return bind.node;
}

TEST(FailingNode, IsTheLastChoiceForAWhile) {
  Site site(Site::Store::kDiskReopenedAlways);
  AddGoodAndBadBox(site);
  site.Apply(Replicas("Deployment", 1));
  EXPECT_EQ(FailNextPod(site), "n1");
  EXPECT_EQ(FailNextPod(site), "n1");
  site.Wait(1min);
  site.Apply(PodYaml("name: stranger", PodSpecYaml("v1", "", "100m")));
  site.Bind();
  EXPECT_THAT(site.Nodes(), ElementsAre("n1", "n2", "n2"));
  EXPECT_EQ(PodStatusOf(site, "stranger").node, "n1");

  site.Wait(10min);
  site.Scale("Deployment", 2);
  EXPECT_EQ(site.Open(EffectType::kBind).at(0).node, "n1");
}

TEST(FailingNode, IsStillUsedIfThereIsNoBetter) {
  Site site(Site::Store::kDisk);
  AddGoodAndBadBox(site);
  site.Apply(WorkloadYaml("Job", ", backoffLimit: 9", PodSpecYaml("v1", ", restartPolicy: Never")));
  for (const char* node : {"n1", "n1", "n2", "n2"}) {
    EXPECT_EQ(FailNextPod(site), node);
  }
  site.Wait(1min);
  EXPECT_EQ(FailNextPod(site), "n1");
  site.Delete("Job", "web");
  EXPECT_THAT(site.TimerRecords(), IsEmpty());
}

TEST(FailingNode, TheJobsOfACronJobCountTogether) {
  Site site;
  AddGoodAndBadBox(site);
  site.Apply(Cat("{apiVersion: batch/v1, kind: CronJob, metadata: {name: web}, spec: {schedule: '* * * * *', ",
                 "jobTemplate: {spec: {backoffLimit: 0, template: {spec: ", PodSpecYaml("v1", ", restartPolicy: Never"),
                 "}}}}}"));
  for (const char* node : {"n1", "n1", "n2"}) {
    EXPECT_EQ(FailNextPod(site), node);
  }
}

TEST(FailingNode, APodThatKeptRestartingIsNotSentBack) {
  Site site;
  AddGoodAndBadBox(site);
  site.Apply(Replicas("Deployment", 1));
  const Effect bind = site.Open(EffectType::kBind).at(0);
  site.Tell(bind.pod.name, {false, {{"main", 5}}});
  ASSERT_EQ(site->Evict(bind.pod), absl::OkStatus());
  site.Settle(site->OpenEffects().value().at(0));
  site.Bind();
  EXPECT_THAT(site.Nodes(), ElementsAre("n2", "n2"));
}

TEST(Explain, StandsInForAStatefulSetsFirstOrdinal) {
  Site site;
  const std::string set = Replicas("StatefulSet", 1, ", ordinals: {start: 5}", PodSpecYaml("v1", "", "3"));
  site.Apply(NodeYaml("n1") + set);
  site.Bind();
  ASSERT_THAT(site.Pods(PodState::kBound), ElementsAre("web-5"));
  Batch batch;
  ASSERT_EQ(batch.Apply(set), absl::OkStatus());
  EXPECT_EQ(site->Explain(std::move(batch)).value().at(0).node, "n1");
}

}  // namespace
}  // namespace berth::test
