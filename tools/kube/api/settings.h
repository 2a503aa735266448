// The parts of a KubeSchedulerConfiguration that concern the cluster rather than the decisions.
#pragma once

#include <absl/status/statusor.h>

#include <set>
#include <string>
#include <vector>

#include "tools/kube/api/pacing.h"

namespace berth::kube {

struct Settings {
  // For the engine, with every profile named.
  std::string configuration;
  std::set<std::string> scheduler_names;
  // Each entry of `extenders`, as JSON.
  std::vector<std::string> extenders;

  std::string kubeconfig;
  // 0: no limit.
  double qps = 0;
  int burst = 100;

  bool leader_elect = true;
  std::string lease_namespace = "kube-system";
  std::string lease_name = "berth";
  Duration lease_duration = std::chrono::seconds(15);
  Duration renew_deadline = std::chrono::seconds(10);
  Duration retry_period = std::chrono::seconds(2);

  // How long a pod waits for its claims to be bound.
  Duration bind_timeout = std::chrono::minutes(10);
};

// Empty text gives the defaults, with one profile. A lone profile without a name gets `default_name`.
absl::StatusOr<Settings> ReadSettings(const std::string& configuration, const char* default_name = "berth");

}  // namespace berth::kube
