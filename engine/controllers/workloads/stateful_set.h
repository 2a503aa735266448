// The names that tie a StatefulSet to its pods and claims.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "schema/flat.h"

namespace berth::workloads {

// Nothing unless `name` is `stem`, a dash and a number.
std::optional<int64_t> OrdinalOf(std::string_view name, std::string_view stem);
// For each claim template, the name of its claims less the dash and ordinal.
std::vector<std::string> ClaimStemsOf(const StoredObject& set);
bool IsWantedOrdinal(const fb::Workload& set, int64_t ordinal);

}  // namespace berth::workloads
