// Opens a store without changing it, and makes sure that every acknowledged commit is there.
#pragma once

#include <cstdint>
#include <memory>

#include "storage/integrity/mark.h"
#include "storage/rocks/database.h"

namespace berth::storage {

struct Probe {
  // Read-only.
  std::unique_ptr<Database> database;
  Ledger ledger;
  Mark mark;
  // What a power cut left of writes that were never acknowledged.
  BadTails bad_tails;
};

enum class Depth { kLogsAndLedger, kEveryByte };

// For a store that nobody is writing.
absl::StatusOr<Probe> ProbeStore(const Directory& directory, Depth depth);
// Tries again whenever a writer has moved files under it.
absl::StatusOr<Probe> ProbeLiveStore(const Directory& directory, Depth depth);

}  // namespace berth::storage
