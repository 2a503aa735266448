// How far a Job has come.
#pragma once

#include "engine/controllers/workloads/workload.h"

namespace berth::workloads {

inline constexpr std::string_view kCompletionIndex = "batch.kubernetes.io/job-completion-index";

// The numbers are stored.
enum JobEnd : int64_t {
  kNotEnded,
  kComplete,
  kBackoffLimitExceeded,
  // Its own status said so.
  kEndedElsewhere,
};

// Adds a finished pod to the counts in `notes`.
void CountFinishedPod(const fb::Workload& job, const Pod& pod, Notes& notes);

// The Job's notes, with the pods that are still there counted too. An Indexed Job succeeds once for each index.
Notes ProgressOf(const Workload& job);

// As in status.completedIndexes: "1,3-5".
std::string FormatIndexes(const IndexWords& words);

}  // namespace berth::workloads
