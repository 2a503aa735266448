// The page of `berth report`.
#pragma once

#include <string>
#include <vector>

#include "berth/reports.h"
#include "tools/output/wording.h"

namespace berth::cli {

struct Site {
  struct Node {
    NodeUsage usage;
    std::vector<std::string> labels;
    std::vector<std::string> taints;
  };

  std::string name;
  WallTime time;
  StoreInfo store;
  std::vector<Node> nodes;
  std::vector<PodStatus> pods;
  std::vector<GroupStatus> groups;
  std::vector<QueueStatus> queues;
  std::vector<DeviceStatus> devices;
  std::vector<Effect> effects;
  std::vector<HistoryEntry> history;
};

// One HTML document that has no script and loads nothing.
std::string RenderPage(const Site& site);

}  // namespace berth::cli
