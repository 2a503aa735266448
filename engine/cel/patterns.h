// Regular expressions, in RE2's syntax.
#pragma once

#include <re2/re2.h>

#include <optional>
#include <string>
#include <string_view>

#include "engine/cel/library.h"

namespace berth::cel {

class Pattern {
 public:
  // Charges for the work of compiling.
  Pattern(std::string_view text, Meter& meter);

  // Empty if the pattern is valid.
  const std::string& error() const { return error_; }

  // The leftmost match at or after the offset `from`. Nothing, too, if the meter is spent.
  std::optional<std::string_view> Find(std::string_view text, size_t from, Meter& meter) const;

 private:
  RE2 compiled_;
  std::string error_;
};

}  // namespace berth::cel
