// berth kube --shadow: says what berth thinks of each bind by the cluster's own scheduler.
#pragma once

#include <absl/status/status.h>

#include <stop_token>

#include "tools/kube/mirror/context.h"

namespace berth::kube {

// It never steps, so it opens no effect. Returns when stopped, or with the store's error.
absl::Status Shadow(Context& context, const std::stop_token& stop);

}  // namespace berth::kube
