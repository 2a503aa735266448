#include "schema/base/text.h"

#include <simdjson.h>

#include <algorithm>
#include <bit>

namespace berth {
namespace {

// Stops before the character that would take the result past `limit` bytes.
std::string ValidUtf8UpTo(std::string_view bytes, size_t limit) {
  if (bytes.size() <= limit && IsValidUtf8(bytes)) return std::string(bytes);
  std::string text;
  while (!bytes.empty()) {
    const std::string_view next = bytes.substr(0, std::max(1, std::countl_one(static_cast<unsigned char>(bytes[0]))));
    const bool valid = IsValidUtf8(next);
    const std::string_view character = valid ? next : "\xEF\xBF\xBD";
    if (text.size() + character.size() > limit) break;
    text += character;
    bytes.remove_prefix(valid ? next.size() : 1);
  }
  return text;
}

}  // namespace

bool IsValidUtf8(std::string_view bytes) {
  unsigned char bits = 0;
  for (const char c : bytes) bits |= static_cast<unsigned char>(c);
  return bits < 0x80 || simdjson::validate_utf8(bytes.data(), bytes.size());
}

std::string ValidUtf8(std::string_view bytes) { return ValidUtf8UpTo(bytes, std::string::npos); }

std::string Abridged(std::string_view bytes) { return ValidUtf8UpTo(bytes, 1024); }

}  // namespace berth
