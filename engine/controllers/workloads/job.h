// How a Job has ended, and what may change in one.
#pragma once

#include "engine/controllers/workloads/notebook.h"

namespace berth::workloads {

struct JobOutcome {
  bool succeeded = false;
  // Unix seconds; 0 if berth did not see it end.
  int64_t time = 0;
};

// Nothing until the Job has a Complete or Failed condition.
std::optional<JobOutcome> OutcomeOf(const State& state, const StoredObject& job);

// Refuses what an API server would in an update of a Job.
absl::Status CheckJobUpdates(const State& state, const intake::Proposal& proposal);

// Fields of a Job's notes.

// A JobEnd. The Job has its last condition only once its pods have stopped, at the Unix time kEndedAt.
inline constexpr std::string_view kEnd = "end";
inline constexpr std::string_view kEndedAt = "ended-at";
// The Unix time at which it was last started or resumed.
inline constexpr std::string_view kStartedAt = "started-at";

// The numbers are stored.
enum JobEnd : int64_t {
  kNotEnded,
  kCompletionsReached,
  kBackoffLimitExceeded,
  // Its own status said so.
  kEndedElsewhere,
  kDeadlineExceeded,
  kPodFailurePolicy,
  kMaxFailedIndexesExceeded,
  kFailedIndexes,
  kSuccessPolicy,
};

inline bool IsSuccess(int64_t end) { return end == kCompletionsReached || end == kSuccessPolicy; }

}  // namespace berth::workloads
