#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <string_view>

namespace berth::fuzz {

inline std::string_view AsText(const uint8_t* data, size_t size) { return {reinterpret_cast<const char*>(data), size}; }

// Unlike assert, it stays in an optimised build.
inline void Expect(bool holds, const char* promise) {
  if (holds) return;
  std::fprintf(stderr, "broken promise: %s\n", promise);
  std::abort();
}

inline void ExpectPrintable(std::string_view message) {
  for (const unsigned char c : message) Expect(c >= ' ' && c != 0x7f, "a message has no control characters");
}

}  // namespace berth::fuzz
