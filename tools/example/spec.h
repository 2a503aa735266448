// What the host must know of a pod in order to follow its containers. Resolve is only for starting one, since it
// fails once a ConfigMap is gone, while the container runs on.
#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <vector>

struct ProbeSpec {
  std::vector<std::string> argv;
  // Otherwise the command runs beside the host.
  bool in_container = false;
  std::chrono::seconds initial_delay{};
  std::chrono::seconds period{};
  std::chrono::seconds timeout{};
  int64_t success_threshold = 0;
  int64_t failure_threshold = 0;
};

struct ContainerSpec {
  enum class Role { kInit, kSidecar, kMain };

  std::string name;
  Role role = Role::kMain;
  std::string restart_policy;
  std::optional<ProbeSpec> readiness;
};

// In the order in which they start.
std::vector<ContainerSpec> ReadContainers(const std::string& pod_json);
