#include "engine/resolve/expansion.h"

namespace berth::resolve {

std::optional<std::string> Expand(std::string_view text, Lookup lookup, size_t most_bytes) {
  std::string result;
  // Known beforehand, so that a text of many "$(" and no ")" is not searched to its end for each.
  const size_t last_closer = text.rfind(')');
  for (size_t at = 0; at < text.size();) {
    const std::string_view rest = text.substr(at);
    if (rest.starts_with("$$")) {
      result += '$';
      at += 2;
    } else if (rest.starts_with("$(") && last_closer != std::string_view::npos && last_closer > at) {
      const std::string_view reference = rest.substr(0, rest.find(')') + 1);
      const std::string* value = lookup(std::string(reference.substr(2, reference.size() - 3)));
      result += value != nullptr ? std::string_view(*value) : reference;
      at += reference.size();
    } else {
      result += text[at++];
    }
    if (result.size() > most_bytes) return std::nullopt;
  }
  return result;
}

}  // namespace berth::resolve
