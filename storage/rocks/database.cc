#include "storage/rocks/database.h"

#include <rocksdb/listener.h>
#include <rocksdb/write_batch.h>

#include <array>
#include <cstddef>
#include <mutex>

#include "schema/base/status_macros.h"
#include "storage/checks.h"
#include "storage/files/bytes.h"
#include "storage/rocks/tuning.h"

namespace berth::storage {
namespace {

std::string_view Aligned(std::string_view value, std::string& buffer) {
  constexpr size_t kAlignment = alignof(std::max_align_t);
  if (reinterpret_cast<uintptr_t>(value.data()) % kAlignment == 0) return value;
  buffer.reserve(2 * kAlignment);  // Moves it to the heap, which is aligned.
  return buffer.assign(value);
}

}  // namespace

// Remembers a failed flush or compaction, and stops RocksDB from resuming after a full disk: what it holds in memory
// may no longer be what a restart would find.
class Database::FailureListener final : public rocksdb::EventListener {
 public:
  void OnBackgroundError(rocksdb::BackgroundErrorReason, rocksdb::Status* error) override {
    const std::lock_guard lock(mutex_);
    if (failure_.ok()) failure_ = *error;
  }
  void OnErrorRecoveryBegin(rocksdb::BackgroundErrorReason, rocksdb::Status, bool* resume) override { *resume = false; }

  rocksdb::Status failure() const {
    const std::lock_guard lock(mutex_);
    return failure_;
  }

 private:
  mutable std::mutex mutex_;
  rocksdb::Status failure_;
};

absl::StatusOr<std::unique_ptr<Database>> Database::Open(const Directory& directory, Access access,
                                                         const BadTails& bad_tails) {
  std::unique_ptr<Database> database(new Database(directory));
  database->files_ = NewFileView(directory, bad_tails);
  database->listener_ = std::make_shared<FailureListener>();

  rocksdb::DBOptions options = DatabaseOptions();
  options.env = database->files_.get();
  options.listeners = {database->listener_};
  // On a store that has lost CURRENT, these would wipe the tables.
  options.create_if_missing = options.create_missing_column_families = access == Access::kCreate;
  options.avoid_flush_during_recovery = access == Access::kAppend;

  std::vector<rocksdb::ColumnFamilyHandle*> families;
  BERTH_RETURN_IF_ERROR(directory.Check(
      OpenRocksDb(options, directory.path(), FamilyDescriptors(), access == Access::kRead, families, database->db_)));
  database->families_ = std::move(families);
  return database;
}

Database::~Database() {
  for (rocksdb::ColumnFamilyHandle* family : families_) db_->DestroyColumnFamilyHandle(family);
}

absl::StatusOr<std::optional<std::string>> Database::Get(Family family, std::string_view key, const Pin& at) const {
  rocksdb::ReadOptions options;
  options.snapshot = at.get();
  std::string value;
  const rocksdb::Status status = db_->Get(options, HandleOf(family), key, &value);
  if (status.IsNotFound()) return std::nullopt;
  BERTH_RETURN_IF_ERROR(directory_.Check(status));
  return value;
}

absl::Status Database::Scan(Family family, std::string_view prefix, Reader::Visitor visitor, const Pin& at) const {
  rocksdb::ReadOptions options;
  options.snapshot = at.get();
  options.fill_cache = false;
  const std::unique_ptr<rocksdb::Iterator> records(db_->NewIterator(options, HandleOf(family)));
  std::string buffer;
  for (records->Seek(prefix); records->Valid() && records->key().starts_with(prefix); records->Next()) {
    const std::string_view key = records->key().ToStringView();
    if (IsOwnKey(family, key)) continue;
    BERTH_RETURN_IF_ERROR(visitor(key, Aligned(records->value().ToStringView(), buffer)));
  }
  // At a bad block the iterator just ends.
  return directory_.Check(records->status());
}

Database::Pin Database::PinLatest() const {
  return {db_->GetSnapshot(), [this](const rocksdb::Snapshot* snapshot) { db_->ReleaseSnapshot(snapshot); }};
}

absl::StatusOr<Ledger> Database::ReadLedger() const {
  BERTH_ASSIGN_OR_RETURN(const auto value, Get(Family::kDefault, kLedgerKey));
  return DecodeLedger(value.value_or("")).value_or(Ledger());
}

absl::Status Database::VerifyTables() const { return directory_.Check(db_->VerifyFileChecksums({})); }

absl::StatusOr<size_t> Database::Write(const RecordBatch& batch, Ledger& ledger, bool sync) {
  BERTH_RETURN_IF_ERROR(directory_.Check(listener_->failure()));
  std::array<bool, kFamilyCount> touched = {true};
  for (size_t i = 0; i < batch.size(); ++i) touched[static_cast<size_t>(batch[i].family)] = true;
  for (size_t family = 0; family < kFamilyCount; ++family) ledger.tallies[family] += touched[family] ? 1 : 0;

  // Adding to a WriteBatch fails only for sizes that a RecordBatch cannot hold.
  rocksdb::WriteBatch out(batch.byte_size() + 8 * batch.size() + 512);
  out.Put(kLedgerKey, BytesOf(ledger));
  for (size_t family = 0; family < kFamilyCount; ++family) {
    if (touched[family]) out.Merge(families_[family], kTallyKey, BytesOf(uint64_t{1}));
  }
  for (size_t i = 0; i < batch.size(); ++i) {
    const auto [family, key, value] = batch[i];
    value ? out.Put(HandleOf(family), key, *value) : out.Delete(HandleOf(family), key);
  }

  rocksdb::WriteOptions options;
  options.sync = sync;
  options.disableWAL = !sync;
  BERTH_RETURN_IF_ERROR(directory_.Check(db_->Write(options, &out)));
  return out.GetDataSize();
}

absl::Status Database::Flush(bool wait) {
  BERTH_RETURN_IF_ERROR(directory_.Check(listener_->failure()));
  rocksdb::FlushOptions options;
  options.wait = wait;
  options.allow_write_stall = true;
  return directory_.Check(db_->Flush(options, families_));
}

}  // namespace berth::storage
