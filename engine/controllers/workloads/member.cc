#include "engine/controllers/workloads/member.h"

#include <algorithm>

namespace berth::workloads {

void ScaleDownOrder::Count(const Member& member, int sign) {
  const auto tier = tiers_.try_emplace({member.stage, member.ready, member.deletion_cost}).first;
  const auto node = tier->second.try_emplace(std::string(member.node.text())).first;
  // Where berth has made a pod before an adopted one arrived, it is berth's that is spare.
  const Tie tie(member.standing, -member.restarts, member.adopted, ~member.arrival);
  if (sign > 0) {
    node->second.emplace(tie, member.pod);
    return;
  }
  node->second.erase(tie);
  if (node->second.empty()) tier->second.erase(node);
  if (tier->second.empty()) tiers_.erase(tier);
}

std::vector<const cluster::Pod*> ScaleDownOrder::First(int64_t count, const Crowding& crowding) const {
  std::vector<const cluster::Pod*> first;
  for (const auto& [tier, nodes] : tiers_) {
    const int64_t wanted = count - std::ssize(first);
    if (wanted <= 0) break;
    std::vector<std::pair<std::pair<int64_t, Tie>, const cluster::Pod*>> ranked;
    for (const auto& [node, pods] : nodes) {
      const auto crowd = crowding.find(node);
      int64_t taken = 0;
      for (auto at = pods.begin(); at != pods.end() && taken < wanted; ++at, ++taken) {
        ranked.push_back({{crowd == crowding.end() ? 0 : -crowd->second, at->first}, at->second});
      }
    }
    const auto end = ranked.begin() + std::min(wanted, std::ssize(ranked));
    std::ranges::partial_sort(ranked, end);
    for (auto at = ranked.begin(); at != end; ++at) first.push_back(at->second);
  }
  return first;
}

}  // namespace berth::workloads
