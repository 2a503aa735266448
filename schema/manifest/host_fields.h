// Checks fields that berth does not read, but hands to the host that runs the pod.
#pragma once

#include <string_view>

#include "schema/manifest/checker.h"

namespace berth::schema {

// Refuses, as an API server would, a number or a boolean where text belongs, and a mount that names no volume. YAML
// turns an unquoted 0042 into 34, 1.10 into 1.1 and NO into false, and the host could not tell what was meant.
void CheckHostFields(std::string_view canonical_kind, const Value& manifest, Checker& checker);

}  // namespace berth::schema
