#include "schema/json/json_outline.h"

#include <algorithm>
#include <array>
#include <charconv>

namespace berth::schema {
namespace {

bool IsJsonSpace(char c) { return c == ' ' || c == '\n' || c == '\r' || c == '\t'; }

// These give the byte after the value that begins at `at`, or null if it does not end.
const char* EndOfJsonString(const char* at, const char* end) {
  while (++at != end) {
    if (*at == '"') return at + 1;
    if (*at == '\\' && ++at == end) break;
  }
  return nullptr;
}

constexpr std::array<bool, 256> kIsQuoteOrBracket = [] {
  std::array<bool, 256> table{};
  for (const unsigned char c : std::string_view("\"{}[]")) table[c] = true;
  return table;
}();

const char* EndOfJsonCollection(const char* at, const char* end) {
  for (size_t depth = 0; at;) {
    at = std::find_if(at, end, [](unsigned char c) { return kIsQuoteOrBracket[c]; });
    if (at == end) break;
    const char c = *at;
    at = c == '"' ? EndOfJsonString(at, end) : at + 1;
    if (c == '{' || c == '[') ++depth;
    if ((c == '}' || c == ']') && --depth == 0) return at;
  }
  return nullptr;
}

bool IsHugeInteger(std::string_view token) {
  const char* end = token.data() + token.size();
  int64_t negative = 0;
  uint64_t positive = 0;
  const std::from_chars_result result = token.starts_with('-') ? std::from_chars(token.data(), end, negative)
                                                               : std::from_chars(token.data(), end, positive);
  return result.ec == std::errc::result_out_of_range && result.ptr == end;
}

// Empty if there is no value.
std::string_view TakeJsonValue(std::string_view& text) {
  const char* begin = text.data();
  const char* end = begin + text.size();
  if (text.starts_with('"')) {
    end = EndOfJsonString(begin, end);
  } else if (text.starts_with('{') || text.starts_with('[')) {
    end = EndOfJsonCollection(begin, end);
  } else {
    end = std::find_if(begin, end, [](char c) { return c == ',' || c == '}' || c == ']' || IsJsonSpace(c); });
  }
  if (!end) return {};
  text.remove_prefix(end - begin);
  return {begin, end};
}

bool TakeJsonMark(std::string_view& text, char mark) {
  SkipJsonSpace(text);
  if (!text.starts_with(mark)) return false;
  text.remove_prefix(1);
  return true;
}

}  // namespace

void SkipJsonSpace(std::string_view& text) {
  while (!text.empty() && IsJsonSpace(text[0])) text.remove_prefix(1);
}

std::optional<std::vector<JsonPiece>> TakeJsonChildren(std::string_view& text, std::vector<JsonPiece>* items) {
  const bool is_object = TakeJsonMark(text, '{');
  if (!is_object && !TakeJsonMark(text, '[')) return std::nullopt;
  const char closer = is_object ? '}' : ']';
  std::vector<JsonPiece> children;
  while (!TakeJsonMark(text, closer)) {
    if (!children.empty() && !TakeJsonMark(text, ',')) return std::nullopt;
    JsonPiece& child = children.emplace_back();
    SkipJsonSpace(text);
    if (is_object) {
      child.key = TakeJsonValue(text);
      if (!child.key.starts_with('"') || !TakeJsonMark(text, ':')) return std::nullopt;
      SkipJsonSpace(text);
    }
    if (items && child.key == "\"items\"" && text.starts_with('[')) {
      const char* begin = text.data();
      std::optional<std::vector<JsonPiece>> found = TakeJsonChildren(text);
      if (!found) return std::nullopt;
      *items = *std::move(found);
      child.text = {begin, text.data()};
    } else {
      child.text = TakeJsonValue(text);
    }
    if (child.text.empty()) return std::nullopt;
  }
  return children;
}

std::string WithHugeIntegersAsReals(std::string_view json) {
  std::string out;
  while (!json.empty()) {
    std::string_view token;
    if (json[0] == '"' || json[0] == '-' || (json[0] >= '0' && json[0] <= '9')) {
      token = TakeJsonValue(json);
      if (token.empty()) break;
    } else {
      token = json.substr(0, 1);
      json.remove_prefix(1);
    }
    out.append(token).append(IsHugeInteger(token) ? ".0" : "");
  }
  return out.append(json);
}

Position LineCounter::At(const char* pointer) {
  const size_t offset = pointer - text_.data();
  const auto lines =
      std::count(text_.begin() + std::min(offset, offset_), text_.begin() + std::max(offset, offset_), '\n');
  line_ += offset < offset_ ? -lines : lines;
  // A list of many objects is often one line, so counting goes on from the last place where it can.
  if (lines > 0 || offset < offset_) {
    offset_ = line_ == first_line_ ? 0 : text_.substr(0, offset).rfind('\n') + 1;
    column_ = 1;
  }
  column_ += std::count_if(text_.begin() + offset_, text_.begin() + offset, [](char c) { return (c & 0xc0) != 0x80; });
  offset_ = offset;
  return {line_, column_};
}

}  // namespace berth::schema
