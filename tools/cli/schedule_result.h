// What one run of `berth schedule` did, and how it is shown.
#pragma once

#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "berth/reports.h"
#include "tools/cli/arguments.h"

namespace berth::cli {

// As much of an effect as is shown: a run may have hundreds of thousands.
struct Action {
  explicit Action(const Effect& effect);

  EffectId id;
  uint32_t epoch;
  EffectType type;
  EvictReason reason;
  bool repeat;
  // An earlier run of the scheduler decided it, and ended before it was settled.
  bool recovered;
  // Carried out, and settled as done.
  bool done = false;
  std::string subject;
  std::string node;
  std::vector<Effect::Device> devices;
};

struct ScheduleResult {
  std::optional<CommitResult> applied;
  std::deque<Action> actions;
  std::vector<PodStatus> pending;
  std::vector<PodStatus> lost;
  uint64_t pods = 0;
  // A running host has made the decisions, so `actions` has none of them.
  bool left_to_host = false;
  // Those of `applied`, then those of the run. Each has been printed to standard error.
  std::vector<std::string> warnings;
};

void PrintScheduleResult(const ScheduleResult& result, const Arguments& arguments);

}  // namespace berth::cli
