#include "storage/rocks/copy.h"

#include <map>
#include <utility>

#include "schema/base/status_macros.h"
#include "storage/checks.h"
#include "storage/files/layout.h"
#include "storage/integrity/mark.h"
#include "storage/rocks/database.h"
#include "storage/rocks/open.h"

namespace berth::storage {
namespace {

constexpr size_t kCopyBatchBytes = 4 << 20;

// The last word of a batch on each key.
using Amendments = std::map<std::pair<Family, std::string_view>, RecordValue>;

Amendments Indexed(const RecordBatch& batch) {
  Amendments amendments;
  for (size_t i = 0; i < batch.size(); ++i) amendments[{batch[i].family, batch[i].key}] = batch[i].value;
  return amendments;
}

// Copying record by record, and not file by file, checks every checksum and needs nothing of a live writer. It also
// lets an amended record be left out: one that was written and then deleted would stay in the files.
absl::Status FillCopy(const Reader& source, const Amendments& amendments, const Directory& target) {
  BERTH_ASSIGN_OR_RETURN(const auto database, Database::Open(target, Database::Access::kCreate));
  Ledger ledger{.commit = source.commit_number() + (amendments.empty() ? 0 : 1)};
  const auto write = [&](const RecordBatch& batch) { return database->Write(batch, ledger, /*sync=*/false).status(); };

  RecordBatch batch;
  for (size_t number = 0; number < kFamilyCount; ++number) {
    const auto family = static_cast<Family>(number);
    BERTH_RETURN_IF_ERROR(source.Scan(family, "", [&](std::string_view key, std::string_view value) {
      if (!amendments.contains({family, key})) batch.Put(family, key, value);
      if (batch.byte_size() < kCopyBatchBytes) return absl::OkStatus();
      BERTH_RETURN_IF_ERROR(write(std::exchange(batch, {})));
      return database->Flush(/*wait=*/true);
    }));
  }
  for (const auto& [place, value] : amendments) {
    if (value) batch.Put(place.first, place.second, *value);
  }
  BERTH_RETURN_IF_ERROR(write(batch));
  BERTH_RETURN_IF_ERROR(database->Flush(/*wait=*/true));
  return Mark::Create(target, ledger.commit);
}

// What must be committed to `copy` for it to hold what `source` does, with the amendments.
absl::StatusOr<RecordBatch> Difference(const Reader& source, const Amendments& amendments, const Reader& copy) {
  RecordBatch batch;
  const auto make_it = [&](Family family, std::string_view key, RecordValue wanted) -> absl::Status {
    BERTH_ASSIGN_OR_RETURN(const std::optional<std::string> found, copy.Get(family, key));
    if (found != wanted) wanted ? batch.Put(family, key, *wanted) : batch.Delete(family, key);
    return absl::OkStatus();
  };
  for (size_t number = 0; number < kFamilyCount; ++number) {
    const auto family = static_cast<Family>(number);
    BERTH_RETURN_IF_ERROR(source.Scan(family, "", [&](std::string_view key, std::string_view value) {
      return amendments.contains({family, key}) ? absl::OkStatus() : make_it(family, key, value);
    }));
    BERTH_RETURN_IF_ERROR(copy.Scan(family, "", [&](std::string_view key, std::string_view) -> absl::Status {
      BERTH_ASSIGN_OR_RETURN(const std::optional<std::string> kept, source.Get(family, key));
      if (!kept && !amendments.contains({family, key})) batch.Delete(family, key);
      return absl::OkStatus();
    }));
  }
  for (const auto& [place, value] : amendments) BERTH_RETURN_IF_ERROR(make_it(place.first, place.second, value));
  return batch;
}

// RocksDB's checkpoints copy whole tables, which a compaction rewrites though little has changed, and they need the
// writer's own handle. Comparing records needs neither, and the copy's log makes the change atomic.
absl::Status BringUpToDate(const Reader& source, const Amendments& amendments, const MayReplace& may_replace,
                           Store& copy) {
  BERTH_RETURN_IF_ERROR(may_replace(copy));
  BERTH_ASSIGN_OR_RETURN(const RecordBatch difference, Difference(source, amendments, copy));
  BERTH_RETURN_IF_ERROR(copy.RaiseFormat(source.format_version()));
  return copy.Commit(difference);
}

}  // namespace

absl::Status CopyStore(const Reader& source, const RecordBatch& amendments, CopyKind kind,
                       const MayReplace& may_replace, const std::string& directory, const Platform& platform) {
  BERTH_RETURN_IF_ERROR(CheckKeys(amendments));
  if (directory.empty()) return absl::InvalidArgumentError("the copy's directory has no name");
  if (may_replace) {
    const auto old = OpenStore({directory, Mode::kMustExist, "a backup", platform.file_system, platform.clock, kind});
    if (old.ok()) return BringUpToDate(source, Indexed(amendments), may_replace, **old);
    if (!absl::IsNotFound(old.status())) return old.status();
  }
  BERTH_ASSIGN_OR_RETURN(const Directory target, Directory::Make(directory, platform));
  BERTH_ASSIGN_OR_RETURN(const Directory::Lock lock, LockStore(target));
  const Format format{.version = source.format_version(), .kind = kind};
  return CreateStore(target, format, [&] { return FillCopy(source, Indexed(amendments), target); });
}

}  // namespace berth::storage
