// int(), string() and the like.
#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>

#include <charconv>
#include <cmath>

#include "engine/cel/library.h"
#include "schema/base/spelling.h"
#include "schema/base/text.h"

namespace berth::cel {
namespace {

Value CannotConvertString(std::string_view type) {
  return Value::Error(Cat("type conversion error from 'string' to '", type, "'"));
}

// Abseil's parsers skip white space, and Go's do not.
bool IsPadded(std::string_view text) { return absl::StripAsciiWhitespace(ToAbsl(text)).size() != text.size(); }

Value ToInt(const Call& call) {
  const Value& value = call[0];
  int64_t result = 0;
  switch (value.kind()) {
    case Kind::kString:
      if (IsPadded(value.text()) || !absl::SimpleAtoi(ToAbsl(value.text()), &result)) return CannotConvertString("int");
      return Value::Int(result);
    case Kind::kDouble:
      if (std::abs(value.real()) < 0x1p63) return Value::Int(static_cast<int64_t>(value.real()));
      return Value::Error("integer overflow");
    case Kind::kTimestamp:
      return Value::Int(absl::ToUnixSeconds(value.time()));
    default:
      if (value.is(Kind::kUint) && value.integer() < 0) return Value::Error("integer overflow");
      return Value::Int(value.integer());
  }
}

Value ToUint(const Call& call) {
  const Value& value = call[0];
  if (value.is(Kind::kString)) {
    uint64_t result = 0;
    const std::string_view text = value.text();
    if (IsPadded(text) || text.starts_with('+') || !absl::SimpleAtoi(ToAbsl(text), &result)) {
      return CannotConvertString("uint");
    }
    return Value::Uint(result);
  }
  if (value.is(Kind::kDouble)) {
    if (value.real() >= 0 && value.real() < 0x1p64) return Value::Uint(static_cast<uint64_t>(value.real()));
  } else if (value.is(Kind::kUint) || value.integer() >= 0) {
    return Value::Uint(value.natural());
  }
  return Value::Error("unsigned integer overflow");
}

Value StringToDouble(const Call& call) {
  const std::string_view text = call[0].text();
  double result = 0;
  if (IsPadded(text) || !absl::SimpleAtod(ToAbsl(text), &result)) return CannotConvertString("double");
  const bool overflowed = std::isinf(result) && absl::ascii_isdigit(text.back());
  return overflowed ? CannotConvertString("double") : Value::Double(result);
}

Value StringToBool(const Call& call) {
  if (schema::IsOneOf(call[0].text(), "1 t T true TRUE True")) return Value::Bool(true);
  if (schema::IsOneOf(call[0].text(), "0 f F false FALSE False")) return Value::Bool(false);
  return CannotConvertString("bool");
}

// With the fewest digits that read back as the same number.
std::string ShortestDecimal(double number, std::chars_format format) {
  if (std::isnan(number)) return "NaN";
  if (std::isinf(number)) return number > 0 ? "+Inf" : "-Inf";
  char digits[64];
  return {digits, std::to_chars(digits, std::end(digits), number, format).ptr};
}

}  // namespace

Value ToString(const Value& value) {
  switch (value.kind()) {
    case Kind::kString:
      return value;
    case Kind::kBool:
      return Value::String(value.boolean() ? "true" : "false");
    case Kind::kInt:
      return Value::String(Cat(value.integer()));
    case Kind::kUint:
      return Value::String(Cat(value.natural()));
    case Kind::kDouble:
      return Value::String(ShortestDecimal(value.real(), std::chars_format::general));
    case Kind::kBytes:
      if (IsValidUtf8(value.text())) return Value::String(value.text());
      return Value::Error("invalid UTF-8 in bytes, cannot convert to string");
    case Kind::kDuration:
      return Value::String(ShortestDecimal(static_cast<double>(value.integer()) / 1e9, std::chars_format::fixed) + "s");
    case Kind::kTimestamp:
      return Value::String(absl::FormatTime("%E4Y-%m-%dT%H:%M:%E*SZ", value.time(), absl::UTCTimeZone()));
    default:
      return NoSuchOverload();
  }
}

void AddConversions(Library& library) {
  const Implementation unchanged = [](const Call& call) { return call[0]; };
  for (const std::string_view type : {"bool", "double", "bytes", "duration", "timestamp", "dyn"}) {
    library.Function(Cat(type, "(", type, ") ", type), unchanged, Cost::kConstant);
  }
  for (const std::string_view type : {"int", "uint", "double", "string", "duration", "timestamp"}) {
    library.Function(Cat("int(", type, ") int"), ToInt);
  }
  for (const std::string_view type : {"int", "uint", "double", "string"}) {
    library.Function(Cat("uint(", type, ") uint"), ToUint);
  }
  for (const std::string_view type : {"string", "bool", "int", "uint", "double", "bytes", "duration", "timestamp"}) {
    library.Function(Cat("string(", type, ") string"), [](const Call& call) { return ToString(call[0]); });
  }
  library.Function("double(int) double", [](const Call& call) { return Value::Double(call[0].integer()); });
  library.Function("double(uint) double", [](const Call& call) { return Value::Double(call[0].natural()); });
  library.Function("double(string) double", StringToDouble);
  library.Function("bool(string) bool", StringToBool);
  library.Function("bytes(string) bytes", [](const Call& call) { return Value::Bytes(call[0].text()); });
  library.Function(
      "type(dyn) type", [](const Call& call) { return Value::TypeNamed(NameOf(call[0].kind())); }, Cost::kConstant);
}

}  // namespace berth::cel
