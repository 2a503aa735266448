// An expression as a tree. The parser makes it, the checker resolves its names, and the evaluator walks it.
#pragma once

#include <absl/status/statusor.h>

#include <memory>
#include <string>
#include <vector>

#include "engine/cel/value.h"

namespace berth::cel {

struct Overload;
class Pattern;

enum class Op : uint8_t {
  kLiteral,
  kName,
  kSelect,  // Operand and field name.
  kIndex,   // Operand and key.
  kCall,    // Operators too, under names such as "_+_".
  kMethod,  // The receiver comes first. The checker turns it into a call or a macro.
  kList,
  kMap,  // Keys and values alternate.
  kAnd,
  kOr,
  kConditional,
  // The rest are made by the checker.
  kHas,
  kOrElse,
  kOrValue,
  // Macros have these operands: what they range over or bind, their variables, perhaps a condition, and a body.
  kBind,
  kOptMap,
  kOptFlatMap,
  kAll,
  kExists,
  kExistsOne,
  kFilter,
  kTransformList,
  kTransformMap,
  kTransformMapEntry,
  kSortBy,
};

struct Expr {
  Op op = Op::kLiteral;
  // The offset in the source, for errors.
  uint32_t at = 0;
  std::string name;
  Value literal;
  std::vector<Expr> operands;
  int height = 1;
  // `a.?b` or `a[?b]`.
  bool optional_access = false;
  // `[?a]`, or the value of `{?k: a}`: an optional that is left out if it is empty.
  bool optional_element = false;

  // A name's place in the stack of variables.
  size_t slot = 0;
  // How many variables a macro declares.
  size_t variables = 0;
  // Those that the static types allow. The values choose among them.
  std::vector<const Overload*> overloads;
  // A call's regular expression, if that is a literal.
  std::shared_ptr<const Pattern> pattern;
};

// Refuses what is longer than kMaxExpressionBytes or deeper than kMaxDepth.
absl::StatusOr<Expr> Parse(std::string_view source);

// Readies a parsed selector for the evaluator: resolves its variables, macros and functions, and computes its
// constants. Refuses it if it has a wrong name or type, cannot give a bool, or has loops that could cost more than
// kMaxCost.
absl::Status Check(std::string_view source, Expr& expr);

// InvalidArgument, as "LINE:COLUMN: message". Both count from 1, and columns count characters.
absl::Status ErrorAt(std::string_view source, size_t offset, std::string_view message);

}  // namespace berth::cel
