// A batch's small changes: reports, evictions, patches, labels, taints, cordons and the edits of workloads. Nothing can
// be undone once a batch has begun, so all that could refuse one of them is checked first.
#pragma once

#include "engine/intake/intake.h"

namespace berth::edits {

// Changes only the batch. The edits of each manifest become one Apply, and the other small changes are ready for Make.
// Returns how many objects the edits leave as they are.
absl::StatusOr<int> Prepare(const state::State& state, intake::Intake& intake, BatchContents& batch);

// For a Report, Evict, Taint or Cordon of a prepared batch.
void Make(const BatchContents::Change& change, const state::State& state, lifecycle::Lifecycle& lifecycle,
          intake::Intake& intake, CommitResult& result);

}  // namespace berth::edits
