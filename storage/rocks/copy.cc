#include "storage/rocks/copy.h"

#include <map>
#include <utility>

#include "schema/base/status_macros.h"
#include "storage/checks.h"
#include "storage/files/layout.h"
#include "storage/integrity/mark.h"
#include "storage/rocks/database.h"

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

}  // namespace

absl::Status CopyStore(const Reader& source, const RecordBatch& amendments, CopyKind kind, const std::string& directory,
                       const Platform& platform) {
  BERTH_RETURN_IF_ERROR(CheckKeys(amendments));
  if (directory.empty()) return absl::InvalidArgumentError("the copy's directory has no name");
  BERTH_ASSIGN_OR_RETURN(const Directory target, Directory::Make(directory, platform));
  BERTH_ASSIGN_OR_RETURN(const Directory::Lock lock, LockStore(target));
  const Format format{.version = source.format_version(), .is_backup = kind == CopyKind::kBackup};
  return CreateStore(target, format, [&] { return FillCopy(source, Indexed(amendments), target); });
}

}  // namespace berth::storage
