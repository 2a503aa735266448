// `"%s has %d".format([a, b])`, and strings.quote.
#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <absl/strings/str_format.h>

#include <charconv>

#include "engine/cel/library.h"
#include "schema/base/text.h"

namespace berth::cel {
namespace {

constexpr int kMaxPrecision = 100;

std::string QuotedString(std::string_view text) {
  std::string quoted = "\"";
  for (const char c : text) {
    if (const size_t at = std::string_view("\a\b\f\n\r\t\v\\\"").find(c); at != std::string_view::npos) {
      quoted += {'\\', "abfnrtv\\\""[at]};
    } else {
      quoted += c;
    }
  }
  return quoted + '"';
}

// %s. Strings are quoted inside a list or a map.
bool AppendPlain(const Value& value, bool nested, std::string& out) {
  const char* separator = "";
  if (value.is(Kind::kList)) {
    out += '[';
    for (const Value& item : value.items()) {
      out += std::exchange(separator, ", ");
      if (!AppendPlain(item, true, out)) return false;
    }
    out += ']';
  } else if (value.is(Kind::kMap)) {
    out += '{';
    for (const auto& [key, item] : value.entries()) {
      out += std::exchange(separator, ", ");
      AppendPlain(key, true, out);
      out += ':';
      if (!AppendPlain(item, true, out)) return false;
    }
    out += '}';
  } else if (value.is(Kind::kNull)) {
    out += "null";
  } else {
    const Value text = value.is(Kind::kType) ? value : ToString(value);
    if (text.failed()) return false;
    out += nested && value.is(Kind::kString) ? QuotedString(text.text()) : std::string(text.text());
  }
  return true;
}

std::optional<std::string> InBase(const Value& value, int base) {
  char digits[72];
  if (value.is(Kind::kInt))
    return std::string(digits, std::to_chars(digits, std::end(digits), value.integer(), base).ptr);
  if (value.is(Kind::kUint) || (value.is(Kind::kBool) && base == 2)) {
    return std::string(digits, std::to_chars(digits, std::end(digits), value.natural(), base).ptr);
  }
  if (base == 16 && (value.is(Kind::kString) || value.is(Kind::kBytes))) {
    return absl::BytesToHexString(ToAbsl(value.text()));
  }
  return std::nullopt;
}

// Nothing if the verb is unknown, or not for such a value.
std::optional<std::string> FormatClause(char verb, int precision, const Value& value) {
  switch (verb) {
    case 's':
      if (std::string text; AppendPlain(value, false, text)) return text;
      return std::nullopt;
    case 'b':
      return InBase(value, 2);
    case 'o':
      return InBase(value, 8);
    case 'd':
      return InBase(value, 10);
    case 'x':
      return InBase(value, 16);
    case 'X':
      if (const std::optional<std::string> lower = InBase(value, 16)) return absl::AsciiStrToUpper(*lower);
      return std::nullopt;
    case 'e':
    case 'f':
      if (!value.is(Kind::kDouble)) return std::nullopt;
      return verb == 'e' ? absl::StrFormat("%.*e", precision, value.real())
                         : absl::StrFormat("%.*f", precision, value.real());
    default:
      return std::nullopt;
  }
}

Value FormatString(const Call& call) {
  const std::string_view format = call[0].text();
  const Value::Items& values = call[1].items();
  std::string result;
  size_t used = 0;
  for (size_t at = 0; at < format.size(); ++at) {
    if (format[at] != '%' || (++at < format.size() && format[at] == '%')) {
      result += format[at];
      continue;
    }
    int precision = 6;
    if (format.substr(at).starts_with('.')) {
      for (precision = 0; ++at < format.size() && absl::ascii_isdigit(format[at]);) {
        precision = precision * 10 + (format[at] - '0');
        if (precision > kMaxPrecision) return Value::Error(Cat("a precision may be at most ", kMaxPrecision));
      }
    }
    if (at == format.size()) return Value::Error("unexpected end of string");
    if (used == values.size()) return Value::Error(Cat("index ", used, " out of range"));
    const Value& value = values[used++];
    const std::optional<std::string> clause = FormatClause(format[at], precision, value);
    if (!clause) {
      return Value::Error(
          Cat("error during formatting: %", format.substr(at, 1), " cannot format ", NameOf(value.kind())));
    }
    if (!call.meter.Charge(clause->size() / 10)) break;
    result += *clause;
  }
  return Value::String(result);
}

}  // namespace

void AddFormatting(Library& library) {
  library.Method("format(string, list<dyn>) string", FormatString);
  library.Function("strings.quote(string) string",
                   [](const Call& call) { return Value::String(QuotedString(call[0].text())); });
}

}  // namespace berth::cel
