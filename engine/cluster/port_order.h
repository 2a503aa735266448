// The order of `Shape::host_ports`, in which ports that can collide stand together.
#pragma once

#include <utility>

#include "engine/cluster/shape.h"

namespace berth::cluster {

inline auto NumberAndProtocol(const HostPort& port) { return std::pair(port.port, port.protocol); }

// Among ports of one number and protocol, the one on 0.0.0.0 comes first.
inline auto SortKey(const HostPort& port) { return std::pair(NumberAndProtocol(port), port.address.text()); }

}  // namespace berth::cluster
