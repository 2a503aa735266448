// Evicting and draining at the host's request, within disruption budgets: an API server's eviction subresource, and
// what `kubectl drain` does with it.
#pragma once

#include "engine/intake/intake.h"

namespace berth::intake {

// Aborted: a budget forbids it, and nothing was changed.
absl::Status Evict(const state::State& state, lifecycle::Lifecycle& lifecycle, const Pod& pod);

absl::StatusOr<DrainResult> Drain(const state::State& state, lifecycle::Lifecycle& lifecycle, Intake& intake,
                                  std::string_view node, const DrainOptions& options);

}  // namespace berth::intake
