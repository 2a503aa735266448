// Power cuts, kills, I/O errors and full disks, at every sync and every write.
#include <chrono>
#include <functional>
#include <thread>
#include <utility>

#include "tests/storage/model.h"

namespace berth::storage {
namespace {

using Fault = FaultyDisk::Fault;

// Uses a store until the first error, and knows what it may hold afterwards.
class Host {
 public:
  Host(FaultyDisk& disk, const Contents& contents) : disk_(disk), acknowledged_(contents), attempted_(contents) {}

  void Open() {
    store_.reset();
    if (!error_.ok()) return;
    auto store = OpenOn(disk_, Mode::kCreateIfMissing);
    error_ = store.status();
    if (!store.ok()) return;
    store_ = *std::move(store);
    Contents found;
    if (Read(found)) {
      EXPECT_TRUE(found == acknowledged_ || found == attempted_);
      // The host acts on what it finds, so that must last too.
      acknowledged_ = attempted_ = found;
    }
  }

  void Commit(const RecordBatch& batch) {
    if (!error_.ok()) return;
    attempted_ = After(acknowledged_, batch);
    error_ = store_->Commit(batch);
    if (error_.ok()) acknowledged_ = attempted_;
  }
  void CommitSome(int count) {
    while (count-- > 0) Commit(RandomBatch(random_));
  }

  // Waits for RocksDB's own threads.
  void Await(const std::function<bool(const FaultyDisk::Files&)>& done) {
    while (error_.ok() && !disk_.failed() && !done(disk_.files()))
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }

  absl::Status Stop() {
    store_.reset();
    return std::exchange(error_, absl::OkStatus());
  }
  const Contents& acknowledged() const { return acknowledged_; }

 private:
  bool Read(Contents& found) {
    auto contents = ReadAll(*store_);
    error_ = contents.status();
    if (contents.ok()) found = *std::move(contents);
    return error_.ok();
  }

  FaultyDisk& disk_;
  std::unique_ptr<Store> store_;
  std::mt19937 random_{7};
  Contents acknowledged_;
  Contents attempted_;
  absl::Status error_;
};

using Workload = std::function<void(Host&)>;

struct Start {
  FaultyDisk::Files files;
  Contents contents;
};

Start Prepared(const Workload& workload) {
  FaultyDisk disk;
  Host host(disk, {});
  workload(host);
  EXPECT_EQ(host.Stop(), absl::OkStatus());
  return {disk.files(), host.acknowledged()};
}

struct Trial {
  bool at_write;
  Fault fault;
  // Otherwise only the process ends, and the power goes later.
  bool reboot;
};
constexpr Trial kCutAtSync = {false, Fault::kPowerCut, true};
constexpr Trial kCutAtWrite = {true, Fault::kPowerCut, true};
constexpr Trial kKill = {false, Fault::kPowerCut, false};
constexpr Trial kFailedSync = {false, Fault::kIoError, false};
constexpr Trial kFailedWrite = {true, Fault::kIoError, true};
constexpr Trial kFullDisk = {true, Fault::kNoSpace, false};
constexpr std::array kAllTrials = {kCutAtSync, kCutAtWrite, kKill, kFailedSync, kFailedWrite, kFullDisk};

void ExpectRecovery(FaultyDisk& disk, Host& host, int commits) {
  host.Open();
  host.CommitSome(commits);
  disk.FailNow();
  ASSERT_OK(host.Stop());
  disk.Reboot();
}

// Returns how many places there were to fail at. --gtest_shuffle with --gtest_repeat tries other fates for each.
int FailEverywhere(const Start& start, const Workload& workload, const Trial& trial) {
  const uint64_t seed = GTEST_FLAG_GET(shuffle) ? ::testing::UnitTest::GetInstance()->random_seed() : 0;
  for (int count = 1; !::testing::Test::HasFailure(); count += kStride) {
    SCOPED_TRACE(::testing::Message() << (trial.at_write ? "write " : "sync ") << count << ", fault "
                                      << static_cast<int>(trial.fault) << ", reboot " << trial.reboot);
    FaultyDisk disk(seed * 1000 + count);
    disk.SetFiles(start.files);
    trial.at_write ? disk.FailAtWrite(count, trial.fault) : disk.FailAtSync(count, trial.fault);
    Host host(disk, start.contents);
    workload(host);
    const absl::Status error = host.Stop();
    if (!disk.failed()) {
      EXPECT_EQ(error, absl::OkStatus());
      return count - 1;
    }
    EXPECT_TRUE(error.ok() ||
                (trial.fault == Fault::kNoSpace ? absl::IsResourceExhausted(error) : absl::IsInternal(error)))
        << error;
    trial.reboot ? disk.Reboot() : disk.Recover();
    for (const int commits : {count % 2, 0}) ExpectRecovery(disk, host, commits);
  }
  return 0;
}

void TwoShortRuns(Host& host) {
  for (int run = 0; run < 2; ++run) {
    host.Open();
    host.CommitSome(3);
  }
}

TEST(PowerLoss, DuringCreationAndCommits) {
  for (const Trial& trial : kAllTrials) EXPECT_GT(FailEverywhere({}, TwoShortRuns, trial), 25);
}

// The second Open finds names that the first left unsynced: a parent directory, or the format file.
TEST(PowerLoss, AfterAKilledCreation) {
  bool reached_the_end = false;
  for (int count = 1; !reached_the_end; count += kStride) {
    for (uint64_t seed = 0; seed < 6; ++seed) {
      FaultyDisk disk(seed);
      disk.FailAtSync(count);
      reached_the_end = OpenOn(disk, Mode::kCreateIfMissing).ok();
      disk.Recover();
      ASSERT_OK(OpenOn(disk, Mode::kCreateIfMissing).status());
      disk.Reboot();
      ASSERT_OK(OpenOn(disk, Mode::kMustExist).status()) << "sync " << count;
    }
  }
}

TEST(PowerLoss, DuringRecovery) {
  Start start = Prepared(TwoShortRuns);
  for (auto& [name, contents] : start.files) {
    if (name.find("MANIFEST") != std::string::npos) contents += "a garbled tail, as a power cut leaves";
  }
  start.files[NamesEndingIn(start.files, ".log").back()] += std::string(40000, 'g');
  for (const Trial& trial : kAllTrials) EXPECT_GT(FailEverywhere(start, TwoShortRuns, trial), 20);
}

void FillTheLog(Host& host) {
  host.Open();
  host.Commit(One(Family::kPods, "k0", "flushed"));
  for (const RecordBatch& batch : EnoughToFlush()) host.Commit(batch);
}

TEST(PowerLoss, DuringTheFlushAtClose) {
  const Start start = Prepared([](Host& host) { host.Open(); });
  for (const Trial& trial : {kCutAtSync, kFullDisk}) EXPECT_GT(FailEverywhere(start, FillTheLog, trial), 15);
}

TEST(PowerLoss, DuringFlushAndCompactionBesideCommits) {
  const Start start = Prepared([](Host& host) {
    for (int table = 0; table < 3; ++table) FillTheLog(host);
  });
  // The fourth table of each of three families starts a compaction.
  const auto workload = [](Host& host) {
    FillTheLog(host);
    host.CommitSome(3);
    host.Await([](const auto& files) { return NamesEndingIn(files, ".sst").size() == 3; });
    host.CommitSome(1);
  };
  for (const Trial& trial : {kCutAtSync, kFailedSync, kFullDisk}) EXPECT_GT(FailEverywhere(start, workload, trial), 25);
}

TEST(PowerLoss, ACopyAppearsWholeOrNotAtAll) {
  const Start start = Prepared(TwoShortRuns);
  for (int count = 1;; ++count) {
    FaultyDisk disk(count);
    disk.SetFiles(start.files);
    disk.FailAtSync(count);
    const absl::Status copied = Copy(*OpenOn(disk, Mode::kReadOnly).value(), "/backup", {});
    disk.Reboot();
    const StoreOptions backup = {.directory = "/backup", .mode = Mode::kReadOnly, .file_system = disk.file_system()};
    if (!copied.ok() && absl::IsNotFound(OpenStore(backup).status())) {
      ASSERT_OK(Copy(*OpenOn(disk, Mode::kReadOnly).value(), "/backup", {}));
    }
    ASSERT_TRUE(ReadAll(*OpenStore(backup).value()).value() == start.contents) << count;
    if (copied.ok()) break;
  }
}

TEST(PowerLoss, AReplacedBackupIsTheOldOneOrTheNew) {
  FaultyDisk first;
  auto store = OpenOn(first, Mode::kCreateIfMissing).value();
  std::mt19937 random(1);
  ASSERT_OK(store->Commit(One(Family::kPods, "gone", "1")));
  ASSERT_OK(Copy(*store, "/backup", {}, CopyKind::kBackup));
  const Contents before = ReadAll(*store).value();
  RecordBatch change = RandomBatch(random);
  change.Delete(Family::kPods, "gone");
  ASSERT_OK(store->RaiseFormat(2));
  ASSERT_OK(store->Commit(change));
  store.reset();

  for (int count = 1;; ++count) {
    FaultyDisk disk(count);
    disk.SetFiles(first.files());
    const auto replace = [&] {
      return OpenOn(disk, Mode::kReadOnly)
          .value()
          ->TakeSnapshot()
          .value()
          ->CopyTo("/backup", {}, CopyKind::kBackup, [](const Reader&) { return absl::OkStatus(); });
    };
    const StoreOptions backup = {.directory = "/backup", .mode = Mode::kReadOnly, .file_system = disk.file_system()};
    disk.FailAtSync(count);
    const absl::Status replaced = replace();
    disk.Reboot();
    const Contents found = ReadAll(*OpenStore(backup).value()).value();
    ASSERT_TRUE(found == After(before, change) || (!replaced.ok() && found == before)) << count;
    ASSERT_OK(replace());
    ASSERT_TRUE(ReadAll(*OpenStore(backup).value()).value() == After(before, change)) << count;
    ASSERT_EQ(OpenStore(backup).value()->format_version(), 2);
    if (replaced.ok()) break;
  }
}

TEST(PowerLoss, NoCommitOutlastsTheRaisedFormatThatItNeeds) {
  const Start start = Prepared(TwoShortRuns);
  bool reached_the_end = false;
  for (int count = 1; !reached_the_end; ++count) {
    for (uint64_t seed = 0; seed < (count < 5 ? 12U : 1U); ++seed) {
      FaultyDisk disk(seed);
      disk.SetFiles(start.files);
      auto store = OpenOn(disk, Mode::kMustExist).value();
      disk.FailAtSync(count);
      const bool raised = store->RaiseFormat(2).ok();
      reached_the_end = store->Commit(One(Family::kPods, "needs-2", "")).ok();
      store.reset();
      disk.Reboot();
      store = OpenOn(disk, Mode::kMustExist).value();
      EXPECT_TRUE(raised ? store->format_version() == 2 : !store->Get(Family::kPods, "needs-2").value()) << count;
      ASSERT_OK(store->RaiseFormat(2));
    }
  }
}

TEST(PowerLoss, AGarbledLastRecordIsDamageOnlyIfItWasAcknowledged) {
  FaultyDisk disk;
  auto store = OpenOn(disk, Mode::kCreateIfMissing).value();
  ASSERT_OK(store->Commit(One(Family::kPods, "a", "1")));
  const std::string earlier_mark = disk.files()["/state/berth.mark"];
  ASSERT_OK(store->Commit(One(Family::kPods, "b", "2")));
  store.reset();
  FaultyDisk::Files files = disk.files();
  files[NamesEndingIn(files, ".log").back()].back() ^= 1;
  disk.SetFiles(files);
  EXPECT_THAT(OpenOn(disk, Mode::kMustExist).status().ToString(), HasSubstr("commit 2 was acknowledged"));

  files["/state/berth.mark"] = earlier_mark;
  disk.SetFiles(files);
  ASSERT_OK(OpenOn(disk, Mode::kMustExist).value()->Commit(One(Family::kPods, "c", "3")));
  EXPECT_EQ(ReadAll(*OpenOn(disk, Mode::kReadOnly).value()).value(), (Contents{{"pods/a", "1"}, {"pods/c", "3"}}));
}

TEST(FailedWrite, StopsTheStoreUntilItIsReopened) {
  FaultyDisk disk;
  auto store = OpenOn(disk, Mode::kCreateIfMissing).value();
  ASSERT_OK(store->Commit(One(Family::kPods, "a", "1")));
  disk.FailAtSync(1, Fault::kIoError);
  const absl::Status error = store->Commit(One(Family::kPods, "b", "2"));
  ASSERT_TRUE(absl::IsInternal(error));
  disk.Recover();
  EXPECT_EQ(store->Commit(One(Family::kPods, "c", "3")), error);
  EXPECT_EQ(store->Get(Family::kPods, "a").status(), error);
  EXPECT_EQ(ReadAll(*store).status(), error);
}

TEST(FullDisk, LosesNothingStillReadsAndWorksOnceThereIsRoom) {
  const Start start = Prepared(TwoShortRuns);
  FaultyDisk disk;
  disk.SetFiles(start.files);
  disk.FailNow(Fault::kNoSpace);
  const absl::Status error = OpenOn(disk, Mode::kMustExist).value()->Commit(One(Family::kPods, "a", "1"));
  EXPECT_TRUE(absl::IsResourceExhausted(error));
  EXPECT_THAT(error.ToString(), HasSubstr("no space"));
  EXPECT_TRUE(ReadAll(*OpenOn(disk, Mode::kReadOnly).value()).value() == start.contents);
  disk.Recover();
  ASSERT_OK(OpenOn(disk, Mode::kMustExist).value()->Commit(One(Family::kPods, "a", "1")));
}

}  // namespace
}  // namespace berth::storage
