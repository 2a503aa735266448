// Writes a new store from the records of another.
#pragma once

#include "storage/files/directory.h"
#include "storage/store.h"

namespace berth::storage {

// Snapshot::CopyTo, for any kind of store.
absl::Status CopyStore(const Reader& source, const RecordBatch& amendments, CopyKind kind,
                       const MayReplace& may_replace, const std::string& directory, const Platform& platform);

}  // namespace berth::storage
