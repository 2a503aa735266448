#include "schema/base/scalars.h"

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_replace.h>
#include <absl/time/time.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <limits>
#include <optional>

#include "schema/base/spelling.h"
#include "schema/base/text.h"

namespace berth::schema {
namespace {

constexpr std::string_view kDecimalPrefixes = "kMGTPE";
constexpr std::string_view kBinaryPrefixes = "KMGTPE";
constexpr size_t kMaxQuantityLength = 100;

struct QuantityScale {
  int powers_of_ten = 0;
  int powers_of_1024 = 0;
};

std::optional<QuantityScale> ScaleOfSuffix(std::string_view suffix) {
  if (suffix.empty()) return QuantityScale{};
  if (suffix.size() == 1) {
    if (const size_t at = kDecimalPrefixes.find(suffix[0]); at != std::string_view::npos) {
      return QuantityScale{3 * static_cast<int>(at + 1)};
    }
    const size_t at = std::string_view("mun").find(suffix[0]);
    return at == std::string_view::npos ? std::nullopt : std::optional(QuantityScale{-3 * static_cast<int>(at + 1)});
  }
  if (const size_t at = kBinaryPrefixes.find(suffix[0]); at != std::string_view::npos && suffix.substr(1) == "i") {
    return QuantityScale{0, static_cast<int>(at + 1)};
  }
  int exponent = 0;
  if ((suffix[0] != 'e' && suffix[0] != 'E') || absl::ascii_isspace(suffix[1]) ||
      !absl::SimpleAtoi(ToAbsl(suffix.substr(1)), &exponent)) {
    return std::nullopt;
  }
  // Beyond this every mantissa overflows, or rounds up to the least amount.
  return QuantityScale{std::clamp(exponent, -200, 200)};
}

// An exact decimal of any size that a quantity can spell.
class Decimal {
 public:
  // `number` is digits, with at most one point.
  explicit Decimal(std::string_view number) {
    for (size_t i = number.size(); i-- > 0;) {
      if (number[i] == '.') {
        exponent_ = -size_;
      } else {
        digits_[size_++] = number[i] - '0';
      }
    }
  }

  void Scale(QuantityScale scale) {
    exponent_ += scale.powers_of_ten;
    for (int round = 0; round < scale.powers_of_1024; ++round) {
      for (int i = 0, carry = 0; i < size_ || carry > 0; ++i, carry /= 10) {
        carry += digits_[i] * 1024;
        digits_[i] = carry % 10;
        size_ = std::max(size_, i + 1);
      }
    }
  }

  std::optional<Quantity> RoundUp() const {
    constexpr int64_t kMax = std::numeric_limits<int64_t>::max();
    int64_t whole = 0;
    for (int power = size_ + exponent_ - 1; power >= 0; --power) {
      if (whole > (kMax - DigitAt(power)) / 10) return std::nullopt;
      whole = whole * 10 + DigitAt(power);
    }
    int thousandths = DigitAt(-1) * 100 + DigitAt(-2) * 10 + DigitAt(-3);
    const int finer = std::clamp(-3 - exponent_, 0, size_);
    if (std::any_of(digits_.begin(), digits_.begin() + finer, [](uint8_t digit) { return digit != 0; })) ++thousandths;
    if (thousandths == 0) return Quantity{whole};
    if (whole == kMax) return std::nullopt;
    return Quantity{whole + 1, static_cast<uint16_t>(1000 - thousandths)};
  }

 private:
  int DigitAt(int power) const {
    return power >= exponent_ && power - exponent_ < size_ ? digits_[power - exponent_] : 0;
  }

  // Least significant first. The suffix Ei, which multiplies by 1024^6, adds up to 19 digits.
  std::array<uint8_t, kMaxQuantityLength + 20> digits_{};
  int size_ = 0;
  int exponent_ = 0;
};

std::string QuantityHint(std::string_view number, std::string_view suffix, bool milli) {
  const std::string unit = absl::AsciiStrToUpper(absl::StripAsciiWhitespace(ToAbsl(suffix)));
  if (number.empty()) return "";
  if (suffix.starts_with(',')) return "; use a point for fractions, and no thousands separator";
  if (milli) {
    if (unit == "M" || unit.starts_with("MILLI") || unit.starts_with("MC")) return Cat("; did you mean ", number, "m?");
    return IsOneOf(unit, "C CORE CORES CPU CPUS VCPU VCPUS") ? Cat("; did you mean ", number, "?") : "";
  }
  if (IsOneOf(unit, "B BYTES")) return Cat("; did you mean ", number, "?");
  const size_t at = unit.empty() ? std::string_view::npos : kBinaryPrefixes.find(unit[0]);
  if (at == std::string_view::npos) return "";
  const std::string binary = Cat(number, kBinaryPrefixes.substr(at, 1), "i");
  if (IsOneOf(unit.substr(1), "I IB")) return Cat("; did you mean ", binary, "?");
  if (unit.size() > 1 && unit.substr(1) != "B") return "";
  return Cat("; did you mean ", number, kDecimalPrefixes.substr(at, 1), " or ", binary, "?");
}

std::string WithLargestPrefix(int64_t value, int64_t step, std::string_view prefixes, std::string_view ending) {
  size_t steps = 0;
  for (; value != 0 && value % step == 0 && steps < prefixes.size(); ++steps) value /= step;
  return steps == 0 ? Cat(value) : Cat(value, prefixes.substr(steps - 1, 1), ending);
}

uint64_t MixBits(uint64_t bits) {
  bits = (bits ^ bits >> 32) * 0xd6e8feb86659fd93;
  bits = (bits ^ bits >> 32) * 0xd6e8feb86659fd93;
  return bits ^ bits >> 32;
}

uint64_t ByteAt(std::string_view bytes, size_t at) { return static_cast<unsigned char>(bytes[at]); }

uint64_t FourBytesAt(std::string_view bytes, size_t at) {
  uint32_t word = 0;
  std::memcpy(&word, bytes.data() + at, sizeof(word));
  return std::endian::native == std::endian::little ? word : __builtin_bswap32(word);
}

// Up to eight bytes. The reads overlap, which loses nothing since the length is hashed too.
uint64_t WordOf(std::string_view bytes) {
  if (bytes.size() >= 4) return FourBytesAt(bytes, 0) | FourBytesAt(bytes, bytes.size() - 4) << 32;
  if (bytes.empty()) return 0;
  return ByteAt(bytes, 0) | ByteAt(bytes, bytes.size() / 2) << 8 | ByteAt(bytes, bytes.size() - 1) << 16;
}

}  // namespace

absl::StatusOr<Quantity> ParseQuantity(std::string_view text, bool milli) {
  std::string_view rest = ToStd(absl::StripAsciiWhitespace(ToAbsl(text)));
  const bool negative = rest.starts_with('-');
  if (negative || rest.starts_with('+')) rest.remove_prefix(1);
  std::string_view number = rest.substr(0, rest.find_first_not_of("0123456789."));
  const std::string_view suffix = rest.substr(number.size());
  if (number == "." || number.size() > kMaxQuantityLength || number.find('.') != number.rfind('.')) number = {};
  const std::optional<QuantityScale> scale = ScaleOfSuffix(suffix);
  if (number.empty() || !scale) {
    return absl::InvalidArgumentError(Cat(Quote(text), " is not a quantity", QuantityHint(number, suffix, milli)));
  }

  Decimal decimal(number);
  decimal.Scale({scale->powers_of_ten + (milli ? 3 : 0), scale->powers_of_1024});
  const std::optional<Quantity> quantity = decimal.RoundUp();
  if (!quantity) return absl::InvalidArgumentError(Cat(Quote(text), " is too large: an amount must fit in 63 bits"));
  // Kubernetes keeps nothing finer than a thousandth, and rounds away from zero.
  return Quantity{negative ? -quantity->value : quantity->value,
                  milli || negative ? uint16_t{0} : quantity->rounded_by};
}

std::string FormatAmount(std::string_view resource, int64_t value) {
  if (resource == "cpu") return value % 1000 == 0 ? Cat(value / 1000) : Cat(value, "m");
  const bool bytes = resource == "memory" || resource.ends_with("storage") || resource.starts_with("hugepages-");
  if (!bytes) return Cat(value);
  const std::string binary = WithLargestPrefix(value, 1024, kBinaryPrefixes, "i");
  const std::string decimal = WithLargestPrefix(value, 1000, kDecimalPrefixes, "");
  return decimal.size() < binary.size() ? decimal : binary;
}

absl::StatusOr<int64_t> ParseTimestamp(std::string_view text) {
  absl::Time time;
  // Abseil also takes "infinite-future" and years of any length.
  if (text.size() < 20 || text[4] != '-' || !absl::ascii_isdigit(text[0]) ||
      !absl::ParseTime(absl::RFC3339_full, ToAbsl(text), &time, nullptr)) {
    return absl::InvalidArgumentError(Cat(Quote(text), " is not an RFC 3339 time, such as 2025-01-31T08:00:00Z"));
  }
  return absl::ToUnixSeconds(time);
}

std::string FormatTimestamp(int64_t seconds) {
  return absl::FormatTime("%E4Y-%m-%dT%H:%M:%SZ", absl::FromUnixSeconds(seconds), absl::UTCTimeZone());
}

absl::StatusOr<int64_t> ParseDurationMs(std::string_view text) {
  absl::Duration duration;
  // Go also spells microseconds with the micro sign or the Greek mu. Its durations end at 292 years.
  const std::string ascii = absl::StrReplaceAll(ToAbsl(text), {{"\xC2\xB5s", "us"}, {"\xCE\xBCs", "us"}});
  if (!absl::ParseDuration(ascii, &duration) ||
      absl::AbsDuration(duration) > absl::Nanoseconds(std::numeric_limits<int64_t>::max())) {
    return absl::InvalidArgumentError(Cat(Quote(text), " is not a duration, such as 90s or 1m30s"));
  }
  return absl::ToInt64Milliseconds(absl::Ceil(duration, absl::Milliseconds(1)));
}

uint64_t StableHash(std::string_view bytes) {
  uint64_t hash = 0x9e3779b97f4a7c15 * (bytes.size() + 1);
  for (; bytes.size() > 8; bytes.remove_prefix(8)) hash = MixBits(hash ^ WordOf(bytes.substr(0, 8)));
  return MixBits(hash ^ WordOf(bytes));
}

}  // namespace berth::schema
