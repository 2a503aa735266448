// The store's files as RocksDB is allowed to see them.
#pragma once

#include <rocksdb/env.h>

#include <cstdint>
#include <map>
#include <memory>
#include <string>

#include "storage/files/directory.h"

namespace berth::storage {

// For each log or MANIFEST that ends in something other than a sound record: its name, and where that begins.
using BadTails = std::map<std::string, uint64_t>;

// Hides bad tails without changing a file, and corrects a few of RocksDB's habits.
std::unique_ptr<rocksdb::Env> NewFileView(const Directory& directory, const BadTails& bad_tails);

}  // namespace berth::storage
