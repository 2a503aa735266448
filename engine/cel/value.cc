#include "engine/cel/value.h"

#include <algorithm>

#include "engine/cel/versions.h"
#include "schema/base/text.h"

namespace berth::cel {
namespace {

// Far beyond any budget, and safe to multiply by itself.
constexpr int64_t kMaxWeight = 1 << 30;

int32_t WeightOfText(std::string_view text) { return std::min<int64_t>(1 + text.size() / 10, kMaxWeight); }

absl::int128 WholeOf(const Value& number) {
  return number.is(Kind::kInt) ? absl::int128(number.integer()) : absl::int128(number.natural());
}

double RealOf(const Value& number) {
  if (number.is(Kind::kDouble)) return number.real();
  return number.is(Kind::kInt) ? static_cast<double>(number.integer()) : static_cast<double>(number.natural());
}

// For Abseil's types, which have no <=>.
template <typename T>
std::strong_ordering OrderOf(const T& left, const T& right) {
  return static_cast<int>(right < left) <=> static_cast<int>(left < right);
}

bool KeyBefore(const Value& left, const Value& right) {
  const bool comparable = left.kind() == right.kind() || (left.is_number() && right.is_number());
  return comparable ? std::is_lt(Compare(left, right)) : left.kind() < right.kind();
}

Value::Entries::iterator PlaceOfKey(Value::Entries& entries, const Value& key) {
  return std::partition_point(entries.begin(), entries.end(),
                              [&](const auto& entry) { return KeyBefore(entry.first, key); });
}

}  // namespace

std::string_view NameOf(Kind kind) {
  // In the order of Kind.
  static constexpr char kNames[][10] = {"null_type", "bool",  "int",      "uint", "double",   "string",    "bytes",
                                        "list",      "map",   "optional", "type", "duration", "timestamp", "quantity",
                                        "semver",    "error", "device",   "dyn",  "A",        "B"};
  static_assert(std::size(kNames) == static_cast<size_t>(Kind::kVariableB) + 1);
  return kNames[static_cast<size_t>(kind)];
}

Value Value::Text(Kind kind, std::string_view text) {
  Value value(kind, 0, std::make_shared<std::string>(text));
  value.weight_ = WeightOfText(text);
  return value;
}

Value Value::Error(std::string_view message) { return Text(Kind::kError, Abridged(message)); }

Value Value::Sequence(Kind kind, Items items) {
  Value value(kind, 0, std::make_shared<Items>(std::move(items)));
  for (const Value& item : value.items()) value.CountPart(item);
  return value;
}

Value Value::Map(Entries entries) {
  for (const auto& [key, _] : entries) {
    if (!key.is(Kind::kString) && !key.is(Kind::kInt) && !key.is(Kind::kUint) && !key.is(Kind::kBool)) {
      return Error(Cat("unsupported key type: ", NameOf(key.kind())));
    }
  }
  // In order, each entry is put at the end.
  std::stable_sort(entries.begin(), entries.end(),
                   [](const auto& left, const auto& right) { return KeyBefore(left.first, right.first); });
  Value map(Kind::kMap, 0, std::make_shared<Entries>());
  for (auto& [key, value] : entries) map.Put(std::move(key), std::move(value));
  return map;
}

Value Value::MapOfDomains() { return {Kind::kMap, 1, std::make_shared<Entries>()}; }
Value Value::Timestamp(absl::Time time) { return {Kind::kTimestamp, 0, std::make_shared<absl::Time>(time)}; }
Value Value::Quantity(absl::int128 nanos) { return {Kind::kQuantity, 0, std::make_shared<absl::int128>(nanos)}; }

Value Value::Semver(Version version) {
  Value value(Kind::kVersion, 0, std::make_shared<Version>(std::move(version)));
  value.weight_ = WeightOfText(value.version().prerelease);
  return value;
}

void Value::CountPart(const Value& part) {
  weight_ = std::min(weight() + part.weight(), kMaxWeight);
  depth_ = std::clamp(part.depth() + 1, depth(), int{UINT8_MAX});
}

const Value* Value::Find(const Value& key) const {
  auto& all = Boxed<Entries>(is(Kind::kMap));
  const auto place = PlaceOfKey(all, key);
  return place != all.end() && Equal(place->first, key) ? &place->second : nullptr;
}

void Value::Put(Value key, Value value) {
  auto& all = Boxed<Entries>(is(Kind::kMap));
  CountPart(value);
  if (const auto place = PlaceOfKey(all, key); place != all.end() && Equal(place->first, key)) {
    weight_ -= place->second.weight_;
    place->second = std::move(value);
  } else {
    CountPart(key);
    all.emplace(place, std::move(key), std::move(value));
  }
}

bool Equal(const Value& left, const Value& right) {
  if (left.kind() != right.kind()) return std::is_eq(Compare(left, right));
  switch (left.kind()) {
    case Kind::kNull:
      return true;
    case Kind::kType:
      return left.text() == right.text();
    case Kind::kList:
    case Kind::kOptional:
      return std::equal(left.items().begin(), left.items().end(), right.items().begin(), right.items().end(), Equal);
    case Kind::kMap:
      return std::equal(
          left.entries().begin(), left.entries().end(), right.entries().begin(), right.entries().end(),
          [](const auto& a, const auto& b) { return Equal(a.first, b.first) && Equal(a.second, b.second); });
    default:
      return std::is_eq(Compare(left, right));
  }
}

std::partial_ordering Compare(const Value& left, const Value& right) {
  if (left.is_number() && right.is_number()) {
    if (left.is(Kind::kDouble) || right.is(Kind::kDouble)) return RealOf(left) <=> RealOf(right);
    return OrderOf(WholeOf(left), WholeOf(right));
  }
  if (left.kind() != right.kind()) return std::partial_ordering::unordered;
  switch (left.kind()) {
    case Kind::kBool:
    case Kind::kDuration:
      return left.integer() <=> right.integer();
    case Kind::kString:
    case Kind::kBytes:
      return left.text() <=> right.text();
    case Kind::kTimestamp:
      return OrderOf(left.time(), right.time());
    case Kind::kQuantity:
      return OrderOf(left.nanos(), right.nanos());
    case Kind::kVersion:
      return CompareVersions(left.version(), right.version());
    default:
      return std::partial_ordering::unordered;
  }
}

Value NoSuchOverload() { return Value::Error("no such overload"); }

}  // namespace berth::cel
