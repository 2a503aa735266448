#include "schema/manifest/names.h"

#include <absl/strings/ascii.h>

#include <algorithm>

#include "schema/base/limits.h"

namespace berth::schema {
namespace {

bool IsLowerOrDigit(char c) { return (c >= 'a' && c <= 'z') || (c >= '0' && c <= '9'); }

bool IsDnsPart(std::string_view text) {
  return !text.empty() && text.front() != '-' && text.back() != '-' &&
         std::ranges::all_of(text, [](char c) { return IsLowerOrDigit(c) || c == '-'; });
}

bool IsDnsLabel(std::string_view text) { return text.size() <= 63 && IsDnsPart(text); }

bool IsDnsSubdomain(std::string_view text) {
  if (text.size() > kMaxNameBytes) return false;
  for (size_t dot = 0; (dot = text.find('.')) != std::string_view::npos; text.remove_prefix(dot + 1)) {
    if (!IsDnsPart(text.substr(0, dot))) return false;
  }
  return IsDnsPart(text);
}

bool IsPathSegment(std::string_view text) {
  return !text.empty() && text.size() <= kMaxNameBytes && text != "." && text != ".." &&
         std::ranges::none_of(text, [](char c) { return c == '/' || c == '%' || absl::ascii_iscntrl(c); });
}

bool IsLabelValue(std::string_view text) {
  return text.empty() ||
         (text.size() <= 63 && absl::ascii_isalnum(text.front()) && absl::ascii_isalnum(text.back()) &&
          std::ranges::all_of(text, [](char c) { return absl::ascii_isalnum(c) || c == '-' || c == '_' || c == '.'; }));
}

bool IsKindName(std::string_view text) {
  return !text.empty() && text.size() <= 63 && absl::ascii_isalpha(text[0]) &&
         std::ranges::all_of(text, [](char c) { return absl::ascii_isalnum(c) || c == '-'; });
}

template <bool (*IsLastPart)(std::string_view)>
bool HasOptionalDomain(std::string_view text) {
  const size_t slash = text.find('/');
  if (slash != std::string_view::npos && !IsDnsSubdomain(text.substr(0, slash))) return false;
  const std::string_view last = slash == std::string_view::npos ? text : text.substr(slash + 1);
  return !last.empty() && IsLastPart(last);
}

}  // namespace

const NameForm kDnsLabel = {IsDnsLabel,
                            "a valid name: use at most 63 lower-case letters, digits and '-', with a letter or digit "
                            "at each end"};
const NameForm kDnsSubdomain = {IsDnsSubdomain,
                                "a valid name: use at most 253 lower-case letters, digits, '-' and '.', with a letter "
                                "or digit at each end and around each '.'"};
const NameForm kPathSegment = {IsPathSegment,
                               "a valid name: use at most 253 bytes, without '/', '%' or control characters"};
const NameForm kKindName = {IsKindName, "a kind, such as Pod"};
const NameForm kApiVersion = {HasOptionalDomain<IsDnsLabel>, "an API version, such as v1 or apps/v1"};
const NameForm kLabelKey = {HasOptionalDomain<IsLabelValue>,
                            "a valid key: after an optional \"example.com/\", use at most 63 letters, digits, '-', '_' "
                            "and '.', with a letter or digit at each end"};
const NameForm kLabelValue = {IsLabelValue,
                              "a valid label value: use at most 63 letters, digits, '-', '_' and '.', with a letter or "
                              "digit at each end"};

bool IsExtendedResource(std::string_view name) {
  return name.find('/') != std::string_view::npos && name.find("kubernetes.io/") == std::string_view::npos;
}

}  // namespace berth::schema
