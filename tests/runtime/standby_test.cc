// A backup that is kept up to date, and a standby that takes over from it.
#include <unistd.h>

#include <filesystem>

#include "tests/runtime/fixtures.h"

namespace berth::test {
namespace {

using testing::HasSubstr;
using testing::IsEmpty;

class Standby : public testing::Test {
 protected:
  void SetUp() override { std::filesystem::create_directories(root_); }
  void TearDown() override { std::filesystem::remove_all(root_); }

  std::unique_ptr<Scheduler> Open(const std::string& name, OpenMode mode = OpenMode::kCreateIfMissing) const {
    return Must(Scheduler::Open({.directory = root_ + name, .mode = mode}));
  }
  std::vector<std::string> ObjectsOf(const Scheduler& scheduler) const {
    std::vector<std::string> objects;
    for (Object& object : Must(scheduler.List({}))) objects.push_back(std::move(object.json));
    return objects;
  }
  uintmax_t BytesOfRecords() const {
    uintmax_t bytes = 0;
    for (const auto& file : std::filesystem::directory_iterator(backup_)) {
      if (file.path().extension() == ".log" || file.path().extension() == ".sst") bytes += file.file_size();
    }
    return bytes;
  }

  const std::string root_ = Cat(testing::TempDir(), "berth-standby-", getpid(), "/");
  const std::string backup_ = root_ + "backup";
};

TEST_F(Standby, ReplacingWritesOnlyWhatChanged) {
  const auto primary = Open("primary");
  Batch batch;
  for (int i = 0; i < 300; ++i) Must(batch.Apply(NodeManifest(Cat("n", i * 7919), i + 1)));
  Must(primary->Commit(std::move(batch)));
  Must(primary->Backup(backup_, {.replace = true}));
  const uintmax_t whole = BytesOfRecords();
  Must(primary->Backup(backup_, {.replace = true}));
  EXPECT_EQ(BytesOfRecords(), whole);

  Must(primary->Apply(PodManifest("web")));
  Must(primary->Delete({"Node", "", "n0"}));
  EXPECT_EQ(primary->Backup(backup_).code(), Code::kAlreadyExists);
  Must(primary->Backup(backup_, {.replace = true}));
  EXPECT_LT(BytesOfRecords() - whole, whole / 4);

  const auto copy = Open("backup", OpenMode::kReadOnly);
  EXPECT_EQ(ObjectsOf(*copy), ObjectsOf(*primary));
  EXPECT_EQ(copy->info().commit_number, primary->info().commit_number);
  EXPECT_THAT(Must(copy->Check()), IsEmpty());
  EXPECT_EQ(Scheduler::Open({.directory = backup_}).status().code(), Code::kFailedPrecondition);
}

TEST_F(Standby, ReplacingDestroysNothingButAnEarlierBackup) {
  const auto primary = Open("primary");
  Must(primary->Apply(NodeManifest("n1")));
  const auto earlier = Open("primary", OpenMode::kReadOnly);
  Must(primary->Apply(NodeManifest("n2")));
  Must(primary->Backup(backup_));
  const auto refusal = [&](const Scheduler& from, const std::string& to, bool without_secrets = false) {
    const absl::Status status = from.Backup(to, {.without_secrets = without_secrets, .replace = true});
    EXPECT_EQ(status.code(), Code::kFailedPrecondition);
    return status.ToString();
  };
  EXPECT_THAT(refusal(*earlier, backup_), HasSubstr("a later state"));
  EXPECT_THAT(refusal(*Open("made anew"), backup_), HasSubstr("another store"));
  EXPECT_THAT(refusal(*primary, root_ + "made anew"), HasSubstr("holds a store"));
  EXPECT_THAT(refusal(*primary, backup_, true), HasSubstr("may hold Secrets"));
  EXPECT_EQ(ObjectsOf(*Open("backup", OpenMode::kReadOnly)), ObjectsOf(*primary));

  Batch secret;
  Must(secret.Apply("{apiVersion: v1, kind: Secret, metadata: {name: s}}", {.keep_secrets = true}));
  Must(primary->Commit(std::move(secret)));
  for (int twice = 0; twice < 2; ++twice)
    Must(primary->Backup(root_ + "public", {.without_secrets = true, .replace = true}));
  EXPECT_THAT(refusal(*primary, root_ + "public"), HasSubstr("without Secrets"));
  EXPECT_THAT(Must(Open("public", OpenMode::kReadOnly)->List({"Secret"})), IsEmpty());
}

TEST_F(Standby, TheEpochPassesTheOneGivenAndTheBackups) {
  Must(Open("primary")->Backup(backup_));
  Must(Scheduler::Restore(backup_, root_ + "a", {.after_epoch = 7}));
  EXPECT_EQ(Open("a")->info().epoch, 8);
  Must(Open("a")->Backup(backup_, {.replace = true}));
  Must(Scheduler::Restore(backup_, root_ + "b", {.after_epoch = 3}));
  EXPECT_EQ(Open("b")->info().epoch, 9);
  EXPECT_EQ(Scheduler::Restore(backup_, root_ + "c", {.after_epoch = UINT32_MAX}).code(), Code::kInvalidArgument);
}

}  // namespace
}  // namespace berth::test
