#pragma once

#include "storage/directory.h"
#include "storage/store.h"

namespace berth::storage {

// Store::CopyTo, for any kind of store.
absl::Status CopyStore(const Store& source, const RecordBatch& amendments, const Directory& target);

}  // namespace berth::storage
