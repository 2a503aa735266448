// A container's mounts: from a claim to its volume to a path, and the files of the volumes that are made of objects.
#pragma once

#include "engine/resolve/sources.h"

namespace berth::resolve {

// `env` is the container's, for `subPathExpr`. As for the kubelet, a volume that nothing mounts need not exist.
std::vector<RunnablePod::Mount> MountsOf(Sources& sources, const Json& container, const Values& env);

}  // namespace berth::resolve
