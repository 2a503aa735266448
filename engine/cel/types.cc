#include "engine/cel/types.h"

#include <algorithm>

#include "schema/base/text.h"

namespace berth::cel {
namespace {

bool IsVariable(const Type& type) { return type.is(Kind::kVariableA) || type.is(Kind::kVariableB); }
bool IsNullable(const Type& type) { return type.kind > Kind::kMap; }

}  // namespace

Type ConsumeType(std::string_view& text) {
  text.remove_prefix(text.find_first_not_of(", "));
  const std::string_view name = text.substr(0, text.find_first_of("<>,)"));
  text.remove_prefix(name.size());
  Type type{Kind::kNull};
  while (NameOf(type.kind) != name) {
    BERTH_ASSERT(!type.is(Kind::kVariableB), "a signature names known types");
    type.kind = static_cast<Kind>(static_cast<int>(type.kind) + 1);
  }
  if (text.starts_with('<')) {
    for (text.remove_prefix(1); !text.starts_with('>');) type.parts.push_back(ConsumeType(text));
    text.remove_prefix(1);
  }
  return type;
}

std::string Spelling(const Type& type) {
  std::string text(NameOf(type.kind));
  for (size_t i = 0; i < type.parts.size(); ++i) text += Cat(i == 0 ? "(" : ", ", Spelling(type.parts[i]));
  return type.parts.empty() ? text : text + ")";
}

size_t CountParts(const Type& type) {
  size_t count = type.parts.size();
  for (const Type& part : type.parts) count += CountParts(part);
  return count;
}

std::optional<Type> CommonType(const Type& left, const Type& right) {
  if (left.kind != right.kind) {
    const bool null_for_object =
        (left.is(Kind::kNull) && IsNullable(right)) || (right.is(Kind::kNull) && IsNullable(left));
    if (left.is(Kind::kDyn) || right.is(Kind::kDyn) || null_for_object) return Type{};
    return std::nullopt;
  }
  Type common{left.kind, {}, std::max(left.max_size, right.max_size)};
  for (size_t i = 0; i < left.parts.size(); ++i) {
    std::optional<Type> part = CommonType(left.parts[i], right.part(i));
    if (!part) return std::nullopt;
    common.parts.push_back(*std::move(part));
  }
  return common;
}

bool TypeBindings::Match(const Type& parameter, const Type& argument) {
  if (IsVariable(parameter)) {
    std::optional<Type>& bound = bound_[parameter.is(Kind::kVariableB)];
    bound = bound ? CommonType(*bound, argument) : argument;
    return bound.has_value();
  }
  if (!parameter.is(Kind::kDyn) && !argument.may_be(parameter.kind)) return false;
  for (size_t i = 0; i < parameter.parts.size(); ++i) {
    if (!Match(parameter.parts[i], argument.part(i))) return false;
  }
  return true;
}

Type TypeBindings::Substitute(const Type& type) const {
  if (IsVariable(type)) return bound_[type.is(Kind::kVariableB)].value_or(Type{});
  Type result{type.kind};
  for (const Type& part : type.parts) result.parts.push_back(Substitute(part));
  return result;
}

bool Accepts(const Type& parameter, const Value& value) {
  if (parameter.is(Kind::kDyn) || IsVariable(parameter)) return true;
  if (!value.is(parameter.kind)) return false;
  return !value.is(Kind::kList) || value.items().empty() || Accepts(parameter.parts[0], value.items()[0]);
}

}  // namespace berth::cel
