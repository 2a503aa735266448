// Reads RocksDB's log format, which its write-ahead logs and its MANIFEST share. RocksDB cannot be asked where a log
// goes bad, nor whether anything sound follows, and that is what tells a power cut from damage.
#pragma once

#include <cstddef>
#include <string_view>
#include <vector>

#include "schema/records.h"
#include "storage/integrity/ledger.h"

namespace berth::storage {

// How much of `log` is whole records that pass their checksums.
size_t IntactSize(std::string_view log);

// Whether a record of a type that this reader does not know begins at `offset`, with a sound checksum. A newer RocksDB
// wrote it, so it must not be taken for what a power cut left.
bool IsUnknownRecord(std::string_view log, size_t offset);

struct LoggedCommit {
  Ledger ledger;
  RecordBatch records;
};

// Every commit in a write-ahead log, from `offset` on, that passes its checksums. Steps over damage.
std::vector<LoggedCommit> ReadableCommits(std::string_view log, size_t offset);

}  // namespace berth::storage
