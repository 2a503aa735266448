// A scan of one family that sees everything or fails.
#pragma once

#include <absl/functional/function_ref.h>
#include <rocksdb/db.h>

#include <string_view>

namespace berth::storage {

// Visits the keys that have the prefix, in order, until `visit` returns false. A null `snapshot` is the latest commit.
rocksdb::Status ScanFamily(rocksdb::DB& db, rocksdb::ColumnFamilyHandle* family, const rocksdb::Snapshot* snapshot,
                           std::string_view prefix,
                           absl::FunctionRef<bool(std::string_view key, std::string_view value)> visit);

}  // namespace berth::storage
