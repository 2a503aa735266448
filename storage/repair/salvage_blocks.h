// Reads one table past its bad blocks.
#pragma once

#include <absl/functional/function_ref.h>
#include <rocksdb/sst_file_reader.h>

#include <string>
#include <string_view>
#include <vector>

namespace berth::storage {

// Visits every record of the table's sound blocks. Returns, for each bad block, words that say which keys it may have
// held and what is wrong with it.
std::vector<std::string> ReadSoundBlocks(rocksdb::SstFileReader& table,
                                         absl::FunctionRef<void(std::string_view key, std::string_view value)> visit);

// Whether a sound block of the table has a value for the key.
bool HoldsKey(rocksdb::SstFileReader& table, const std::string& key);

}  // namespace berth::storage
