#include "schema/json/yaml_scalars.h"

#include <absl/strings/ascii.h>

#include <charconv>
#include <optional>

#include "schema/base/spelling.h"
#include "schema/base/text.h"
#include "schema/json/tree.h"

namespace berth::schema {
namespace {

template <typename Number, typename... Format>
std::optional<Number> ParseWholly(std::string_view text, Format... format) {
  Number number{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number, format...);
  return error == std::errc() && end == text.data() + text.size() ? std::optional(number) : std::nullopt;
}

std::optional<uint64_t> ParseYamlMagnitude(std::string_view text) {
  if (text.size() < 2 || text[0] != '0') return ParseWholly<uint64_t>(text);
  const char letter = absl::ascii_tolower(text[1]);
  const int base = letter == 'x' ? 16 : letter == 'b' ? 2 : 8;
  return ParseWholly<uint64_t>(text.substr(base != 8 || letter == 'o' ? 2 : 1), base);
}

bool SpellYamlNumber(std::string_view text, std::string& spelling) {
  spelling = text;
  std::erase(spelling, '_');
  std::string_view digits = spelling;
  const bool negative = digits.starts_with('-');
  if (negative || digits.starts_with('+')) digits.remove_prefix(1);
  if (digits.empty() || !(absl::ascii_isdigit(digits[0]) || digits[0] == '.')) return false;
  const std::optional<uint64_t> magnitude = ParseYamlMagnitude(digits);
  if (magnitude && (!negative || *magnitude <= uint64_t{1} << 63)) {
    spelling = Cat(negative && *magnitude != 0 ? "-" : "", *magnitude);
    return true;
  }
  const std::optional<double> real = ParseWholly<double>(digits);
  if (real) spelling = SpellNumber(negative ? -*real : *real);
  return real.has_value();
}

}  // namespace

Json::Type ResolvePlainScalar(std::string_view text, std::string& spelling) {
  if (text.empty()) return Json::Type::kNull;
  if (absl::ascii_isdigit(text[0]) || text[0] == '-' || text[0] == '+' || text[0] == '.') {
    return SpellYamlNumber(text, spelling) ? Json::Type::kNumber : Json::Type::kString;
  }
  if (text.size() > 5 || std::string_view("~nNyYtTfFoO").find(text[0]) == std::string_view::npos) {
    return Json::Type::kString;
  }
  if (IsOneOf(text, "~ null Null NULL")) return Json::Type::kNull;
  const bool truth = IsOneOf(text, "true True TRUE y Y yes Yes YES on On ON");
  if (!truth && !IsOneOf(text, "false False FALSE n N no No NO off Off OFF")) return Json::Type::kString;
  spelling = truth ? "true" : "false";
  return Json::Type::kBool;
}

}  // namespace berth::schema
