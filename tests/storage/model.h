// What a store should hold, kept in a plain map; and what the storage tests share.
#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <map>
#include <random>
#include <sstream>
#include <string>

#include "schema/base/status_macros.h"
#include "storage/rocks/open.h"
#include "tests/support/faulty_disk.h"

#define ASSERT_OK(status) ASSERT_EQ((status), absl::OkStatus())

namespace berth::storage {

using test::FaultyDisk;
using ::testing::HasSubstr;

// Opening a store is many times slower under AddressSanitizer, so there the exhaustive tests take a sample.
#ifdef BERTH_SANITIZED
inline constexpr int kStride = 7;
#else
inline constexpr int kStride = 1;
#endif

// By "family/key".
using Contents = std::map<std::string, std::string>;

inline Contents After(Contents contents, const RecordBatch& batch) {
  for (size_t i = 0; i < batch.size(); ++i) {
    const std::string name = std::string(NameOf(batch[i].family)) + "/" + std::string(batch[i].key);
    if (const RecordValue value = batch[i].value) {
      contents[name] = *value;
    } else {
      contents.erase(name);
    }
  }
  return contents;
}

inline absl::StatusOr<Contents> ReadAll(const Reader& store) {
  RecordBatch all;
  for (size_t number = 0; number < kFamilyCount; ++number) {
    const auto family = static_cast<Family>(number);
    BERTH_RETURN_IF_ERROR(store.Scan(family, "", [&](std::string_view key, std::string_view value) {
      all.Put(family, key, value);
      return absl::OkStatus();
    }));
  }
  return After({}, all);
}

inline absl::Status Verify(const Store& store) { return store.TakeSnapshot().value()->Verify(); }

inline absl::Status Copy(const Store& store, const std::string& directory, const RecordBatch& amendments = {},
                         CopyKind kind = CopyKind::kStore) {
  return store.TakeSnapshot().value()->CopyTo(directory, amendments, kind);
}

inline RecordBatch One(Family family, std::string_view key, std::string_view value) {
  RecordBatch batch;
  batch.Put(family, key, value);
  return batch;
}

// Together these pass a small store's limit on its logs, so that the next commit or closing flushes. They leave little
// in the tables.
inline std::vector<RecordBatch> EnoughToFlush() {
  RecordBatch last = One(Family::kManifests, "rest", std::string(100000, 'x'));
  last.Delete(Family::kManifests, "bulk");
  return {One(Family::kManifests, "bulk", std::string(950000, 'x')), last};
}

// Puts and deletes on few keys, so that they collide. Now and then a value spans blocks of the log.
inline RecordBatch RandomBatch(std::mt19937& random) {
  constexpr std::array kFamilies = {Family::kDefault, Family::kPods, Family::kAssumed, Family::kManifests};
  RecordBatch batch;
  for (size_t left = random() % 8; left > 0; --left) {
    const Family family = kFamilies.at(random() % kFamilies.size());
    const std::string key = "k" + std::to_string(random() % 6);
    if (random() % 3 == 0) {
      batch.Delete(family, key);
    } else {
      batch.Put(family, key, std::string(random() % (random() % 16 == 0 ? 70000 : 700), static_cast<char>(random())));
    }
  }
  batch.Put(Family::kHistory, std::to_string(random()), "no two batches leave the same contents");
  return batch;
}

inline absl::StatusOr<std::unique_ptr<Store>> OpenOn(const FaultyDisk& disk, Mode mode) {
  return OpenStore(
      {.directory = "/state", .mode = mode, .file_system = disk.file_system(), .clock = FaultyDisk::clock()});
}

// Opens, commits and closes.
inline absl::Status CommitTo(const StoreOptions& options, const std::vector<RecordBatch>& batches, Contents& model) {
  BERTH_ASSIGN_OR_RETURN(const auto store, OpenStore(options));
  for (const RecordBatch& batch : batches) {
    BERTH_RETURN_IF_ERROR(store->Commit(batch));
    model = After(std::move(model), batch);
  }
  return absl::OkStatus();
}

inline std::vector<std::string> NamesEndingIn(const FaultyDisk::Files& files, std::string_view suffix) {
  std::vector<std::string> names;
  for (const auto& [name, contents] : files) {
    if (name.ends_with(suffix)) names.push_back(name);
  }
  return names;
}

// A directory on the real disk.
class Scratch {
 public:
  Scratch() { EXPECT_NE(mkdtemp(path_.data()), nullptr); }
  ~Scratch() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

  const std::string& path() const { return path_; }
  std::string operator/(const std::string& name) const { return path_ + "/" + name; }
  StoreOptions options(Mode mode = Mode::kCreateIfMissing) const { return {.directory = path_, .mode = mode}; }

  // By name.
  FaultyDisk::Files files() const {
    FaultyDisk::Files files;
    for (const auto& entry : std::filesystem::directory_iterator(path_)) {
      files[entry.path().filename()] = (std::ostringstream() << std::ifstream(entry.path()).rdbuf()).str();
    }
    return files;
  }
  void Write(const std::string& name, const std::string& contents) const { std::ofstream(*this / name) << contents; }

 private:
  std::string path_ = ::testing::TempDir() + "berth-XXXXXX";
};

}  // namespace berth::storage
