#include "engine/lifecycle/offer.h"

#include "engine/cluster/node_selection.h"
#include "engine/framework/room.h"
#include "engine/state/needs.h"

namespace berth::lifecycle {
namespace {

// The most of each resource that a pod of this shape and priority could get on the node.
queue::Amounts RoomFor(const state::State& state, const cluster::Shape& shape, int32_t priority,
                       const cluster::NodeInfo& node) {
  const framework::RoomBound bound(state.framework(), shape, priority);
  queue::Amounts amounts;
  for (const cluster::Request& request : bound.needed()) {
    cluster::Wide room = bound.RoomOn(node, request.resource);
    for (const cluster::Pod* nominee : node.nominated) {
      if (nominee->node == nullptr && nominee->priority() >= priority)
        room -= nominee->shape->requests.Of(request.resource);
    }
    amounts.push_back(cluster::Saturate(std::max<cluster::Wide>(room, 0)));
  }
  return amounts;
}

}  // namespace

Offer::Offer(const state::State& state, const cluster::NodeInfo& node) : state_(state), node_(&node) {
  for (const auto* pods : {&node.pods, &node.nominated}) {
    for (const cluster::Pod* pod : *pods) {
      if (priorities_.empty() || priorities_.back() != pod->priority()) priorities_.push_back(pod->priority());
    }
  }
  std::ranges::sort(priorities_);
}

Help Offer::HelpFor(const cluster::Pod& pod) {
  if (!IsTypical(state_, pod)) return HelpOfNodes(state_, pod, {&node_, 1});
  const auto [answer, added] = answers_.try_emplace({pod.shape.get(), pod.entry->wake_on});
  if (added) answer->second = HelpOfNodes(state_, pod, {&node_, 1});
  return answer->second;
}

void Offer::ForEachWithRoom(const queue::WaitClass& pods, int64_t by_ms,
                            absl::FunctionRef<bool(const cluster::Pod&)> visit) {
  ptrdiff_t last_band = -1;
  queue::Amounts room;
  const auto available = [&](const queue::Amounts& amounts) {
    if (amounts[state::kBackoffEnd] > by_ms) return false;
    const auto priority = static_cast<int32_t>(-amounts[state::kLowness]);
    const ptrdiff_t band = std::ranges::lower_bound(priorities_, priority) - priorities_.begin();
    if (std::exchange(last_band, band) != band) room = RoomFor(state_, *pods.any().shape, priority, *node_);
    return std::equal(amounts.begin() + state::kFirstRequest, amounts.end(), room.begin(), std::less_equal());
  };
  pods.ForEachWith(available, visit);
}

std::vector<const cluster::Pod*> Offer::FirstHelped() {
  const std::vector<const queue::WaitClass*> classes = state_.queue().short_of_room().ClassesFor(AnchorsOf(*node_));
  std::vector<const cluster::Pod*> firsts;
  for (int64_t by_ms = INT64_MAX; by_ms >= state_.Now(state::Clock::kRetry);) {
    const cluster::Pod* first = nullptr;
    for (const queue::WaitClass* pods : classes) {
      ForEachWithRoom(*pods, by_ms, [&](const cluster::Pod& pod) {
        if (first != nullptr && queue::RankOf(*first) <= queue::RankOf(pod)) return false;
        const Help help = HelpFor(pod);
        if (help == Help::kYes) first = &pod;
        return help == Help::kNo;
      });
    }
    if (first == nullptr) break;
    firsts.push_back(first);
    by_ms = first->entry->backoff_until_ms - 1;
  }
  return firsts;
}

cluster::Cluster::PodsByArrival Offer::AllHelped() {
  cluster::Cluster::PodsByArrival helped;
  for (const queue::WaitClass* pods : state_.queue().short_of_room().ClassesFor(AnchorsOf(*node_))) {
    ForEachWithRoom(*pods, INT64_MAX, [&](const cluster::Pod& pod) {
      const Help help = HelpFor(pod);
      if (help == Help::kYes) helped.insert(&pod);
      return help != Help::kNotItsNode;
    });
  }
  return helped;
}

}  // namespace berth::lifecycle
