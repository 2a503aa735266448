#include "engine/gang/seats.h"

#include "engine/framework/room.h"

namespace berth::gang {
namespace {

// Each size costs a pass over the nodes, and a gang of many sizes is seldom short of just one.
constexpr size_t kMostSizes = 8;

bool IsAtLeast(const Pod& pod, const cluster::RequestList& size) {
  return std::ranges::all_of(size, [&](const cluster::Request& request) {
    return pod.shape->requests.Of(request.resource) >= request.amount;
  });
}

}  // namespace

int64_t SeatsFor(const framework::Framework& framework, const Pod& member) {
  const auto rules = RulesOf(framework.cluster.catalog(), member);
  return framework::RoomBound(framework, member).Seats(rules ? View(rules->pod_group->topology_key()) : "");
}

std::optional<SeatShortage> FindSeatShortage(const framework::Framework& framework, const Gang& gang) {
  const Pod& first = *gang.waiting().front().pod;
  const framework::Profile& profile = *framework.ProfileOf(*first.shape);
  // One member's bound holds for the others only if they are filtered alike and may preempt the same pods.
  const bool alike = std::ranges::all_of(gang.waiting(), [&](const Member& member) {
    const cluster::Shape& shape = *member.pod->shape;
    return !member.commits_to && shape.priority == first.priority() && framework.ProfileOf(shape) == &profile &&
           profile.MayPreempt(shape) == profile.MayPreempt(*first.shape);
  });
  if (!alike) return std::nullopt;

  const Need& whole = gang.needs().front();
  std::vector<std::pair<const Pod*, cluster::RequestList>> sizes;
  for (const Member& member : gang.waiting()) {
    const cluster::RequestList size = profile.RoomNeeded(*member.pod->shape);
    if (std::ranges::any_of(sizes, [&](const auto& tried) {
          return IsAtLeast(*tried.first, size) && IsAtLeast(*member.pod, tried.second);
        }))
      continue;
    const int64_t smaller =
        std::ranges::count_if(gang.waiting(), [&](const Member& m) { return !IsAtLeast(*m.pod, size); });
    const int64_t needed = whole.minimum - whole.placed - smaller;
    if (needed > 0 && SeatsFor(framework, *member.pod) < needed) return {{member.pod, static_cast<uint32_t>(needed)}};
    sizes.emplace_back(member.pod, size);
    if (sizes.size() == kMostSizes) break;
  }
  return std::nullopt;
}

}  // namespace berth::gang
