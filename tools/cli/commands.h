// The program's commands. Each prints its own results; the caller prints its error.
#pragma once

#include <absl/status/status.h>

#include <string_view>

#include "tools/cli/arguments.h"

namespace berth::cli {

// Parses the command line, runs the command, and gives the exit code.
int Main(int argc, const char* const* argv);

// An error that ends the program with 2, where others end it with 1.
absl::Status UsageError(std::string_view message);
bool IsUsageError(const absl::Status& status);

absl::Status RunSchedule(const Arguments& arguments);
absl::Status RunKube(const Arguments& arguments);

absl::Status RunApply(const Arguments& arguments);
absl::Status RunDelete(const Arguments& arguments);
absl::Status RunSettle(const Arguments& arguments);
absl::Status RunCordon(const Arguments& arguments);
absl::Status RunUncordon(const Arguments& arguments);
absl::Status RunDrain(const Arguments& arguments);
absl::Status RunEvict(const Arguments& arguments);
absl::Status RunFence(const Arguments& arguments);
absl::Status RunRebalance(const Arguments& arguments);
absl::Status RunScale(const Arguments& arguments);
absl::Status RunRollout(const Arguments& arguments);
absl::Status RunLabel(const Arguments& arguments);
absl::Status RunAnnotate(const Arguments& arguments);
absl::Status RunTaint(const Arguments& arguments);
absl::Status RunPatch(const Arguments& arguments);

absl::Status RunGet(const Arguments& arguments);
absl::Status RunEffects(const Arguments& arguments);
absl::Status RunExplain(const Arguments& arguments);
absl::Status RunDescribe(const Arguments& arguments);
absl::Status RunResolve(const Arguments& arguments);
absl::Status RunHistory(const Arguments& arguments);
absl::Status RunChanges(const Arguments& arguments);
// `get devices` and `top devices`, with the nodes that follow.
absl::Status RunDevices(const Arguments& arguments);
absl::Status RunTop(const Arguments& arguments);
absl::Status RunMetrics(const Arguments& arguments);
absl::Status RunDump(const Arguments& arguments);
absl::Status RunReport(const Arguments& arguments);

absl::Status RunCheck(const Arguments& arguments);
absl::Status RunBackup(const Arguments& arguments);
absl::Status RunRestore(const Arguments& arguments);
absl::Status RunRepair(const Arguments& arguments);
absl::Status RunResume(const Arguments& arguments);
absl::Status RunConfigure(const Arguments& arguments);
absl::Status RunUpgrade(const Arguments& arguments);

}  // namespace berth::cli
