// Upper bounds on the room that a waiting pod could get, by resources alone. Where one says no, so would the filters.
#pragma once

#include "engine/framework/framework.h"

namespace berth::framework {

class RoomBound {
 public:
  // The pod must have a profile.
  RoomBound(const Framework& framework, const cluster::Pod& pod) : RoomBound(framework, *pod.shape, pod.priority()) {}
  RoomBound(const Framework& framework, const cluster::Shape& shape, int32_t priority);

  const cluster::RequestList& needed() const { return needed_; }
  // What is free on the node, or would be if the pod preempted all that it may.
  cluster::Wide RoomOn(const NodeInfo& node, const cluster::Symbol& resource) const;
  // How many such pods the node has room for.
  int64_t SeatsOn(const NodeInfo& node) const;
  // The same for the cluster; or, given a topology key, for its roomiest domain.
  int64_t Seats(std::string_view topology_key) const;

 private:
  cluster::Cluster& cluster_;
  cluster::RequestList needed_;
  int32_t priority_;
  bool has_victims_;
};

}  // namespace berth::framework
