// Finds where JSON values begin and end, without checking what is in them; simdjson does all the parsing.
//
// simdjson 3.0 cannot do this part. Its DOM and its On-Demand API both index a whole value before they give the first
// item, and On-Demand needs a padded copy of the text too, so memory would grow with the length of a list. Its document
// streams split only top-level values. Its DOM keeps no positions, and one bad item fails the whole list. With an
// outline, a list is parsed an item at a time, and the line and column of a field are looked up only for a message.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "schema/json/tree.h"

namespace berth::schema {

struct JsonPiece {
  // Without its quotes, but still with its escapes.
  std::string_view bare_key() const { return key.empty() ? key : key.substr(1, key.size() - 2); }

  // With its quotes and escapes; empty in an array.
  std::string_view key;
  std::string_view text;
};

void SkipJsonSpace(std::string_view& text);

// Removes the object or array at the front of `text`, and gives its children. Nothing if it is malformed.
// If it has an array `items`, that array's children are added to `items`, in the same pass.
std::optional<std::vector<JsonPiece>> TakeJsonChildren(std::string_view& text, std::vector<JsonPiece>* items = nullptr);

// `json` with ".0" after each whole number that does not fit in 64 bits. simdjson refuses those, but reads them in that
// form as the nearest double, which is what Kubernetes makes of them.
std::string WithHugeIntegersAsReals(std::string_view json);

// Turns pointers into lines and columns; quickly, if they come roughly in order.
class LineCounter {
 public:
  LineCounter(std::string_view text, uint32_t first_line) : text_(text), first_line_(first_line), line_(first_line) {}

  Position At(const char* pointer);

 private:
  std::string_view text_;
  uint32_t first_line_;
  // The place last asked for.
  size_t offset_ = 0;
  uint32_t line_;
  uint32_t column_ = 1;
};

}  // namespace berth::schema
