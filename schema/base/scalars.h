// Quantities, times and durations as Kubernetes spells them.
#pragma once

#include <absl/status/statusor.h>

#include <cstdint>
#include <string>
#include <string_view>

namespace berth::schema {

struct Quantity {
  int64_t value = 0;
  // The thousandths of a unit by which `value` was rounded up.
  uint16_t rounded_by = 0;
};

// In thousandths if `milli`, else in whole units; rounded up. What does not fit in 63 bits is an error.
absl::StatusOr<Quantity> ParseQuantity(std::string_view text, bool milli);

// The shortest exact spelling of an amount of `resource`: "250m", "2", "512Mi".
std::string FormatAmount(std::string_view resource, int64_t value);

// RFC 3339, to and from Unix seconds.
absl::StatusOr<int64_t> ParseTimestamp(std::string_view text);
std::string FormatTimestamp(int64_t seconds);

// Go's syntax: "1m30s".
absl::StatusOr<int64_t> ParseDurationMs(std::string_view text);

// The same on every machine and in every release, since it is stored.
uint64_t StableHash(std::string_view bytes);

}  // namespace berth::schema
