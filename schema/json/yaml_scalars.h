// What an unquoted YAML scalar means. kubectl follows YAML 1.1: `yes` is true and 010 is 8.
#pragma once

#include <string>
#include <string_view>

#include "schema/json/json.h"

namespace berth::schema {

// For a boolean or a number, also sets its JSON `spelling`. Infinity and NaN, which have none, are strings.
Json::Type ResolvePlainScalar(std::string_view text, std::string& spelling);

}  // namespace berth::schema
