#include "storage/checks.h"

#include "schema/base/text.h"
#include "storage/store.h"

namespace berth::storage {

absl::Status CheckKeys(const RecordBatch& batch) {
  for (size_t i = 0; i < batch.size(); ++i) {
    const RecordBatch::Record record = batch[i];
    if (IsOwnKey(record.family, record.key)) {
      return absl::InvalidArgumentError(
          Cat("the key \"", record.key, "\" in ", NameOf(record.family), " is reserved for the store"));
    }
  }
  return absl::OkStatus();
}

absl::Status CheckFormatIsKnown(uint32_t version) {
  if (version <= kFormatVersion) return absl::OkStatus();
  return absl::InvalidArgumentError(Cat("this berth cannot write format ", version));
}

}  // namespace berth::storage
