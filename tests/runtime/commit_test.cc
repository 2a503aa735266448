// Batches, their conditions, and the codes of errors.
#include "tests/runtime/fixtures.h"

namespace berth::test {
namespace {

class Commits : public testing::Test {
 protected:
  Commits() {
    Must(scheduler_->Apply(PodManifest("a", "uid: first")));
    bind_ = Must(scheduler_->Step()).effects.at(0).id;
  }

  // Commits sound changes and then `last`. If that fails, nothing may have changed.
  Code CommitEndingWith(const std::function<void(Batch&)>& last) {
    const std::string before = ShowEverything(*scheduler_);
    const uint64_t commits = scheduler_->info().commit_number;
    Batch batch;
    Must(batch.Apply(NodeManifest(Cat("extra", commits))));
    batch.Settle(bind_, Outcome::kSent);
    last(batch);
    const Code code = scheduler_->Commit(std::move(batch)).status().code();
    EXPECT_EQ(ShowEverything(*scheduler_) == before, code != Code::kOk);
    EXPECT_EQ(scheduler_->info().commit_number, commits + (code == Code::kOk ? 1 : 0));
    return code;
  }

  static auto Applying(const std::string& manifest, const std::string& if_uid = "") {
    return [=](Batch& batch) { batch.Apply(manifest, {.if_uid = if_uid}).IgnoreError(); };
  }

  std::unique_ptr<Scheduler> scheduler_ = WithOneNode();
  EffectId bind_ = 0;
};

TEST_F(Commits, AreAllOrNothing) {
  EXPECT_EQ(CommitEndingWith(Applying(PodManifest("Not_A_Name"))), Code::kInvalidArgument);
  EXPECT_EQ(CommitEndingWith(Applying("{{{")), Code::kInvalidArgument);
  EXPECT_EQ(CommitEndingWith([](Batch& batch) { batch.Delete(PodNamed("missing")); }), Code::kNotFound);
  EXPECT_EQ(CommitEndingWith([](Batch& batch) { batch.Delete({"NoSuchKind", "", "a"}); }), Code::kNotFound);
  EXPECT_EQ(CommitEndingWith([](Batch& batch) { batch.Settle(999, Outcome::kDone); }), Code::kNotFound);
  EXPECT_EQ(CommitEndingWith([](Batch& batch) { batch.Settle(0, Outcome::kDone); }), Code::kNotFound);
  EXPECT_EQ(CommitEndingWith(Applying(PodManifest("b"))), Code::kOk);
}

TEST_F(Commits, CallsAboutAnEarlierPodChangeNothing) {
  EXPECT_EQ(scheduler_->Evict(PodNamed("a"), "earlier").code(), Code::kAborted);
  EXPECT_EQ(scheduler_->Allow(PodNamed("a"), "Plugin", "earlier").code(), Code::kAborted);
  EXPECT_EQ(scheduler_->Reject(PodNamed("a"), "Plugin", "no", "earlier").code(), Code::kAborted);
  EXPECT_EQ(Must(scheduler_->GetPodStatus(PodNamed("a"))).state, PodState::kAssumed);
  EXPECT_EQ(scheduler_->Evict(PodNamed("a"), "first").code(), Code::kOk);
}

TEST_F(Commits, AReportThatAPodRunsClosesItsBind) {
  Must(scheduler_->Settle(bind_, Outcome::kSent));
  Must(scheduler_->SetPhase(PodNamed("a"), "first", PodPhase::kRunning));
  EXPECT_EQ(Must(scheduler_->GetPodStatus(PodNamed("a"))).state, PodState::kBound);
  EXPECT_THAT(Must(scheduler_->OpenEffects()), testing::IsEmpty());
}

TEST_F(Commits, AManifestWithoutAStatusKeepsThePodsResult) {
  Must(scheduler_->SetPhase(PodNamed("a"), "first", PodPhase::kFailed, "exit 3"));
  Must(scheduler_->Apply(PodManifest("a")));
  EXPECT_THAT(Must(scheduler_->Get(PodNamed("a"))).json, testing::HasSubstr(R"("message":"exit 3")"));
}

TEST_F(Commits, KeepOnlyTheStartOfAHugeReason) {
  Must(scheduler_->Settle(bind_, Outcome::kRefused, std::string(100'000, 'x')));
  EXPECT_EQ(Must(scheduler_->GetPodStatus(PodNamed("a"))).message, "bind to n1 was refused: " + std::string(1024, 'x'));
}

TEST(Plugins, ReadTheManifestOfAPodThatIsNotYetCommitted) {
  struct Reader : Plugin {
    std::string name() const override { return "Reader"; }
    bool Less(const PodView& a, const PodView& b) const override { return a.json().value() < b.json().value(); }
  };
  const auto scheduler = WithOneNode(
      {.configuration = "{apiVersion: kubescheduler.config.k8s.io/v1, kind: KubeSchedulerConfiguration, profiles: "
                        "[{plugins: {queueSort: {enabled: [{name: Reader}], disabled: [{name: '*'}]}}}]}",
       .plugins = {std::make_shared<Reader>()}});
  Must(scheduler->Apply(PodManifest("b") + "\n---\n" + PodManifest("a")));
  EXPECT_EQ(Must(scheduler->Step()).effects.at(0).pod.name, "a");
}

TEST_F(Commits, KeepToTheirUidConditions) {
  EXPECT_EQ(CommitEndingWith(Applying(PodManifest("a"), "other")), Code::kAborted);
  EXPECT_EQ(CommitEndingWith(Applying(PodManifest("missing"), "first")), Code::kAborted);
  EXPECT_EQ(CommitEndingWith([](Batch& batch) { batch.Delete(PodNamed("a"), "other"); }), Code::kAborted);
  EXPECT_EQ(CommitEndingWith(Applying(PodManifest("a", "labels: {a: b}"), "first")), Code::kOk);
  EXPECT_EQ(CommitEndingWith([](Batch& batch) {
              batch.DeleteIfPresent(PodNamed("a"), "other");
              batch.DeleteIfPresent(PodNamed("missing"));
            }),
            Code::kOk);
  EXPECT_EQ(Must(scheduler_->Get(PodNamed("a"))).uid, "first");
  EXPECT_EQ(CommitEndingWith([](Batch& batch) { batch.Delete({"po", "", "a"}, "first"); }), Code::kOk);
  EXPECT_EQ(scheduler_->Get(PodNamed("a")).status().code(), Code::kNotFound);
}

TEST_F(Commits, ConditionsSeeTheEarlierChangesOfTheirBatch) {
  EXPECT_EQ(CommitEndingWith([](Batch& batch) {
              Must(batch.Apply(PodManifest("a", "uid: second")));
              batch.Delete(PodNamed("a"), "first");
            }),
            Code::kAborted);
  EXPECT_EQ(CommitEndingWith([](Batch& batch) {
              batch.Delete(PodNamed("a"));
              batch.Delete(PodNamed("a"));
            }),
            Code::kNotFound);
  EXPECT_EQ(CommitEndingWith([](Batch& batch) {
              batch.Delete(PodNamed("a"), "first");
              Must(batch.Apply(PodManifest("a")));
            }),
            Code::kOk);
  EXPECT_NE(Must(scheduler_->Get(PodNamed("a"))).uid, "first");
}

TEST_F(Commits, SayWhatTheyDid) {
  Batch batch;
  Must(batch.Apply(NodeManifest("n1")));
  Must(batch.Apply(PodManifest("a", "labels: {a: b}")));
  Must(batch.Apply(PodManifest("b")));
  Must(batch.Apply("{apiVersion: v1, kind: ConfigMap, metadata: {name: kept}}"));
  batch.Delete(PodNamed("b"));
  batch.Settle(bind_, Outcome::kDone);
  batch.Settle(bind_, Outcome::kRefused);
  const CommitResult result = Must(scheduler_->Commit(std::move(batch)));
  EXPECT_THAT((std::array{result.created, result.updated, result.unchanged, result.deleted, result.uninterpreted}),
              testing::ElementsAre(2, 1, 1, 1, 1));
  EXPECT_THAT(result.already_closed, testing::ElementsAre(bind_));
  EXPECT_FALSE(Must(scheduler_->Settle(bind_, Outcome::kRefused)));
  EXPECT_EQ(ShowPods(*scheduler_), "a bound n1\n");
}

TEST_F(Commits, CallsAboutTheWrongThingHaveCodes) {
  EXPECT_EQ(scheduler_->GetPodStatus(PodNamed("missing")).status().code(), Code::kNotFound);
  EXPECT_EQ(scheduler_->Explain(PodNamed("missing")).status().code(), Code::kNotFound);
  EXPECT_EQ(scheduler_->Allow(PodNamed("a"), "Nobody").code(), Code::kNotFound);
  EXPECT_EQ(scheduler_->Evict({"Node", "", "n1"}).code(), Code::kInvalidArgument);
  EXPECT_EQ(scheduler_->List({.label_selector = "a in ("}).status().code(), Code::kInvalidArgument);
  EXPECT_EQ(scheduler_->Start(nullptr).code(), Code::kInvalidArgument);
}

TEST_F(Commits, AStepStopsAtItsLimitAndAsksForAnother) {
  for (const char* name : {"b", "c", "d"}) Must(scheduler_->Apply(PodManifest(name)));
  const StepResult some = Must(scheduler_->Step(Time::Now(), 2));
  EXPECT_EQ(some.effects.size(), 2);
  EXPECT_EQ(some.again_in, std::chrono::milliseconds(0));
  const StepResult rest = Must(scheduler_->Step());
  EXPECT_EQ(rest.effects.size(), 1);
  EXPECT_EQ(rest.again_in, std::nullopt);
}

TEST(Logging, GetsWarningsAndMayThrow) {
  std::string logged;
  const auto scheduler = WithOneNode({.log = [&](LogLevel, std::string_view line) {
    logged += line;
    throw std::runtime_error("the log is full");
  }});
  EXPECT_TRUE(scheduler->Apply(PodManifest("a", "", "hostname: a, hostname: b")).ok());
  EXPECT_THAT(logged, testing::HasSubstr("hostname"));
}

}  // namespace
}  // namespace berth::test
