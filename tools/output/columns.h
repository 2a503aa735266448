#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "schema/json/json.h"

namespace berth::cli {

struct Column {
  std::string_view heading;
  // In the manifest.
  std::string_view path;
  std::string (*format)(const schema::Json& value) = nullptr;

  std::string ValueIn(const schema::Json& manifest) const;
};

// The fields that tell most about an object of this kind, as a manifest spells it.
std::vector<Column> ColumnsOf(std::string_view kind);

}  // namespace berth::cli
