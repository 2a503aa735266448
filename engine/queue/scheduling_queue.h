// The pods that are waiting for a node: active, backing off, or unschedulable. A pod is in at most one.
#pragma once

#include <absl/container/btree_set.h>

#include <array>
#include <functional>
#include <optional>
#include <vector>

#include "engine/cluster/pod.h"

namespace berth::queue {

using cluster::Pod;

// Which queue a pod is in, and where, follows from the pod's fields and the time. So it must be removed before those
// change, and inserted again afterwards.
class SchedulingQueue {
 public:
  using Less = std::function<bool(const Pod&, const Pod&)>;

  SchedulingQueue() = default;
  SchedulingQueue(const SchedulingQueue&) = delete;
  SchedulingQueue& operator=(const SchedulingQueue&) = delete;

  // Replaces the order by priority. The queue must be empty.
  void SortBy(Less less) { less_ = std::move(less); }

  void Insert(Pod& pod);
  // For a pending pod that is in no queue, which is only counted.
  void InsertGated(Pod& pod);
  void Remove(Pod& pod);
  // Makes active the pods whose backoff has ended.
  void AdvanceTo(int64_t now_ms);

  // The pod to try next, or null. When nothing is active, a pod that is backing off from a failed fit is tried early.
  Pod* Next() const;
  // Has the pods that are to follow Next brought into the processor's cache while that one is tried.
  void Prefetch() const;
  std::optional<int64_t> NextBackoffEnd() const;
  // The unschedulable pods that any of these could wake, in order of arrival.
  std::vector<Pod*> WaitingFor(cluster::Events events) const;

  size_t size(fb::QueueName queue) const;
  size_t gated() const { return gated_; }

 private:
  struct InOrder {
    bool operator()(const Pod* a, const Pod* b) const;
    const Less* less;
  };
  struct ByBackoffEnd {
    bool operator()(const Pod* a, const Pod* b) const;
  };

  Less less_;
  int64_t now_ms_ = 0;
  size_t gated_ = 0;
  absl::btree_set<Pod*, InOrder> active_{InOrder{&less_}};
  absl::btree_set<Pod*, ByBackoffEnd> backoff_;
  // Those of `backoff_` that may be tried early.
  absl::btree_set<Pod*, InOrder> early_{InOrder{&less_}};
  // By what wakes them, so that an event does not visit the pods that wait for others.
  std::map<cluster::Events, absl::btree_set<Pod*, cluster::ByArrival>> unschedulable_;
};

// Doubles with each attempt.
int64_t BackoffMs(uint32_t attempts, int64_t initial_ms, int64_t max_ms);

}  // namespace berth::queue
