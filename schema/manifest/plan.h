// Where in a manifest each field of objects.fbs is found, worked out once from the schema's reflection data.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "schema/manifest/rules.h"

namespace berth::schema {

struct TablePlan;

// A key of a mapping: a field of the table, or a step on the way to some.
struct FieldPlan {
  enum class Form : uint8_t {
    kStep,
    kString,
    kBool,
    kInt,
    kLong,
    kEnum,
    kQuantity,
    kTimestamp,
    kIntOrPercent,
    kTable,
    kLabels,
    kAnnotations,
    kAmounts,
  };

  std::string key;
  Form form = Form::kStep;
  bool is_list = false;
  uint16_t vtable_offset = 0;
  const TablePlan* table = nullptr;
  // kEnum: the names by value, and those that a manifest may give, separated by spaces.
  std::vector<std::string> enum_names;
  std::string choices;
  // kStep.
  std::vector<FieldPlan> fields;
};

struct TablePlan {
  std::vector<FieldPlan> fields;
  TableRule rule;
};

// `table` is the name of a table in objects.fbs.
const TablePlan& PlanFor(std::string_view table);

}  // namespace berth::schema
