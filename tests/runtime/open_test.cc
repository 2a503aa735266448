// Modes of opening, whose settings hold, and a disk that fails.
#include <cstdlib>
#include <filesystem>

#include "tests/runtime/fixtures.h"
#include "tests/support/faulty_disk.h"

namespace berth::test {
namespace {

using testing::Each;
using testing::Pair;
using Codes = std::map<std::string, Code>;

Codes CodesOfChanges(Scheduler& scheduler) {
  return {{"Apply", scheduler.Apply(PodManifest("late")).code()},
          {"Commit", scheduler.Commit({}).status().code()},
          {"Delete", scheduler.Delete(PodNamed("a")).code()},
          {"Settle", scheduler.Settle(1, Outcome::kDone).status().code()},
          {"Evict", scheduler.Evict(PodNamed("a")).code()},
          {"Cordon", scheduler.Cordon("n1").code()},
          {"Drain", scheduler.Drain("n1").status().code()},
          {"Allow", scheduler.Allow(PodNamed("a"), "Plugin").code()},
          {"Reject", scheduler.Reject(PodNamed("a"), "Plugin", "no").code()},
          {"Resume", scheduler.Resume().code()},
          {"Step", scheduler.Step().status().code()},
          {"Start", scheduler.Start([](const auto&) {}).code()}};
}

Codes CodesOfLooks(const Scheduler& scheduler) {
  return {{"Get", scheduler.Get(PodNamed("a")).status().code()},
          {"List", scheduler.List({}).status().code()},
          {"OpenEffects", scheduler.OpenEffects().status().code()},
          {"GetPodStatus", scheduler.GetPodStatus(PodNamed("a")).status().code()},
          {"ListPodStatus", scheduler.ListPodStatus().status().code()},
          {"ListNodeUsage", scheduler.ListNodeUsage().status().code()},
          {"ListGroupStatus", scheduler.ListGroupStatus().status().code()},
          {"History", scheduler.History().status().code()},
          {"Explain", scheduler.Explain(PodNamed("a")).status().code()},
          {"Explain a batch", scheduler.Explain(Batch()).status().code()},
          {"Check", scheduler.Check().status().code()}};
}

std::string ProfileNamed(const std::string& name) {
  return Cat("{apiVersion: kubescheduler.config.k8s.io/v1, kind: KubeSchedulerConfiguration, ",
             "profiles: [{schedulerName: ", name, "}]}");
}

class Opening : public testing::Test {
 protected:
  void SetUp() override { ASSERT_NE(mkdtemp(root_.data()), nullptr); }
  void TearDown() override { std::filesystem::remove_all(root_); }

  absl::StatusOr<std::unique_ptr<Scheduler>> Open(OpenMode mode, Options options = {}) {
    options.directory = root_ + "/store";
    options.mode = mode;
    return Scheduler::Open(std::move(options));
  }

  std::string root_ = testing::TempDir() + "berth-XXXXXX";
};

TEST_F(Opening, AFailureLeavesNoStoreBehind) {
  const auto create = [&](Options options) {
    return Open(OpenMode::kCreateIfMissing, std::move(options)).status().code();
  };
  EXPECT_EQ(Open(OpenMode::kMustExist).status().code(), Code::kNotFound);
  EXPECT_EQ(Open(OpenMode::kReadOnly).status().code(), Code::kNotFound);
  EXPECT_EQ(Scheduler::Open({}).status().code(), Code::kInvalidArgument);
  EXPECT_EQ(create({.configuration = "kind: Pod"}), Code::kInvalidArgument);
  EXPECT_EQ(create({.configuration = ProfileNamed("a, plugins: {score: {enabled: [{name: Unknown}]}}")}),
            Code::kInvalidArgument);
  EXPECT_EQ(create({.assumed_ttl = std::chrono::seconds(-1)}), Code::kInvalidArgument);
  EXPECT_EQ(create({.plugins = {nullptr}}), Code::kInvalidArgument);
  EXPECT_EQ(create({.clock = nullptr}), Code::kInvalidArgument);
  EXPECT_TRUE(std::filesystem::is_empty(root_));
}

TEST_F(Opening, ASecondWriterIsLockedOutAndToldByWhom) {
  auto first = Must(Open(OpenMode::kCreateIfMissing, {.host = "gateway"}));
  const absl::Status second = Open(OpenMode::kMustExist).status();
  EXPECT_EQ(second.code(), Code::kUnavailable);
  EXPECT_THAT(second.ToString(), testing::HasSubstr("gateway"));
  first.reset();
  EXPECT_TRUE(Open(OpenMode::kMustExist, {.host = "gateway"}).ok());
}

TEST_F(Opening, ARelativeDirectoryOutlastsAChangeOfDirectory) {
  const std::filesystem::path before = std::filesystem::current_path();
  std::filesystem::current_path(root_);
  auto scheduler = Must(Scheduler::Open({.directory = "store", .mode = OpenMode::kCreateIfMissing}));
  std::filesystem::current_path(before);
  EXPECT_EQ(scheduler->Check().status(), absl::OkStatus());
  EXPECT_THAT(Must(scheduler->Check()), testing::IsEmpty());
}

TEST_F(Opening, ABadPlaceForABackupIsNotDamage) {
  const auto scheduler = Must(Open(OpenMode::kCreateIfMissing));
  EXPECT_EQ(scheduler->Backup("").code(), Code::kInvalidArgument);
  EXPECT_EQ(scheduler->Backup(root_ + "/store/CURRENT").code(), Code::kInvalidArgument);
}

TEST_F(Opening, AReaderSeesOneCommitBesideTheWriterAndCanOnlyLook) {
  const auto writer = Must(Open(OpenMode::kCreateIfMissing));
  Must(writer->Apply(NodeManifest("n1") + "\n---\n" + PodManifest("a")));
  const EffectId bind = Must(writer->Step()).effects.at(0).id;
  const auto reader = Must(Open(OpenMode::kReadOnly));
  Must(writer->Settle(bind, Outcome::kDone));

  EXPECT_THAT(CodesOfChanges(*reader), Each(Pair(testing::_, Code::kFailedPrecondition)));
  EXPECT_THAT(CodesOfLooks(*reader), Each(Pair(testing::_, Code::kOk)));
  EXPECT_EQ(ShowPods(*reader), "a assumed n1\n");
  EXPECT_EQ(ShowPods(*Must(Open(OpenMode::kReadOnly))), "a bound n1\n");
}

class StoredSettings : public testing::Test {
 protected:
  std::unique_ptr<Scheduler> Open(Options options) { return Must(OpenOn(store_, std::move(options))); }
  // Whether a scheduler opened so takes a pod that names `profile`.
  bool Takes(Options options, const std::string& profile) {
    Batch batch;
    Must(batch.Apply(PodManifest("probe", "", "schedulerName: " + profile)));
    return Must(Open(std::move(options))->Explain(std::move(batch))).at(0).message.starts_with("no nodes");
  }

  std::shared_ptr<storage::Store> store_ = NewMemoryStore();
};

TEST_F(StoredSettings, AnUnsetConfigurationKeepsTheStoredOneAndAnEmptyOneClearsIt) {
  Open({.configuration = ProfileNamed("mine")});
  EXPECT_TRUE(Takes({}, "mine"));
  EXPECT_FALSE(Takes({}, "other"));
  Open({.configuration = ""});
  EXPECT_TRUE(Takes({}, "other"));
}

TEST_F(StoredSettings, AVisitorsConfigurationIsItsOwnAndIsNotStored) {
  const uint64_t commits = Open({.host = "owner", .configuration = ProfileNamed("mine")})->info().commit_number;
  EXPECT_FALSE(Takes({.host = "tool", .if_foreign = IfForeign::kVisit}, "other"));
  EXPECT_TRUE(
      Takes({.host = "tool", .if_foreign = IfForeign::kVisit, .configuration = ProfileNamed("other")}, "other"));
  EXPECT_FALSE(Takes({.host = "owner"}, "other"));
  EXPECT_EQ(Open({.host = "tool", .if_foreign = IfForeign::kVisit})->info().host, "owner");
  EXPECT_EQ(Open({.host = "owner"})->info().commit_number, commits);
}

TEST_F(StoredSettings, AnotherHostMustAskToVisitOrTakeOver) {
  Open({.host = "owner"});
  const absl::Status refusal = OpenOn(store_, {.host = "heir"}).status();
  EXPECT_EQ(refusal.code(), Code::kFailedPrecondition);
  EXPECT_THAT(refusal.ToString(), testing::HasSubstr(R"(belongs to "owner")"));
  EXPECT_EQ(Open({.mode = OpenMode::kReadOnly, .host = "heir", .if_foreign = IfForeign::kTakeOver})->info().host,
            "owner");
  Open({.host = "heir", .if_foreign = IfForeign::kTakeOver});
  EXPECT_EQ(Open({.host = "heir"})->info().host, "heir");
}

TEST_F(StoredSettings, AVisitorRunsWithTheHostsControllers) {
  Open({.host = "owner", .workload_controllers = false});
  const std::string job =
      "{apiVersion: batch/v1, kind: Job, metadata: {name: once}, "
      "spec: {template: {spec: {restartPolicy: Never, containers: [{name: c, image: app}]}}}}";
  Must(Open({.host = "tool", .if_foreign = IfForeign::kVisit})->Apply(job));
  EXPECT_EQ(Must(Open({.host = "tool", .if_foreign = IfForeign::kVisit})->ListPodStatus()).size(), 0);
  EXPECT_EQ(Must(Open({.host = "owner"})->ListPodStatus()).size(), 1);
}

TEST_F(StoredSettings, AVisitorWithoutTheHostsPluginsMayChangeButNotSchedule) {
  struct Special : Plugin {
    std::string name() const override { return "Special"; }
  };
  const Options owner{.host = "owner", .plugins = {std::make_shared<Special>()}};
  Must(Open(owner)->Apply(NodeManifest("n1")));
  {
    const auto visitor = Open({.host = "tool", .if_foreign = IfForeign::kVisit});
    EXPECT_TRUE(visitor->Apply(PodManifest("a")).ok());
    const absl::Status step = visitor->Step().status();
    EXPECT_EQ(step.code(), Code::kFailedPrecondition);
    EXPECT_THAT(step.ToString(), testing::HasSubstr("Special"));
  }
  EXPECT_EQ(Must(Open(owner)->Step()).effects.size(), 1);
}

TEST(FailedWrite, FailsEveryCallUntilTheStoreIsOpenedAgain) {
  for (const auto& [fault, code] : {std::pair(FaultyDisk::Fault::kNoSpace, Code::kResourceExhausted),
                                    std::pair(FaultyDisk::Fault::kIoError, Code::kInternal)}) {
    FaultyDisk disk;
    auto scheduler = Must(OpenOn(disk.file_system(), {}));
    Must(scheduler->Apply(NodeManifest("n1") + "\n---\n" + PodManifest("a")));
    disk.FailAtSync(1, fault);
    EXPECT_EQ(scheduler->Step().status().code(), code);
    EXPECT_THAT(CodesOfChanges(*scheduler), Each(Pair(testing::_, code)));
    EXPECT_THAT(CodesOfLooks(*scheduler), Each(Pair(testing::_, code)));
    EXPECT_EQ(scheduler->Backup("/backup").code(), code);

    scheduler.reset();
    disk.Reboot();
    scheduler = Must(OpenOn(disk.file_system(), {}));
    EXPECT_EQ(Must(scheduler->Step()).effects.size(), 1);
    EXPECT_EQ(ShowPods(*scheduler), "a assumed n1\n");
  }
}

}  // namespace
}  // namespace berth::test
