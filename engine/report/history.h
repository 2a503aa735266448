// Reads history from stored records alone, so it can run on a snapshot while the scheduler goes on.
#pragma once

#include <absl/status/statusor.h>

#include "berth/reports.h"
#include "engine/state/history.h"

namespace berth::report {

// As Scheduler::History.
absl::StatusOr<std::vector<HistoryEntry>> ReadHistory(const state::HistorySource& stored,
                                                      const std::optional<ObjectRef>& object,
                                                      std::optional<std::chrono::system_clock::time_point> since);

}  // namespace berth::report
