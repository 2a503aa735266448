#include "engine/controllers/workloads/replica_sets.h"

#include <algorithm>

namespace berth::workloads {
namespace {

class Resizer {
 public:
  Resizer(const Strategy& strategy, std::vector<ReplicaSet>& sets) : strategy_(strategy), sets_(sets) {}

  // One pass of the controller. Returns whether it changed anything.
  bool Pass() {
    changed_ = false;
    const bool rescaled = std::ranges::any_of(
        sets_, [&](const ReplicaSet& set) { return set.size > 0 && set.desired_replicas != strategy_.replicas; });
    if (strategy_.paused || rescaled) {
      Rescale();
    } else {
      strategy_.recreate ? Recreate() : Roll();
    }
    return changed_;
  }

 private:
  // Scaling down takes unavailable pods first.
  static int64_t AvailableOf(const ReplicaSet& set) { return std::min(set.available, set.size); }
  bool IsOld(const ReplicaSet& set) const { return set.hash != strategy_.hash; }
  int64_t MaxReplicas() const { return strategy_.replicas + strategy_.max_surge; }

  int64_t TotalSize() const {
    int64_t total = 0;
    for (const ReplicaSet& set : sets_) total += set.size;
    return total;
  }

  ReplicaSet* FindNew() {
    const auto found = std::ranges::find(sets_, strategy_.hash, &ReplicaSet::hash);
    return found == sets_.end() ? nullptr : &*found;
  }

  ReplicaSet& ObtainNew() {
    if (ReplicaSet* found = FindNew()) return *found;
    changed_ = true;
    return sets_.emplace_back(ReplicaSet{{strategy_.hash}});
  }

  void SetSize(ReplicaSet& set, int64_t size) {
    changed_ |= set.size != size || set.desired_replicas != strategy_.replicas;
    set.size = size;
    set.desired_replicas = strategy_.replicas;
    set.max_replicas = MaxReplicas();
  }

  // Makes no progress with the rollout: it only follows the number of replicas.
  void Rescale() {
    std::vector<ReplicaSet*> active;
    for (ReplicaSet& set : sets_) {
      if (set.size > 0) active.push_back(&set);
    }
    ReplicaSet* latest = FindNew();
    if (active.size() == 1) return SetSize(*active.front(), strategy_.replicas);
    if (active.empty()) {
      if (!sets_.empty()) SetSize(latest != nullptr ? *latest : sets_.back(), strategy_.replicas);
      return;
    }
    if (latest != nullptr && latest->size == strategy_.replicas && latest->desired_replicas == strategy_.replicas &&
        AvailableOf(*latest) == strategy_.replicas) {
      for (ReplicaSet* set : active) SetSize(*set, set == latest ? set->size : 0);
    } else if (strategy_.recreate) {
      for (ReplicaSet* set : active) SetSize(*set, set->size);
    } else {
      ScaleInProportion(active);
    }
  }

  void ScaleInProportion(std::vector<ReplicaSet*>& active) {
    const int64_t total = TotalSize();
    const int64_t to_add = (strategy_.replicas > 0 ? MaxReplicas() : 0) - total;
    // The largest first. Of equals, the newer grows first and the older shrinks first.
    if (to_add > 0) std::ranges::reverse(active);
    std::ranges::stable_sort(active, std::greater<>(), &ReplicaSet::size);
    int64_t left = to_add;
    for (ReplicaSet* set : active) {
      const int64_t before = set->max_replicas > 0 ? set->max_replicas : total;
      const int64_t scaled = strategy_.replicas == 0 ? 0 : (2 * set->size * MaxReplicas() + before) / (2 * before);
      const int64_t fraction = scaled - set->size;
      const int64_t share = left == 0 ? 0 : to_add > 0 ? std::min(fraction, left) : std::max(fraction, left);
      left -= share;
      SetSize(*set, set->size + share);
    }
    SetSize(*active.front(), std::max<int64_t>(active.front()->size + left, 0));
  }

  void Recreate() {
    bool old_pods = false;
    for (ReplicaSet& set : sets_) {
      if (IsOld(set) && set.size > 0) SetSize(set, 0);
      old_pods |= IsOld(set) && set.has_pods;
    }
    if (!old_pods) SetSize(ObtainNew(), strategy_.replicas);
  }

  void Roll() {
    ReplicaSet& latest = ObtainNew();
    if (latest.size > strategy_.replicas && strategy_.fills_excess) return;
    const int64_t room = std::max<int64_t>(MaxReplicas() - TotalSize(), 0);
    if (const int64_t size = std::min(latest.size + room, strategy_.replicas); size != latest.size)
      return SetSize(latest, size);

    // New pods that are not available yet must not be paid for with old ones, even with old ones that are down.
    const int64_t min_available = strategy_.replicas - strategy_.max_unavailable;
    int64_t spare = TotalSize() - min_available - (latest.size - AvailableOf(latest));
    if (spare <= 0) return;
    int64_t available = 0;
    for (ReplicaSet& set : sets_) {
      available += AvailableOf(set);
      if (IsOld(set)) spare -= Shrink(set, std::min(spare, set.size - AvailableOf(set)));
    }
    spare = available - min_available;
    for (ReplicaSet& set : sets_) {
      if (IsOld(set)) spare -= Shrink(set, std::min(spare, set.size));
    }
  }

  // Returns by how much.
  int64_t Shrink(ReplicaSet& set, int64_t count) {
    if (count <= 0) return 0;
    SetSize(set, set.size - count);
    return count;
  }

  const Strategy& strategy_;
  std::vector<ReplicaSet>& sets_;
  bool changed_ = false;
};

}  // namespace

void Resize(const Strategy& strategy, std::vector<ReplicaSet>& sets) {
  Resizer resizer(strategy, sets);
  while (resizer.Pass()) {
  }
}

}  // namespace berth::workloads
