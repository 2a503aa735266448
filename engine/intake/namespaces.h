// Deleting a Namespace.
#pragma once

#include "engine/intake/admission.h"

namespace berth::intake {

// Follows each cascading delete of a Namespace with a delete of everything in it.
void AddCascades(const state::State& state, BatchContents& batch);

// Refuses to delete a Namespace in which something would go on running.
absl::Status CheckNamespacesAreEmpty(const state::State& state, const Proposal& proposal);

}  // namespace berth::intake
