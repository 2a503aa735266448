// Arithmetic, comparison, membership and size.
#include <functional>

#include "engine/cel/library.h"
#include "engine/cel/unicode.h"
#include "schema/base/text.h"

namespace berth::cel {
namespace {

// Sums, differences and products of ints are exact in 128 bits.
Value CheckedInt(absl::int128 result) {
  if (result < INT64_MIN || result > INT64_MAX) return Value::Error("integer overflow");
  return Value::Int(static_cast<int64_t>(result));
}

Value CheckedUint(absl::uint128 result) {
  if (result > UINT64_MAX) return Value::Error("unsigned integer overflow");
  return Value::Uint(static_cast<uint64_t>(result));
}

Value CheckedDuration(absl::int128 nanos) {
  const Value checked = CheckedInt(nanos);
  return checked.failed() ? checked : Value::Duration(checked.integer());
}

template <typename Operation>
Value Arithmetic(const Value& left, const Value& right, Operation operation) {
  if (left.kind() != right.kind()) return NoSuchOverload();
  switch (left.kind()) {
    case Kind::kInt:
      return CheckedInt(operation(absl::int128(left.integer()), absl::int128(right.integer())));
    case Kind::kUint:
      return CheckedUint(operation(absl::uint128(left.natural()), absl::uint128(right.natural())));
    case Kind::kDouble:
      return Value::Double(operation(left.real(), right.real()));
    case Kind::kDuration:
      return CheckedDuration(operation(absl::int128(left.integer()), absl::int128(right.integer())));
    default:
      return NoSuchOverload();
  }
}

Value Divide(const Call& call) {
  if (!call[1].is(Kind::kDouble) && call[1].natural() == 0) return Value::Error("division by zero");
  return Arithmetic(call[0], call[1], std::divides());
}

Value Remainder(const Call& call) {
  if (call[1].natural() == 0) return Value::Error("modulus by zero");
  if (call[0].is(Kind::kUint)) return Value::Uint(call[0].natural() % call[1].natural());
  const Value quotient = Divide(call);
  return quotient.failed() ? quotient : Value::Int(call[0].integer() % call[1].integer());
}

Value Concatenate(const Call& call) {
  if (call[0].is(Kind::kList)) {
    Value::Items items = call[0].items();
    items.insert(items.end(), call[1].items().begin(), call[1].items().end());
    return Value::List(std::move(items));
  }
  const std::string joined = Cat(call[0].text(), call[1].text());
  return call[0].is(Kind::kString) ? Value::String(joined) : Value::Bytes(joined);
}

Value Equals(const Call& call) {
  // Kubernetes' own types refuse to be compared with another, though only from the left of `==`.
  const bool strict = call[0].is(Kind::kQuantity) || call[0].is(Kind::kVersion);
  if (strict && call[1].kind() != call[0].kind() && !call[1].is(Kind::kNull)) return NoSuchOverload();
  return Value::Bool(Equal(call[0], call[1]));
}

template <typename Test>
Value Ordered(const Call& call) {
  const std::partial_ordering order = Compare(call[0], call[1]);
  if (order == std::partial_ordering::unordered) return Value::Error("NaN values cannot be ordered");
  return Value::Bool(Test()(std::is_gt(order) - std::is_lt(order), 0));
}

void AddOrderings(Library& library, std::string_view left, std::string_view right) {
  const std::string types = Cat("(", left, ", ", right, ") bool");
  library.Function("_<_" + types, Ordered<std::less<>>);
  library.Function("_<=_" + types, Ordered<std::less_equal<>>);
  library.Function("_>_" + types, Ordered<std::greater<>>);
  library.Function("_>=_" + types, Ordered<std::greater_equal<>>);
}

Value SizeOf(const Call& call) {
  if (call[0].is(Kind::kList)) return Value::Int(call[0].items().size());
  if (call[0].is(Kind::kMap)) return Value::Int(call[0].entries().size());
  return Value::Int(call[0].is(Kind::kString) ? CountCharacters(call[0].text()) : std::ssize(call[0].text()));
}

std::string Binary(std::string_view symbol, std::string_view type) {
  return Cat("_", symbol, "_(", type, ", ", type, ") ", type);
}

}  // namespace

Value Sum(const Value& left, const Value& right) { return Arithmetic(left, right, std::plus()); }

void AddComparisonMethods(Library& library, std::string_view type) {
  const std::string types = Cat("(", type, ", ", type, ") ");
  library.Method(Cat("isLessThan", types, "bool"), Ordered<std::less<>>);
  library.Method(Cat("isGreaterThan", types, "bool"), Ordered<std::greater<>>);
  library.Method(Cat("compareTo", types, "int"), [](const Call& call) {
    const std::partial_ordering order = Compare(call[0], call[1]);
    return Value::Int(std::is_gt(order) - std::is_lt(order));
  });
}

void AddOperators(Library& library) {
  for (const std::string_view type : {"int", "uint", "double", "duration"}) {
    library.Function(Binary("+", type), [](const Call& call) { return Sum(call[0], call[1]); });
    library.Function(Binary("-", type), [](const Call& call) { return Arithmetic(call[0], call[1], std::minus()); });
  }
  for (const std::string_view type : {"int", "uint", "double"}) {
    library.Function(Binary("*", type),
                     [](const Call& call) { return Arithmetic(call[0], call[1], std::multiplies()); });
    library.Function(Binary("/", type), Divide);
    for (const std::string_view other : {"int", "uint", "double"}) AddOrderings(library, type, other);
  }
  for (const std::string_view type : {"int", "uint"}) library.Function(Binary("%", type), Remainder);
  for (const std::string_view type : {"string", "bytes", "list<A>"}) library.Function(Binary("+", type), Concatenate);
  for (const std::string_view type : {"bool", "string", "bytes", "duration", "timestamp"}) {
    AddOrderings(library, type, type);
  }
  library.Function("-_(int) int", [](const Call& call) { return CheckedInt(-absl::int128(call[0].integer())); });
  library.Function("-_(double) double", [](const Call& call) { return Value::Double(-call[0].real()); });
  library.Function("!_(bool) bool", [](const Call& call) { return Value::Bool(!call[0].boolean()); });
  library.Function("_==_(A, A) bool", Equals);
  library.Function("_!=_(A, A) bool", [](const Call& call) { return Value::Bool(!Equal(call[0], call[1])); });
  library.Function("_in_(A, list<A>) bool", [](const Call& call) {
    return Value::Bool(std::ranges::any_of(call[1].items(), [&](const Value& item) { return Equal(call[0], item); }));
  });
  library.Function(
      "_in_(A, map<A, B>) bool",
      [](const Call& call) {
        return Value::Bool(call.meter.Charge(call[0].weight()) && call[1].Find(call[0]) != nullptr);
      },
      Cost::kConstant);
  for (const std::string_view type : {"string", "bytes", "list<A>", "map<A, B>"}) {
    const Cost cost = type == "string" ? Cost::kLinear : Cost::kConstant;
    library.Function(Cat("size(", type, ") int"), SizeOf, cost);
    library.Method(Cat("size(", type, ") int"), SizeOf, cost);
  }
}

}  // namespace berth::cel
