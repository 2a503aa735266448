// The store in release-0.1, whose README.md says what it holds.
#include <absl/strings/match.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <filesystem>

#include "engine/runtime/runtime.h"
#include "storage/rocks/open.h"
#include "tests/crash/site.h"
#include "tests/format/release-0.1/story.h"

namespace berth::test {
namespace {

constexpr const char* kReleased = BERTH_TESTS_DIR "/format/release-0.1";

class NoteReader : public Plugin {
 public:
  std::string name() const override { return "NoteReader"; }
  Verdict Permit(const PodView& pod, std::string_view /*node*/) override {
    if (pod.name() == "noted") note = pod.annotation("note").value_or("");
    return Verdict::Ok();
  }

  std::string note;
};

// An upgrade wakes the pods that wait. That moves the sequence from which the Job's last pod gets its name and UID.
std::string WithoutWhatWakingChanges(const std::string& outcome) {
  constexpr std::string_view kLastBind = "effect 16: bind ";
  const size_t start = outcome.find(kLastBind) + kLastBind.size();
  const std::string last_pod = outcome.substr(start, outcome.find(" on ", start) - start);
  std::string text;
  for (const absl::string_view line : absl::StrSplit(outcome, '\n')) {
    if (absl::StartsWith(line, "pod " + last_pod + " succeeded")) continue;
    text += absl::StrReplaceAll(
                line, {{last_pod, "the last pod"}, {" active ", " unschedulable "}, {" backoff ", " unschedulable "}}) +
            "\n";
  }
  return text;
}

class Released : public testing::Test {
 protected:
  void SetUp() override {
    std::filesystem::copy(Cat(kReleased, "/store"), copy_);
    Open();
  }
  void TearDown() override {
    scheduler_.reset();
    std::filesystem::remove_all(copy_);
  }

  void Open(std::vector<std::shared_ptr<Plugin>> plugins = {}) {
    scheduler_.reset();
    Options options = ReleasedOptions(copy_);
    options.plugins = std::move(plugins);
    scheduler_ = Must(Scheduler::Open(options));
  }

  static void ExpectToFinishAsTheReleaseDid(Scheduler& scheduler) {
    const auto compared = [upgraded = !scheduler.info().needs_upgrade](const std::string& outcome) {
      return upgraded ? WithoutWhatWakingChanges(outcome) : outcome;
    };
    EXPECT_EQ(compared(Finish(scheduler, kReleased)), compared(TextOf(Cat(kReleased, "/outcome.txt"))));
    EXPECT_THAT(Must(scheduler.Check()), testing::IsEmpty());
    EXPECT_EQ(scheduler.info().format_version, 1);
  }

  // The claim asks for gold, and the smallest free volume is bronze.
  static std::string VolumeForTheFreshClaim(const Scheduler& scheduler) {
    Batch batch;
    Must(batch.Apply(PodOf("probe", 1, Mounting("fresh"))));
    const Explanation explanation = Must(scheduler.Explain(std::move(batch))).at(0);
    const auto node = std::ranges::find(explanation.nodes, "roomy", &Explanation::Node::name);
    return node->volumes.at(0).volume;
  }

  const std::string copy_ = Cat(testing::TempDir(), "berth-released-", getpid());
  std::unique_ptr<Scheduler> scheduler_;
};

TEST_F(Released, FinishesAsTheReleaseDidWithoutAnUpgrade) {
  EXPECT_EQ(VolumeForTheFreshClaim(*scheduler_), "bronze-3");
  ExpectToFinishAsTheReleaseDid(*scheduler_);
  Open();
  EXPECT_TRUE(scheduler_->info().needs_upgrade);
}

TEST_F(Released, AnUpgradeKeepsEveryDecision) {
  EXPECT_FALSE(Batch().Apply(TextOf(Cat(kReleased, "/4-refused-today.yaml"))).ok());
  EXPECT_THAT(Must(scheduler_->Upgrade()).invalid, testing::IsEmpty());
  ExpectToFinishAsTheReleaseDid(*scheduler_);
}

TEST_F(Released, AnUpgradeBringsNewFieldsAlive) {
  // Three claims, four volumes and the pod with the note.
  EXPECT_EQ(Must(scheduler_->Upgrade()).updated, 8);
  const auto reader = std::make_shared<NoteReader>();
  Open({reader});
  EXPECT_EQ(VolumeForTheFreshClaim(*scheduler_), "gold-4");
  Finish(*scheduler_, kReleased);
  EXPECT_EQ(reader->note, std::string(1500, 'n'));
}

TEST_F(Released, AnUpgradeIsOneCommitAndASecondDoesNothing) {
  const uint64_t before = scheduler_->info().commit_number;
  Must(scheduler_->Upgrade());
  Open();
  EXPECT_FALSE(scheduler_->info().needs_upgrade);
  EXPECT_EQ(Must(scheduler_->Upgrade()).updated, 0);
  EXPECT_EQ(scheduler_->info().commit_number, before + 1);
}

absl::StatusOr<std::unique_ptr<Scheduler>> OpenReleasedOn(const FaultyDisk& disk) {
  BERTH_ASSIGN_OR_RETURN(
      std::unique_ptr<storage::Store> store,
      storage::OpenStore({"/store", storage::Mode::kMustExist, "host", disk.file_system(), FaultyDisk::clock()}));
  return Runtime::Recover(ReleasedOptions("/store"), std::move(store));
}

TEST_F(Released, AnUpgradeIsWholeOrUndoneAfterAPowerCutAtEverySync) {
  FaultyDisk::Files files;
  for (const auto& file : std::filesystem::directory_iterator(Cat(kReleased, "/store"))) {
    files["/store/" + file.path().filename().string()] = file.file_size() == 0 ? "" : TextOf(file.path());
  }
  int undone = 0;
  for (int cut = 1;; ++cut) {
    SCOPED_TRACE(Cat("cut at sync ", cut));
    FaultyDisk disk(cut);
    disk.SetFiles(files);
    disk.FailAtSync(cut);
    bool acknowledged = false;
    if (const auto first = OpenReleasedOn(disk); first.ok()) acknowledged = (*first)->Upgrade().ok();
    if (!disk.failed()) break;
    disk.Reboot();

    const std::unique_ptr<Scheduler> scheduler = Must(OpenReleasedOn(disk));
    const bool is_undone = scheduler->info().needs_upgrade;
    undone += is_undone ? 1 : 0;
    EXPECT_FALSE(acknowledged && is_undone);
    EXPECT_EQ(VolumeForTheFreshClaim(*scheduler), is_undone ? "bronze-3" : "gold-4");
    EXPECT_EQ(Must(scheduler->Upgrade()).updated, is_undone ? 8 : 0);
    ExpectToFinishAsTheReleaseDid(*scheduler);
  }
  EXPECT_GT(undone, 0);
}

}  // namespace
}  // namespace berth::test
