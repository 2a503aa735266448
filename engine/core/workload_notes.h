// A workload's notes as Timer records, under "workload/Kind/namespace/name/uid/note". A note of zero has no record.
#pragma once

#include <string>
#include <vector>

#include "engine/core/journal.h"
#include "engine/workloads/workload.h"

namespace berth::core {

inline constexpr std::string_view kWorkloadNotes = "workload/";

// `key` is the workload's, "Kind/namespace/name".
std::string NoteKey(std::string_view key, std::string_view uid, std::string_view note);
// The workload's key, from the key of one of its notes.
std::string_view WorkloadOfNote(std::string_view note_key);

workloads::Notes ReadNotes(const State& state, std::string_view key, std::string_view uid);
// Writes only what differs from the records.
void WriteNotes(State& state, Journal& journal, std::string_view key, std::string_view uid,
                const workloads::Notes& notes);
void DeleteNotes(State& state, Journal& journal, std::string_view key, std::string_view uid);

// The UIDs that have notes under this key: the workload's, and those of deleted ones whose pods have yet to go.
std::vector<std::string> NotedUids(const State& state, std::string_view key);

}  // namespace berth::core
