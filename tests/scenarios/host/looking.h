// What a host can see of a Scheduler, as lines of text.
#pragma once

#include <span>
#include <stdexcept>
#include <string>

#include "berth/scheduler.h"

namespace berth::test {

// A call that the Scheduler turned down.
struct CallFailed : std::runtime_error {
  using runtime_error::runtime_error;
};

void Must(const absl::Status& status);
template <typename Value>
Value Must(absl::StatusOr<Value> result) {
  Must(result.status());
  return *std::move(result);
}

// Without the default namespace.
std::string ShortName(const ObjectRef& ref);
// The short name of its pod, claim or volume.
std::string SubjectOf(const Effect& effect);
std::string LineOf(const Effect& effect);
// Without the count of nodes, and without what preemption found.
std::string Brief(std::string message);

std::string ShowPods(const Scheduler& scheduler);
std::string ShowStatus(const Scheduler& scheduler, const std::string& pod);
std::string ShowEffects(const Scheduler& scheduler);
std::string ShowUsage(const Scheduler& scheduler, const std::string& resource);
std::string ShowGroups(const Scheduler& scheduler);
std::string ShowHistory(const Scheduler& scheduler, const std::string& pod);
std::string ShowFields(const Scheduler& scheduler, const ObjectRef& ref, std::span<const std::string> paths);
// With the scores of `plugins`.
std::string ShowExplanation(const Scheduler& scheduler, const std::string& pod, std::span<const std::string> plugins);
// All that a restart must keep.
std::string ShowEverything(const Scheduler& scheduler);

}  // namespace berth::test
