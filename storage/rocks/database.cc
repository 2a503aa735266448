#include "storage/rocks/database.h"

#include <rocksdb/convenience.h>
#include <rocksdb/listener.h>
#include <rocksdb/write_batch.h>

#include <array>
#include <cstddef>
#include <exception>
#include <mutex>
#include <new>
#include <system_error>

#include "schema/base/status_macros.h"
#include "storage/checks.h"
#include "storage/files/bytes.h"
#include "storage/rocks/host_process.h"
#include "storage/rocks/scan.h"
#include "storage/rocks/tuning.h"

namespace berth::storage {
namespace {

constexpr size_t kBytesToClose = 1 << 20;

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

Database::Database(const Directory& directory, const BadTails& bad_tails)
    : directory_(directory),
      environment_(std::make_unique<Environment>(directory, bad_tails)),
      listener_(std::make_shared<FailureListener>()) {}

absl::StatusOr<std::unique_ptr<Database>> Database::Open(const Directory& directory, Access access,
                                                         const BadTails& bad_tails) {
  const ExitGuard guard;
  if (!guard.admitted()) return Unusable(directory.path(), kExiting);
  std::unique_ptr<Database> database(new Database(directory, bad_tails));
  rocksdb::DBOptions options = DatabaseOptions();
  options.env = database->environment_.get();
  options.listeners = {database->listener_};
  // On a store that has lost CURRENT, these would wipe the tables.
  options.create_if_missing = options.create_missing_column_families = access == Access::kCreate;
  options.avoid_flush_during_recovery = access == Access::kAppend;

  const std::vector<rocksdb::ColumnFamilyDescriptor> descriptors = FamilyDescriptors();
  const bool read_only = access == Access::kRead;
  std::vector<rocksdb::ColumnFamilyHandle*> families;
  BERTH_RETURN_IF_ERROR(database->CallOnFiles([&] {
    const SignalsBlocked blocked;  // RocksDB starts a thread for its timers.
    return OpenRocksDb(options, directory.path(), descriptors, read_only, families, database->db_);
  }));
  database->families_ = std::move(families);

  static std::once_flag first_reader;
  static std::once_flag first_writer;
  std::call_once(read_only ? first_reader : first_writer, ExitGuard::CoverNewStatics);
  return database;
}

Database::~Database() {
  const ExitGuard guard;
  environment_->worker().Stop("it is closed");
  if (guard.admitted() && broken_ == nullptr && TryToClose()) {
    db_.reset();
    environment_.reset();
    return;
  }
  environment_->files().Fence();
  [[maybe_unused]] const auto* const abandoned_db = db_.release();
  [[maybe_unused]] const auto* const abandoned_environment = environment_.release();
}

bool Database::TryToClose() try {
  if (!db_) return true;
  rocksdb::CancelAllBackgroundWork(db_.get(), /*wait=*/false);
  environment_->worker().Join();
  if (environment_->worker().job_threw()) return false;
  // RocksDB's destructors allocate, and a failure there would abort the process. So see first that there is room.
  ::operator delete(::operator new(kBytesToClose));
  for (rocksdb::ColumnFamilyHandle* family : families_) db_->DestroyColumnFamilyHandle(family);
  db_->Close().PermitUncheckedError();
  return true;
} catch (const std::exception&) {
  return false;
}

absl::Status Database::Call(absl::FunctionRef<rocksdb::Status()> call) const {
  return UnlessExiting(directory_.path(), [&] {
    if (environment_->worker().job_threw()) broken_ = environment_->worker().stop_cause();
    rocksdb::Status status;
    try {
      if (broken_ == nullptr) status = call();
    } catch (const std::bad_alloc&) {
      broken_ = "out of memory";
    } catch (const std::system_error&) {
      broken_ = "cannot start a thread";
    } catch (const std::exception&) {
      broken_ = "a call of RocksDB ended in an exception";
    }
    const char* const cause = broken_;
    return cause == nullptr ? directory_.Check(status) : Unusable(directory_.path(), cause);
  });
}

absl::Status Database::CallOnFiles(absl::FunctionRef<rocksdb::Status()> call) const {
  return Call([&]() -> rocksdb::Status {
    environment_->files().TakeReadError().PermitUncheckedError();
    rocksdb::Status status = call();
    rocksdb::Status cause = environment_->files().TakeReadError();
    return status.ok() || status.IsNoSpace() || cause.ok() ? std::move(status) : std::move(cause);
  });
}

absl::Status Database::CheckBackgroundWork() const {
  if (const char* const cause = environment_->worker().stop_cause()) return Unusable(directory_.path(), cause);
  return directory_.Check(listener_->failure());
}

absl::StatusOr<std::optional<std::string>> Database::Get(Family family, std::string_view key, const Pin& at) const {
  std::optional<std::string> value(std::in_place);
  BERTH_RETURN_IF_ERROR(Call([&] {
    rocksdb::ReadOptions options;
    options.snapshot = at.get();
    rocksdb::Status status = db_->Get(options, HandleOf(family), key, &*value);
    if (!status.IsNotFound()) return status;
    value.reset();
    return rocksdb::Status::OK();
  }));
  return value;
}

absl::Status Database::Scan(Family family, std::string_view prefix, Reader::Visitor visitor, const Pin& at) const {
  absl::Status visited;
  std::exception_ptr thrown;
  std::string buffer;
  const auto visit = [&](std::string_view key, std::string_view value) {
    // The visitor's exception is carried around Call, since it does not mean that RocksDB is broken.
    try {
      if (!IsOwnKey(family, key)) visited = visitor(key, Aligned(value, buffer));
    } catch (const std::exception&) {
      thrown = std::current_exception();
    }
    return visited.ok() && !thrown;
  };
  const absl::Status scanned = Call([&] { return ScanFamily(*db_, HandleOf(family), at.get(), prefix, visit); });
  if (thrown) std::rethrow_exception(thrown);
  return visited.ok() ? scanned : visited;
}

absl::StatusOr<Database::Pin> Database::PinLatest() const {
  const rocksdb::Snapshot* latest = nullptr;
  BERTH_RETURN_IF_ERROR(Call([&] {
    latest = db_->GetSnapshot();
    return rocksdb::Status::OK();
  }));
  return Pin(latest, [this](const rocksdb::Snapshot* snapshot) {
    const ExitGuard guard;
    try {
      if (guard.admitted() && broken_ == nullptr) db_->ReleaseSnapshot(snapshot);
    } catch (const std::bad_alloc&) {
      broken_ = "out of memory";
    }
  });
}

absl::StatusOr<Ledger> Database::ReadLedger() const {
  BERTH_ASSIGN_OR_RETURN(const auto value, Get(Family::kDefault, kLedgerKey));
  return DecodeLedger(value.value_or("")).value_or(Ledger());
}

absl::Status Database::VerifyTables() const {
  return CallOnFiles([&] { return db_->VerifyFileChecksums({}); });
}

absl::StatusOr<size_t> Database::Write(const RecordBatch& batch, Ledger& ledger, bool sync) {
  BERTH_RETURN_IF_ERROR(CheckBackgroundWork());
  std::array<bool, kFamilyCount> touched = {true};
  for (size_t i = 0; i < batch.size(); ++i) touched[static_cast<size_t>(batch[i].family)] = true;
  for (size_t family = 0; family < kFamilyCount; ++family) ledger.tallies[family] += touched[family] ? 1 : 0;

  size_t size = 0;
  BERTH_RETURN_IF_ERROR(Call([&] {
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
    size = out.GetDataSize();

    rocksdb::WriteOptions options;
    options.sync = sync;
    options.disableWAL = !sync;
    return db_->Write(options, &out);
  }));
  return size;
}

absl::Status Database::Flush(bool wait) {
  // RocksDB's own waiting would never end if the flush ran out of memory.
  rocksdb::FlushOptions options;
  options.wait = false;
  options.allow_write_stall = true;
  environment_->worker().AwaitFlushes();
  BERTH_RETURN_IF_ERROR(CheckBackgroundWork());
  BERTH_RETURN_IF_ERROR(Call([&] { return db_->Flush(options, families_); }));
  if (!wait) return absl::OkStatus();
  environment_->worker().AwaitFlushes();
  BERTH_RETURN_IF_ERROR(CheckBackgroundWork());
  return Call([&] {
    uint64_t unflushed = 0;
    const bool known = db_->GetAggregatedIntProperty(rocksdb::DB::Properties::kNumImmutableMemTable, &unflushed);
    return known && unflushed == 0 ? rocksdb::Status::OK() : rocksdb::Status::IOError("a flush did not finish");
  });
}

}  // namespace berth::storage
