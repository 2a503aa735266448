// The functions and operators that an expression can call.
#pragma once

#include <algorithm>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "engine/cel/types.h"
#include "engine/cel/value.h"

namespace berth::cel {

class Pattern;

// Counts the cost of an evaluation. Once it is spent, the evaluation's result is discarded, so code that sees that may
// return anything.
class Meter {
 public:
  explicit Meter(int64_t budget) : left_(budget) {}

  // False if the budget is spent.
  bool Charge(int64_t cost) {
    left_ = std::max<int64_t>(left_ - cost, -1);
    return !spent();
  }
  bool spent() const { return left_ < 0; }

 private:
  int64_t left_;
};

struct Call {
  // A method's receiver is the first. None is an error, and each is of the kind that the signature names.
  std::span<const Value> arguments;
  Meter& meter;
  // The second argument, compiled, for a function of Cost::kPattern.
  const Pattern* pattern = nullptr;

  const Value& operator[](size_t index) const { return arguments[index]; }
  size_t size() const { return arguments.size(); }
};

// What the evaluator charges before a call. A function that does more, or whose result can be far larger than its
// arguments, charges for that itself before it does the work.
enum class Cost : uint8_t {
  kConstant,
  kLinear,   // The weights of the arguments.
  kProduct,  // Also the product of the first two.
  kPattern,  // As kLinear, and the second argument is a regular expression.
};

using Implementation = Value (*)(const Call&);

inline constexpr size_t kMaxArguments = 4;

struct Overload {
  bool method = false;
  std::vector<Type> parameters;
  Type result;
  Implementation run = nullptr;
  Cost cost = Cost::kLinear;
  // Whether it is part of CEL itself, whose errors for a wrong type do not name the function.
  bool standard = false;
};

class Library {
 public:
  // Built on first use.
  static const Library& Get();

  // Empty if there is no such function.
  std::span<const Overload> Find(std::string_view name) const;
  // Separated by spaces.
  std::string Names() const;

  // A signature reads "indexOf(list<A>, A) int". A method's receiver is its first parameter.
  void Function(std::string_view signature, Implementation run, Cost cost = Cost::kLinear);
  void Method(std::string_view signature, Implementation run, Cost cost = Cost::kLinear);

 private:
  Library();
  void Add(bool method, std::string_view signature, Implementation run, Cost cost);

  std::map<std::string, std::vector<Overload>, std::less<>> overloads_;
};

// Each is in the file of its name.
void AddOperators(Library& library);
void AddConversions(Library& library);
void AddTimes(Library& library);
void AddStrings(Library& library);
void AddFormatting(Library& library);
void AddPatterns(Library& library);
void AddLists(Library& library);
void AddOptionals(Library& library);
void AddQuantities(Library& library);
void AddVersions(Library& library);

// What one part of the library needs of another.

// `compareTo`, `isLessThan` and `isGreaterThan`, for a type that has no operators.
void AddComparisonMethods(Library& library, std::string_view type);
// `+` on two numbers or durations of the same type.
Value Sum(const Value& left, const Value& right);
// `string(value)`.
Value ToString(const Value& value);
// `items` in the order of their `keys`.
Value SortedBy(const Value::Items& items, const Value::Items& keys, Meter& meter);

}  // namespace berth::cel
