// The values that an expression computes.
#pragma once

#include <absl/numeric/int128.h>
#include <absl/time/time.h>

#include <bit>
#include <compare>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "schema/base/assertions.h"

namespace berth::cel {

enum class Kind : uint8_t {
  kNull,
  kBool,
  kInt,
  kUint,
  kDouble,
  kString,
  kBytes,
  kList,
  kMap,
  kOptional,
  kType,
  kDuration,
  kTimestamp,
  kQuantity,
  kVersion,
  // An error is a value, because `&&`, `||` and some macros can absorb one.
  kError,
  // The rest are only static types.
  kDevice,
  kDyn,
  kVariableA,
  kVariableB,
};

// As users and the library's signatures spell it.
std::string_view NameOf(Kind kind);

// Build metadata is left out, since nothing reads or compares it.
struct Version {
  uint64_t numbers[3] = {};
  std::string prerelease;
};

// Cheap to copy: whatever is larger than a number is shared.
class Value {
 public:
  using Items = std::vector<Value>;
  // In order of key, so that a loop over a map is repeatable.
  using Entries = std::vector<std::pair<Value, Value>>;

  Value() = default;
  static Value Bool(bool value) { return {Kind::kBool, value}; }
  static Value Int(int64_t value) { return {Kind::kInt, static_cast<uint64_t>(value)}; }
  static Value Uint(uint64_t value) { return {Kind::kUint, value}; }
  static Value Double(double value) { return {Kind::kDouble, std::bit_cast<uint64_t>(value)}; }
  static Value Duration(int64_t nanos) { return {Kind::kDuration, static_cast<uint64_t>(nanos)}; }
  static Value String(std::string_view text) { return Text(Kind::kString, text); }
  static Value Bytes(std::string_view bytes) { return Text(Kind::kBytes, bytes); }
  static Value TypeNamed(std::string_view name) { return Text(Kind::kType, name); }
  static Value Error(std::string_view message);
  static Value List(Items items) { return Sequence(Kind::kList, std::move(items)); }
  static Value Some(const Value& value) { return Sequence(Kind::kOptional, {value}); }
  static Value None() { return Sequence(Kind::kOptional, {}); }
  // Of entries with the same key, the last stays. An error if a key is not an int, uint, bool or string.
  static Value Map(Entries entries);
  // An empty map, in which any key that is missing gives an empty map.
  static Value MapOfDomains();
  static Value Timestamp(absl::Time time);
  static Value Quantity(absl::int128 nanos);
  static Value Semver(Version version);

  Kind kind() const { return kind_; }
  bool is(Kind kind) const { return kind_ == kind; }
  bool failed() const { return is(Kind::kError); }
  bool is_number() const { return is(Kind::kInt) || is(Kind::kUint) || is(Kind::kDouble); }
  bool is_map_of_domains() const { return is(Kind::kMap) && bits_ != 0; }
  // What it costs to visit all of the value, shared parts each time that they occur.
  int64_t weight() const { return weight_; }
  int depth() const { return depth_; }

  bool boolean() const { return bits_ != 0; }
  // Of an int, or a duration in nanoseconds.
  int64_t integer() const { return static_cast<int64_t>(bits_); }
  uint64_t natural() const { return bits_; }
  double real() const { return std::bit_cast<double>(bits_); }
  std::string_view text() const {
    return Boxed<std::string>(is(Kind::kString) || is(Kind::kBytes) || is(Kind::kType) || failed());
  }
  // An optional has none or one.
  const Items& items() const { return Boxed<Items>(is(Kind::kList) || is(Kind::kOptional)); }
  const Entries& entries() const { return Boxed<Entries>(is(Kind::kMap)); }
  absl::Time time() const { return Boxed<absl::Time>(is(Kind::kTimestamp)); }
  absl::int128 nanos() const { return Boxed<absl::int128>(is(Kind::kQuantity)); }
  const Version& version() const { return Boxed<Version>(is(Kind::kVersion)); }

  // Null if the map lacks the key.
  const Value* Find(const Value& key) const;
  // Changes a map in place, and with it every copy. It is for building one.
  void Put(Value key, Value value);

 private:
  Value(Kind kind, uint64_t bits, std::shared_ptr<void> box = nullptr)
      : kind_(kind), bits_(bits), box_(std::move(box)) {}
  static Value Text(Kind kind, std::string_view text);
  static Value Sequence(Kind kind, Items items);
  void CountPart(const Value& part);

  template <typename T>
  T& Boxed(bool is_of_that_kind) const {
    BERTH_ASSERT(is_of_that_kind, "a CEL value is read as what it is");
    return *static_cast<T*>(box_.get());
  }

  Kind kind_ = Kind::kNull;
  uint8_t depth_ = 0;
  int32_t weight_ = 1;
  uint64_t bits_ = 0;
  std::shared_ptr<void> box_;
};

// Numbers of different types are equal if their values are. Other values of different types are not.
bool Equal(const Value& left, const Value& right);

// Unordered for NaN, for lists and the like, and for different types unless both are numbers.
std::partial_ordering Compare(const Value& left, const Value& right);

// The error for operands of the wrong type.
Value NoSuchOverload();

}  // namespace berth::cel
