// One open RocksDB, in berth's terms.
#pragma once

#include <rocksdb/db.h>

#include <atomic>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "storage/files/directory.h"
#include "storage/integrity/ledger.h"
#include "storage/rocks/environment.h"
#include "storage/store.h"

namespace berth::storage {

// RocksDB is not written for exceptions: after one has passed through it, as when memory runs out, its locks and queues
// may be in any state. The database is then broken. Every later call fails, and it is abandoned instead of closed,
// which leaves its memory and its file descriptors taken.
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
  absl::StatusOr<Pin> PinLatest() const;
  absl::StatusOr<Ledger> ReadLedger() const;
  // Opens each table by name, so it fails if a live writer has deleted one.
  absl::Status VerifyTables() const;

  // Writes `batch` and `ledger` together, having advanced the ledger's tallies. Returns the size in bytes. Without
  // `sync` nothing is logged, and the batch lasts only after Flush.
  absl::StatusOr<size_t> Write(const RecordBatch& batch, Ledger& ledger, bool sync);
  // Moves what the logs hold into tables. It first waits for the flush before it, which bounds the memory in use.
  absl::Status Flush(bool wait);

 private:
  class FailureListener;

  Database(const Directory& directory, const BadTails& bad_tails);
  // Every call into RocksDB goes through this.
  absl::Status Call(absl::FunctionRef<rocksdb::Status()> call) const;
  // For calls that open files. Blames an I/O error, if there was one, for what RocksDB calls corruption.
  absl::Status CallOnFiles(absl::FunctionRef<rocksdb::Status()> call) const;
  absl::Status CheckBackgroundWork() const;
  bool TryToClose();

  rocksdb::ColumnFamilyHandle* HandleOf(Family family) const { return families_[static_cast<size_t>(family)]; }

  Directory directory_;
  std::unique_ptr<Environment> environment_;
  std::shared_ptr<FailureListener> listener_;
  std::unique_ptr<rocksdb::DB> db_;
  std::vector<rocksdb::ColumnFamilyHandle*> families_;
  // Why it is broken, or null.
  mutable std::atomic<const char*> broken_ = nullptr;
};

}  // namespace berth::storage
