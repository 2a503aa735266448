// CEL counts a string's characters, and berth keeps strings as UTF-8.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string_view>

namespace berth::cel {

inline bool StartsCharacter(char byte) { return (byte & 0xc0) != 0x80; }

inline int64_t CountCharacters(std::string_view text) {
  return std::count_if(text.begin(), text.end(), StartsCharacter);
}

// The offset of the character after the one at `offset`.
inline size_t NextCharacter(std::string_view text, size_t offset) {
  for (++offset; offset < text.size() && !StartsCharacter(text[offset]);) ++offset;
  return offset;
}

// The offset of a character, or npos if `index` is negative or beyond the end.
inline size_t OffsetOfCharacter(std::string_view text, int64_t index) {
  size_t offset = 0;
  for (; index > 0 && offset < text.size(); --index) offset = NextCharacter(text, offset);
  return index == 0 ? offset : std::string_view::npos;
}

}  // namespace berth::cel
