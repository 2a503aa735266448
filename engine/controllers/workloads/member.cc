#include "engine/controllers/workloads/member.h"

#include <algorithm>

namespace berth::workloads {

void ScaleDownOrder::Count(const Member& member, int sign) {
  const auto entry = nodes_.try_emplace(std::string(member.node.text())).first;
  Node& node = entry->second;
  const auto own = node.tiers.try_emplace({member.revision, member.stage, member.ready, member.deletion_cost}).first;
  const bool crowds = heeds_crowding_ && member.node;
  const auto for_each_moved_head = [&](auto visit) {
    const auto end = crowds ? node.tiers.end() : std::next(own);
    for (auto at = crowds ? node.tiers.begin() : own; at != end; ++at) {
      if (!at->second.empty()) visit(Rank(at->first, -node.crowd, at->second.begin()->first), at->second);
    }
  };

  for_each_moved_head([&](const Rank& rank, const Peers&) { heads_.erase(rank); });
  // Where berth has made a pod before an adopted one arrived, it is berth's that is spare.
  const Tie tie(member.standing, -member.restarts, member.adopted, ~member.arrival);
  if (sign > 0) {
    own->second.emplace(tie, member.pod);
  } else {
    own->second.erase(tie);
  }
  if (crowds) node.crowd += sign;
  for_each_moved_head([&](const Rank& rank, const Peers& peers) { heads_.emplace(rank, &peers); });

  if (own->second.empty()) node.tiers.erase(own);
  if (node.tiers.empty()) nodes_.erase(entry);
}

std::vector<const cluster::Pod*> ScaleDownOrder::First(int64_t revision, int64_t count) const {
  std::vector<std::pair<Rank, const cluster::Pod*>> ranked;
  auto head = heads_.lower_bound({{revision, 0, false, INT32_MIN}, INT64_MIN, {}});
  // Each head that is passed outranks all that follow it, so one fewer of those can be among the first.
  for (int64_t wanted = count; wanted > 0 && head != heads_.end(); --wanted, ++head) {
    const auto& [tier, crowd, first_tie] = head->first;
    if (std::get<0>(tier) != revision) break;
    auto peer = head->second->begin();
    for (int64_t taken = 0; taken < wanted && peer != head->second->end(); ++taken, ++peer)
      ranked.emplace_back(Rank(tier, crowd, peer->first), peer->second);
  }
  const auto end = ranked.begin() + std::clamp<int64_t>(count, 0, std::ssize(ranked));
  std::ranges::partial_sort(ranked, end);
  std::vector<const cluster::Pod*> first;
  for (auto at = ranked.begin(); at != end; ++at) first.push_back(at->second);
  return first;
}

}  // namespace berth::workloads
