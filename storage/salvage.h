// Reads what is left of a damaged store.
#pragma once

#include <absl/status/statusor.h>

#include <string>
#include <vector>

#include "schema/records.h"

namespace berth::storage {

// Puts every record that can still be read into `out`, by family and key, and returns a line for each damaged file and
// each loss; none if the store is sound. Works on a copy in memory, and changes no file. Where a commit is lost, the
// records need not agree with each other, and one that it changed or deleted is there as it was before.
// NotFound: there is no store. Unimplemented: its format is too new. Unavailable: a writer has it.
absl::StatusOr<std::vector<std::string>> Salvage(const std::string& damaged_directory, RecordBatch& out);

}  // namespace berth::storage
