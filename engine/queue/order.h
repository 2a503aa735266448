// Who is tried next, of the pods that are ready to be.
#pragma once

#include <functional>
#include <memory>
#include <tuple>

#include "engine/cluster/pod.h"

namespace berth::queue {

using cluster::Pod;

// The pod that comes first is tried with its gang. A pod is taken out before its fields change, and put in again after.
class Order {
 public:
  virtual ~Order() = default;

  virtual void Insert(const Pod& pod) = 0;
  virtual void Erase(const Pod& pod) = 0;
  // Null if it is empty.
  virtual const Pod* First() const = 0;
  virtual size_t size() const = 0;
};

// Among pods of one priority, the lowest goes first.
inline std::tuple<bool, uint64_t, uint64_t> PlaceOf(const Pod& pod) {
  return pod.entry ? std::tuple(!pod.entry->ahead, pod.entry->sequence, pod.arrival)
                   : std::tuple(true, pod.arrival, pod.arrival);
}

// kube-scheduler's order: by `less`, or by priority if that is not set; then by place in the queue.
std::unique_ptr<Order> MakeSortedOrder(std::function<bool(const Pod&, const Pod&)> less = {});

}  // namespace berth::queue
