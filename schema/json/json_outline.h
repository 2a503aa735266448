// Finds where JSON values begin and end, without checking what is in them. That lets simdjson take a list one item
// at a time, and gives back the positions that it drops.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "schema/json/tree.h"

namespace berth::schema {

struct JsonPiece {
  // With its quotes and escapes; empty in an array.
  std::string_view key;
  std::string_view text;
};

void SkipJsonSpace(std::string_view& text);

// Removes the object or array at the front of `text`, and gives its children. Nothing if it is malformed.
// If it has an array `items`, that array's children are added to `items`, in the same pass.
std::optional<std::vector<JsonPiece>> TakeJsonChildren(std::string_view& text, std::vector<JsonPiece>* items = nullptr);

// Turns pointers into lines and columns; quickly, if they come roughly in order.
class LineCounter {
 public:
  explicit LineCounter(std::string_view text) : text_(text) {}

  Position At(const char* pointer);

 private:
  std::string_view text_;
  size_t offset_ = 0;
  uint32_t line_ = 1;
};

}  // namespace berth::schema
