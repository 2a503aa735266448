#pragma once

#include "tools/target/target.h"

namespace berth::cli {

// The PersistentVolume that a provisioner would make for a provision effect, as JSON. No storage is behind it.
// NotFound: the claim, its class or its node has gone.
absl::StatusOr<std::string> ProvisionedVolume(const Target& target, const Effect& effect);

}  // namespace berth::cli
