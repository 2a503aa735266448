// Keeps the pods of workloads in existence: carries out what engine/workloads plans.
#pragma once

#include <string>

#include "engine/core/intake.h"

namespace berth::core {

// Every timer of this controller begins so.
inline constexpr std::string_view kWorkloadTimers = "workload";

// Notes the templates of the workloads in `state.changes`. It must come between applying workloads and reviewing them.
// Adopted pods that arrived after `sequence` are taken to be of the new template.
void NoteTemplates(State& state, Journal& journal, uint64_t sequence);

// Has every workload reviewed, deleted ones too.
void TouchAllWorkloads(State& state, Journal& journal);

void ReviewWorkloads(State& state, Journal& journal, Lifecycle& lifecycle, Intake& intake, const Changes& changes);

// Removes the timer, or its due time.
void FireWorkloadTimer(State& state, Journal& journal, const std::string& key);

// Call while the pod still has its records.
void NotePodRemoval(State& state, Journal& journal, const Pod& pod);
void NoteEvictionRefused(State& state, Journal& journal, const Pod& pod);

}  // namespace berth::core
