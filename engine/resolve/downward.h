// The downward API: a pod's own fields and resources, as variables and files.
#pragma once

#include "engine/resolve/sources.h"

namespace berth::resolve {

// `selector` has a `fieldRef` or a `resourceFieldRef`, which is about `container` unless it names another.
// Empty after a problem.
std::string DownwardValue(Sources& sources, const Json& selector, std::string_view container);

}  // namespace berth::resolve
