// What an API server demands of each table in objects.fbs, beyond the types of its fields.
#pragma once

#include <string_view>

#include "schema/manifest/checker.h"

namespace berth::schema {

struct TableRule {
  std::string_view table;
  // Given the mapping that the table was read from.
  void (*check)(const Value&, Checker&) = nullptr;
  // Whether berth knows every field that it can have, so that any other is a mistake.
  bool closed = false;
  // Real fields that are not in the schema. They are never taken for mistakes, and a near miss of one is. A closed
  // table lists them all; any other lists those that look like mistakes, and those that berth reads by hand.
  std::string_view other_fields;
  // The fields that the first release of berth did not read. A stored object may have any value in one, and a value
  // that is not valid counts as absent there.
  std::string_view later_fields;
};

TableRule RuleFor(std::string_view table);

}  // namespace berth::schema
