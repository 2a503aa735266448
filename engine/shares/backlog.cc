#include "engine/shares/backlog.h"

namespace berth::shares {
namespace {

// A pod that is backing off from a failed fit need not wait for the end of that.
bool IsToBeTried(const Pod& pod) {
  return pod.queue == fb::QueueName::Active || (pod.queue == fb::QueueName::Backoff && !pod.entry->serves_backoff);
}

}  // namespace

Backlog::Backlog(const Tree& tree, Accounts& accounts) : tree_(tree), accounts_(accounts), nodes_(tree.size()) {
  for (Node& node : nodes_) node.least = Amounts(tree.resources().size(), kUnlimited);
}

void Backlog::Insert(const Pod& pod) {
  Line& line = nodes_[pod.share].line;
  if (IsToBeTried(pod)) {
    line.ready.insert(&pod);
    Join(kReady, pod.share);
    if (pod.share != kStrays) Join(kOwed, pod.share);
    return;
  }
  const Charge* charge = accounts_.Find(pod);
  if (pod.queue != fb::QueueName::Unschedulable || charge == nullptr) return;
  const bool promised = charge->standing == Charge::kPromised;
  Parked& parked = parked_[&pod];
  if (!promised || pod.nomination_cause == fb::NominationCause::Overtaken ||
      pod.nomination_cause == fb::NominationCause::Starvation) {
    // What is promised counts as the queue's already.
    Amounts amounts = promised ? Amounts(charge->amounts.size()) : charge->amounts;
    amounts.push_back(-int64_t{pod.priority()});
    line.parked.Insert(pod, amounts);
    parked.in_line = true;
    Join(kParked, pod.share);
    Join(kOwed, pod.share);
  }
  if (pod.entry->share_wait == fb::ShareWait::Quota || pod.asks_for_room)
    NoteHeldBack(pod, promised ? Amounts(charge->amounts.size()) : charge->amounts);
}

void Backlog::Erase(const Pod& pod) {
  Line& line = nodes_[pod.share].line;
  if (line.ready.erase(&pod) > 0) {
    if (line.ready.empty()) Leave(kReady, pod.share);
  } else if (const auto found = parked_.find(&pod); found != parked_.end()) {
    if (found->second.in_line) line.parked.Erase(pod);
    if (line.parked.empty()) Leave(kParked, pod.share);
    Unfile(pod, found->second);
    parked_.erase(found);
  }
  // Another of its pods is first now.
  if (pod.share != kStrays) Join(kOwed, pod.share);
}

void Backlog::Unfile(const Pod& pod, Parked& parked) {
  Line& line = nodes_[pod.share].line;
  if (std::exchange(parked.held_back, false)) {
    line.held_back.Erase(pod);
  } else {
    line.short_of_room.Erase(pod);
    short_of_room_.Erase(pod);
  }
}

void Backlog::NoteNoRoom(const Pod& pod, const queue::Need& need) {
  const auto found = parked_.find(&pod);
  if (found == parked_.end()) return;
  Unfile(pod, found->second);
  nodes_[pod.share].line.short_of_room.Insert(pod, need);
  short_of_room_.Insert(pod, need);
}

void Backlog::NoteHeldBack(const Pod& pod, const Amounts& need) {
  Parked& parked = parked_.at(&pod);
  Unfile(pod, parked);
  nodes_[pod.share].line.held_back.Insert(pod, need);
  parked.held_back = true;
  JoinHeldBack(pod.share);
  new_quota_ = new_quota_ || !accounts_.ShortageOf(pod.share, need);
}

void Backlog::NoteUse(QueueId queue, bool less) {
  hope_ = true;
  new_quota_ |= less;
  if (queue == kSite) return;
  for (QueueId at = queue; at != kSite; at = tree_[at].parent) Relevel(at);
  if (less) JoinHeldBack(queue);
  if (nodes_[queue].is_in[kReady] || nodes_[queue].is_in[kParked]) Join(kOwed, queue);
}

void Backlog::NoteRoom(cluster::Slot slot) {
  if (short_of_room_.size() > 0) open_nodes_.Insert(slot);
}

void Backlog::Settle() {
  if (std::exchange(levels_are_stale_, false)) {
    for (QueueId queue = kStrays; queue < nodes_.size(); ++queue) Relevel(queue);
    new_quota_ = true;
  }
  if (accounts_.shares().TakeShifted()) {
    for (QueueId queue = kStrays + 1; queue < nodes_.size(); ++queue) {
      const Line& line = nodes_[queue].line;
      if (!line.ready.empty() || !line.parked.empty()) Join(kOwed, queue);
    }
  }
  if (!std::exchange(hope_, false)) return;
  for (const QueueId queue : hungry_) Join(kOwed, queue);
  hungry_.clear();
}

void Backlog::Join(Lane lane, QueueId queue) {
  for (; queue != kSite; queue = tree_[queue].parent) {
    Node& node = nodes_[queue];
    if (!std::exchange(node.is_in[lane], true)) nodes_[tree_[queue].parent].lanes[lane].emplace(node.level, queue);
  }
}

void Backlog::LeaveAlone(Lane lane, QueueId queue) {
  Node& node = nodes_[queue];
  if (std::exchange(node.is_in[lane], false)) nodes_[tree_[queue].parent].lanes[lane].erase({node.level, queue});
}

void Backlog::Leave(Lane lane, QueueId queue) {
  for (; queue != kSite && nodes_[queue].lanes[lane].empty(); queue = tree_[queue].parent) LeaveAlone(lane, queue);
}

void Backlog::Relevel(QueueId queue) {
  Node& node = nodes_[queue];
  const Level before = std::exchange(node.level, accounts_.LevelOf(queue));
  for (size_t lane = 0; lane < kLaneCount && before != node.level; ++lane) {
    if (!node.is_in[lane]) continue;
    absl::btree_set<Ranked>& siblings = nodes_[tree_[queue].parent].lanes[lane];
    siblings.erase({before, queue});
    siblings.emplace(node.level, queue);
  }
}

bool Backlog::Precedes(QueueId a, QueueId b) const {
  const auto [first, second] = tree_.Branches(a, b);
  return Ranked(nodes_[first].level, first) < Ranked(nodes_[second].level, second);
}

void Backlog::LowerLeast(QueueId child) {
  Amounts& least = nodes_[tree_[child].parent].least;
  for (size_t r = 0; r < least.size(); ++r) {
    const int64_t own = nodes_[child].least[r];
    least[r] = std::min(least[r], accounts_.present().BeyondReserve(child, r, own));
  }
}

// A queue on the way up may have left the lane because of its own limit, with children still in it.
void Backlog::JoinHeldBack(QueueId queue) {
  for (; queue != kSite; queue = tree_[queue].parent) {
    Node& node = nodes_[queue];
    if (!node.line.held_back.empty()) {
      node.least = node.line.held_back.least();
    } else if (node.lanes[kHeldBack].empty()) {
      continue;
    }
    Join(kHeldBack, queue);
    LowerLeast(queue);
  }
}

// `find` may change the lane, so each step looks for its place again.
const Pod* Backlog::Walk(Lane lane, QueueId queue, Finder find) const {
  if (queue != kSite && tree_[queue].children.empty()) return find(queue);
  const absl::btree_set<Ranked>& children = nodes_[queue].lanes[lane];
  for (auto at = children.begin(); at != children.end();) {
    const Ranked child = *at;
    if (const Pod* pod = Walk(lane, child.second, find)) return pod;
    at = children.upper_bound(child);
  }
  return nullptr;
}

const Pod* Backlog::FindOwed(Finder find) {
  return Walk(kOwed, kSite, [&](QueueId queue) {
    const Pod* pod = find(queue);
    if (pod == nullptr) Leave(kOwed, queue);
    return pod;
  });
}

const Pod* Backlog::FindHeldBack(Finder find) {
  if (!new_quota_) return nullptr;
  const Pod* pod = WalkHeldBack(kSite, find);
  new_quota_ = pod != nullptr;
  return pod;
}

const Pod* Backlog::WalkHeldBack(QueueId queue, Finder find) {
  Node& node = nodes_[queue];
  const bool is_leaf = queue != kSite && tree_[queue].children.empty();
  bool hopeless = is_leaf ? node.line.held_back.empty() : node.lanes[kHeldBack].empty();
  if (is_leaf && !hopeless) node.least = node.line.held_back.least();
  for (size_t r = 0; r < node.least.size() && !hopeless; ++r)
    hopeless = accounts_.present().Excess(queue, r, node.least[r], accounts_.LimitOf(queue, r)) > 0;
  if (hopeless) {
    if (queue != kSite) LeaveAlone(kHeldBack, queue);
    return nullptr;
  }
  if (is_leaf) return find(queue);

  const absl::btree_set<Ranked>& children = node.lanes[kHeldBack];
  for (auto at = children.begin(); at != children.end();) {
    const Ranked child = *at;
    if (const Pod* pod = WalkHeldBack(child.second, find)) return pod;
    at = children.upper_bound(child);
  }
  // The bound was too low, or this would not have been looked at.
  std::ranges::fill(node.least, kUnlimited);
  for (const Ranked& child : children) LowerLeast(child.second);
  return nullptr;
}

}  // namespace berth::shares
