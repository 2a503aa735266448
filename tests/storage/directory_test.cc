// A store's directory on the real disk: who may read it, what else is in it, and what happens to it under a writer.
#include <dirent.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>

#include "storage/repair/salvage.h"
#include "tests/storage/model.h"

namespace {
std::atomic<bool> entries_have_no_type = false;
std::atomic<int> error_of_every_sync = 0;
}  // namespace

// These two take the place of the C library's, to play file systems that a test cannot mount.
extern "C" int fdatasync(int file) {
  if (error_of_every_sync == 0) return static_cast<int>(syscall(SYS_fdatasync, file));
  errno = error_of_every_sync;
  return -1;
}

#ifndef __USE_FILE_OFFSET64
extern "C" dirent* readdir(DIR* stream) {
  auto* const entry = reinterpret_cast<dirent*>(readdir64(stream));
  if (entry != nullptr && entries_have_no_type) entry->d_type = DT_UNKNOWN;
  return entry;
}
#endif

namespace berth::storage {
namespace {

namespace fs = std::filesystem;

void ExpectPrivate(const std::string& directory) {
  EXPECT_EQ(fs::status(directory).permissions(), fs::perms::owner_all);
  for (const auto& file : fs::directory_iterator(directory)) {
    EXPECT_EQ(file.status().permissions(), fs::perms::owner_read | fs::perms::owner_write) << file.path();
  }
}

// Enough to make RocksDB flush, and delete the files that it no longer needs.
absl::Status CommitAndFlush(Store& store) {
  for (const RecordBatch& batch : EnoughToFlush()) BERTH_RETURN_IF_ERROR(store.Commit(batch));
  return store.Commit(One(Family::kPods, "after", "flush"));
}

TEST(StoreDirectory, IsPrivateWhateverTheUmask) {
  for (const mode_t mask : {0000, 0022, 0277}) {
    const Scratch scratch;
    const mode_t before = umask(mask);
    auto store = OpenStore({scratch / "store", Mode::kCreateIfMissing}).value();
    EXPECT_EQ(CommitAndFlush(*store), absl::OkStatus());
    EXPECT_EQ(store->RaiseFormat(2), absl::OkStatus());
    EXPECT_EQ(Copy(*store, scratch / "backup", {}, CopyKind::kBackup), absl::OkStatus());
    store.reset();
    umask(before);
    ExpectPrivate(scratch / "store");
    ExpectPrivate(scratch / "backup");
  }
}

TEST(StoreDirectory, IsMadePrivateByAWriterAndNotByAReader) {
  const Scratch scratch;
  ASSERT_OK(CommitAndFlush(*OpenStore(scratch.options()).value()));
  chmod(scratch.path().c_str(), 0755);
  for (const auto& file : fs::directory_iterator(scratch.path())) chmod(file.path().c_str(), 0644);
  ASSERT_OK(OpenStore(scratch.options(Mode::kReadOnly)).status());
  EXPECT_EQ(fs::status(scratch.path()).permissions(), fs::perms(0755));
  const auto writer = OpenStore(scratch.options()).value();
  ExpectPrivate(scratch.path());
}

TEST(StoreDirectory, IsMadeOnlyWhereItsParentExists) {
  const Scratch scratch;
  const std::string deep = scratch / "mount/state";
  for (const absl::Status& status :
       {OpenStore({deep, Mode::kCreateIfMissing}).status(), Copy(*OpenMemoryStore(), deep)}) {
    EXPECT_TRUE(absl::IsInvalidArgument(status));
    EXPECT_THAT(status.ToString(), HasSubstr(scratch / "mount does not exist"));
  }
  EXPECT_TRUE(fs::is_empty(scratch.path()));
}

TEST(StoreDirectory, AWriterFollowsItWhenMovedAndSparesWhatTakesItsPlace) {
  for (const bool has_committed : {false, true}) {
    const Scratch place;
    const Scratch aside;
    auto forgotten = OpenStore(place.options()).value();
    if (has_committed) {
      ASSERT_OK(forgotten->Commit(One(Family::kPods, "a", "1")));
    }
    fs::rename(place.path(), aside.path());
    const auto successor = OpenStore(place.options()).value();
    ASSERT_OK(successor->Commit(One(Family::kPods, "b", "2")));
    const FaultyDisk::Files before = place.files();

    ASSERT_OK(CommitAndFlush(*forgotten));
    ASSERT_OK(forgotten->RaiseFormat(2));
    ASSERT_OK(Verify(*forgotten));
    forgotten.reset();
    EXPECT_TRUE(place.files() == before);
    EXPECT_EQ(OpenStore(aside.options()).value()->Get(Family::kPods, "after").value(), "flush");
  }
}

TEST(StoreDirectory, NothingIsAcknowledgedIntoDeletedFiles) {
  for (const std::string deleted : {"the directory", "every file", ".log", "berth.mark"}) {
    const Scratch scratch;
    const auto store = OpenStore(scratch.options()).value();
    ASSERT_OK(store->Commit(One(Family::kPods, "a", "1")));
    for (const auto& name : NamesEndingIn(scratch.files(), deleted == "every file" ? "" : deleted))
      fs::remove(scratch / name);
    if (deleted == "the directory") fs::remove_all(scratch.path());
    EXPECT_THAT(store->Commit(One(Family::kPods, "b", "2")).ToString(), HasSubstr("was deleted")) << deleted;
  }
}

TEST(StoreDirectory, NothingIsAcknowledgedIfItIsDeletedBeforeTheFirstCommit) {
  const Scratch scratch;
  const auto store = OpenStore(scratch.options()).value();
  fs::remove_all(scratch.path());
  EXPECT_FALSE(store->Commit(One(Family::kPods, "a", "1")).ok());
  EXPECT_FALSE(fs::exists(scratch.path()));
}

TEST(StoreDirectory, OtherPeoplesFilesAreLeftAlone) {
  const Scratch scratch;
  ASSERT_OK(OpenStore(scratch.options()).status());
  const FaultyDisk::Files foreign = {{"20261229.log", "12:00 started\n"},
                                     {"20261230.log", ""},
                                     {"20261231.log", std::string(100, '\0')},
                                     {"1.log", "x"},
                                     {"000001.log", "notes\n"},
                                     {"000002.sst", "notes\n"},
                                     {"7.blob", "x"},
                                     {"old.trash", "x"},
                                     {"LOG.old.1", "x"},
                                     {"OPTIONS-1", "x"},
                                     {"MANIFEST-1", "x"}};
  for (const auto& [name, contents] : foreign) scratch.Write(name, contents);
  for (int run = 0; run < 3; ++run) ASSERT_OK(CommitAndFlush(*OpenStore(scratch.options()).value()));
  EXPECT_TRUE(std::ranges::includes(scratch.files(), foreign));
  EXPECT_THAT(Salvage(scratch.path()).value().losses, ::testing::IsEmpty());
}

TEST(StoreDirectory, AFileWhoseNameTheStoreNeedsIsKeptUnderAnother) {
  const Scratch scratch;
  ASSERT_OK(OpenStore(scratch.options()).status());
  const FaultyDisk::Files own = scratch.files();
  std::vector<std::string> names;
  for (int number = 1; number < 100; ++number) {
    const std::string name = std::to_string(1000000 + number).substr(1) + ".log";
    if (!own.contains(name)) scratch.Write(names.emplace_back(name), "notes\n");
  }
  ASSERT_OK(CommitAndFlush(*OpenStore(scratch.options()).value()));
  FaultyDisk::Files files = scratch.files();
  EXPECT_THAT(NamesEndingIn(files, ".kept"), ::testing::Not(::testing::IsEmpty()));
  for (const std::string& name : names)
    EXPECT_TRUE(files[name] == "notes\n" || files[name + ".kept"] == "notes\n") << name;
}

TEST(StoreDirectory, WorksWhereEntriesHaveNoType) {
  const Scratch scratch;
  entries_have_no_type = true;
  const auto store = OpenStore({scratch / "store", Mode::kCreateIfMissing});
  const absl::Status status = store.ok() ? Copy(**store, scratch / "backup") : store.status();
  entries_have_no_type = false;
  ASSERT_OK(status);
}

TEST(FullDisk, AQuotaAndALimitOnFileSizeAreNoSpaceToo) {
  for (const int error : {ENOSPC, EDQUOT, EFBIG, EIO}) {
    const Scratch scratch;
    const auto store = OpenStore(scratch.options()).value();
    error_of_every_sync = error;
    const absl::Status status = store->Commit(One(Family::kPods, "a", "1"));
    error_of_every_sync = 0;
    EXPECT_TRUE(error == EIO ? absl::IsInternal(status) : absl::IsResourceExhausted(status)) << status;
    EXPECT_THAT(status.ToString(), HasSubstr(std::generic_category().message(error)));
  }
}

}  // namespace
}  // namespace berth::storage
