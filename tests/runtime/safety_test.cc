// What a host is kept from doing by accident, and what a call may cost.
#include <future>
#include <unordered_set>

#include "schema/base/assertions.h"
#include "tests/runtime/fixtures.h"

namespace berth::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::SizeIs;

constexpr std::string_view kSecret = "{apiVersion: v1, kind: Secret, metadata: {name: s}, stringData: {a: b}}";

std::string ReplicaSet(int replicas, const std::string& metadata, const std::string& spec) {
  return Cat("{apiVersion: apps/v1, kind: ReplicaSet, metadata: {name: web}, spec: {replicas: ", replicas,
             ", selector: {matchLabels: {app: web}}, template: {metadata: {labels: {app: web}, ", metadata,
             "}, spec: {containers: [{name: c, image: app}], ", spec, "}}}}");
}

TEST(Secrets, AreNeverSkippedInSilence) {
  EXPECT_EQ(WithOneNode()->Apply(kSecret).code(), Code::kInvalidArgument);

  std::string logged;
  Must(WithOneNode({.log = [&](LogLevel, std::string_view line) { logged += line; }})->Apply(kSecret));
  EXPECT_THAT(logged, HasSubstr("skipped"));

  Batch batch;
  Must(batch.Apply(kSecret));
  EXPECT_THAT(Must(WithOneNode()->Commit(std::move(batch))).warnings, ElementsAre(HasSubstr("skipped")));
}

TEST(Validation, ANearMissIsRefusedUnlessTheHostAsksForAWarning) {
  const std::string pod = PodManifest("a", "", "nodeSelecter: {a: b}");
  const auto scheduler = WithOneNode();
  EXPECT_EQ(scheduler->Apply(pod).code(), Code::kInvalidArgument);
  Batch batch;
  Must(batch.Apply(pod, {.validation = Validation::kWarn}));
  EXPECT_THAT(Must(scheduler->Commit(std::move(batch))).warnings, ElementsAre(HasSubstr("nodeSelecter")));
}

TEST(Visitor, DoesNotDecideWithoutTheHostsExtenders) {
  const auto store = NewMemoryStore();
  const Extender fence{.name = "fence", .filter = [](auto&, auto) { return Extender::Rejections(); }};
  Must(Must(OpenOn(store, {.extenders = {fence}}))->Apply(NodeManifest("n1") + "\n---\n" + PodManifest("a")));

  const absl::Status refusal = Must(OpenOn(store, {.host = "guest", .if_foreign = IfForeign::kVisit}))->Step().status();
  EXPECT_EQ(refusal.code(), Code::kFailedPrecondition);
  EXPECT_THAT(std::string(refusal.message()), HasSubstr("fence"));
  const auto equipped = Must(OpenOn(store, {.host = "guest", .if_foreign = IfForeign::kVisit, .extenders = {fence}}));
  EXPECT_THAT(Must(equipped->Step()).effects, SizeIs(1));
}

TEST(Extender, HasItsReasonCut) {
  const auto scheduler = WithOneNode({.extenders = {{.bind = [](const Effect&, std::string& reason) {
                                        reason.assign(100'000, 'x');
                                        return Outcome::kRefused;
                                      }}}});
  Must(scheduler->Apply(PodManifest("a")));
  Must(scheduler->Step());
  const PodStatus status = Must(scheduler->GetPodStatus(PodNamed("a")));
  EXPECT_THAT(status.last_refusal, SizeIs(testing::AllOf(testing::Gt(1000), testing::Lt(1100))));
  EXPECT_EQ(status.reason, "SchedulerError");
}

TEST(Extender, KeepsNeitherMetricsNorInfoWaiting) {
  std::unique_ptr<Scheduler> scheduler;
  uint64_t pods_seen = 0;
  const auto ask_from_another_thread = [&](auto&, auto) {
    pods_seen =
        std::async(std::launch::async, [&] { return scheduler->info().epoch * scheduler->metrics().pods; }).get();
    return Extender::Rejections();
  };
  scheduler = WithOneNode({.extenders = {{.filter = ask_from_another_thread}}});
  Must(scheduler->Apply(PodManifest("a")));
  Must(scheduler->Step());
  EXPECT_EQ(pods_seen, 1);
}

TEST(ForEach, ShowsOneCommitWithoutHoldingTheLock) {
  const auto scheduler = WithOneNode();
  for (const char* name : {"a", "b", "c"}) Must(scheduler->Apply(PodManifest(name)));
  std::vector<std::string> seen;
  Must(scheduler->ForEach({"pods"}, [&](const Object& object) {
    seen.push_back(object.ref.name);
    EXPECT_THAT(object.json, testing::Not(HasSubstr("nodeName")));
    if (object.ref.name != "a") return absl::OkStatus();
    Must(scheduler->Delete(PodNamed("b")));
    for (const Effect& effect : Must(scheduler->Step()).effects) Must(scheduler->Settle(effect.id, Outcome::kDone));
    return absl::OkStatus();
  }));
  EXPECT_THAT(seen, ElementsAre("a", "b", "c"));
  EXPECT_EQ(scheduler->ForEach({}, [](const Object&) { return absl::CancelledError(); }).code(), Code::kCancelled);
}

TEST(Workload, MakesItsPodsOverAsManyCommitsAsItNeeds) {
  const auto scheduler = WithOneNode();
  const uint64_t before = scheduler->info().commit_number;
  Must(scheduler->Apply(ReplicaSet(100, Cat("annotations: {note: ", std::string(100'000, 'x'), "}"), "")));
  EXPECT_EQ(scheduler->metrics().pods, 100);
  EXPECT_EQ(scheduler->info().commit_number - before, 3);
}

TEST(Workload, WhoseTemplateNamesANodeQueuesForIt) {
  const auto scheduler = WithOneNode();
  Must(scheduler->Apply(NodeManifest("n2", 1) + "\n---\n" + ReplicaSet(2, "", "nodeName: n2")));
  EXPECT_THAT(Must(scheduler->Step()).effects, ElementsAre(testing::Field(&Effect::node, "n2")));
  EXPECT_EQ(scheduler->metrics().unschedulable_pods, 1);
}

TEST(Plugin, SeesALongAnnotationWhole) {
  struct Reader : Plugin {
    std::string name() const override { return "Reader"; }
    std::unique_ptr<PluginAttempt> Begin(const PodView& pod, const ClusterView& cluster) override {
      sizes = {pod.annotation("note").value_or("").size(), cluster.node("n2")->annotation("note").value_or("").size()};
      return nullptr;
    }
    std::vector<size_t> sizes;
  };
  const auto reader = std::make_shared<Reader>();
  const auto scheduler = WithOneNode({.plugins = {reader}});
  const auto note = [](size_t size) { return Cat("annotations: {note: ", std::string(size, 'x'), "}"); };
  Must(scheduler->Apply(Cat("{apiVersion: v1, kind: Node, metadata: {name: n2, ", note(3000), "}}\n---\n",
                            PodManifest("a", note(2000)))));
  Must(scheduler->Step());
  EXPECT_THAT(reader->sizes, ElementsAre(2000, 3000));

  Batch unstored;
  Must(unstored.Apply(PodManifest("a", note(5000))));
  Must(scheduler->Explain(std::move(unstored)));
  EXPECT_THAT(reader->sizes, ElementsAre(5000, 3000));
}

TEST(Assertion, ThatFailsIsAnErrorThatWritesNothing) {
  const auto store = NewMemoryStore();
  bool broken = false;
  const auto scheduler = Must(OpenOn(store, {.clock = [&] {
                                       BERTH_ASSERT(!broken, "the test is whole");
                                       return Time::Now();
                                     }}));
  broken = true;
  const absl::Status status = scheduler->Apply(NodeManifest("n1"));
  EXPECT_EQ(status.code(), Code::kInternal);
  EXPECT_THAT(std::string(status.message()), HasSubstr("the test is whole"));
  broken = false;
  EXPECT_EQ(scheduler->Apply(NodeManifest("n1")), status);
  EXPECT_EQ(Must(OpenOn(store, {}))->metrics().nodes, 0);
}

TEST(ObjectRef, CanBeSortedAndHashed) {
  EXPECT_LT(PodNamed("a"), PodNamed("b"));
  EXPECT_THAT((std::unordered_set<ObjectRef>{PodNamed("a"), PodNamed("b"), PodNamed("a")}), SizeIs(2));
}

}  // namespace
}  // namespace berth::test
