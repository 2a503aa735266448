// Completion indexes as a Job spells them: "1,3-5".
#pragma once

#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>

#include <cstdint>
#include <string_view>
#include <vector>

#include "schema/base/text.h"

namespace berth::schema {

struct IndexRange {
  int64_t first;
  int64_t last;
};

// Empty unless all of the text is ranges, in rising order.
inline std::vector<IndexRange> ParseIndexRanges(std::string_view text) {
  std::vector<IndexRange> ranges;
  for (const absl::string_view range : absl::StrSplit(ToAbsl(text), ',')) {
    uint32_t first = 0;
    uint32_t last = 0;
    if (!absl::SimpleAtoi(range.substr(0, range.find('-')), &first) ||
        !absl::SimpleAtoi(range.substr(range.find('-') + 1), &last) || last < first ||
        (!ranges.empty() && first <= ranges.back().last)) {
      return {};
    }
    ranges.push_back({first, last});
  }
  return ranges;
}

}  // namespace berth::schema
