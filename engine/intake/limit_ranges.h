// A namespace's LimitRanges give new pods their default resources, and refuse pods and claims that are out of bounds.
#pragma once

#include "engine/api/batch_contents.h"
#include "engine/state/state.h"

namespace berth::intake {

// For a new pod or claim that a controller has made. The defaults go into its manifest too, where the host reads them.
absl::Status ApplyLimitRanges(const state::State& state, schema::Manifest& manifest);
// The same for a batch, by the LimitRanges as that leaves them. An object with a UID and a status is of a dump,
// and an update keeps the defaults that its pod was given.
absl::Status ApplyLimitRanges(const state::State& state, BatchContents& batch);

}  // namespace berth::intake
