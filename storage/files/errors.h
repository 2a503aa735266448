// The store's errors. Each names the place, the evidence and the next step.
#pragma once

#include <absl/status/status.h>
#include <rocksdb/status.h>

#include <string_view>

namespace berth::storage {

absl::Status NoStore(std::string_view directory);
absl::Status Damaged(std::string_view directory, std::string_view evidence);

// Adds to an error made by Damaged.
absl::Status WithEvidence(const absl::Status& damage, std::string_view evidence);

// Internal: the store cannot be used just now, for a cause that is not in its files.
absl::Status Unusable(std::string_view directory, std::string_view cause);

// Tells a full disk, a failing disk and a damaged store apart.
absl::Status Translate(std::string_view directory, const rocksdb::Status& status);

}  // namespace berth::storage
