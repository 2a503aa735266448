#include "engine/cel/quantities.h"

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>

#include <optional>

#include "engine/cel/library.h"
#include "schema/base/text.h"

namespace berth::cel {
namespace {

constexpr int64_t kNanosPerUnit = 1'000'000'000;
// In billionths, which leaves 10^28 units. The sum of two such numbers still fits in 128 bits.
constexpr int64_t kMaxQuantityDigits = 37;
constexpr std::string_view kDigits = "0123456789";

struct Multiplier {
  int64_t powers_of_ten = 0;
  size_t powers_of_1024 = 0;
};

Value QuantityTooLarge() { return Value::Error("the quantity is too large: the limit is 1e28"); }

Value CheckedQuantity(absl::int128 nanos) {
  const absl::int128 limit = absl::int128(1'000'000'000'000'000'000) * 1'000'000'000'000'000'000 * 10;
  return nanos >= limit || nanos <= -limit ? QuantityTooLarge() : Value::Quantity(nanos);
}

// Takes at most `limit` of the given characters from the start of `text`.
std::string_view ConsumeAnyOf(std::string_view& text, std::string_view characters, size_t limit = SIZE_MAX) {
  const std::string_view taken = text.substr(0, std::min(text.find_first_not_of(characters), limit));
  text.remove_prefix(taken.size());
  return taken;
}

std::optional<Multiplier> MultiplierOf(std::string_view suffix) {
  if (suffix.empty()) return Multiplier{};
  if (const size_t at = std::string_view("num kMGTPE").find(suffix[0]);
      suffix.size() == 1 && at != std::string_view::npos) {
    return Multiplier{3 * static_cast<int64_t>(at) - 9};
  }
  if (const size_t at = std::string_view("KMGTPE").find(suffix[0]);
      suffix.substr(1) == "i" && at != std::string_view::npos) {
    return Multiplier{0, at + 1};
  }
  int exponent = 0;
  if (absl::ascii_tolower(suffix[0]) != 'e' || !absl::SimpleAtoi(ToAbsl(suffix.substr(1)), &exponent))
    return std::nullopt;
  return Multiplier{exponent};
}

void MultiplyBy1024(std::string& digits) {
  int carry = 0;
  for (size_t i = digits.size(); i-- > 0; carry /= 10) {
    carry += (digits[i] - '0') * 1024;
    digits[i] = static_cast<char>('0' + carry % 10);
  }
  digits.insert(0, Cat(carry));
}

// `digits` times ten to the `exponent`, rounded up. Nothing if that is too large.
std::optional<absl::int128> ScaledUp(std::string_view digits, int64_t exponent) {
  ConsumeAnyOf(digits, "0");
  if (digits.empty()) return 0;
  const int64_t length = std::ssize(digits) + exponent;
  if (length > kMaxQuantityDigits) return std::nullopt;
  absl::int128 number = 0;
  for (int64_t i = 0; i < length; ++i) number = number * 10 + (i < std::ssize(digits) ? digits[i] - '0' : 0);
  const bool inexact = digits.find_first_not_of('0', std::max<int64_t>(length, 0)) != std::string_view::npos;
  return number + (inexact ? 1 : 0);
}

absl::int128 NanosOfOperand(const Value& value) {
  return value.is(Kind::kInt) ? absl::int128(value.integer()) * kNanosPerUnit : value.nanos();
}

Value AsInteger(const Call& call) {
  const absl::int128 units = call[0].nanos() / kNanosPerUnit;
  if (units * kNanosPerUnit != call[0].nanos() || units < INT64_MIN || units > INT64_MAX) {
    return Value::Error("cannot convert value to integer");
  }
  return Value::Int(static_cast<int64_t>(units));
}

Value AsApproximateFloat(const Call& call) {
  const absl::int128 nanos = call[0].nanos();
  return Value::Double(static_cast<double>(nanos / kNanosPerUnit) + static_cast<double>(nanos % kNanosPerUnit) / 1e9);
}

Value Sign(const Call& call) { return Value::Int((call[0].nanos() > 0) - (call[0].nanos() < 0)); }

}  // namespace

Value QuantityFromText(std::string_view text) {
  std::string_view rest = text;
  const bool negative = ConsumeAnyOf(rest, "+-", 1) == "-";
  const std::string_view whole = ConsumeAnyOf(rest, kDigits);
  const std::string_view fraction = ConsumeAnyOf(rest, ".", 1).empty() ? "" : ConsumeAnyOf(rest, kDigits);
  const std::string_view suffix = rest;
  ConsumeAnyOf(rest, "eEinumkKMGTP");
  ConsumeAnyOf(rest, "+-", 1);
  ConsumeAnyOf(rest, kDigits);
  if (text.empty() || !rest.empty()) {
    return Value::Error("quantities must match the regular expression '^([+-]?[0-9.]+)([eEinumkKMGTP]*[-+]?[0-9]*)$'");
  }
  const std::optional<Multiplier> multiplier = MultiplierOf(suffix);
  if (!multiplier) return Value::Error("unable to parse quantity's suffix");
  std::string digits = Cat(whole, fraction);
  for (size_t i = 0; i < multiplier->powers_of_1024; ++i) MultiplyBy1024(digits);
  std::optional<absl::int128> nanos = ScaledUp(digits, 9 + multiplier->powers_of_ten - std::ssize(fraction));
  // Kubernetes caps a quantity with a binary suffix.
  const absl::int128 binary_cap = absl::int128(INT64_MAX) * kNanosPerUnit;
  if (multiplier->powers_of_1024 > 0) nanos = std::min(nanos.value_or(binary_cap), binary_cap);
  return nanos ? CheckedQuantity(negative ? -*nanos : *nanos) : QuantityTooLarge();
}

void AddQuantities(Library& library) {
  library.Function("quantity(string) quantity", [](const Call& call) { return QuantityFromText(call[0].text()); });
  library.Function("isQuantity(string) bool",
                   [](const Call& call) { return Value::Bool(!QuantityFromText(call[0].text()).failed()); });
  // Kubernetes documents a method, and has a function.
  library.Function("sign(quantity) int", Sign);
  library.Method("sign(quantity) int", Sign);
  library.Method("asInteger(quantity) int", AsInteger);
  library.Method("isInteger(quantity) bool", [](const Call& call) { return Value::Bool(!AsInteger(call).failed()); });
  library.Method("asApproximateFloat(quantity) double", AsApproximateFloat);
  for (const std::string_view type : {"quantity", "int"}) {
    library.Method(Cat("add(quantity, ", type, ") quantity"),
                   [](const Call& call) { return CheckedQuantity(call[0].nanos() + NanosOfOperand(call[1])); });
    library.Method(Cat("sub(quantity, ", type, ") quantity"),
                   [](const Call& call) { return CheckedQuantity(call[0].nanos() - NanosOfOperand(call[1])); });
  }
  AddComparisonMethods(library, "quantity");
}

}  // namespace berth::cel
