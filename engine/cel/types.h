// What is known of a value before an expression runs.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/cel/value.h"

namespace berth::cel {

struct Type {
  Kind kind = Kind::kDyn;
  // The element of a list or an optional; the key and the value of a map.
  std::vector<Type> parts;
  // How many elements a list or a map can have, for the estimate of cost. 1 if that is not known.
  int64_t max_size = 1;

  bool is(Kind other) const { return kind == other; }
  bool may_be(Kind other) const { return is(other) || is(Kind::kDyn); }
  // The parts of dyn are dyn.
  Type part(size_t index) const { return index < parts.size() ? parts[index] : Type{}; }
};

// Reads a type such as "map<string, list<A>>" from the start of one of the library's signatures.
Type ConsumeType(std::string_view& text);
std::string Spelling(const Type& type);
size_t CountParts(const Type& type);

// The type that covers both, or nothing if they can never be the same.
std::optional<Type> CommonType(const Type& left, const Type& right);

// What the variables A and B of a signature stand for in one call.
class TypeBindings {
 public:
  bool Match(const Type& parameter, const Type& argument);
  Type Substitute(const Type& type) const;

 private:
  std::array<std::optional<Type>, 2> bound_;
};

// Whether a value can be passed for the parameter. A list is judged by its first element.
bool Accepts(const Type& parameter, const Value& value);

}  // namespace berth::cel
