// What Kubernetes adds to the tolerations of a DaemonSet's pods, so that they stay on a node in trouble.
#pragma once

#include <string_view>
#include <utility>
#include <vector>

#include "schema/flat.h"

namespace berth::workloads {

// Each tolerates any value of its key.
inline std::vector<std::pair<std::string_view, fb::TaintEffect>> DaemonTolerations(const fb::PodSpec& spec) {
  using enum fb::TaintEffect;
  std::vector<std::pair<std::string_view, fb::TaintEffect>> tolerations = {
      {"node.kubernetes.io/not-ready", NoExecute},      {"node.kubernetes.io/unreachable", NoExecute},
      {"node.kubernetes.io/disk-pressure", NoSchedule}, {"node.kubernetes.io/memory-pressure", NoSchedule},
      {"node.kubernetes.io/pid-pressure", NoSchedule},  {"node.kubernetes.io/unschedulable", NoSchedule}};
  if (spec.host_network()) tolerations.emplace_back("node.kubernetes.io/network-unavailable", NoSchedule);
  return tolerations;
}

}  // namespace berth::workloads
