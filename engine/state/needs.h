// Which unschedulable pods the queue can index by the room that they need, and how it is to group them.
#pragma once

#include <optional>

#include "engine/api/settings.h"
#include "engine/framework/framework.h"
#include "engine/queue/scheduling_queue.h"

namespace berth::state {

// A lone pod's amounts: its priority, negated since a higher one needs less; the end of its backoff; and from there on
// those of Profile::RoomNeeded. The pods of its class differ in nothing that a filter of taints, labels or names reads.
enum NeedIndex : size_t { kLowness, kBackoffEnd, kFirstRequest };

// A gang member's one amount is its `seats_needed`. The pods of its class need the same room in the same topology.
std::optional<queue::Need> NeedOf(const framework::Framework& framework, const Settings& settings,
                                  const cluster::Pod& pod);

// Whether hosts' plugins or extenders have a say in decisions. They may read anything, and a visitor lacks them.
bool HasOutsideRules(const framework::Framework& framework, const Settings& settings);

}  // namespace berth::state
