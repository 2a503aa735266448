// One term as leader: list, reconcile, then commit, step and dispatch in turns.
#pragma once

#include <absl/status/status.h>

#include <stop_token>

#include "tools/kube/leader/lease.h"
#include "tools/kube/mirror/context.h"

namespace berth::kube {

// Returns when stopped, or with the store's error. Nothing is being sent by then.
absl::Status Lead(Context& context, const Lease::Tenure& tenure, const std::stop_token& stop);

}  // namespace berth::kube
