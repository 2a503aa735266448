#include <unistd.h>

#include <algorithm>
#include <new>

#include "schema/base/status_macros.h"
#include "schema/base/text.h"
#include "storage/checks.h"
#include "storage/files/layout.h"
#include "storage/memory_store.h"
#include "storage/rocks/copy.h"
#include "storage/rocks/host_process.h"
#include "storage/rocks/open.h"
#include "storage/rocks/probe.h"

namespace berth::storage {
namespace {

// The sizes of a store's files, which decide when its logs are flushed into tables. Until then the logs are held in
// memory, and replayed at every open. But a flush costs a file and a sync for each family, and compactions later. So
// logs may grow to about what the tables hold before compression.
struct Footprint {
  explicit Footprint(const Directory& directory) {
    for (const std::string& name : ListStoreFiles(directory).value_or(FileNames())) {
      if (IsTable(name)) table_bytes += directory.SizeOf(name);
      if (IsLog(name)) log_bytes += directory.SizeOf(name);
      if (IsLog(name)) ++logs;
    }
  }

  uint64_t log_limit_bytes() const { return std::clamp<uint64_t>(4 * table_bytes, 1 << 20, 8 << 20); }
  // Each writer begins a log of its own.
  bool flush_is_due() const { return log_bytes > log_limit_bytes() || logs > 8; }

  uint64_t table_bytes = 0;
  uint64_t log_bytes = 0;
  int logs = 0;
};

class DiskSnapshot final : public Snapshot {
 public:
  DiskSnapshot(const Store& store, const Directory& directory, std::shared_ptr<const Database> database,
               Database::Pin pin)
      : directory_(directory),
        database_(std::move(database)),
        pin_(std::move(pin)),
        commit_number_(store.commit_number()),
        format_version_(store.format_version()) {}

  absl::StatusOr<std::optional<std::string>> Get(Family family, std::string_view key) const override {
    if (IsOwnKey(family, key)) return std::nullopt;
    return database_->Get(family, key, pin_);
  }
  absl::Status Scan(Family family, std::string_view prefix, Visitor visitor) const override {
    return database_->Scan(family, prefix, visitor, pin_);
  }

  absl::Status Verify() const override {
    return UnlessExiting(directory_.path(), [&] {
      BERTH_RETURN_IF_ERROR(ReadFormat(directory_).status());
      return ProbeLiveStore(directory_, Depth::kEveryByte).status();
    });
  }
  absl::Status CopyTo(const std::string& directory, const RecordBatch& amendments, CopyKind kind,
                      const MayReplace& may_replace) const override {
    return CopyStore(*this, amendments, kind, may_replace, directory, directory_.platform());
  }

  uint64_t commit_number() const override { return commit_number_; }
  uint32_t format_version() const override { return format_version_; }

 private:
  const Directory& directory_;
  const std::shared_ptr<const Database> database_;
  const Database::Pin pin_;
  const uint64_t commit_number_;
  const uint32_t format_version_;
};

// Serves reads from the probe's read-only database until the first commit, so that a host which only looks, or whose
// recovery fails, leaves the store as it found it.
class DiskStore final : public Store {
 public:
  DiskStore(Directory directory, Directory::Lock lock, Probe probe, Format format)
      : directory_(std::move(directory)),
        lock_(std::move(lock)),
        database_(std::move(probe.database)),
        ledger_(probe.ledger),
        mark_(std::move(probe.mark)),
        bad_tails_(std::move(probe.bad_tails)),
        kind_(format.kind),
        format_version_(format.version) {}

  ~DiskStore() override {
    // Every commit is on disk already, so a failure in either step loses nothing.
    if (writing_ && failure_.ok()) {
      Change([&] {
        BERTH_RETURN_IF_ERROR(mark_.Sync());
        return Footprint(directory_).flush_is_due() ? database_->Flush(/*wait=*/true) : absl::OkStatus();
      }).IgnoreError();
    }
    database_.reset();
    if (lock_) Change([&] { return directory_.Remove(kHolderFile); }).IgnoreError();
  }

  absl::Status TakeOver(std::string_view holder) {
    // A killed creation or restore may not have synced its last rename.
    BERTH_RETURN_IF_ERROR(directory_.Sync());
    // Earlier releases left a store open to other users.
    directory_.MakePrivate(ListStoreFiles(directory_).value_or(FileNames()));
    // This only improves a second writer's error message, so a full disk may refuse it.
    directory_.Write(kHolderFile, Cat(holder, " (process ", getpid(), ")"), /*sync=*/false).IgnoreError();
    // A commit above the mark may be one whose sync failed or never came, and exist only in the kernel's cache. It must
    // be on disk before the host acts on it.
    return ledger_.commit > mark_.commit() ? Change([&] { return BeginWriting(); }) : absl::OkStatus();
  }

  absl::Status Commit(const RecordBatch& batch) override {
    BERTH_RETURN_IF_ERROR(CheckWritable());
    BERTH_RETURN_IF_ERROR(CheckKeys(batch));
    if (batch.empty()) return absl::OkStatus();
    BERTH_RETURN_IF_ERROR(Change([&] { return Write(batch); }));
    // Memtables are sorted by their first reader. After 150,000 pods in one commit that took a Get 0.2 s, so the caller
    // that made such a commit pays for it.
    constexpr size_t kLargeCommit = 65536;
    for (size_t family = 0; batch.size() > kLargeCommit && family < kFamilyCount; ++family)
      database_->Get(static_cast<Family>(family), "").IgnoreError();
    return absl::OkStatus();
  }

  absl::Status RaiseFormat(uint32_t version) override {
    BERTH_RETURN_IF_ERROR(CheckWritable());
    BERTH_RETURN_IF_ERROR(CheckFormatIsKnown(version));
    if (version <= format_version_) return absl::OkStatus();
    BERTH_RETURN_IF_ERROR(Change([&] { return ReplaceFormat(directory_, {.version = version, .kind = kind_}); }));
    format_version_ = version;
    return absl::OkStatus();
  }

  absl::StatusOr<std::optional<std::string>> Get(Family family, std::string_view key) const override {
    BERTH_RETURN_IF_ERROR(failure_);
    if (IsOwnKey(family, key)) return std::nullopt;
    return database_->Get(family, key);
  }

  absl::Status Scan(Family family, std::string_view prefix, Visitor visitor) const override {
    BERTH_RETURN_IF_ERROR(failure_);
    return database_->Scan(family, prefix, visitor);
  }

  absl::StatusOr<std::unique_ptr<Snapshot>> TakeSnapshot() const override {
    BERTH_RETURN_IF_ERROR(failure_);
    // A read-only database never changes, and keeps its files open after a writer has taken its place.
    if (!writing_) return std::make_unique<DiskSnapshot>(*this, directory_, database_, nullptr);
    BERTH_ASSIGN_OR_RETURN(Database::Pin pin, database_->PinLatest());
    return std::make_unique<DiskSnapshot>(*this, directory_, database_, std::move(pin));
  }

  uint32_t format_version() const override { return format_version_; }
  uint64_t commit_number() const override { return ledger_.commit; }
  uint64_t bytes_written() const override { return bytes_written_; }

 private:
  absl::Status CheckWritable() const {
    if (lock_) return failure_;
    return absl::FailedPreconditionError(Cat("the store in ", directory_.path(), " is open read-only"));
  }

  // Runs a change to the files, and remembers if it fails.
  absl::Status Change(absl::FunctionRef<absl::Status()> change) {
    failure_ = out_of_memory_;
    try {
      failure_ = change();
    } catch (const std::bad_alloc&) {
      return out_of_memory_;
    }
    return failure_;
  }

  absl::Status BeginWriting() {
    const Footprint footprint(directory_);
    const bool clean = bad_tails_.empty() && ledger_.commit == mark_.commit() && !footprint.flush_is_due();
    unflushed_bytes_ = clean ? footprint.log_bytes : 0;
    log_limit_bytes_ = footprint.log_limit_bytes();
    const auto access = clean ? Database::Access::kAppend : Database::Access::kRewrite;
    database_.reset();
    BERTH_ASSIGN_OR_RETURN(database_, Database::Open(directory_, access, bad_tails_));
    BERTH_ASSIGN_OR_RETURN(const Ledger ledger, database_->ReadLedger());
    if (ledger != ledger_) return Damaged(directory_.path(), "its files changed while it was locked");
    BERTH_RETURN_IF_ERROR(mark_.OpenForWriting());
    writing_ = true;
    return ledger_.commit > mark_.commit() ? mark_.Advance(ledger_.commit) : absl::OkStatus();
  }

  absl::Status Write(const RecordBatch& batch) {
    if (!writing_) BERTH_RETURN_IF_ERROR(BeginWriting());
    BERTH_RETURN_IF_ERROR(FlushIfDue());
    Ledger next = ledger_;
    ++next.commit;
    BERTH_ASSIGN_OR_RETURN(const size_t size, database_->Write(batch, next, /*sync=*/true));
    ledger_ = next;
    bytes_written_ += size;
    unflushed_bytes_ += size;
    return mark_.Advance(ledger_.commit);
  }

  absl::Status FlushIfDue() {
    if (unflushed_bytes_ <= log_limit_bytes_) return absl::OkStatus();
    unflushed_bytes_ = 0;
    log_limit_bytes_ = Footprint(directory_).log_limit_bytes();
    return database_->Flush(/*wait=*/false);
  }

  const Directory directory_;
  // Null if read-only.
  const Directory::Lock lock_;
  std::shared_ptr<Database> database_;
  Ledger ledger_;
  Mark mark_;
  const BadTails bad_tails_;
  const CopyKind kind_;
  uint32_t format_version_;
  bool writing_ = false;
  uint64_t bytes_written_ = 0;
  uint64_t unflushed_bytes_ = 0;
  uint64_t log_limit_bytes_ = 0;
  absl::Status failure_;
  // Made in advance, since making a status takes memory.
  const absl::Status out_of_memory_ = Unusable(directory_.path(), "out of memory");
};

absl::Status CreateIfMissing(const Directory& directory) {
  BERTH_ASSIGN_OR_RETURN(const FileNames names, directory.List());
  if (HoldsStore(names)) return absl::OkStatus();
  return CreateStore(directory, Format(), [&] {
    BERTH_RETURN_IF_ERROR(Database::Open(directory, Database::Access::kCreate).status());
    return Mark::Create(directory, 0);
  });
}

// The directory of an existing store, or one that is ready for a new store if the mode allows that.
absl::StatusOr<Directory> FindDirectory(const StoreOptions& options) {
  const Platform platform{options.file_system, options.clock};
  absl::StatusOr<Directory> directory = Directory::Open(options.directory, platform);
  if (!absl::IsNotFound(directory.status())) {
    BERTH_RETURN_IF_ERROR(directory.status());
    BERTH_ASSIGN_OR_RETURN(const FileNames names, directory->List());
    if (HoldsStore(names)) return directory;
  }
  if (options.mode != Mode::kCreateIfMissing) return NoStore(options.directory);
  return Directory::Make(options.directory, platform);
}

absl::StatusOr<std::unique_ptr<Store>> OpenReader(const Directory& directory) {
  BERTH_RETURN_IF_ERROR(ReadFormat(directory).status());
  BERTH_ASSIGN_OR_RETURN(Probe probe, ProbeLiveStore(directory, Depth::kLogsAndLedger));
  // A live writer may have raised the format meanwhile, and committed records that need it.
  BERTH_ASSIGN_OR_RETURN(const Format format, ReadFormat(directory));
  return std::make_unique<DiskStore>(directory, nullptr, std::move(probe), format);
}

std::string_view WhyNotWritable(CopyKind found, CopyKind wanted) {
  if (wanted == CopyKind::kStore)
    return " is a backup, and can only be read; use `berth restore` to make a store from it";
  if (found == CopyKind::kStore) return " holds a store, and only a backup is replaced; name a new directory";
  if (found == CopyKind::kBackup) return " may hold Secrets, whose bytes would stay in it; name a new directory";
  return " is a backup without Secrets; leave them out again, or name a new directory";
}

absl::StatusOr<std::unique_ptr<Store>> OpenWriter(const Directory& directory, const StoreOptions& options) {
  BERTH_ASSIGN_OR_RETURN(Directory::Lock lock, LockStore(directory));
  if (options.mode == Mode::kCreateIfMissing) BERTH_RETURN_IF_ERROR(CreateIfMissing(directory));
  BERTH_ASSIGN_OR_RETURN(const Format format, ReadFormat(directory));
  if (format.kind != options.kind)
    return absl::FailedPreconditionError(Cat(directory.path(), WhyNotWritable(format.kind, options.kind)));
  // Every table is checked, even of families that recovery does not read, so that nothing is written on top of damage.
  BERTH_ASSIGN_OR_RETURN(Probe probe, ProbeStore(directory, Depth::kEveryByte));
  auto store = std::make_unique<DiskStore>(directory, std::move(lock), std::move(probe), format);
  BERTH_RETURN_IF_ERROR(store->TakeOver(options.holder));
  return store;
}

}  // namespace

absl::StatusOr<std::unique_ptr<Store>> OpenStore(const StoreOptions& options) {
  return UnlessExiting(options.directory, [&]() -> absl::StatusOr<std::unique_ptr<Store>> {
    BERTH_ASSIGN_OR_RETURN(const Directory directory, FindDirectory(options));
    return options.mode == Mode::kReadOnly ? OpenReader(directory) : OpenWriter(directory, options);
  });
}

std::unique_ptr<Store> OpenMemoryStore() {
  return NewMemoryStore([](const Reader& source, const std::string& directory, const RecordBatch& amendments,
                           CopyKind kind, const MayReplace& may_replace) {
    return CopyStore(source, amendments, kind, may_replace, directory, Platform());
  });
}

}  // namespace berth::storage
