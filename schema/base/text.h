// Debian's absl::string_view is not std::string_view, so Abseil's string functions need a bridge.
#pragma once

#include <absl/strings/str_cat.h>

#include <string>
#include <string_view>

namespace berth {

inline absl::string_view ToAbsl(std::string_view text) { return {text.data(), text.size()}; }
inline std::string_view ToStd(absl::string_view text) { return {text.data(), text.size()}; }

// The first KiB, and not the half of a UTF-8 character.
inline std::string_view Abridged(std::string_view text) {
  size_t end = 1024;
  if (text.size() <= end) return text;
  while (end > 0 && (text[end] & 0xc0) == 0x80) --end;
  return text.substr(0, end);
}

// absl::StrCat that also takes std::string_view.
template <typename... Pieces>
std::string Cat(const Pieces&... pieces) {
  const auto bridge = []<typename Piece>(const Piece& piece) -> decltype(auto) {
    if constexpr (std::is_same_v<Piece, std::string_view>) {
      return ToAbsl(piece);
    } else {
      return (piece);
    }
  };
  return absl::StrCat(bridge(pieces)...);
}

}  // namespace berth
