// The store's errors. Each names the place, the evidence and the next step.
#pragma once

#include <absl/status/status.h>
#include <rocksdb/status.h>

#include <string_view>

namespace berth::storage {

absl::Status Damaged(std::string_view directory, std::string_view evidence);

// Adds to an error made by Damaged.
absl::Status WithEvidence(const absl::Status& damage, std::string_view evidence);

// Tells a full disk, a failing disk and a damaged store apart.
absl::Status Translate(std::string_view directory, const rocksdb::Status& status);

}  // namespace berth::storage
