// Deleting a Namespace.
#pragma once

#include "engine/intake/admission.h"

namespace berth::intake {

// Follows each cascading delete of a Namespace with a delete of everything in it.
void AddCascades(const state::State& state, BatchContents& batch);

// Refuses to delete a Namespace in which something would go on running.
absl::Status CheckNamespacesAreEmpty(const state::State& state, const Proposal& proposal);

// Whether all that the namespace holds has one of these manifest keys, apart from the pods of its workloads.
bool HoldsOnly(const state::State& state, std::string_view namespace_name, const std::set<std::string>& keys);

}  // namespace berth::intake
