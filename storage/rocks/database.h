// One open RocksDB, in berth's terms.
#pragma once

#include <rocksdb/db.h>

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "storage/files/directory.h"
#include "storage/integrity/ledger.h"
#include "storage/rocks/file_view.h"
#include "storage/store.h"

namespace berth::storage {

class Database {
 public:
  enum class Access {
    kRead,
    kCreate,
    // Keeps the logs that it finds, and begins another.
    kAppend,
    // First moves what the logs hold into tables.
    kRewrite,
  };

  // Keeps one commit readable, and must be destroyed before the Database. Null stands for the latest commit.
  using Pin = std::shared_ptr<const rocksdb::Snapshot>;

  static absl::StatusOr<std::unique_ptr<Database>> Open(const Directory& directory, Access access,
                                                        const BadTails& bad_tails = {});
  ~Database();

  absl::StatusOr<std::optional<std::string>> Get(Family family, std::string_view key, const Pin& at = {}) const;
  absl::Status Scan(Family family, std::string_view prefix, Reader::Visitor visitor, const Pin& at = {}) const;
  Pin PinLatest() const;
  absl::StatusOr<Ledger> ReadLedger() const;
  // Opens each table by name, so another writer can make it fail.
  absl::Status VerifyTables() const;

  // Writes `batch` and `ledger` together, having advanced the ledger's tallies. Returns the size in bytes. Without
  // `sync` nothing is logged, and the batch lasts only after Flush.
  absl::StatusOr<size_t> Write(const RecordBatch& batch, Ledger& ledger, bool sync);
  absl::Status Flush(bool wait);

 private:
  class FailureListener;

  explicit Database(Directory directory) : directory_(std::move(directory)) {}
  rocksdb::ColumnFamilyHandle* HandleOf(Family family) const { return families_[static_cast<size_t>(family)]; }

  Directory directory_;
  std::unique_ptr<rocksdb::Env> files_;
  std::shared_ptr<FailureListener> listener_;
  std::unique_ptr<rocksdb::DB> db_;
  std::vector<rocksdb::ColumnFamilyHandle*> families_;
};

}  // namespace berth::storage
