// The part of Salvage that reads table files.
#pragma once

#include <array>
#include <map>
#include <string>
#include <vector>

#include "schema/records.h"
#include "storage/files/directory.h"

namespace berth::storage {

struct Remains {
  using Families = std::array<std::map<std::string, std::string, std::less<>>, kFamilyCount>;

  // The store's own keys are among them.
  Families families;
  std::vector<std::string> losses;
};

// Reads every sound block of every table, with or without a MANIFEST.
absl::Status SalvageTables(const Directory& directory, const FileNames& names, Remains& remains);

}  // namespace berth::storage
