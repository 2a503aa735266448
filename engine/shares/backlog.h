// The pods that wait in queues, arranged so that the next one to try is found without looking at the rest.
//
// A parked pod is not woken when room or quota comes free: with many queues, whose turn it is changes with every pod
// that starts. Instead the controller asks here, before each attempt, which pods may have become able to move. All that
// is remembered for this only saves looking, so after a restart the answers are the same.
#pragma once

#include <absl/container/btree_set.h>

#include <array>

#include "engine/queue/scheduling_queue.h"
#include "engine/shares/accounts.h"

namespace berth::shares {

// Each lane holds some of the queues, in fair order.
enum Lane {
  // It has a pod that has not been tried, or has been woken.
  kReady,
  kParked,
  // It has a pod that quota held back, and its own limit may allow that by now.
  kHeldBack,
  // It may have a pod that it is owed room for.
  kOwed,
  kLaneCount,
};

struct ByRank {
  bool operator()(const Pod* a, const Pod* b) const { return queue::RankOf(*a) < queue::RankOf(*b); }
};

// One queue's pods.
struct Line {
  absl::btree_set<const Pod*, ByRank> ready;
  // By what each needs, and then its priority, negated. Those that await their victims are left out.
  queue::WaitClass parked;
  // By what each needs. Once that is allowed, any node may take it.
  queue::WaitClass held_back;
  // No node has room for these, but for the Backlog::open_nodes.
  queue::WaitIndex short_of_room;
};

class Backlog final : public queue::SharedOrder {
 public:
  using Finder = absl::FunctionRef<const Pod*(QueueId)>;

  Backlog(const Tree& tree, Accounts& accounts);

  void Insert(const Pod& pod) override;
  void Erase(const Pod& pod) override;

  // What has happened.

  // The queue's pods use more, or less, or want something else.
  void NoteUse(QueueId queue, bool less);
  void NoteRoom(cluster::Slot slot);
  void NoteCapacity() { levels_are_stale_ = true; }
  // Anything that could let a queue take back what it is owed.
  void NoteHope() { hope_ = true; }
  // Takes that in. Call it before looking.
  void Settle();

  // What looking has found out, of a parked pod.

  void NoteNoRoom(const Pod& pod, const queue::Need& need);
  // `need` is the least that would let it start.
  void NoteHeldBack(const Pod& pod, const Amounts& need);
  // It is owed room, and can get none as things stand.
  void NoteHungry(QueueId queue) { hungry_.insert(queue); }

  // Looking. Each asks `find` about queues in fair order, until it gives a pod.

  const Pod* FindIn(Lane lane, Finder find) const { return Walk(lane, kSite, find); }
  // Passes over those for which no limit has room.
  const Pod* FindHeldBack(Finder find);
  // A queue that gives none leaves the lane.
  const Pod* FindOwed(Finder find);
  // Whether the first is further below its share.
  bool Precedes(QueueId a, QueueId b) const;

  const Line& line(QueueId queue) const { return nodes_[queue].line; }
  Level level(QueueId queue) const { return nodes_[queue].level; }
  bool has_parked() const { return !parked_.empty(); }
  // Whether a limit may have come to allow a pod that it held back.
  bool has_new_quota() const { return new_quota_; }
  // That of every line together.
  const queue::WaitIndex& short_of_room() const { return short_of_room_; }
  // Erase those that are found to help none of `short_of_room`.
  cluster::NodeSet& open_nodes() { return open_nodes_; }

 private:
  using Ranked = std::pair<Level, QueueId>;
  struct Node {
    Line line;
    Level level;
    // Its children that are in each lane, and whether it is itself.
    std::array<absl::btree_set<Ranked>, kLaneCount> lanes;
    std::array<bool, kLaneCount> is_in{};
    // No pod below it in kHeldBack would add less than this to it.
    Amounts least;
  };
  struct Parked {
    bool in_line = false;
    bool held_back = false;
  };

  void Join(Lane lane, QueueId queue);
  void Leave(Lane lane, QueueId queue);
  void LeaveAlone(Lane lane, QueueId queue);
  void Relevel(QueueId queue);
  void JoinHeldBack(QueueId queue);
  void LowerLeast(QueueId child);
  void Unfile(const Pod& pod, Parked& parked);
  const Pod* Walk(Lane lane, QueueId queue, Finder find) const;
  const Pod* WalkHeldBack(QueueId queue, Finder find);

  const Tree& tree_;
  Accounts& accounts_;
  std::vector<Node> nodes_;
  absl::flat_hash_map<const Pod*, Parked> parked_;
  queue::WaitIndex short_of_room_;
  cluster::NodeSet open_nodes_;
  absl::btree_set<QueueId> hungry_;
  bool levels_are_stale_ = true;
  bool hope_ = false;
  bool new_quota_ = false;
};

}  // namespace berth::shares
