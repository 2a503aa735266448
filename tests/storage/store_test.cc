// What every kind of store does.
#include <atomic>
#include <thread>

#include "storage/repair/salvage.h"
#include "tests/storage/model.h"

namespace berth::storage {
namespace {

class AnyStore : public ::testing::TestWithParam<bool> {
 protected:
  Scratch scratch_;
  std::unique_ptr<Store> store_ = GetParam() ? OpenStore(scratch_.options()).value() : OpenMemoryStore();
};
INSTANTIATE_TEST_SUITE_P(, AnyStore, ::testing::Bool(), [](auto kind) { return kind.param ? "Disk" : "Memory"; });

TEST_P(AnyStore, FollowsTheModel) {
  std::mt19937 random(1);
  Contents model;
  for (uint64_t commit = 1; commit <= 60; ++commit) {
    const RecordBatch batch = RandomBatch(random);
    ASSERT_OK(store_->Commit(batch));
    model = After(model, batch);
    ASSERT_EQ(store_->commit_number(), commit);
    ASSERT_TRUE(ReadAll(*store_).value() == model);
    const auto known = model.find("pods/k0");
    ASSERT_EQ(store_->Get(Family::kPods, "k0").value(),
              known == model.end() ? std::nullopt : std::optional(known->second));
  }
  ASSERT_OK(Verify(*store_));
}

TEST_P(AnyStore, ScansAPrefixInByteOrderWithAlignedValues) {
  RecordBatch batch;
  for (const char* key : {"b/\xff", "a", "b/22", "c", "b/", "b/1"}) batch.Put(Family::kPods, key, key);
  ASSERT_OK(store_->Commit(batch));
  std::string seen;
  ASSERT_OK(store_->Scan(Family::kPods, "b/", [&](std::string_view key, std::string_view value) {
    EXPECT_EQ(reinterpret_cast<uintptr_t>(value.data()) % 8, 0);
    EXPECT_EQ(key, value);
    seen.append(key).append(" ");
    return absl::OkStatus();
  }));
  EXPECT_EQ(seen, "b/ b/1 b/22 b/\xff ");

  int calls = 0;
  const auto stop = [&](std::string_view, std::string_view) { return absl::AbortedError(std::to_string(++calls)); };
  EXPECT_EQ(store_->Scan(Family::kPods, "", stop), absl::AbortedError("1"));
}

TEST_P(AnyStore, KeepsItsOwnKeysToItself) {
  EXPECT_TRUE(absl::IsInvalidArgument(store_->Commit(One(Family::kDefault, ".commit", "x"))));
  EXPECT_TRUE(absl::IsInvalidArgument(store_->Commit(One(Family::kPods, "", "x"))));
  ASSERT_OK(store_->Commit(One(Family::kPods, ".dot", "")));
  EXPECT_EQ(store_->Get(Family::kDefault, ".commit").value(), std::nullopt);
  EXPECT_EQ(ReadAll(*store_).value(), (Contents{{"pods/.dot", ""}}));
}

TEST_P(AnyStore, AnEmptyBatchIsNoCommit) {
  ASSERT_OK(store_->Commit({}));
  EXPECT_EQ(store_->commit_number(), 0);
  EXPECT_EQ(store_->bytes_written(), 0);
}

TEST_P(AnyStore, CopiesItselfWithAmendments) {
  ASSERT_OK(store_->Commit(One(Family::kEffects, "open", "bind")));
  ASSERT_OK(store_->Commit(One(Family::kManifests, "large", std::string(5 << 20, 'x'))));
  RecordBatch amendments = One(Family::kDefault, "epoch", "2");
  amendments.Delete(Family::kEffects, "open");
  const Scratch target;
  ASSERT_OK(Copy(*store_, target / "copy", amendments));
  EXPECT_TRUE(absl::IsAlreadyExists(Copy(*store_, target / "copy", {})));

  const auto copy = OpenStore({.directory = target / "copy"}).value();
  EXPECT_TRUE(ReadAll(*copy).value() == After(ReadAll(*store_).value(), amendments));
  EXPECT_EQ(copy->commit_number(), 3);
  ASSERT_OK(copy->Commit(One(Family::kPods, "a", "b")));
}

TEST_P(AnyStore, EachSnapshotKeepsItsCommit) {
  std::mt19937 random(2);
  Contents model;
  std::vector<std::pair<std::unique_ptr<Snapshot>, Contents>> snapshots;
  for (int commit = 0; commit < 30; ++commit) {
    snapshots.emplace_back(store_->TakeSnapshot().value(), model);
    for (const RecordBatch& batch : commit % 5 == 4 ? EnoughToFlush() : std::vector{RandomBatch(random)}) {
      ASSERT_OK(store_->Commit(batch));
      model = After(std::move(model), batch);
    }
  }
  EXPECT_EQ(snapshots[3].first->commit_number(), 3);
  for (const auto& [snapshot, contents] : snapshots) {
    EXPECT_TRUE(ReadAll(*snapshot).value() == contents);
    EXPECT_EQ(snapshot->Get(Family::kPods, "k0").value().has_value(), contents.contains("pods/k0"));
    EXPECT_EQ(snapshot->Get(Family::kDefault, ".commit").value(), std::nullopt);
  }
}

TEST_P(AnyStore, ASnapshotIsReadCheckedAndCopiedBesideCommits) {
  RecordBatch first;
  for (int i = 0; i < 50; ++i) first.Put(Family::kPods, std::to_string(i), "first");
  ASSERT_OK(store_->Commit(first));
  const auto snapshot = store_->TakeSnapshot().value();
  const Scratch target;
  std::atomic<bool> done = false;
  const std::jthread reader([&] {
    const auto get_again = [&](std::string_view key, std::string_view value) {
      EXPECT_EQ(value, "first");
      EXPECT_EQ(snapshot->Get(Family::kPods, key).value(), "first");
      return absl::OkStatus();
    };
    EXPECT_EQ(snapshot->Scan(Family::kPods, "", get_again), absl::OkStatus());
    EXPECT_EQ(snapshot->Verify(), absl::OkStatus());
    EXPECT_EQ(snapshot->CopyTo(target.path(), {}, CopyKind::kBackup), absl::OkStatus());
    done = true;
  });
  for (int i = 0; !done; ++i) {
    RecordBatch batch = One(Family::kPods, std::to_string(i % 70), std::string(20000, 'x'));
    batch.Delete(Family::kPods, std::to_string((i + 25) % 70));
    ASSERT_OK(store_->Commit(batch));
  }
  EXPECT_TRUE(ReadAll(*OpenStore(target.options(Mode::kReadOnly)).value()).value() == After({}, first));
}

TEST_P(AnyStore, AVisitorsExceptionLeavesTheStoreWorking) {
  ASSERT_OK(store_->Commit(One(Family::kPods, "a", "1")));
  const auto fail = [](std::string_view, std::string_view) -> absl::Status { throw std::bad_alloc(); };
  EXPECT_THROW(store_->Scan(Family::kPods, "", fail).IgnoreError(), std::bad_alloc);
  ASSERT_OK(store_->Commit(One(Family::kPods, "b", "2")));
}

TEST_P(AnyStore, AmendedRecordsLeaveNoByteInACopy) {
  // None of these repeats a run of bytes, so compression would leave each as it is.
  RecordBatch records = One(Family::kManifests, "Secret/qzj-7731", "hunter2-Xw9");
  records.Put(Family::kManifests, "replaced", "0p3n5e5am3");
  records.Put(Family::kManifests, "kept", "visible+text");
  ASSERT_OK(store_->Commit(records));
  RecordBatch amendments = One(Family::kManifests, "replaced", "draft#Vy4");
  amendments.Put(Family::kManifests, "replaced", "blank");
  amendments.Delete(Family::kManifests, "Secret/qzj-7731");
  const Scratch target;
  ASSERT_OK(Copy(*store_, target.path(), amendments));

  std::string bytes;
  for (const auto& [name, contents] : target.files()) bytes += contents;
  EXPECT_NE(bytes.find("visible+text"), std::string::npos);
  for (const char* gone : {"qzj-7731", "hunter2-Xw9", "0p3n5e5am3", "draft#Vy4"}) {
    EXPECT_EQ(bytes.find(gone), std::string::npos) << gone;
  }
}

TEST_P(AnyStore, ABackupIsReadAndRestoredButNotWritten) {
  ASSERT_OK(store_->Commit(One(Family::kPods, "a", "1")));
  const Scratch backup;
  ASSERT_OK(Copy(*store_, backup.path(), {}, CopyKind::kBackup));
  const FaultyDisk::Files before = backup.files();
  // A build that knows nothing of backups reads only these two lines.
  const Scratch plain;
  ASSERT_OK(OpenStore(plain.options()).status());
  EXPECT_THAT(before.at("berth.format"), ::testing::StartsWith(plain.files().at("berth.format")));
  for (const Mode mode : {Mode::kMustExist, Mode::kCreateIfMissing}) {
    const absl::Status status = OpenStore(backup.options(mode)).status();
    EXPECT_TRUE(absl::IsFailedPrecondition(status));
    EXPECT_THAT(status.ToString(), HasSubstr("berth restore"));
  }
  EXPECT_TRUE(backup.files() == before);

  const Scratch restored;
  ASSERT_OK(Copy(*OpenStore(backup.options(Mode::kReadOnly)).value(), restored.path()));
  EXPECT_EQ(ReadAll(*OpenStore(restored.options()).value()).value(), (Contents{{"pods/a", "1"}}));
}

TEST_P(AnyStore, TheFormatOnlyRisesAndCopiesKeepIt) {
  EXPECT_EQ(store_->format_version(), 1);
  const auto before = store_->TakeSnapshot().value();
  EXPECT_TRUE(absl::IsInvalidArgument(store_->RaiseFormat(kFormatVersion + 1)));
  ASSERT_OK(store_->RaiseFormat(2));
  ASSERT_OK(store_->RaiseFormat(1));
  EXPECT_EQ(store_->format_version(), 2);

  const Scratch older;
  const Scratch newer;
  ASSERT_OK(before->CopyTo(older.path(), {}, CopyKind::kStore));
  ASSERT_OK(Copy(*store_, newer.path()));
  for (const auto& [copy, version] : {std::pair(&older, 1U), std::pair(&newer, 2U)}) {
    EXPECT_EQ(OpenStore(copy->options()).value()->format_version(), version);
    EXPECT_EQ(Salvage(copy->path()).value().store->format_version(), version);
  }
}

}  // namespace
}  // namespace berth::storage
