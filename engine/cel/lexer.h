#pragma once

#include <absl/status/statusor.h>

#include <string_view>
#include <vector>

#include "engine/cel/value.h"

namespace berth::cel {

struct Token {
  enum class Sort : uint8_t { kEnd, kName, kLiteral, kSymbol };
  Sort sort = Sort::kEnd;
  uint32_t at = 0;
  std::string_view text;
  // An int has no sign yet, and may be as large as any uint.
  Value literal;
};

// The last token is kEnd.
absl::StatusOr<std::vector<Token>> Tokenize(std::string_view source);

}  // namespace berth::cel
