// What every kind of store refuses.
#pragma once

#include <absl/status/status.h>

#include <cstdint>
#include <string_view>

#include "schema/records.h"

namespace berth::storage {

// Whether the key is reserved for the store's own bookkeeping.
inline bool IsOwnKey(Family family, std::string_view key) {
  return key.empty() || (family == Family::kDefault && key.front() == '.');
}

// InvalidArgument if the batch writes one of the store's own keys.
absl::Status CheckKeys(const RecordBatch& batch);

// InvalidArgument if this build could not read a store of that format.
absl::Status CheckFormatIsKnown(uint32_t version);

}  // namespace berth::storage
