// The methods of strings. Indices count characters.
#include <absl/strings/ascii.h>

#include "engine/cel/library.h"
#include "engine/cel/unicode.h"
#include "schema/base/spelling.h"
#include "schema/base/text.h"

namespace berth::cel {
namespace {

constexpr size_t kNowhere = std::string_view::npos;

Value OutOfRange(const Value& index) { return Value::Error(Cat("index out of range: ", index.integer())); }

Value CharAt(const Call& call) {
  const std::string_view text = call[0].text();
  const size_t at = OffsetOfCharacter(text, call[1].integer());
  return at == kNowhere ? OutOfRange(call[1]) : Value::String(text.substr(at, NextCharacter(text, at) - at));
}

Value Substring(const Call& call) {
  const std::string_view text = call[0].text();
  if (call.size() > 2 && call[1].integer() > call[2].integer()) {
    return Value::Error(Cat("invalid substring range. start: ", call[1].integer(), ", end: ", call[2].integer()));
  }
  const size_t start = OffsetOfCharacter(text, call[1].integer());
  const size_t end = call.size() > 2 ? OffsetOfCharacter(text, call[2].integer()) : text.size();
  if (start == kNowhere || end == kNowhere) return OutOfRange(call[start == kNowhere ? 1 : 2]);
  return Value::String(text.substr(start, end - start));
}

template <bool last>
Value IndexInString(const Call& call) {
  const std::string_view text = call[0].text();
  size_t from = last ? text.size() : 0;
  if (call.size() > 2) {
    if (call[2].integer() < 0) return OutOfRange(call[2]);
    from = OffsetOfCharacter(text, call[2].integer());
    if (from == kNowhere) return Value::Int(call[1].text().empty() ? CountCharacters(text) : -1);
  }
  const size_t at = last ? text.rfind(call[1].text(), from) : text.find(call[1].text(), from);
  return Value::Int(at == kNowhere ? -1 : CountCharacters(text.substr(0, at)));
}

// A negative limit is none. An empty string is found before each character, and at the end.
Value Replace(const Call& call) {
  const std::string_view text = call[0].text();
  const std::string_view old = call[1].text();
  const uint64_t limit = call.size() > 3 ? call[3].natural() : UINT64_MAX;
  std::string result;
  size_t copied = 0;
  size_t at = text.find(old);
  for (uint64_t count = 0; count < limit && at != kNowhere && call.meter.Charge(call[2].weight()); ++count) {
    result.append(text.substr(copied, at - copied)).append(call[2].text());
    copied = at + old.size();
    at = text.find(old, old.empty() ? NextCharacter(text, at) : copied);
  }
  return Value::String(result.append(text.substr(copied)));
}

// A negative limit is none. An empty separator gives the characters.
Value Split(const Call& call) {
  std::string_view rest = call[0].text();
  const std::string_view separator = call[1].text();
  const uint64_t limit = call.size() > 2 ? call[2].natural() : UINT64_MAX;
  if (limit == 0 || (rest.empty() && separator.empty())) return Value::List({});
  Value::Items pieces;
  while (pieces.size() + 1 < limit && call.meter.Charge(1)) {
    const size_t at = separator.empty() ? NextCharacter(rest, 0) : rest.find(separator);
    if (at >= rest.size()) break;
    pieces.push_back(Value::String(rest.substr(0, at)));
    rest.remove_prefix(at + separator.size());
  }
  pieces.push_back(Value::String(rest));
  return Value::List(std::move(pieces));
}

Value Join(const Call& call) {
  const Value separator = call.size() > 1 ? call[1] : Value::String("");
  std::string result;
  for (const Value& item : call[0].items()) {
    if (!item.is(Kind::kString)) return Value::Error(Cat("join: invalid input: ", NameOf(item.kind())));
    if (!call.meter.Charge(separator.weight())) break;
    if (&item != call[0].items().data()) result += separator.text();
    result += item.text();
  }
  return Value::String(result);
}

bool IsWhiteSpace(std::string_view character) {
  if (character.size() == 1) return absl::ascii_isspace(character[0]);
  return (character >= "\u2000" && character <= "\u200a") ||
         schema::IsOneOf(character, "\xc2\x85 \u00a0 \u1680 \u2028 \u2029 \u202f \u205f \u3000");
}

Value Trim(const Call& call) {
  const std::string_view text = call[0].text();
  size_t start = text.size();
  size_t end = text.size();
  for (size_t at = 0, next = 0; at < text.size(); at = next) {
    next = NextCharacter(text, at);
    if (IsWhiteSpace(text.substr(at, next - at))) continue;
    start = std::min(start, at);
    end = next;
  }
  return Value::String(text.substr(start, end - start));
}

Value ReverseString(const Call& call) {
  const std::string_view text = call[0].text();
  std::string result(text.size(), ' ');
  for (size_t at = 0, next = 0; at < text.size(); at = next) {
    next = NextCharacter(text, at);
    text.copy(&result[text.size() - next], next - at, at);
  }
  return Value::String(result);
}

}  // namespace

void AddStrings(Library& library) {
  library.Method(
      "contains(string, string) bool",
      [](const Call& call) { return Value::Bool(call[0].text().find(call[1].text()) != kNowhere); }, Cost::kProduct);
  library.Method("startsWith(string, string) bool",
                 [](const Call& call) { return Value::Bool(call[0].text().starts_with(call[1].text())); });
  library.Method("endsWith(string, string) bool",
                 [](const Call& call) { return Value::Bool(call[0].text().ends_with(call[1].text())); });
  library.Method("lowerAscii(string) string",
                 [](const Call& call) { return Value::String(absl::AsciiStrToLower(ToAbsl(call[0].text()))); });
  library.Method("upperAscii(string) string",
                 [](const Call& call) { return Value::String(absl::AsciiStrToUpper(ToAbsl(call[0].text()))); });
  library.Method("charAt(string, int) string", CharAt);
  library.Method("trim(string) string", Trim);
  library.Method("reverse(string) string", ReverseString);
  library.Method("join(list<string>) string", Join);
  library.Method("join(list<string>, string) string", Join);
  for (const std::string_view more : {"", ", int"}) {
    library.Method(Cat("substring(string, int", more, ") string"), Substring);
    library.Method(Cat("indexOf(string, string", more, ") int"), IndexInString<false>, Cost::kProduct);
    library.Method(Cat("lastIndexOf(string, string", more, ") int"), IndexInString<true>, Cost::kProduct);
    library.Method(Cat("replace(string, string, string", more, ") string"), Replace, Cost::kProduct);
    library.Method(Cat("split(string, string", more, ") list<string>"), Split, Cost::kProduct);
  }
}

}  // namespace berth::cel
