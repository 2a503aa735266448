// A Job's rules for single pods and indexes.
#pragma once

#include <map>
#include <string>

#include "engine/controllers/workloads/member.h"
#include "engine/state/state.h"

namespace berth::workloads {

// A set of completion indexes, as words of 64 bits by their number.
class IndexSet {
 public:
  bool contains(int64_t index) const { return (WordAt(index / 64) >> index % 64 & 1) != 0; }
  int64_t size() const { return size_; }
  uint64_t WordAt(int64_t number) const;
  // Returns whether it is new.
  bool Insert(int64_t index);
  // As in status.completedIndexes: "1,2,4-6".
  std::string Format() const;

 private:
  std::map<int64_t, uint64_t> words_;
  int64_t size_ = 0;
};

// What podFailurePolicy makes of a pod that has failed or is lost. `disrupted` stands for the DisruptionTarget
// condition, which Kubernetes gives a pod that is preempted or evicted, or whose node is gone.
Result JudgeFailure(const fb::JobPolicy& policy, const cluster::Pod& pod, bool disrupted);

// Ten seconds, doubling to six minutes.
int64_t JobBackoffMs(int64_t failures);

}  // namespace berth::workloads
