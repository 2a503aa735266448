#include "engine/framework/room.h"

namespace berth::framework {

RoomBound::RoomBound(const Framework& framework, const cluster::Shape& shape, int32_t priority)
    : cluster_(framework.cluster),
      needed_(framework.ProfileOf(shape)->RoomNeeded(shape)),
      priority_(priority),
      has_victims_(framework.ProfileOf(shape)->MayPreempt(shape) && !cluster_.placed_by_priority().empty() &&
                   cluster_.placed_by_priority().begin()->first < priority_) {}

cluster::Wide RoomBound::RoomOn(const NodeInfo& node, const cluster::Symbol& resource) const {
  const NodeInfo::Resource& amounts = node.resource(resource);
  cluster::Wide room = amounts.allocatable - amounts.requested;
  if (!has_victims_) return room;
  for (const cluster::Pod* pod : node.pods) {
    if (pod->priority() < priority_) room += pod->shape->requests.Of(resource);
  }
  return room;
}

int64_t RoomBound::SeatsOn(const NodeInfo& node) const {
  // More than any gang needs, and small enough to be added up.
  int64_t seats = INT32_MAX;
  for (const cluster::Request& request : needed_) {
    const cluster::Wide room = RoomOn(node, request.resource);
    if (room < request.amount) return 0;
    seats = std::min(seats, cluster::Saturate(room) / request.amount);
  }
  return seats;
}

int64_t RoomBound::Seats(std::string_view topology_key) const {
  cluster::NodeTable& nodes = cluster_.nodes();
  NodeSet candidates = nodes.all();
  if (!has_victims_) {
    NodeSet wide;
    for (const cluster::Request& request : needed_) {
      const cluster::Column& column = nodes.column(request.resource);
      BestKernels().fit(column, static_cast<double>(request.amount), candidates.words());
      wide |= column.wide();
    }
    candidates |= wide;
  }
  const cluster::Topology* topology =
      topology_key.empty() ? nullptr : &nodes.topology(cluster_.symbols().Intern(topology_key));
  if (topology != nullptr) candidates &= topology->labelled();
  std::vector<int64_t> seats(topology != nullptr ? topology->domain_limit() : 1);
  for (const Slot slot : candidates)
    seats[topology != nullptr ? topology->DomainOf(slot) : 0] += SeatsOn(nodes.at(slot));
  return std::ranges::max(seats);
}

}  // namespace berth::framework
