// A KubeSchedulerConfiguration, checked and with its defaults. Which plugins exist is the engine's business.
#pragma once

#include <absl/status/statusor.h>

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "schema/objects_generated.h"

namespace berth::schema {

struct Weighted {
  std::string name;
  // For a plugin, 0 if none was given.
  int64_t weight = 0;
};

// A function, since GCC 12 destroys a member twice if a braced list in a nested default initialiser throws.
inline std::vector<Weighted> CpuAndMemory() { return {{"cpu", 1}, {"memory", 1}}; }

struct PluginSet {
  std::vector<Weighted> enabled;
  // May hold "*".
  std::vector<std::string> disabled;
};

struct FitArgs {
  enum class Strategy { kLeastAllocated, kMostAllocated, kRequestedToCapacityRatio };
  // Utilization is 0 to 100 and rising; score is 0 to 10.
  struct Point {
    int64_t utilization = 0;
    int64_t score = 0;
  };

  Strategy strategy = Strategy::kLeastAllocated;
  std::vector<Weighted> resources = CpuAndMemory();
  std::vector<Point> shape;
  std::vector<std::string> ignored_resources;
  std::vector<std::string> ignored_resource_groups;
};

struct GangArgs {
  // naglfar-scheduler's scheduleTimeout, or Coscheduling's permitWaitingTimeSeconds.
  int64_t schedule_timeout_ms = 60'000;
  // naglfar-scheduler's rescheduleDelayOffset.
  int64_t reschedule_delay_ms = 20'000;
};

struct ProfileConfiguration {
  std::string scheduler_name = "default-scheduler";
  // The profile's own, else the configuration's.
  std::optional<int> percentage_of_nodes_to_score;
  // By extension point as the file spells it: "multiPoint", "queueSort", "filter" and so on.
  std::map<std::string, PluginSet> plugins;
  // The arguments of every plugin under pluginConfig, as JSON.
  std::map<std::string, std::string> plugin_args;

  // `preset: pack`, which adds the plugin Packing.
  bool pack_preset = false;
  FitArgs fit;
  std::vector<Weighted> balanced_resources = CpuAndMemory();
  std::optional<fb::NodeAffinityT> added_affinity;
  int64_t hard_pod_affinity_weight = 1;
  bool ignore_preferred_terms_of_existing_pods = false;
  // Absent under `defaultingType: System`.
  std::optional<std::vector<fb::TopologySpreadConstraintT>> default_constraints;
  GangArgs gang;
};

struct ExtenderConfiguration {
  struct Resource {
    std::string name;
    bool ignored_by_scheduler = false;
  };

  std::string url_prefix;
  int64_t weight = 1;
  bool ignorable = false;
  std::vector<Resource> managed_resources;
  // The whole entry, with its verbs, timeout and TLS settings.
  std::string json;
};

struct Configuration {
  // False when there is no file, or it holds only a preset: every pending pod is then berth's.
  bool given = false;
  int64_t initial_backoff_ms = 1'000;
  int64_t max_backoff_ms = 10'000;
  // There is at least one.
  std::vector<ProfileConfiguration> profiles = std::vector<ProfileConfiguration>(1);
  std::vector<ExtenderConfiguration> extenders;
  std::vector<std::string> warnings;
};

// Empty text gives the defaults.
absl::StatusOr<Configuration> ReadConfiguration(std::string_view text, std::string_view source);

}  // namespace berth::schema
