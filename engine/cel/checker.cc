// Names, types and the estimate of cost. The first error is kept, and whatever is wrong has the type dyn from there on.
#include "engine/cel/evaluator.h"
#include "engine/cel/library.h"
#include "engine/cel/patterns.h"
#include "engine/cel/selector.h"
#include "engine/cel/syntax.h"
#include "schema/base/spelling.h"
#include "schema/base/text.h"

namespace berth::cel {
namespace {

// Kubernetes' limit on a device's attributes and capacities.
constexpr int64_t kMaxDeviceEntries = 32;
// A type can double with each cel.bind. One that is larger than this is treated as dyn.
constexpr size_t kMaxTypeParts = 32;
// Larger constants are computed on each use, so that a compiled selector stays small.
constexpr int64_t kMaxConstantCost = 1000;

constexpr std::string_view kMacroNames =
    "all exists exists_one existsOne filter map transformList transformMap transformMapEntry sortBy optMap optFlatMap";

struct Macro {
  Op op;
  size_t variables;
};

std::optional<Macro> FindMacro(std::string_view name, size_t arguments) {
  if (arguments == 2) {
    if (name == "filter") return Macro{Op::kFilter, 1};
    if (name == "sortBy") return Macro{Op::kSortBy, 1};
    if (name == "optMap") return Macro{Op::kOptMap, 1};
    if (name == "optFlatMap") return Macro{Op::kOptFlatMap, 1};
  }
  if (arguments == 2 || arguments == 3) {
    if (name == "all") return Macro{Op::kAll, arguments - 1};
    if (name == "exists") return Macro{Op::kExists, arguments - 1};
    if (name == "exists_one" || name == "existsOne") return Macro{Op::kExistsOne, arguments - 1};
    if (name == "map") return Macro{Op::kTransformList, 1};
  }
  if (arguments == 3 || arguments == 4) {
    if (name == "transformList") return Macro{Op::kTransformList, 2};
    if (name == "transformMap") return Macro{Op::kTransformMap, 2};
    if (name == "transformMapEntry") return Macro{Op::kTransformMapEntry, 2};
  }
  return std::nullopt;
}

Type MapByName(Type value) { return {Kind::kMap, {Type{Kind::kString}, std::move(value)}, kMaxDeviceEntries}; }

bool IsConstant(const Expr& expr) { return expr.op == Op::kLiteral; }

class Checker {
 public:
  explicit Checker(std::string_view source) : source_(source) {}

  absl::Status Whole(Expr& expr) {
    const Type type = Visit(expr);
    if (!type.may_be(Kind::kBool)) Fail(expr, Cat("a selector must evaluate to bool, not ", Spelling(type)));
    return status_;
  }

 private:
  struct Variable {
    std::string name;
    Type type;
  };

  Type Fail(const Expr& expr, std::string_view message) {
    if (status_.ok()) status_ = ErrorAt(source_, expr.at, message);
    return {};
  }

  Type Visit(Expr& expr) {
    if (!status_.ok()) return {};
    const Type type = VisitByOp(expr);
    if (!IsConstant(expr)) ++cost_;
    if (cost_ > kMaxCost) Fail(expr, Cat("the estimated cost of the expression exceeds the limit of ", kMaxCost));
    return CountParts(type) > kMaxTypeParts ? Type{} : type;
  }

  Type VisitExpecting(Expr& expr, Kind kind) {
    Type type = Visit(expr);
    if (!type.may_be(kind)) return Fail(expr, Cat("expected ", NameOf(kind), ", found ", Spelling(type)));
    return type;
  }

  Type VisitByOp(Expr& expr) {
    switch (expr.op) {
      case Op::kLiteral:
        return {expr.literal.kind()};
      case Op::kName:
        return Name(expr);
      case Op::kSelect:
      case Op::kIndex:
        return Access(expr);
      case Op::kList:
      case Op::kMap:
        return Aggregate(expr);
      case Op::kAnd:
      case Op::kOr:
        for (Expr& operand : expr.operands) VisitExpecting(operand, Kind::kBool);
        return {Kind::kBool};
      case Op::kConditional:
        return Conditional(expr);
      case Op::kMethod:
        return Method(expr);
      default:
        return expr.name == "has" ? Has(expr) : Function(expr, {});
    }
  }

  std::optional<size_t> SlotOf(std::string_view name) const {
    for (size_t slot = scope_.size(); slot-- > 0;) {
      if (scope_[slot].name == name) return slot;
    }
    return std::nullopt;
  }

  Type Name(Expr& expr) {
    if (const std::optional<size_t> slot = SlotOf(expr.name)) {
      expr.slot = *slot;
      return scope_[*slot].type;
    }
    if (schema::IsOneOf(expr.name, "bool int uint double string bytes list map null_type type optional_type")) {
      expr.op = Op::kLiteral;
      expr.literal = Value::TypeNamed(expr.name == "optional_type" ? NameOf(Kind::kOptional) : expr.name);
      return {Kind::kType};
    }
    return Fail(expr, Cat("undeclared reference to '", expr.name, "'", schema::Suggestion(expr.name, "device")));
  }

  // Once a chain of accesses is optional, so is the rest of it.
  Type Access(Expr& expr) {
    const Type operand = Visit(expr.operands[0]);
    const Type key = Visit(expr.operands[1]);
    const bool chained = operand.is(Kind::kOptional);
    Type element = Element(expr, chained ? operand.part(0) : operand, key);
    return chained || expr.optional_access ? Type{Kind::kOptional, {std::move(element)}} : element;
  }

  Type Element(const Expr& expr, const Type& container, const Type& key) {
    if (container.is(Kind::kDyn)) return {};
    if (container.is(Kind::kMap) && CommonType(container.part(0), key)) return container.part(1);
    if (container.is(Kind::kList) && key.may_be(Kind::kInt)) return container.part(0);
    if (expr.op == Op::kIndex) return Fail(expr, Cat("cannot index ", Spelling(container), " with ", Spelling(key)));
    if (!container.is(Kind::kDevice)) return Fail(expr, Cat(Spelling(container), " has no field '", expr.name, "'"));
    if (expr.name == "driver") return {Kind::kString};
    if (expr.name == "attributes") return MapByName(MapByName({}));
    if (expr.name == "capacity") return MapByName(MapByName({Kind::kQuantity}));
    if (expr.name == "allowMultipleAllocations") return {Kind::kBool};
    return Fail(expr, Cat("undefined field '", expr.name, "'",
                          schema::Suggestion(expr.name, "driver attributes capacity allowMultipleAllocations")));
  }

  Type Has(Expr& expr) {
    if (expr.operands.size() != 1 || expr.operands[0].op != Op::kSelect) {
      return Fail(expr, "has() takes a field, as in has(a.b); for a key, write \"b\" in a");
    }
    Visit(expr.operands[0]);
    expr.op = Op::kHas;
    expr.operands[0].optional_access = true;
    return {Kind::kBool};
  }

  Type Aggregate(Expr& expr) {
    const size_t width = expr.op == Op::kMap ? 2 : 1;
    Type type{expr.op == Op::kMap ? Kind::kMap : Kind::kList, std::vector<Type>(width)};
    for (size_t i = 0; i < expr.operands.size(); ++i) {
      Expr& operand = expr.operands[i];
      const Type own = operand.optional_element ? VisitExpecting(operand, Kind::kOptional).part(0) : Visit(operand);
      Type& common = type.parts[i % width];
      common = i < width ? own : CommonType(common, own).value_or(Type{});
    }
    type.max_size = std::max<int64_t>(1, expr.operands.size() / width);
    Fold(expr);
    return type;
  }

  Type Conditional(Expr& expr) {
    VisitExpecting(expr.operands[0], Kind::kBool);
    const int64_t before = cost_;
    const Type first = Visit(expr.operands[1]);
    const int64_t with_first = std::exchange(cost_, before);
    const Type second = Visit(expr.operands[2]);
    cost_ = std::max(cost_, with_first);
    if (std::optional<Type> common = CommonType(first, second)) return *std::move(common);
    return Fail(expr, Cat("the branches have different types: ", Spelling(first), " and ", Spelling(second)));
  }

  Type Method(Expr& expr) {
    // In `sets.contains(a, b)`, what looks like a receiver is part of the function's name.
    if (const Expr& first = expr.operands[0]; first.op == Op::kName) {
      std::string qualified = Cat(first.name, ".", expr.name);
      if (!SlotOf(first.name) || qualified == "cel.bind" || !Library::Get().Find(qualified).empty()) {
        expr.at = first.at;
        expr.name = std::move(qualified);
        expr.operands.erase(expr.operands.begin());
        expr.op = Op::kCall;
        return expr.name == "cel.bind" ? Bind(expr) : Function(expr, {});
      }
    }
    if (const std::optional<Macro> macro = FindMacro(expr.name, expr.operands.size() - 1)) {
      expr.op = macro->op;
      expr.variables = macro->variables;
      return expr.op == Op::kOptMap || expr.op == Op::kOptFlatMap ? MapOptional(expr) : Loop(expr);
    }
    if (schema::IsOneOf(expr.name, kMacroNames)) {
      return Fail(expr, Cat("wrong number of arguments for the macro '", expr.name, "'"));
    }
    return Function(expr, {Visit(expr.operands[0])});
  }

  // `types` has the receiver's, for a method.
  Type Function(Expr& expr, std::vector<Type> types) {
    const Library& library = Library::Get();
    const bool method = !types.empty();
    if (library.Find(expr.name).empty()) {
      return Fail(expr, Cat("berth has no function '", expr.name, "'",
                            schema::Suggestion(expr.name, Cat(library.Names(), " ", kMacroNames))));
    }
    while (types.size() < expr.operands.size()) types.push_back(Visit(expr.operands[types.size()]));
    std::optional<Type> result;
    for (const Overload& overload : library.Find(expr.name)) {
      if (overload.method != method || overload.parameters.size() != types.size()) continue;
      TypeBindings bindings;
      if (!std::ranges::equal(overload.parameters, types, [&](auto& a, auto& b) { return bindings.Match(a, b); }))
        continue;
      const Type own = bindings.Substitute(overload.result);
      result = result ? CommonType(*result, own).value_or(Type{}) : own;
      expr.overloads.push_back(&overload);
    }
    if (!result) return FailOverload(expr, types);
    expr.op = expr.name == "or" ? Op::kOrElse : expr.name == "orValue" ? Op::kOrValue : Op::kCall;
    if (result->is(Kind::kList)) result->max_size = SizeOfResult(expr, types);
    if (expr.overloads[0]->cost == Cost::kPattern && IsConstant(expr.operands[1])) CompilePattern(expr);
    Fold(expr);
    return *std::move(result);
  }

  Type FailOverload(const Expr& expr, const std::vector<Type>& types) {
    std::string listed;
    for (const Type& type : types) listed += Cat(listed.empty() ? "" : ", ", Spelling(type));
    const bool has_methods = std::ranges::any_of(
        types, [](const Type& type) { return type.is(Kind::kQuantity) || type.is(Kind::kVersion); });
    const bool ordering = schema::IsOneOf(expr.name, "_<_ _<=_ _>_ _>=_");
    return Fail(expr, Cat("found no matching overload for '", expr.name, "' applied to (", listed, ")",
                          has_methods && ordering ? "; use compareTo, isLessThan or isGreaterThan" : ""));
  }

  static int64_t SizeOfResult(const Expr& expr, const std::vector<Type>& types) {
    int64_t size = 1;
    if (expr.name == "_+_") size = types[0].max_size + types[1].max_size;
    if (expr.name == "lists.range" && expr.operands[0].literal.is(Kind::kInt))
      size = expr.operands[0].literal.integer();
    return std::clamp<int64_t>(size, 1, kMaxCost + 1);
  }

  void CompilePattern(Expr& expr) {
    const Expr& text = expr.operands[1];
    if (!status_.ok() || !text.literal.is(Kind::kString)) return;
    expr.pattern = std::make_shared<Pattern>(text.literal.text(), pattern_meter_);
    if (!expr.pattern->error().empty()) Fail(text, expr.pattern->error());
    if (pattern_meter_.spent()) Fail(text, Cat("the cost of compiling the patterns exceeds the limit of ", kMaxCost));
  }

  // Replaces an operation on constants with its result. One that fails is left to fail if it is ever reached, except
  // where Kubernetes refuses it too.
  void Fold(Expr& expr) {
    if (!status_.ok() || !std::ranges::all_of(expr.operands, IsConstant)) return;
    Meter meter(kMaxConstantCost);
    Value value = Evaluate(expr, {}, meter);
    if (meter.spent()) return;
    if (!value.failed()) {
      expr = {.at = expr.at, .literal = std::move(value), .optional_element = expr.optional_element};
    } else if (expr.name == "duration" || expr.name == "timestamp") {
      Fail(expr.operands[0], Cat("invalid ", expr.name, " argument"));
    }
  }

  void Declare(const Expr& name, Type type) {
    if (name.op != Op::kName) Fail(name, "expected the name of a variable");
    scope_.push_back({name.name, std::move(type)});
  }

  Type Bind(Expr& expr) {
    if (expr.operands.size() != 3) return Fail(expr, "cel.bind takes a name, a value and an expression");
    expr.op = Op::kBind;
    std::swap(expr.operands[0], expr.operands[1]);
    Declare(expr.operands[1], Visit(expr.operands[0]));
    Type body = Visit(expr.operands[2]);
    scope_.pop_back();
    return body;
  }

  Type MapOptional(Expr& expr) {
    Declare(expr.operands[1], VisitExpecting(expr.operands[0], Kind::kOptional).part(0));
    Expr& body = expr.operands[2];
    Type element = expr.op == Op::kOptMap ? Visit(body) : VisitExpecting(body, Kind::kOptional).part(0);
    scope_.pop_back();
    return {Kind::kOptional, {std::move(element)}};
  }

  Type Loop(Expr& expr) {
    const Type range = Visit(expr.operands[0]);
    if (!range.may_be(Kind::kList) && (!range.is(Kind::kMap) || expr.op == Op::kSortBy)) {
      return Fail(expr, Cat("'", expr.name, "' cannot range over ", Spelling(range)));
    }
    // One variable is a list's element or a map's key. Two are the index or key, and the value.
    const bool indexed = expr.variables == 2 && range.is(Kind::kList);
    const Type first = indexed ? Type{Kind::kInt} : range.part(0);
    Declare(expr.operands[1], first);
    if (expr.variables == 2) {
      Declare(expr.operands[2], range.part(indexed ? 0 : 1));
      if (expr.operands[1].name == expr.operands[2].name) Fail(expr.operands[2], "the variables need different names");
    }
    const int64_t before = std::exchange(cost_, 1);
    if (expr.operands.size() == expr.variables + 3) VisitExpecting(expr.operands[expr.variables + 1], Kind::kBool);
    Type result = LoopBody(expr, first);
    result.max_size = range.max_size;
    cost_ = before + std::min(cost_, kMaxCost) * range.max_size;
    scope_.resize(scope_.size() - expr.variables);
    return result;
  }

  // Gives the type of the whole loop.
  Type LoopBody(Expr& loop, const Type& first_variable) {
    Expr& body = loop.operands.back();
    switch (loop.op) {
      case Op::kTransformList:
        return {Kind::kList, {Visit(body)}};
      case Op::kTransformMap:
        return {Kind::kMap, {first_variable, Visit(body)}};
      case Op::kTransformMapEntry:
        return VisitExpecting(body, Kind::kMap);
      case Op::kSortBy:
        Visit(body);
        return {Kind::kList, {first_variable}};
      case Op::kFilter:
        VisitExpecting(body, Kind::kBool);
        return {Kind::kList, {first_variable}};
      default:
        VisitExpecting(body, Kind::kBool);
        return {Kind::kBool};
    }
  }

  std::string_view source_;
  std::vector<Variable> scope_ = {{"device", {Kind::kDevice}}};
  // The steps that the expression takes if no loop ends early. Sizes that only a device can tell are left to the Meter.
  int64_t cost_ = 0;
  Meter pattern_meter_{kMaxCost};
  absl::Status status_;
};

}  // namespace

absl::Status Check(std::string_view source, Expr& expr) { return Checker(source).Whole(expr); }

}  // namespace berth::cel
