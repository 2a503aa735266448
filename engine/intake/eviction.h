// Evicting and draining at the host's request, within disruption budgets: an API server's eviction subresource, and
// what `kubectl drain` does with it.
#pragma once

#include "engine/intake/intake.h"

namespace berth::intake {

// Aborted: a budget forbids it, and nothing was changed.
absl::Status Evict(const state::State& state, lifecycle::Lifecycle& lifecycle, const Pod& pod);
// Evict in two steps, for several pods. The `unavailable` ones count as gone already.
absl::Status CheckEvictions(const state::State& state, std::span<const Pod* const> evicted,
                            std::span<const Pod* const> unavailable = {});
void EvictRegardless(const state::State& state, lifecycle::Lifecycle& lifecycle, const Pod& pod);

// `options.by` has been filled in.
absl::StatusOr<DrainResult> Drain(const state::State& state, lifecycle::Lifecycle& lifecycle, Intake& intake,
                                  std::string_view node, const DrainOptions& options);

}  // namespace berth::intake
