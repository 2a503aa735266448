// Which of the lone pods that wait for room one node could help.
#pragma once

#include <map>

#include "engine/lifecycle/help.h"

namespace berth::lifecycle {

// It remembers answers, so only queue entries may change while it lasts.
class Offer {
 public:
  Offer(const state::State& state, const cluster::NodeInfo& node);

  Help HelpFor(const cluster::Pod& pod);
  // The one that kube-scheduler would try first. Pods that are backing off go after all others, so that depends on when
  // the next attempt is made: this gives the first for each moment from now on, which is seldom more than one pod.
  std::vector<const cluster::Pod*> FirstHelped();
  cluster::Cluster::PodsByArrival AllHelped();

 private:
  // Visits in order those that the node may have room for and whose backoff ends by then, until `visit` returns false.
  void ForEachWithRoom(const queue::WaitClass& pods, int64_t by_ms, absl::FunctionRef<bool(const cluster::Pod&)> visit);

  const state::State& state_;
  const cluster::NodeInfo* node_;
  // Of the pods on the node or nominated for it, ascending. Priorities between the same two get the same room.
  std::vector<int32_t> priorities_;
  std::map<std::pair<const cluster::Shape*, cluster::Events>, Help> answers_;
};

}  // namespace berth::lifecycle
