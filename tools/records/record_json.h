#pragma once

#include <absl/status/statusor.h>

#include <string_view>

#include "schema/json/json.h"
#include "schema/records.h"

namespace berth::cli {

// A stored record, under the schema's field names and without any Secret's data. `value` must be aligned.
// DataLoss: it is not what its family holds.
absl::StatusOr<schema::Json> RecordJson(Family family, std::string_view key, std::string_view value);

}  // namespace berth::cli
