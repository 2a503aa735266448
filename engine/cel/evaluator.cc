#include "engine/cel/evaluator.h"

#include <array>
#include <cmath>

#include "engine/cel/patterns.h"
#include "engine/cel/selector.h"
#include "schema/base/text.h"

namespace berth::cel {
namespace {

Value ErrorOrNoSuchOverload(const Value& value) { return value.failed() ? value : NoSuchOverload(); }

// `&&`, `||`, `all` and `exists`: the decisive value wins wherever it stands, even over an error.
class Junction {
 public:
  explicit Junction(bool decisive) : decisive_(decisive), result_(Value::Bool(!decisive)) {}

  // True once the result is certain.
  bool Add(const Value& term) {
    if (term.is(Kind::kBool) && term.boolean() == decisive_) {
      result_ = term;
      return true;
    }
    if (!term.is(Kind::kBool) && !result_.failed()) result_ = ErrorOrNoSuchOverload(term);
    return false;
  }
  const Value& result() const { return result_; }

 private:
  bool decisive_;
  Value result_;
};

// Nothing if the container lacks it.
std::optional<Value> ElementOf(const Value& container, const Value& key) {
  if (container.is(Kind::kMap)) {
    if (const Value* found = container.Find(key)) return *found;
    if (container.is_map_of_domains()) return Value::Map({});
  } else if (container.is(Kind::kList)) {
    if (!key.is_number()) return Value::Error(Cat("unsupported index type '", NameOf(key.kind()), "' in list"));
    const double index = key.is(Kind::kDouble) ? key.real() : static_cast<double>(key.integer());
    if (index != std::floor(index)) return Value::Error("unsupported index value in list");
    if (index >= 0 && index < container.items().size()) return container.items()[static_cast<size_t>(index)];
  }
  return std::nullopt;
}

Value MissingElement(const Value& container, const Value& key) {
  const Value spelt = ToString(key);
  if (spelt.failed()) return Value::Error(Cat("invalid qualifier type: ", NameOf(key.kind())));
  return Value::Error(Cat(container.is(Kind::kList) ? "index out of bounds: " : "no such key: ", spelt.text()));
}

Value WrongArguments(const Expr& call, std::span<const Value> arguments) {
  if (call.overloads[0]->standard) return NoSuchOverload();
  std::string kinds;
  for (const Value& argument : arguments) kinds += Cat(kinds.empty() ? "" : ", ", NameOf(argument.kind()));
  return Value::Error(Cat("no such overload: ", call.name, "(", kinds, ")"));
}

class Evaluator {
 public:
  Evaluator(const Value& device, Meter& meter) : variables_{device}, meter_(meter) {}

  Value Eval(const Expr& expr) {
    if (expr.op == Op::kLiteral) return expr.literal;
    if (!meter_.Charge(1)) return {};
    Value value = EvalByOp(expr);
    if (value.depth() > kMaxDepth) return Value::Error(Cat("a value is nested more than ", kMaxDepth, " deep"));
    return value;
  }

 private:
  // What a loop has gathered so far.
  struct Gathered {
    Value::Items items;
    Value::Items sort_keys;
    Value::Entries entries;
  };

  Value EvalByOp(const Expr& expr) {
    switch (expr.op) {
      case Op::kName:
        return variables_[expr.slot];
      case Op::kSelect:
      case Op::kIndex:
        return Access(expr);
      case Op::kHas: {
        const Value found = Eval(expr.operands[0]);
        return found.is(Kind::kOptional) ? Value::Bool(!found.items().empty()) : found;
      }
      case Op::kCall:
        return Apply(expr);
      case Op::kList:
      case Op::kMap:
        return Aggregate(expr);
      case Op::kAnd:
      case Op::kOr: {
        Junction junction(expr.op == Op::kOr);
        for (const Expr& operand : expr.operands) {
          // Eval charges nothing for a literal, and a chain may have thousands.
          if (!meter_.Charge(operand.op == Op::kLiteral) || junction.Add(Eval(operand))) break;
        }
        return junction.result();
      }
      case Op::kConditional: {
        const Value condition = Eval(expr.operands[0]);
        if (!condition.is(Kind::kBool)) return ErrorOrNoSuchOverload(condition);
        return Eval(expr.operands[condition.boolean() ? 1 : 2]);
      }
      case Op::kBind:
        // An error is bound like any value, and matters only if the variable is used.
        return EvalWith(Eval(expr.operands[0]), expr.operands[2]);
      case Op::kOrElse:
      case Op::kOrValue:
      case Op::kOptMap:
      case Op::kOptFlatMap:
        return OnOptional(expr);
      default:
        return Loop(expr);
    }
  }

  Value EvalWith(Value variable, const Expr& body) {
    variables_.push_back(std::move(variable));
    Value result = Eval(body);
    variables_.pop_back();
    return result;
  }

  Value Access(const Expr& expr) {
    Value container = Eval(expr.operands[0]);
    const bool chained = container.is(Kind::kOptional);
    if (container.failed() || (chained && container.items().empty())) return container;
    if (chained) container = Value(container.items()[0]);
    Value key = Eval(expr.operands[1]);
    if (key.failed() || !meter_.Charge(key.weight() - 1)) return key;
    const bool optional = chained || expr.optional_access;
    std::optional<Value> element = ElementOf(container, key);
    if (!element) return optional ? Value::None() : MissingElement(container, key);
    return optional && !element->failed() ? Value::Some(*element) : *std::move(element);
  }

  Value Apply(const Expr& expr) {
    std::array<Value, kMaxArguments> values;
    const std::span<const Value> arguments(values.data(), expr.operands.size());
    for (size_t i = 0; i < arguments.size(); ++i) {
      values[i] = Eval(expr.operands[i]);
      if (values[i].failed()) return values[i];
    }
    for (const Overload* overload : expr.overloads) {
      if (std::ranges::equal(overload->parameters, arguments, Accepts)) {
        return Run(*overload, {arguments, meter_, expr.pattern.get()});
      }
    }
    return WrongArguments(expr, arguments);
  }

  Value Run(const Overload& overload, Call call) {
    if (overload.cost != Cost::kConstant) {
      for (const Value& argument : call.arguments) meter_.Charge(argument.weight() - 1);
    }
    if (overload.cost == Cost::kProduct) meter_.Charge((call[0].weight() - 1) * (call[1].weight() - 1));
    if (meter_.spent()) return {};
    if (overload.cost != Cost::kPattern || call.pattern != nullptr) return overload.run(call);
    const Pattern pattern(call[1].text(), meter_);
    if (!pattern.error().empty()) return Value::Error(pattern.error());
    call.pattern = &pattern;
    return overload.run(call);
  }

  Value Aggregate(const Expr& expr) {
    const bool map = expr.op == Op::kMap;
    Gathered all;
    for (size_t i = 0; i < expr.operands.size(); ++i) {
      Value key = map ? Eval(expr.operands[i++]) : Value();
      if (key.failed()) return key;
      Value value = Eval(expr.operands[i]);
      if (value.failed() || !meter_.Charge(key.weight() - 1 + value.weight())) return value;
      if (expr.operands[i].optional_element) {
        if (!value.is(Kind::kOptional)) return NoSuchOverload();
        if (value.items().empty()) continue;
        value = Value(value.items()[0]);
      }
      if (map) {
        all.entries.emplace_back(std::move(key), std::move(value));
      } else {
        all.items.push_back(std::move(value));
      }
    }
    return map ? Value::Map(std::move(all.entries)) : Value::List(std::move(all.items));
  }

  Value OnOptional(const Expr& expr) {
    Value optional = Eval(expr.operands[0]);
    if (!optional.is(Kind::kOptional)) return ErrorOrNoSuchOverload(optional);
    if (expr.op == Op::kOrElse || expr.op == Op::kOrValue) {
      if (optional.items().empty()) return Eval(expr.operands[1]);
      return expr.op == Op::kOrElse ? optional : optional.items()[0];
    }
    if (optional.items().empty()) return optional;
    const Value mapped = EvalWith(optional.items()[0], expr.operands[2]);
    return expr.op == Op::kOptFlatMap || mapped.failed() ? mapped : Value::Some(mapped);
  }

  Value Loop(const Expr& expr) {
    const Value range = Eval(expr.operands[0]);
    const bool list = range.is(Kind::kList);
    if (!list && (!range.is(Kind::kMap) || expr.op == Op::kSortBy)) return ErrorOrNoSuchOverload(range);
    const size_t size = list ? range.items().size() : range.entries().size();
    const size_t slot = variables_.size();
    const bool logical = expr.op == Op::kAll || expr.op == Op::kExists;
    variables_.resize(slot + expr.variables);
    Junction junction(expr.op == Op::kExists);
    Gathered gathered;
    Value error;
    for (size_t i = 0; i < size && !error.failed() && meter_.Charge(1); ++i) {
      variables_[slot] = !list ? range.entries()[i].first : expr.variables == 1 ? range.items()[i] : Value::Int(i);
      if (expr.variables == 2) variables_[slot + 1] = list ? range.items()[i] : range.entries()[i].second;
      if (!logical) {
        error = Gather(expr, slot, gathered);
      } else if (junction.Add(Eval(expr.operands.back()))) {
        break;
      }
    }
    variables_.resize(slot);
    if (error.failed() || meter_.spent()) return error;
    return logical ? junction.result() : Finish(expr.op, std::move(gathered));
  }

  // One round of a loop, whose first variable is at `slot`. Gives an error or null.
  Value Gather(const Expr& loop, size_t slot, Gathered& gathered) {
    const bool only_tests = loop.op == Op::kFilter || loop.op == Op::kExistsOne;
    if (only_tests || loop.operands.size() == loop.variables + 3) {
      const Value condition = Eval(loop.operands[loop.variables + 1]);
      if (!condition.is(Kind::kBool)) return ErrorOrNoSuchOverload(condition);
      if (!condition.boolean()) return {};
    }
    Value value = only_tests ? variables_[slot] : Eval(loop.operands.back());
    if (value.failed()) return value;
    meter_.Charge(value.weight());
    if (loop.op == Op::kTransformMapEntry) {
      if (!value.is(Kind::kMap)) return NoSuchOverload();
      gathered.entries.insert(gathered.entries.end(), value.entries().begin(), value.entries().end());
    } else if (loop.op == Op::kTransformMap) {
      meter_.Charge(variables_[slot].weight());
      gathered.entries.emplace_back(variables_[slot], std::move(value));
    } else if (loop.op == Op::kSortBy) {
      gathered.items.push_back(variables_[slot]);
      gathered.sort_keys.push_back(std::move(value));
    } else {
      gathered.items.push_back(std::move(value));
    }
    return {};
  }

  Value Finish(Op op, Gathered gathered) {
    if (op == Op::kExistsOne) return Value::Bool(gathered.items.size() == 1);
    if (op == Op::kSortBy) return SortedBy(gathered.items, gathered.sort_keys, meter_);
    if (op == Op::kFilter || op == Op::kTransformList) return Value::List(std::move(gathered.items));
    const size_t size = gathered.entries.size();
    const Value map = Value::Map(std::move(gathered.entries));
    return map.failed() || map.entries().size() == size ? map : Value::Error("insert failed: key already exists");
  }

  // `device`, and then the variables of the enclosing macros.
  std::vector<Value> variables_;
  Meter& meter_;
};

}  // namespace

Value Evaluate(const Expr& expr, const Value& device, Meter& meter) { return Evaluator(device, meter).Eval(expr); }

}  // namespace berth::cel
