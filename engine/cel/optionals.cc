// Optional values. What takes an expression that may not be evaluated, such as optMap, is the evaluator's own.
#include "engine/cel/library.h"

namespace berth::cel {
namespace {

bool IsZeroValue(const Value& value) {
  switch (value.kind()) {
    case Kind::kNull:
    case Kind::kBool:
    case Kind::kInt:
    case Kind::kUint:
    case Kind::kDuration:
      return value.natural() == 0;
    case Kind::kDouble:
      return value.real() == 0;
    case Kind::kString:
    case Kind::kBytes:
      return value.text().empty();
    case Kind::kList:
      return value.items().empty();
    case Kind::kMap:
      return value.entries().empty();
    default:
      return false;
  }
}

Value ValueOfOptional(const Call& call) {
  return call[0].items().empty() ? Value::Error("optional.none() dereference") : call[0].items()[0];
}

template <bool last>
Value EndOfList(const Call& call) {
  const Value::Items& items = call[0].items();
  return items.empty() ? Value::None() : Value::Some(last ? items.back() : items.front());
}

Value Unwrap(const Call& call) {
  Value::Items present;
  for (const Value& optional : call[0].items()) {
    if (!optional.is(Kind::kOptional)) return NoSuchOverload();
    if (!optional.items().empty()) present.push_back(optional.items()[0]);
  }
  return Value::List(std::move(present));
}

}  // namespace

void AddOptionals(Library& library) {
  library.Function("optional.none() optional<dyn>", [](const Call&) { return Value::None(); });
  library.Function(
      "optional.of(A) optional<A>", [](const Call& call) { return Value::Some(call[0]); }, Cost::kConstant);
  library.Function(
      "optional.ofNonZeroValue(A) optional<A>",
      [](const Call& call) { return IsZeroValue(call[0]) ? Value::None() : Value::Some(call[0]); }, Cost::kConstant);
  library.Function("optional.unwrap(list<optional<A>>) list<A>", Unwrap);
  library.Method("unwrapOpt(list<optional<A>>) list<A>", Unwrap);
  library.Method(
      "hasValue(optional<A>) bool", [](const Call& call) { return Value::Bool(!call[0].items().empty()); },
      Cost::kConstant);
  library.Method("value(optional<A>) A", ValueOfOptional, Cost::kConstant);
  library.Method("first(list<A>) optional<A>", EndOfList<false>, Cost::kConstant);
  library.Method("last(list<A>) optional<A>", EndOfList<true>, Cost::kConstant);
  // Only for their types.
  library.Method("or(optional<A>, optional<A>) optional<A>", nullptr);
  library.Method("orValue(optional<A>, A) A", nullptr);
}

}  // namespace berth::cel
