// The high-water mark: a commit number, kept outside RocksDB, that the store is known to have synced. RocksDB opens
// without an error when the end of its log is gone. If the store then ends below the mark, an acknowledged commit was
// lost; otherwise what is gone was only a write that a power cut interrupted.
#pragma once

#include <cstdint>
#include <memory>

#include "storage/files/directory.h"

namespace berth::storage {

// The file has two slots. Only one is written between syncs, so a power cut can spoil only that one.
class Mark {
 public:
  static absl::Status Create(const Directory& directory, uint64_t commit);
  static absl::StatusOr<Mark> Read(const Directory& directory);

  uint64_t commit() const { return commit_; }

  absl::Status OpenForWriting();
  // `commit` must be on disk already.
  absl::Status Advance(uint64_t commit);
  absl::Status Sync();

 private:
  explicit Mark(Directory directory) : directory_(std::move(directory)) {}

  Directory directory_;
  std::unique_ptr<rocksdb::FSRandomRWFile> file_;
  uint64_t commit_ = 0;
  size_t spare_slot_ = 0;
  int unsynced_writes_ = 0;
};

}  // namespace berth::storage
