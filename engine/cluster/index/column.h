// One resource of every node, by slot, in the forms that the kernels read.
#pragma once

#include <vector>

#include "engine/cluster/index/node_set.h"

namespace berth::cluster {

class Column {
 public:
  // `stride` is a multiple of 64, and never shrinks.
  void Resize(size_t stride);
  void Set(Slot slot, int64_t allocatable, int64_t requested);
  void SetRequested(Slot slot, int64_t requested);
  // A removed node's amounts are left in place: a zero would send its whole block of nodes down the kernels' slow path.
  void Vacate(Slot slot) { wide_.Erase(slot); }
  // Recomputes `least_room`, which between calls is only a lower bound.
  void Tighten();

  // Doubles, because vector units divide nothing else. They are exact for every node that is not `wide`.
  const double* allocatable() const { return allocatable_.data(); }
  const double* requested() const { return requested_.data(); }
  const NodeSet& wide() const { return wide_; }
  // For each block of 64 slots, the least that any has free. A request below it fits the whole block.
  const double* least_room() const { return least_room_.data(); }
  // For estimates: 100 / allocatable, which is NaN for a node that has none; and `requested`.
  const float* percent_per_unit() const { return percent_per_unit_.data(); }
  const float* rough_requested() const { return rough_requested_.data(); }

 private:
  double Room(Slot slot) const { return allocatable_[slot] - requested_[slot]; }
  void NoteRoom(Slot slot, double before);

  std::vector<double> allocatable_;
  std::vector<double> requested_;
  std::vector<double> least_room_;
  std::vector<float> percent_per_unit_;
  std::vector<float> rough_requested_;
  NodeSet wide_;
  // Indexes into `least_room_`.
  NodeSet slack_;
};

}  // namespace berth::cluster
