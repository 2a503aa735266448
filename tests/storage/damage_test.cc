// Each file flipped, cut or deleted: what Open says, and what Salvage saves.
#include <bit>
#include <functional>

#include "storage/files/bytes.h"
#include "storage/repair/salvage.h"
#include "tests/storage/model.h"

namespace berth::storage {
namespace {

using ::testing::Contains;
using ::testing::ElementsAre;

// Two generations of tables, and two logs. No key gets a second value, so whatever is salvaged must be exact.
class Damage : public ::testing::Test {
 protected:
  Damage() {
    std::mt19937 random(3);
    for (int run = 0; run < 4; ++run) {
      std::vector<RecordBatch> batches(3);
      for (RecordBatch& batch : batches) {
        for (int i = 0; i < (run == 0 ? 40 : 2); ++i) {
          batch.Put(Family::kPods, std::to_string(random()), std::string(600, static_cast<char>(random())));
        }
        batch.Put(Family::kManifests, std::to_string(random()), "text");
      }
      if (run < 2) std::ranges::copy(EnoughToFlush(), std::back_inserter(batches));
      EXPECT_EQ(CommitTo(scratch_.options(), batches, model_), absl::OkStatus());
    }
    files_ = scratch_.files();
  }

  using Check = std::function<void(const std::string& name, const FaultyDisk::Files& damaged)>;

  void DamageEachFile(size_t places, const Check& check) const {
    for (const auto& [name, contents] : files_) {
      FaultyDisk::Files damaged = files_;
      damaged.erase(name);
      SCOPED_TRACE(name);
      check(name, damaged);
      // Closer together towards the end, where a table has its index and a log its newest records.
      for (size_t back = 1; back <= contents.size() && !HasFailure(); back += 1 + back * 8 * kStride / places) {
        const size_t offset = contents.size() - back;
        SCOPED_TRACE(offset);
        damaged[name] = contents.substr(0, offset);
        check(name, damaged);
        damaged[name] = contents;
        damaged[name][offset] ^= static_cast<char>(1 << offset % 8);
        check(name, damaged);
      }
    }
  }

  // Returns the losses.
  std::vector<std::string> SalvageFrom(const FaultyDisk::Files& files, Contents& saved) const {
    const Scratch damaged;
    for (const auto& [name, contents] : files) damaged.Write(name, contents);
    const Salvaged salvaged = Salvage(damaged.path()).value();
    EXPECT_TRUE(damaged.files() == files);
    saved = ReadAll(*salvaged.store).value();
    EXPECT_TRUE(std::ranges::includes(model_, saved));
    return salvaged.losses;
  }

  Scratch scratch_;
  Contents model_;
  FaultyDisk::Files files_;
};

void Mount(const FaultyDisk::Files& files, FaultyDisk& disk) {
  FaultyDisk::Files by_path;
  for (const auto& [name, contents] : files) by_path["/state/" + name] = contents;
  disk.SetFiles(by_path);
}

void ExpectReport(const absl::Status& status, const std::string& name) {
  EXPECT_TRUE(absl::IsDataLoss(status)) << status;
  EXPECT_THAT(status.ToString(), HasSubstr("berth repair"));
  // Nothing lists the newest log, so its name goes with it.
  EXPECT_THAT(status.ToString(), ::testing::AnyOf(HasSubstr(name.starts_with("MANIFEST") ? "MANIFEST" : name),
                                                  HasSubstr(name.ends_with(".log") ? "a log is missing" : name)));
}

TEST_F(Damage, EverythingIsThereOrOpenFailsAndChangesNothing) {
  int refused = 0;
  DamageEachFile(40, [&](const std::string& name, const FaultyDisk::Files& damaged) {
    FaultyDisk disk;
    Mount(damaged, disk);
    const auto store = OpenOn(disk, Mode::kCreateIfMissing);
    if (store.ok()) {
      const absl::StatusOr<Contents> found = ReadAll(**store);
      ASSERT_OK(found.status());
      EXPECT_TRUE(*found == model_);
      ASSERT_OK((*store)->Commit(One(Family::kPods, "new", "pod")));
      return;
    }
    ++refused;
    ExpectReport(store.status(), name);
    // A reader finds a bad block only when it gets there.
    const auto reader = OpenOn(disk, Mode::kReadOnly);
    const absl::Status verified = reader.ok() ? Verify(**reader) : reader.status();
    verified.ok() ? ADD_FAILURE() << "Verify missed it" : ExpectReport(verified, name);
    EXPECT_EQ(disk.changes(), 0);
  });
  EXPECT_GT(refused, 300 / kStride);
}

TEST_F(Damage, InATablesFooterIsFound) {
  const std::string table = NamesEndingIn(files_, ".sst").front();
  // Format 5 becomes format 1, which compresses differently. No block's checksum covers this.
  files_[table][files_[table].size() - 12] ^= 4;
  FaultyDisk disk;
  Mount(files_, disk);
  ExpectReport(OpenOn(disk, Mode::kMustExist).status(), table);
}

TEST_F(Damage, InTheMiddleOfALogShowsEvenIfTheMarkIsBehind) {
  const Scratch fresh;
  ASSERT_OK(OpenStore(fresh.options()).status());
  files_["berth.mark"] = fresh.files()["berth.mark"];
  const std::string log = NamesEndingIn(files_, ".log").back();
  files_[log][files_[log].size() / 2] ^= 1;
  FaultyDisk disk;
  Mount(files_, disk);
  EXPECT_THAT(OpenOn(disk, Mode::kMustExist).status().ToString(), HasSubstr(log + " is unreadable from byte"));
}

TEST_F(Damage, APassingIoErrorIsNotDamage) {
  for (const Mode mode : {Mode::kReadOnly, Mode::kMustExist}) {
    int refused = 0;
    for (int count = 1;; count += kStride) {
      FaultyDisk disk;
      Mount(files_, disk);
      disk.FailAtRead(count);
      const auto use = [&]() -> absl::Status {
        BERTH_ASSIGN_OR_RETURN(const auto store, OpenOn(disk, mode));
        BERTH_ASSIGN_OR_RETURN(const Contents found, ReadAll(*store));
        EXPECT_TRUE(found == model_) << count;
        return mode == Mode::kReadOnly ? Verify(*store) : store->Commit(One(Family::kPods, "new", "pod"));
      };
      const absl::Status status = use();
      if (!disk.failed()) break;
      refused += status.ok() ? 0 : 1;
      ASSERT_TRUE(status.ok() || absl::IsInternal(status)) << count << ": " << status;
      ASSERT_OK(OpenOn(disk, Mode::kMustExist).status()) << count;
    }
    EXPECT_GT(refused, 30 / kStride);
  }
}

TEST_F(Damage, ASoundRecordOfANewerTypeIsNotATornTail) {
  // A record that turns on compression: its checksum, a size of 4, the type 9, and the kind of compression.
  const std::string typed("\x09\x07\0\0\0", 5);
  const uint32_t checksum = std::rotr(Crc32c(typed), 15) + 0xa282ead8;
  const std::string log = NamesEndingIn(files_, ".log").back();
  files_[log] += BytesOf(checksum) + BytesOf(uint16_t{4}) + typed;
  FaultyDisk disk;
  Mount(files_, disk);
  const absl::Status status = OpenOn(disk, Mode::kMustExist).status();
  EXPECT_TRUE(absl::IsUnimplemented(status)) << status;
  EXPECT_THAT(status.ToString(), HasSubstr(log));
}

TEST_F(Damage, SalvageStepsOverAnUnreadableSectorOfALog) {
  const std::string log = NamesEndingIn(files_, ".log").back();
  FaultyDisk disk;
  Mount(files_, disk);
  disk.SpoilSector("/state/" + log, files_[log].size() / 2);
  const Salvaged salvaged = Salvage("/state", disk.file_system()).value();
  EXPECT_THAT(salvaged.losses, Contains("commit 15 is lost"));
  EXPECT_EQ(ReadAll(*salvaged.store).value().size(), model_.size() - 3);
}

TEST_F(Damage, SalvageNeverLosesInSilence) {
  DamageEachFile(4, [&](const std::string& name, const FaultyDisk::Files& damaged) {
    Contents saved;
    const std::vector<std::string> losses = SalvageFrom(damaged, saved);
    if (saved == model_) return;
    EXPECT_THAT(losses, Contains(HasSubstr("lost")));
    EXPECT_TRUE(name.ends_with(".sst") || name.ends_with(".log")) << "only these hold records";
  });
}

TEST_F(Damage, SalvageOfASoundStoreLosesNothing) {
  Contents saved;
  EXPECT_THAT(SalvageFrom(files_, saved), ElementsAre());
  EXPECT_TRUE(saved == model_);
}

TEST_F(Damage, SalvageStepsOverABadCommit) {
  const std::string log = NamesEndingIn(files_, ".log").back();
  files_[log][files_[log].size() / 2] ^= 1;
  Contents saved;
  EXPECT_THAT(SalvageFrom(files_, saved),
              ElementsAre(HasSubstr(log), "commit 15 is lost", HasSubstr("default: 1 of the 16 commits"),
                          HasSubstr("pods: 1 of the 12 commits"), HasSubstr("manifests: 1 of the 16 commits")));
  EXPECT_EQ(saved.size(), model_.size() - 3);
}

TEST_F(Damage, SalvageCountsLostCommitsAgainstTheMark) {
  files_.erase(NamesEndingIn(files_, ".log").back());
  Contents saved;
  EXPECT_THAT(SalvageFrom(files_, saved), ElementsAre("commits 14 to 16 are lost"));
}

TEST_F(Damage, SalvageStepsOverABadBlock) {
  const auto size_of = [&](const std::string& name) { return files_[name].size(); };
  const std::string table = std::ranges::max(NamesEndingIn(files_, ".sst"), {}, size_of);
  files_[table][(files_[table].size() - 1000) / 2] ^= 1;
  Contents saved;
  EXPECT_THAT(SalvageFrom(files_, saved), ElementsAre(::testing::AllOf(HasSubstr("pods: lost"), HasSubstr(table))));
  // A block holds 28 of these.
  EXPECT_THAT(model_.size() - saved.size(), ::testing::AllOf(::testing::Gt(20), ::testing::Le(28)));
}

}  // namespace
}  // namespace berth::storage
