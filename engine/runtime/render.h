#pragma once

#include <absl/status/statusor.h>

#include "berth/reports.h"
#include "engine/core/state.h"

namespace berth {

// A stored manifest, with what berth has decided written into it. `key` is its key in the manifests family.
absl::StatusOr<Object> Render(core::State& state, std::string_view key, std::string_view manifest);

}  // namespace berth
