// Creating, locking and sharing a store, on the real disk.
#include <unistd.h>

#include <atomic>
#include <thread>

#include "tests/storage/model.h"

namespace berth::storage {
namespace {

std::string MessageOf(const absl::Status& status) { return std::string(status.message()); }

TEST(Open, CreatesOnlyWhenAsked) {
  const Scratch scratch;
  for (const Mode mode : {Mode::kMustExist, Mode::kReadOnly}) {
    EXPECT_TRUE(absl::IsNotFound(OpenStore(scratch.options(mode)).status()));
    EXPECT_TRUE(absl::IsNotFound(OpenStore({.directory = scratch / "absent", .mode = mode}).status()));
  }
  EXPECT_TRUE(std::filesystem::is_empty(scratch.path()));
}

TEST(Open, CreatesAtAMountPoint) {
  const Scratch scratch;
  std::filesystem::create_directory(scratch / "lost+found");
  ASSERT_OK(OpenStore({.directory = scratch / "", .mode = Mode::kCreateIfMissing}).status());
  ASSERT_OK(OpenStore(scratch.options(Mode::kMustExist)).status());
}

TEST(Open, LeavesOtherPeoplesFilesAlone) {
  for (const std::string name : {"notes.txt", "CURRENT", "000001.log"}) {
    const Scratch scratch;
    scratch.Write(name, "mine");
    const absl::Status status = OpenStore(scratch.options()).status();
    EXPECT_TRUE(absl::IsInvalidArgument(status));
    EXPECT_THAT(MessageOf(status), HasSubstr(name));
    EXPECT_TRUE(
        absl::IsInvalidArgument(OpenStore({.directory = scratch / name, .mode = Mode::kCreateIfMissing}).status()));
    EXPECT_EQ(scratch.files(), (FaultyDisk::Files{{name, "mine"}}));
  }
}

TEST(Open, TellsTooNewFromDamaged) {
  const Scratch scratch;
  scratch.Write("berth.format", "berth store format 3\na5544468\nand whatever format 3 adds\n");
  for (const Mode mode : {Mode::kCreateIfMissing, Mode::kReadOnly}) {
    EXPECT_TRUE(absl::IsUnimplemented(OpenStore(scratch.options(mode)).status()));
  }
  EXPECT_EQ(scratch.files().size(), 1);
  scratch.Write("berth.format", "berth store format 4\na5544468\n");
  EXPECT_TRUE(absl::IsDataLoss(OpenStore(scratch.options()).status()));
}

TEST(Open, NamesTheHolderToASecondWriter) {
  const Scratch scratch;
  auto first = OpenStore({.directory = scratch / "s", .mode = Mode::kCreateIfMissing, .holder = "site-agent"});
  std::filesystem::create_directory_symlink(scratch / "s", scratch / "link");
  for (const char* spelling : {"s", "s/.", "link"}) {
    const absl::Status status = OpenStore({.directory = scratch / spelling}).status();
    EXPECT_TRUE(absl::IsUnavailable(status));
    EXPECT_THAT(MessageOf(status), HasSubstr("site-agent (process " + std::to_string(getpid()) + ")"));
  }
  first->reset();
  ASSERT_OK(OpenStore({.directory = scratch / "link"}).status());
}

TEST(Open, ChangesNothingUntilTheFirstCommit) {
  const Scratch scratch;
  Contents model;
  ASSERT_OK(CommitTo(scratch.options(), {One(Family::kPods, "a", "1")}, model));
  const FaultyDisk::Files before = scratch.files();
  EXPECT_EQ(ReadAll(*OpenStore(scratch.options()).value()).value(), model);
  const auto reader = OpenStore(scratch.options(Mode::kReadOnly)).value();
  EXPECT_TRUE(absl::IsFailedPrecondition(reader->Commit(One(Family::kPods, "b", "2"))));
  ASSERT_OK(Verify(*reader));
  EXPECT_TRUE(scratch.files() == before);
}

// Each commit writes its number to three families, and leaves a record of its own in a fourth.
absl::Status WriteNumberedCommits(const StoreOptions& options, int count) {
  BERTH_ASSIGN_OR_RETURN(const auto store, OpenStore(options));
  for (int i = 0; i < count; ++i) {
    const std::string number = std::to_string(store->commit_number() + 1);
    RecordBatch batch = One(Family::kHistory, number, std::string(100000, 'x'));
    for (const Family family : {Family::kNodes, Family::kPods, Family::kEffects}) batch.Put(family, "number", number);
    batch.Delete(Family::kHistory, std::to_string(store->commit_number() - 2));
    BERTH_RETURN_IF_ERROR(store->Commit(batch));
  }
  return absl::OkStatus();
}

TEST(ReadOnly, SeesOneCommitBesideABusyWriter) {
  const Scratch scratch;
  ASSERT_OK(WriteNumberedCommits(scratch.options(), 3));
  std::atomic<bool> done = false;
  const std::jthread writer([&] {
    // Short runs replace the MANIFEST and the log; long ones flush and compact while they write.
    for (int run = 1; run <= 12; ++run)
      EXPECT_EQ(WriteNumberedCommits(scratch.options(), run % 4 == 0 ? 80 : 4), absl::OkStatus());
    done = true;
  });
  uint64_t latest = 0;
  do {
    const auto reader = OpenStore(scratch.options(Mode::kReadOnly));
    ASSERT_OK(reader.status());
    ASSERT_GE((*reader)->commit_number(), latest);
    latest = (*reader)->commit_number();
    ASSERT_OK(Verify(**reader));
    Contents seen = ReadAll(**reader).value();
    ASSERT_EQ(seen.size(), 6);
    for (const char* key : {"nodes/number", "pods/number", "effects/number"})
      ASSERT_EQ(seen[key], std::to_string(latest));
    ASSERT_TRUE(seen.contains("history/" + std::to_string(latest - 2)));
  } while (!done);
}

TEST(Size, ChurnLevelsOff) {
  const FaultyDisk disk;
  const auto store = OpenOn(disk, Mode::kCreateIfMissing).value();
  std::mt19937 random(5);
  std::string value(2000, ' ');
  for (int first = 0; first < 8000; first += 50) {
    RecordBatch batch;
    for (int i = first; i < first + 50; ++i) {
      std::ranges::generate(value, std::ref(random));
      batch.Put(Family::kPods, std::to_string(i), value);
      batch.Delete(Family::kPods, std::to_string(i - 50));
    }
    ASSERT_OK(store->Commit(batch));
  }
  size_t bytes = 0;
  for (const auto& [name, contents] : disk.files()) bytes += contents.size();
  EXPECT_LT(bytes, store->bytes_written() / 2);
}

TEST(Size, ManyShortRunsLeaveFewFiles) {
  const FaultyDisk disk;
  for (int run = 0; run < 150; ++run) {
    ASSERT_OK(OpenOn(disk, Mode::kCreateIfMissing).value()->Commit(One(Family::kPods, "a", std::to_string(run))));
  }
  EXPECT_LE(NamesEndingIn(disk.files(), ".log").size(), 9);
  EXPECT_EQ(OpenOn(disk, Mode::kReadOnly).value()->Get(Family::kPods, "a").value(), "149");
}

}  // namespace
}  // namespace berth::storage
