// How a workload's Notes are stored: one note for each field, under "Kind/namespace/name/uid/field". A field that is
// zero has none.
#pragma once

#include <string>
#include <vector>

#include "engine/controllers/controller.h"
#include "engine/controllers/workloads/workload.h"

namespace berth::workloads {

using controllers::Actions;
using state::State;

inline constexpr state::NoteTable<int64_t> kWorkloadNotes{{"workload"}};
// Has the workload reviewed. Its subjects are made as those of the notes are.
inline constexpr state::TimerKind kWorkloadTimer{{"workload"}, state::Clock::kRetry};

// `key` is the workload's, "Kind/namespace/name".
std::string SubjectOf(std::string_view key, std::string_view uid, std::string_view field);
// The workload's key, from the subject of one of its notes or timers.
std::string_view WorkloadOf(std::string_view subject);

Notes ReadNotes(const State& state, std::string_view key, std::string_view uid);
// Writes only what differs from the records.
void WriteNotes(const State& state, Actions& actions, std::string_view key, std::string_view uid, const Notes& notes);
// With its timers.
void DeleteNotes(const State& state, Actions& actions, std::string_view key, std::string_view uid);

// The UIDs that have notes under this key: the workload's, and those of deleted ones whose pods have yet to go.
std::vector<std::string> NotedUids(const State& state, std::string_view key);

}  // namespace berth::workloads
