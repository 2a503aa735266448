// Reports on the state.
#pragma once

#include <string>
#include <vector>

#include "berth/reports.h"
#include "engine/core/state.h"

namespace berth::core {

PodStatus StatusOf(const State& state, const Pod& pod);
std::vector<NodeUsage> UsageOfNodes(const State& state);
// The group itself first, then each subgroup.
std::vector<GroupStatus> StatusOfGroup(State& state, const StoredObject& pod_group);
// Fills in those that are not counters.
void FillGauges(const State& state, Metrics& metrics);

// What is wrong between records, each as a sentence.
std::vector<std::string> BrokenInvariants(const State& state);

}  // namespace berth::core
