// Lists, and lists as sets.
#include <bit>
#include <numeric>

#include "engine/cel/library.h"
#include "schema/base/text.h"

namespace berth::cel {
namespace {

bool Holds(const Value::Items& items, const Value& wanted) {
  return std::ranges::any_of(items, [&](const Value& item) { return Equal(item, wanted); });
}

bool HoldsAll(const Value& list, const Value& wanted) {
  return std::ranges::all_of(wanted.items(), [&](const Value& item) { return Holds(list.items(), item); });
}

Value Intersects(const Call& call) {
  return Value::Bool(
      std::ranges::any_of(call[0].items(), [&](const Value& item) { return Holds(call[1].items(), item); }));
}

template <bool last>
Value IndexInList(const Call& call) {
  const Value::Items& items = call[0].items();
  for (size_t step = 0; step < items.size(); ++step) {
    const size_t index = last ? items.size() - 1 - step : step;
    if (Equal(items[index], call[1])) return Value::Int(index);
  }
  return Value::Int(-1);
}

bool AreComparable(const Value::Items& items) {
  return std::ranges::all_of(
      items, [&](const Value& item) { return Compare(item, items[0]) != std::partial_ordering::unordered; });
}

bool Less(const Value& left, const Value& right) { return std::is_lt(Compare(left, right)); }

template <bool greatest>
Value Extreme(const Call& call) {
  const Value::Items& items = call[0].items();
  if (items.empty()) return Value::Error(Cat(greatest ? "max" : "min", " called on empty list"));
  if (!AreComparable(items)) return NoSuchOverload();
  return greatest ? *std::ranges::max_element(items, Less) : *std::ranges::min_element(items, Less);
}

Value IsSorted(const Call& call) {
  return AreComparable(call[0].items()) ? Value::Bool(std::ranges::is_sorted(call[0].items(), Less)) : NoSuchOverload();
}

Value Total(const Call& call, Value total) {
  for (const Value& item : call[0].items()) {
    if (!total.failed()) total = Sum(total, item);
  }
  return total;
}

Value Slice(const Call& call) {
  const Value::Items& items = call[0].items();
  const int64_t start = call[1].integer();
  const int64_t end = call[2].integer();
  if (start >= 0 && start <= end && end <= std::ssize(items)) {
    return Value::List(Value::Items(items.begin() + start, items.begin() + end));
  }
  return Value::Error(Cat("cannot slice(", start, ", ", end, "), ",
                          start < 0 || end < 0 ? "negative indexes not supported"
                          : start > end        ? "start index must be less than or equal to end index"
                                               : Cat("list is length ", items.size())));
}

void AppendFlattened(const Value& list, int64_t depth, Value::Items& out) {
  for (const Value& item : list.items()) {
    if (depth > 0 && item.is(Kind::kList)) {
      AppendFlattened(item, depth - 1, out);
    } else {
      out.push_back(item);
    }
  }
}

Value Flatten(const Call& call) {
  const int64_t depth = call.size() > 1 ? call[1].integer() : 1;
  if (depth < 0) return Value::Error("level must be non-negative");
  Value::Items flat;
  AppendFlattened(call[0], depth, flat);
  return Value::List(std::move(flat));
}

Value Distinct(const Call& call) {
  Value::Items distinct;
  for (const Value& item : call[0].items()) {
    if (!call.meter.Charge(item.weight() * std::ssize(distinct))) break;
    if (!Holds(distinct, item)) distinct.push_back(item);
  }
  return Value::List(std::move(distinct));
}

Value Range(const Call& call) {
  Value::Items numbers;
  if (!call.meter.Charge(std::max<int64_t>(call[0].integer(), 0))) return {};
  for (int64_t i = 0; i < call[0].integer(); ++i) numbers.push_back(Value::Int(i));
  return Value::List(std::move(numbers));
}

}  // namespace

Value SortedBy(const Value::Items& items, const Value::Items& keys, Meter& meter) {
  for (const Value& key : keys) {
    if (!meter.Charge(key.weight() * static_cast<int>(std::bit_width(keys.size())))) return {};
    if (key.kind() != keys[0].kind()) return Value::Error("list elements must have the same type");
  }
  if (!AreComparable(keys)) return Value::Error("list elements must be comparable");
  std::vector<size_t> order(keys.size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(),
                   [&](size_t left, size_t right) { return Less(keys[left], keys[right]); });
  Value::Items sorted;
  sorted.reserve(order.size());
  for (const size_t index : order) sorted.push_back(items[index]);
  return Value::List(std::move(sorted));
}

void AddLists(Library& library) {
  for (const std::string_view type : {"int", "uint", "double", "bool", "string", "bytes", "duration", "timestamp"}) {
    const std::string list = Cat("list<", type, ">");
    library.Method(Cat("min(", list, ") ", type), Extreme<false>);
    library.Method(Cat("max(", list, ") ", type), Extreme<true>);
    library.Method(Cat("isSorted(", list, ") bool"), IsSorted);
    library.Method(Cat("sort(", list, ") ", list),
                   [](const Call& call) { return SortedBy(call[0].items(), call[0].items(), call.meter); });
  }
  library.Method("sum(list<int>) int", [](const Call& call) { return Total(call, Value::Int(0)); });
  library.Method("sum(list<uint>) uint", [](const Call& call) { return Total(call, Value::Uint(0)); });
  library.Method("sum(list<double>) double", [](const Call& call) { return Total(call, Value::Double(0)); });
  library.Method("sum(list<duration>) duration", [](const Call& call) { return Total(call, Value::Duration(0)); });
  library.Method("indexOf(list<A>, A) int", IndexInList<false>);
  library.Method("lastIndexOf(list<A>, A) int", IndexInList<true>);
  library.Method("slice(list<A>, int, int) list<A>", Slice);
  library.Method("flatten(list<dyn>) list<dyn>", Flatten);
  library.Method("flatten(list<dyn>, int) list<dyn>", Flatten);
  library.Method("distinct(list<A>) list<A>", Distinct);
  library.Method("reverse(list<A>) list<A>", [](const Call& call) {
    return Value::List(Value::Items(call[0].items().rbegin(), call[0].items().rend()));
  });
  library.Function("lists.range(int) list<int>", Range);

  library.Function(
      "sets.contains(list<A>, list<A>) bool", [](const Call& call) { return Value::Bool(HoldsAll(call[0], call[1])); },
      Cost::kProduct);
  library.Function(
      "sets.equivalent(list<A>, list<A>) bool",
      [](const Call& call) { return Value::Bool(HoldsAll(call[0], call[1]) && HoldsAll(call[1], call[0])); },
      Cost::kProduct);
  library.Function("sets.intersects(list<A>, list<A>) bool", Intersects, Cost::kProduct);
}

}  // namespace berth::cel
