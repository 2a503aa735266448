// Small helpers for text.
#pragma once

#include <absl/strings/str_cat.h>

#include <string>
#include <string_view>

namespace berth {

// Debian's absl::string_view is not std::string_view, so Abseil's string functions need a bridge.
inline absl::string_view ToAbsl(std::string_view text) { return {text.data(), text.size()}; }
inline std::string_view ToStd(absl::string_view text) { return {text.data(), text.size()}; }

// Any bytes as valid UTF-8: each byte that is not part of a character becomes U+FFFD, as in Go's JSON encoder.
std::string ValidUtf8(std::string_view bytes);
bool IsValidUtf8(std::string_view bytes);

// At most the first KiB of any bytes, as valid UTF-8. For reasons and messages that come from outside.
std::string Abridged(std::string_view bytes);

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
