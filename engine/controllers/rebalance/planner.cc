#include "engine/controllers/rebalance/planner.h"

#include <set>

#include "engine/controllers/rebalance/measure.h"
#include "engine/controllers/rebalance/movable.h"
#include "engine/framework/attempt.h"

namespace berth::rebalance {
namespace {

// A move for balance alone must be between nodes that differ by this much of their size.
constexpr double kLeastGap = 0.1;
// Each destination that is tried in full costs an evaluation of the rules around the pod.
constexpr size_t kMostDestinationsTried = 32;

// Pods that are on every node, or belong to their own, do not keep it in use.
bool IsTenant(const Pod* pod) {
  return !pod->shape->IsOwnedBy("DaemonSet") &&
         !FindLabel(pod->shape->record().annotations(), "kubernetes.io/config.mirror");
}

// The plugins that the measure stands in for, or that have nothing to say about a running pod.
bool IsAboutLoad(std::string_view plugin) {
  return plugin.starts_with("NodeResources") || plugin == "PodTopologySpread" || plugin == "ImageLocality";
}

class Planner {
 public:
  Planner(const state::State& state, size_t max_moves)
      : state_(state), cluster_(state.cluster()), max_moves_(max_moves), allowances_(state) {}

  std::vector<PlannedMove> Run() {
    const cluster::Cluster::PodsByArrival all =
        cluster_.PodsWhere([&](const Pod& pod) { return allowances_.IsMovable(pod); });
    // As when scaling down, the youngest go first.
    movable_.assign(all.rbegin(), all.rend());
    Repair();
    if (!state_.framework().profiles.front()->packs) {
      Spread();
      Balance();
    } else if (moves_.empty() && !MakeRoom()) {
      EmptyNodes();
    }
    return moves_;
  }

 private:
  using Suits = absl::FunctionRef<bool(const NodeInfo&)>;

  struct Checkpoint {
    size_t trial;
    size_t moves;
    Allowances allowances;
  };

  void Repair() {
    std::map<const Shape*, bool> broken;
    ForEachMovable([&](const Pod& pod) {
      const auto [known, added] = broken.try_emplace(pod.shape.get());
      if (added) known->second = rules_.Of(*pod.shape) > 0;
      return known->second && TryMove(
                                  pod, "repair", [](const NodeInfo&) { return true; }, true);
    });
  }

  void Spread() {
    ForEachMovable([&](const Pod& pod) {
      const int64_t crowd = SiblingsOn(*pod.node, pod);
      return crowd > 1 &&
             TryMove(pod, "spread", [&](const NodeInfo& node) { return SiblingsOn(node, pod) < crowd - 1; });
    });
  }

  void Balance() {
    const Fullness fullness(cluster_);
    ForEachMovable([&](const Pod& pod) {
      const int64_t crowd = SiblingsOn(*pod.node, pod);
      const double most = fullness.Halfway(pod, *pod.node) - kLeastGap;
      return most >= fullness.least() && TryMove(pod, "balance", [&](const NodeInfo& node) {
               return fullness.Halfway(pod, node) <= most && SiblingsOn(node, pod) < crowd;
             });
    });
  }

  // `move` says whether it moved the pod. If not, those of the same shape on the same node are passed over.
  void ForEachMovable(absl::FunctionRef<bool(const Pod&)> move) {
    std::set<std::pair<const Shape*, const NodeInfo*>> stuck;
    for (const Pod* pod : movable_) {
      if (moves_.size() >= max_moves_) return;
      if (IsMoving(*pod) || stuck.contains({pod->shape.get(), pod->node})) continue;
      if (!move(*pod)) stuck.emplace(pod->shape.get(), pod->node);
    }
  }

  void EmptyNodes() {
    std::vector<std::vector<const Pod*>> by_node;
    for (const NodeInfo* node : cluster_.nodes().SortedByName()) {
      std::vector<const Pod*> tenants = cluster::PodsOn(*node);
      std::erase_if(tenants, std::not_fn(IsTenant));
      const bool all_move = std::ranges::all_of(tenants, [&](const Pod* pod) { return allowances_.IsMovable(*pod); });
      if (!tenants.empty() && all_move && node->nominated.empty()) by_node.push_back(std::move(tenants));
    }
    std::ranges::stable_sort(by_node, {}, [](const auto& tenants) { return tenants.size(); });
    for (const std::vector<const Pod*>& tenants : by_node) {
      if (moves_.size() + tenants.size() > max_moves_) break;
      if (std::ranges::count(moves_, tenants.front()->node, &PlannedMove::to) > 0) continue;
      Checkpoint before = Save();
      const auto in_use = [](const NodeInfo& node) { return std::ranges::any_of(node.pods, IsTenant); };
      if (!std::ranges::all_of(tenants, [&](const Pod* pod) { return TryMove(*pod, "empty node", in_use); }))
        Restore(std::move(before));
    }
    for (auto tenants = by_node.begin(); tenants != by_node.end() && moves_.empty(); ++tenants) BeginToEmpty(*tenants);
  }

  // For a node that takes several plans to empty. Its pods go only to nodes that have at least as many, which raises
  // the sum of the squares of those numbers, so no later plan can bring them back.
  void BeginToEmpty(const std::vector<const Pod*>& tenants) {
    const auto is_fuller = [&](const NodeInfo& node) {
      return std::ranges::count_if(node.pods, IsTenant) >= std::ssize(tenants);
    };
    const Checkpoint before = Save();
    const bool all_could = std::ranges::all_of(tenants, [&](const Pod* pod) {
      allowances_ = before.allowances;
      return TryMove(*pod, "empty node", is_fuller);
    });
    Restore(before);
    for (auto pod = tenants.begin(); all_could && pod != tenants.end() && moves_.size() < max_moves_; ++pod)
      TryMove(**pod, "empty node", is_fuller);
  }

  // For the first waiting pod for which that can be done.
  bool MakeRoom() {
    const cluster::Cluster::PodsByArrival parked = cluster_.PodsWhere([](const Pod& pod) {
      return pod.queue == fb::QueueName::Unschedulable && pod.group == nullptr && pod.nominated == nullptr;
    });
    std::vector<const Pod*> waiting(parked.begin(), parked.end());
    std::ranges::stable_sort(waiting, std::greater<>(), &Pod::priority);
    std::set<const Shape*> tried;
    return std::ranges::any_of(waiting, [&](const Pod* pod) {
      if (!tried.insert(pod->shape.get()).second || !FitsInSum(*pod) || state_.framework().PreEnqueue(*pod))
        return false;
      const cluster::NodeSet resolvable = framework::Attempt(state_.framework(), *pod).Diagnose().resolvable;
      size_t nodes = 0;
      for (const cluster::Slot slot : resolvable) {
        if (MakeRoomOn(cluster_.nodes().at(slot), *pod)) return true;
        if (++nodes == kMostDestinationsTried) break;
      }
      return false;
    });
  }

  bool FitsInSum(const Pod& pod) const {
    const cluster::RequestList needed = state_.framework().ProfileOf(*pod.shape)->RoomNeeded(*pod.shape);
    return std::ranges::all_of(needed, [&](const cluster::Request& request) {
      cluster::Wide room = 0;
      for (const cluster::Slot slot : cluster_.nodes().all()) {
        const NodeInfo::Resource& resource = cluster_.nodes().at(slot).resource(request.resource);
        room += std::max<cluster::Wide>(resource.allocatable - resource.requested, 0);
      }
      return room >= request.amount;
    });
  }

  bool MakeRoomOn(const NodeInfo& node, const Pod& waiting) {
    const auto is_lacking = [&](const cluster::Request& request) {
      const NodeInfo::Resource& resource = node.resource(request.resource);
      return resource.requested + waiting.shape->requests.Of(request.resource) > resource.allocatable;
    };
    Checkpoint before = Save();
    for (const Pod* pod : cluster::PodsOn(node)) {
      const cluster::Requests& requests = pod->shape->requests;
      if (moves_.size() >= max_moves_ || !allowances_.IsMovable(*pod) ||
          std::ranges::none_of(std::span(requests.taken).first(requests.real_count), is_lacking) ||
          !TryMove(*pod, "make room", [](const NodeInfo&) { return true; })) {
        continue;
      }
      moves_.back().beneficiary = &waiting;
      if (Fits(waiting, node)) return true;
    }
    Restore(std::move(before));
    return false;
  }

  // Moves the pod, in the trial, to the best node by the profile's scores among those that suit and that leave no more
  // rules broken; with `repairs`, fewer.
  bool TryMove(const Pod& pod, std::string_view purpose, Suits suits, bool repairs = false) {
    if (!(allowances_.Surges(pod) ? allowances_.MayStartFirst(pod) : allowances_.MayStopFirst(pod))) return false;
    const NodeInfo& from = *pod.node;
    const std::vector<const NodeInfo*> destinations = DestinationsOf(pod, suits, !repairs);
    if (destinations.empty() || allowances_.HasLocalData(pod)) return false;
    const int64_t most_broken = rules_.Around(*pod.shape) - (repairs ? 1 : 0);
    for (const NodeInfo* to : destinations) {
      const bool starts_first = allowances_.Surges(pod) && FitsBesideThoseThatLeave(pod, *to);
      // If it is only the other moves that are in its way, it can start first in a later round.
      if (!starts_first && (!allowances_.MayStopFirst(pod) || (allowances_.Surges(pod) && !moves_.empty()))) continue;
      const size_t mark = trial_.mark();
      trial_.Unplace(pod);
      trial_.Place(pod, *to);
      if (rules_.Around(*pod.shape) <= most_broken) {
        moves_.push_back({&pod, &from, to, starts_first, purpose});
        allowances_.Spend(pod, starts_first);
        return true;
      }
      trial_.RollBackTo(mark);
    }
    return false;
  }

  // Best first. With `as_liked`, only those that the pod prefers at least as much as its own node.
  std::vector<const NodeInfo*> DestinationsOf(const Pod& pod, Suits suits, bool as_liked) {
    const NodeInfo& from = *pod.node;
    cluster::NodeSet wanted;
    for (const cluster::Slot slot : cluster_.nodes().all()) {
      const NodeInfo& node = cluster_.nodes().at(slot);
      // The room that a move frees is not free yet.
      if (&node != &from && std::ranges::count(moves_, &node, &PlannedMove::from) == 0 && !node.down && suits(node))
        wanted.Insert(slot);
    }
    if (wanted.empty()) return {};
    cluster::Trial lifted(cluster_);
    lifted.Unplace(pod);
    framework::Attempt attempt(state_.framework(), pod);
    wanted &= attempt.Feasible();
    if (wanted.empty()) return {};

    struct Score {
      int64_t total = 0;
      int64_t liking = 0;
    };
    std::map<cluster::Slot, Score> scores;
    cluster::NodeSet scored = wanted;
    scored.Insert(from.slot);
    attempt.ScoreByPlugin(scored, [&](std::string_view plugin, const framework::Scores& given) {
      for (const cluster::Slot slot : scored) {
        scores[slot].total += given.Total(slot);
        if (!IsAboutLoad(plugin)) scores[slot].liking += given.Total(slot);
      }
    });
    std::vector<const NodeInfo*> nodes;
    for (const cluster::Slot slot : wanted) {
      if (!as_liked || scores[slot].liking >= scores[from.slot].liking) nodes.push_back(&cluster_.nodes().at(slot));
    }
    std::ranges::stable_sort(nodes, std::greater<>(), [&](const NodeInfo* node) { return scores[node->slot].total; });
    nodes.resize(attempt.error().empty() ? std::min(nodes.size(), kMostDestinationsTried) : 0);
    return nodes;
  }

  // A replacement that starts first is placed while the pods that move are all still where they were.
  bool FitsBesideThoseThatLeave(const Pod& pod, const NodeInfo& node) {
    cluster::Trial meanwhile(cluster_);
    for (const PlannedMove& move : moves_) {
      meanwhile.Unplace(*move.pod);
      meanwhile.Place(*move.pod, *move.from);
    }
    return Fits(Pod{static_cast<const cluster::PodRecord&>(pod), pod.key}, node);
  }

  bool Fits(const Pod& pod, const NodeInfo& node) const {
    return framework::Attempt(state_.framework(), pod).StatusOf(node).ok();
  }

  bool IsMoving(const Pod& pod) const { return std::ranges::count(moves_, &pod, &PlannedMove::pod) > 0; }
  Checkpoint Save() const { return {trial_.mark(), moves_.size(), allowances_}; }
  void Restore(Checkpoint checkpoint) {
    trial_.RollBackTo(checkpoint.trial);
    moves_.resize(checkpoint.moves);
    allowances_ = std::move(checkpoint.allowances);
  }

  const state::State& state_;
  cluster::Cluster& cluster_;
  const size_t max_moves_;
  const BrokenRules rules_{cluster_};
  Allowances allowances_;
  std::vector<const Pod*> movable_;
  std::vector<PlannedMove> moves_;
  cluster::Trial trial_{cluster_};
};

}  // namespace

std::vector<PlannedMove> Plan(const state::State& state, size_t max_moves) { return Planner(state, max_moves).Run(); }

}  // namespace berth::rebalance
