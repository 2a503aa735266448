// The store's own bookkeeping, which shows whether any commit is missing from any family.
//
// Each commit adds one to a tally in every family that it touches, and records what all the tallies should be. A tally
// is a RocksDB merge: a sum over every table and log that holds a part of the family. So it comes out short when one of
// them is lost, even if later commits survive.
#pragma once

#include <rocksdb/merge_operator.h>

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "schema/records.h"

namespace berth::storage {

// In kDefault. It is the first record of every batch.
inline constexpr std::string_view kLedgerKey = ".commit";
// In every family.
inline constexpr std::string_view kTallyKey = "";

struct Ledger {
  uint64_t commit = 0;
  std::array<uint64_t, kFamilyCount> tallies = {};

  bool operator==(const Ledger&) const = default;
};

std::optional<Ledger> DecodeLedger(std::string_view value);
uint64_t DecodeTally(std::string_view value);
std::shared_ptr<rocksdb::MergeOperator> NewTallyOperator();

}  // namespace berth::storage
