#pragma once

#include "engine/api/batch_contents.h"
#include "engine/state/state.h"

namespace berth::edits {

// Replaces the batch's Patch, Label and Rollout changes by an Apply for each object that they change. Returns how many
// objects they leave as they are.
absl::StatusOr<int> FoldEdits(const state::State& state, BatchContents& batch);

}  // namespace berth::edits
