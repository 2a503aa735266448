// What a label selector means. Every matcher in berth is built on this, however it holds its labels.
#pragma once

#include <absl/strings/numbers.h>

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string_view>

#include "schema/flat.h"

namespace berth::schema {

// Whether a requirement is met, given whether the label is `present` and whether its value is among those `listed`.
// False for Gt and Lt, which need the value itself.
inline bool Meets(fb::Operator op, bool present, bool listed) {
  switch (op) {
    case fb::Operator::In:
      return listed;
    case fb::Operator::NotIn:
      return !listed;
    case fb::Operator::Exists:
      return present;
    case fb::Operator::DoesNotExist:
      return !present;
    default:
      return false;
  }
}

// `value` is that of the label with the requirement's key, if there is one.
inline bool Meets(const fb::RequirementT& requirement, std::optional<std::string_view> value) {
  if (requirement.op != fb::Operator::Gt && requirement.op != fb::Operator::Lt) {
    return Meets(requirement.op, value.has_value(), value && std::ranges::count(requirement.values, *value) > 0);
  }
  int64_t number = 0;
  int64_t bound = 0;
  return value && requirement.values.size() == 1 && absl::SimpleAtoi(ToAbsl(*value), &number) &&
         absl::SimpleAtoi(requirement.values[0], &bound) &&
         (requirement.op == fb::Operator::Gt ? number > bound : number < bound);
}

// `find(key)` gives a label's value as a std::optional<std::string_view>. An empty selector selects everything.
template <typename Find>
bool SelectsBy(const fb::LabelSelectorT& selector, Find find) {
  return std::ranges::all_of(selector.match_labels,
                             [&](const auto& label) { return find(label->key) == std::string_view(label->value); }) &&
         std::ranges::all_of(selector.match_expressions,
                             [&](const auto& requirement) { return Meets(*requirement, find(requirement->key)); });
}

inline bool Selects(const fb::LabelSelectorT& selector, const FlatLabels* labels) {
  return SelectsBy(selector, [&](std::string_view key) { return berth::FindLabel(labels, key); });
}

}  // namespace berth::schema
