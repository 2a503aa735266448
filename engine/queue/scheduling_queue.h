// The pods that are waiting for a node: active, backing off, or unschedulable. A pod is in at most one.
#pragma once

#include <absl/container/btree_set.h>

#include <functional>
#include <map>
#include <optional>
#include <vector>

#include "engine/queue/order.h"
#include "engine/queue/wait_index.h"

namespace berth::queue {

// Decides when the pods that have a Pod::share are tried. It hears of each that enters or leaves any of the three
// queues.
class SharedOrder {
 public:
  virtual void Insert(const Pod& pod) = 0;
  virtual void Erase(const Pod& pod) = 0;

 protected:
  ~SharedOrder() = default;
};

// Which queue a pod is in, and where, follows from the pod's fields and the time. So it must be removed before those
// change, and inserted again afterwards.
class SchedulingQueue {
 public:
  using OrderMaker = std::function<std::unique_ptr<Order>()>;

  // The queue must be empty.
  void UseOrder(const OrderMaker& make) {
    active_ = make();
    early_ = make();
  }
  // No pod with a Pod::share may be in the queue.
  void ShareWith(SharedOrder* shared) { shared_ = shared; }

  void Insert(Pod& pod, std::optional<Need> need = {});
  // For a pending pod that is in no queue, which is only counted.
  void InsertGated(Pod& pod);
  void Remove(Pod& pod);
  // Makes active the pods whose backoff has ended.
  void AdvanceTo(int64_t now_ms);

  // The pod to try next of those without a Pod::share, or null. When nothing is active, a pod that is backing off from
  // a failed fit is tried early.
  const Pod* Next() const;
  std::optional<int64_t> NextBackoffEnd() const;
  // The unschedulable pods that any of these could wake, in order of arrival.
  std::vector<const Pod*> WaitingFor(cluster::Events events) const;
  // For an unschedulable pod: its `wake_on`, less the events for which it is found through an index.
  cluster::Events EventsAwaitedBy(const Pod& pod) const;
  // Lone pods that wait for room on a node, and one member of each gang that waits for room in the cluster.
  const WaitIndex& short_of_room() const { return short_of_room_; }
  const WaitIndex& short_of_seats() const { return short_of_seats_; }

  size_t size(fb::QueueName queue) const;
  // How many could be tried now.
  size_t ready() const { return active_->size() + early_->size() + shared_active_; }
  size_t gated() const { return gated_; }

 private:
  struct ByBackoffEnd {
    bool operator()(const Pod* a, const Pod* b) const;
  };

  int64_t now_ms_ = 0;
  size_t gated_ = 0;
  SharedOrder* shared_ = nullptr;
  size_t shared_active_ = 0;
  std::unique_ptr<Order> active_ = MakeSortedOrder();
  absl::btree_set<Pod*, ByBackoffEnd> backoff_;
  // Those of `backoff_` that may be tried early.
  std::unique_ptr<Order> early_ = MakeSortedOrder();
  // By what wakes them, so that an event does not visit the pods that wait for others.
  std::map<cluster::Events, absl::btree_set<Pod*, cluster::ByArrival>> unschedulable_;
  WaitIndex short_of_room_;
  WaitIndex short_of_seats_;
};

// Doubles with each attempt.
int64_t BackoffMs(uint32_t attempts, int64_t initial_ms, int64_t max_ms);

}  // namespace berth::queue
