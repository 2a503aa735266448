#include "storage/copy.h"

#include <utility>

#include "schema/base/status_macros.h"
#include "storage/database.h"
#include "storage/layout.h"
#include "storage/mark.h"

namespace berth::storage {
namespace {

constexpr size_t kCopyBatchBytes = 4 << 20;

// Record by record rather than file by file: that checks every checksum, and needs nothing of a live writer.
absl::Status FillCopy(const Store& source, const RecordBatch& amendments, const Directory& target) {
  BERTH_ASSIGN_OR_RETURN(const auto database, Database::Open(target, Database::Access::kCreate));
  Ledger ledger{.commit = source.commit_number() + (amendments.empty() ? 0 : 1)};
  const auto write = [&](const RecordBatch& batch) { return database->Write(batch, ledger, /*sync=*/false).status(); };

  RecordBatch batch;
  for (size_t number = 0; number < kFamilyCount; ++number) {
    const auto family = static_cast<Family>(number);
    BERTH_RETURN_IF_ERROR(source.Scan(family, "", [&](std::string_view key, std::string_view value) {
      batch.Put(family, key, value);
      if (batch.byte_size() < kCopyBatchBytes) return absl::OkStatus();
      BERTH_RETURN_IF_ERROR(write(std::exchange(batch, {})));
      return database->Flush(/*wait=*/true);
    }));
  }
  BERTH_RETURN_IF_ERROR(write(batch));
  BERTH_RETURN_IF_ERROR(write(amendments));
  BERTH_RETURN_IF_ERROR(database->Flush(/*wait=*/true));
  return Mark::Create(target, ledger.commit);
}

}  // namespace

absl::Status CopyStore(const Store& source, const RecordBatch& amendments, const Directory& target) {
  BERTH_RETURN_IF_ERROR(CheckKeys(amendments));
  if (target.path().empty()) return absl::InvalidArgumentError("the copy's directory has no name");
  BERTH_RETURN_IF_ERROR(target.List().status());
  BERTH_RETURN_IF_ERROR(target.Make());
  BERTH_ASSIGN_OR_RETURN(const Directory::Lock lock, LockStore(target));
  return CreateStore(target, [&] { return FillCopy(source, amendments, target); });
}

}  // namespace berth::storage
