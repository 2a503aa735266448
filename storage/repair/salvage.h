// Reads what is left of a damaged store.
#pragma once

#include <absl/status/statusor.h>

#include <memory>
#include <string>
#include <vector>

#include "storage/rocks/open.h"

namespace berth::storage {

struct Salvaged {
  // A store in memory, which holds every record that could be read. It has the damaged store's format, and so do its
  // copies; if that could not be read, kFormatVersion.
  std::unique_ptr<Store> store;
  // A line for each damaged file and each loss; none if the store is sound.
  std::vector<std::string> losses;
};

// Changes no file. Where a commit or a block is lost, the records need not agree with each other, and one that was
// changed or deleted there may be back as it was before. Tests pass a `file_system`, as in StoreOptions.
// NotFound: there is no store. Unimplemented: its format is too new. Unavailable: a writer has it.
absl::StatusOr<Salvaged> Salvage(const std::string& damaged_directory,
                                 const std::shared_ptr<rocksdb::FileSystem>& file_system = nullptr);

}  // namespace berth::storage
