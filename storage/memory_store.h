// A store that lasts only as long as the process.
#pragma once

#include <memory>
#include <string>

#include "storage/store.h"

namespace berth::storage {

// Does the work of Snapshot::CopyTo, which needs a disk.
using Copier = absl::Status (*)(const Reader& source, const std::string& directory, const RecordBatch& amendments,
                                CopyKind kind, const MayReplace& may_replace);

// Most callers want OpenMemoryStore, in rocks/open.h, which supplies the copier.
std::unique_ptr<Store> NewMemoryStore(Copier copier);

}  // namespace berth::storage
