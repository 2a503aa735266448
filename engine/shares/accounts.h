// What every pod counts as, and what that adds up to in each queue. It follows from the records, and is not stored.
#pragma once

#include <absl/container/btree_map.h>
#include <absl/container/flat_hash_map.h>
#include <absl/container/node_hash_map.h>

#include <set>

#include "engine/shares/fair_shares.h"
#include "engine/shares/usage.h"

namespace berth::shares {

// What one pod counts as.
struct Charge {
  enum Standing : uint8_t {
    // It has finished, is gated, or cannot start in its queue.
    kNothing,
    kWaiting,
    // Nominated: its quota is kept for it, as its room is.
    kPromised,
    kPlaced,
    kLeaving,
  };

  bool operator==(const Charge&) const = default;
  bool holds_room() const { return standing >= kPlaced; }
  // Whether it counts once all that is under way is done.
  bool lasts() const { return standing == kPromised || standing == kPlaced; }

  Standing standing = kNothing;
  QueueId queue = kSite;
  QueueId local_queue = kSite;
  // Its Membership has an obstacle.
  bool barred = false;
  int32_t priority = 0;
  // When it started, as a Unix time; the end of time until it is bound.
  int64_t start = 0;
  // The same for the pods of one gang or Job.
  uint64_t workload = 0;
  // The Shape::id for which the rest was worked out.
  uint64_t shape = 0;
  Amounts amounts;
};

// Of a queue's own pods, without those of the queues below it.
struct Tally {
  struct Pods {
    int waiting = 0;
    int placed = 0;
  };

  Pods pods;
  absl::flat_hash_map<uint64_t, Pods> workloads;
  std::vector<Wide> used;
  std::vector<Wide> backlog;
};

// Of two queues with one parent, the lower is further below its share.
using Level = std::pair<double, double>;

class Accounts {
 public:
  // The lowest priority first, and then the newest: the order in which they would rather be evicted.
  using Placed = absl::btree_map<std::tuple<int32_t, int64_t, int64_t>, const Pod*>;

  Accounts(const cluster::Cluster& cluster, const Tree& tree);

  // For a pod that need not be stored. `waits`: it is pending, and not gated.
  Charge Assess(const Pod& pod, bool waits) const;
  // Replaces what the pod counts as, and returns what it did.
  Charge Replace(const Pod& pod, Charge charge);
  // Null if it counts as nothing.
  const Charge* Find(const Pod& pod) const;
  // Has Assess look again at its queue and its devices.
  void Doubt(const Pod& pod);
  void AddCapacity(size_t resource, Wide amount);

  // Why `need` more cannot start in the queue now. `promised` of it is counted already.
  std::optional<Shortage> ShortageOf(QueueId queue, const Amounts& need, const Amounts* promised = nullptr);
  // The same for the time when evictions are done and nominated pods have started.
  std::optional<Shortage> LastingShortageOf(QueueId queue, const Amounts& need) const {
    return Check(lasting_, queue, need);
  }
  // The site has a limit only where something is reserved. Otherwise its nodes say what fits.
  int64_t LimitOf(QueueId queue, size_t resource) const;
  // Whether, with `need` more, the queue is within its share of all that this asks for.
  bool IsWithinShare(QueueId queue, const Amounts& need) const;
  // The same for its nominal amounts. `need` must ask for something that is guaranteed among its siblings.
  bool IsWithinNominal(QueueId queue, const Amounts& need) const;
  Level LevelOf(QueueId queue) const;

  // Pods that hold room now.
  const Usage& present() const { return present_; }
  // Those that will once evictions are done and nominated pods have started. Whoever changes it must undo that.
  Usage& lasting() { return lasting_; }
  const Usage& lasting() const { return lasting_; }
  FairShares& shares() { return shares_; }
  const FairShares& shares() const { return shares_; }
  const Tally& tally(QueueId queue) const { return tallies_[queue]; }
  // Those that are leaving too.
  const Placed& placed(QueueId queue) const { return placed_[queue]; }
  const cluster::Cluster::PodsByArrival& leaving() const { return leaving_; }
  const cluster::Cluster::PodsByArrival& promised() const { return promised_; }
  // The first Unix time in milliseconds after `after_ms` at which a pod has run for a minimum run time of its queue.
  std::optional<int64_t> NextRipening(int64_t after_ms) const;

 private:
  std::optional<Shortage> Check(const Usage& usage, QueueId queue, const Amounts& need) const;
  void Count(const Pod& pod, const Charge& charge, int sign);
  void CountIn(Tally& tally, const Charge& charge, int sign);
  int64_t Spare(size_t resource) const;

  const cluster::Cluster& cluster_;
  const Tree& tree_;
  absl::node_hash_map<const Pod*, Charge> charges_;
  std::vector<Wide> capacity_;
  // What the pods in no queue use, which is not there to be shared.
  std::vector<Wide> outside_;
  Usage present_;
  Usage lasting_;
  FairShares shares_;
  std::vector<Tally> tallies_;
  std::vector<Placed> placed_;
  cluster::Cluster::PodsByArrival leaving_;
  cluster::Cluster::PodsByArrival promised_;
  std::multiset<int64_t> ripenings_;
};

// When a pod that started then has run for that long, in Unix milliseconds.
int64_t RipeAt(const Charge& charge, int64_t min_runtime_ms);

}  // namespace berth::shares
