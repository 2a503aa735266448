// One bad block in a store that has several levels, and several tables in each.
#include <rocksdb/db.h>

#include <functional>

#include "storage/repair/salvage.h"
#include "storage/rocks/tuning.h"
#include "tests/storage/model.h"

namespace berth::storage {
namespace {

constexpr int kLevelKeys = 480;
// Of the values below, in a block of 16 KiB.
constexpr size_t kRecordsPerBlock = 17;

std::string LevelKey(int number) { return "p" + std::to_string(1000 + number); }

class Levels : public ::testing::Test {
 protected:
  struct Table {
    std::string path;
    int level;
    uint64_t data_size;
  };

  // Level 2 has every key. Level 1 changes every third, and level 0 changes every seventh.
  void SetUp() override {
    std::mt19937 random(11);
    FaultyDisk disk;
    for (const auto& [level, step] : {std::pair(2, 1), std::pair(1, 3), std::pair(0, 7)}) {
      RecordBatch batch;
      for (int i = 0; i < kLevelKeys; i += step) {
        std::string value(1000, ' ');
        std::ranges::generate(value, std::ref(random));
        level < 2 && i % 10 == 0 ? batch.Delete(Family::kPods, LevelKey(i))
                                 : batch.Put(Family::kPods, LevelKey(i), value);
      }
      ASSERT_OK(OpenOn(disk, Mode::kCreateIfMissing).value()->Commit(batch));
      model_ = After(std::move(model_), batch);
      MoveLogsToLevel(disk, level);
    }
    files_ = disk.files();
    for (const int level : {1, 2}) ASSERT_GE(std::ranges::count(tables_, level, &Table::level), 3);
    ASSERT_EQ(std::ranges::count(tables_, 0, &Table::level), 1);
  }

  // A store would need hundreds of megabytes to get this shape by itself.
  void MoveLogsToLevel(const FaultyDisk& disk, int level) {
    const auto env = rocksdb::NewCompositeEnv(disk.file_system());
    rocksdb::DBOptions options = DatabaseOptions();
    options.env = env.get();
    auto descriptors = FamilyDescriptors();
    for (auto& family : descriptors) family.options.disable_auto_compactions = true;
    std::vector<rocksdb::ColumnFamilyHandle*> families;
    std::unique_ptr<rocksdb::DB> db;
    ASSERT_TRUE(OpenRocksDb(options, "/state", descriptors, /*read_only=*/false, families, db).ok());
    rocksdb::ColumnFamilyHandle* const pods = families[static_cast<size_t>(Family::kPods)];

    rocksdb::ColumnFamilyMetaData shape;
    db->GetColumnFamilyMetaData(pods, &shape);
    if (level > 0) {
      rocksdb::CompactionOptions small_tables;
      small_tables.compression = rocksdb::kLZ4Compression;
      small_tables.output_file_size_limit = level == 1 ? 40000 : 120000;
      EXPECT_TRUE(db->CompactFiles(small_tables, pods, {shape.levels[0].files.at(0).name}, level).ok());
    }
    db->GetColumnFamilyMetaData(pods, &shape);
    rocksdb::TablePropertiesCollection properties;
    EXPECT_TRUE(db->GetPropertiesOfAllTables(pods, &properties).ok());
    for (const auto& file : shape.levels[level].files) {
      const std::string path = "/state/" + file.relative_filename;
      tables_.push_back({path, level, properties.at(path)->data_size});
    }
    for (rocksdb::ColumnFamilyHandle* family : families) db->DestroyColumnFamilyHandle(family);
  }

  // Calls `check` with a place in the first, a middle and the last block of each table.
  void ForEachBlock(const std::function<void(const std::string& path, uint64_t offset)>& check) const {
    for (const Table& table : tables_) {
      for (const uint64_t offset : {uint64_t{200}, table.data_size / 2, table.data_size - 600}) {
        SCOPED_TRACE(::testing::Message() << table.path << " of level " << table.level << " at " << offset);
        check(table.path, offset);
        if (HasFailure()) return;
      }
    }
  }

  void MountFlipped(FaultyDisk& disk, const std::string& path, uint64_t offset) const {
    FaultyDisk::Files files = files_;
    files[path][offset] ^= 1;
    disk.SetFiles(files);
  }

  // Each read must fail with `code`, or give exactly what was committed.
  void ExpectRightOrFailed(const Reader& reader, absl::StatusCode code) const {
    EXPECT_EQ(ReadAll(reader).status().code(), code);
    int right = 0;
    for (int tens = 0; tens < kLevelKeys; tens += 10) {
      for (const std::string& prefix : {LevelKey(tens).substr(0, 4), LevelKey(tens).substr(0, 3)}) {
        if (prefix.size() == 3 && tens % 100 != 0) continue;
        Contents seen;
        const absl::Status status =
            reader.Scan(Family::kPods, prefix, [&](std::string_view key, std::string_view value) {
              seen["pods/" + std::string(key)] = value;
              return absl::OkStatus();
            });
        const Contents expected(model_.lower_bound("pods/" + prefix), model_.lower_bound("pods/" + prefix + "~"));
        EXPECT_TRUE(status.ok() ? seen == expected : status.code() == code && std::ranges::includes(expected, seen))
            << prefix;
        right += status.ok() ? 1 : 0;
      }
    }
    EXPECT_GT(right, 20);
    for (int i = 0; i < kLevelKeys; ++i) {
      const auto found = reader.Get(Family::kPods, LevelKey(i));
      const auto known = model_.find("pods/" + LevelKey(i));
      const auto expected = known == model_.end() ? std::nullopt : std::optional(known->second);
      EXPECT_TRUE(found.ok() ? *found == expected : found.status().code() == code) << i;
    }
  }

  void ExpectSalvageLosesAtMost(size_t blocks, const FaultyDisk& disk, const std::string& path) const {
    const Salvaged salvaged = Salvage("/state", disk.file_system()).value();
    EXPECT_THAT(salvaged.losses, ::testing::Contains(HasSubstr("lost a block of " + path.substr(path.rfind('/') + 1))));
    const Contents saved = ReadAll(*salvaged.store).value();
    size_t wrong = 0;
    for (const auto& [key, value] : model_) wrong += saved.contains(key) && saved.at(key) == value ? 0 : 1;
    EXPECT_LE(wrong, blocks * kRecordsPerBlock);
    // A block of an upper level also holds a few deletions.
    EXPECT_LE(std::ranges::count_if(saved, [&](const auto& record) { return !model_.contains(record.first); }),
              4 * blocks);
  }

  Contents model_;
  FaultyDisk::Files files_;
  std::vector<Table> tables_;
};

TEST_F(Levels, ASoundStoreIsReadAndSalvagedWhole) {
  FaultyDisk disk;
  disk.SetFiles(files_);
  EXPECT_TRUE(ReadAll(*OpenOn(disk, Mode::kReadOnly).value()).value() == model_);
  const Salvaged salvaged = Salvage("/state", disk.file_system()).value();
  EXPECT_THAT(salvaged.losses, ::testing::IsEmpty());
  EXPECT_TRUE(ReadAll(*salvaged.store).value() == model_);
}

TEST_F(Levels, NoReadIsSilentlyShortAfterAFlippedBit) {
  size_t opened = 0;
  ForEachBlock([&](const std::string& path, uint64_t offset) {
    FaultyDisk disk;
    MountFlipped(disk, path, offset);
    EXPECT_TRUE(absl::IsDataLoss(OpenOn(disk, Mode::kMustExist).status()));
    // The first block of a level holds a part of the tally, which is read when the store opens.
    const auto store = OpenOn(disk, Mode::kReadOnly);
    if (absl::IsDataLoss(store.status())) return;
    ++opened;
    ExpectRightOrFailed(*store.value(), absl::StatusCode::kDataLoss);
    EXPECT_TRUE(absl::IsDataLoss(Verify(**store)));
    EXPECT_TRUE(absl::IsDataLoss(Copy(**store, "/backup")));
    EXPECT_TRUE(absl::IsNotFound(OpenStore({"/backup", Mode::kReadOnly, "", disk.file_system()}).status()));
  });
  EXPECT_GE(opened, 3 * tables_.size() - 4);
}

TEST_F(Levels, NoReadIsSilentlyShortWhenASectorFailsUnderAWriter) {
  ForEachBlock([&](const std::string& path, uint64_t offset) {
    FaultyDisk disk;
    disk.SetFiles(files_);
    const auto store = OpenOn(disk, Mode::kMustExist).value();
    ASSERT_OK(store->Commit(One(Family::kNodes, "a", "1")));
    disk.SpoilSector(path, offset);
    const auto snapshot = store->TakeSnapshot().value();
    EXPECT_TRUE(absl::IsInternal(snapshot->Verify()));
    // RocksDB may still have a level's first block in its cache, and then the answer is right.
    if (const auto all = ReadAll(*snapshot); all.ok()) {
      EXPECT_TRUE(*all == After(model_, One(Family::kNodes, "a", "1")));
    } else {
      ExpectRightOrFailed(*snapshot, absl::StatusCode::kInternal);
    }
  });
}

TEST_F(Levels, SalvageLosesOnlyTheBlockWithAFlippedBit) {
  ForEachBlock([&](const std::string& path, uint64_t offset) {
    FaultyDisk disk;
    MountFlipped(disk, path, offset);
    ExpectSalvageLosesAtMost(1, disk, path);
  });
}

TEST_F(Levels, SalvageLosesOnlyTheBlockWithAnUnreadableSector) {
  ForEachBlock([&](const std::string& path, uint64_t offset) {
    FaultyDisk disk;
    disk.SetFiles(files_);
    disk.SpoilSector(path, offset);
    ExpectSalvageLosesAtMost(1, disk, path);
  });
}

TEST_F(Levels, SalvageStepsOverAdjacentBadBlocksEvenWithoutAListOfTables) {
  const std::string& path = tables_[1].path;
  for (const uint64_t offset : {200, 20000, 90000}) files_[path][offset] ^= 1;
  for (const bool listed : {true, false}) {
    if (!listed) files_.erase("/state/CURRENT");
    FaultyDisk disk;
    disk.SetFiles(files_);
    ExpectSalvageLosesAtMost(3, disk, path);
  }
}

}  // namespace
}  // namespace berth::storage
