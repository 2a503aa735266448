#pragma once

#include <cstdint>
#include <string_view>

#include "schema/json/tree.h"

namespace berth::schema {

// Tells an update from a repeat. It ignores the order of keys, resourceVersion, managedFields and the
// heartbeat and probe times of conditions. It is stored, so it must never change.
uint64_t DigestOf(std::string_view api_version, std::string_view kind, const Value& manifest);

}  // namespace berth::schema
