// An allocation as it is promised, and as Kubernetes shows it.
#pragma once

#include "engine/devices/allocator.h"
#include "schema/json/json.h"

namespace berth::devices {

// For a claim that the search has found devices for. Of `picks`, it takes its own.
cluster::Promise PromiseOf(const Wish& wish, std::span<const Allocator::Pick> picks, const NodeInfo& node);
// For a claim that is allocated, or is promised to another pod.
cluster::Promise PromiseOf(const Claim& claim);

// A claim's status.allocation.
schema::Json JsonOf(const fb::DeviceAllocation& allocation);

}  // namespace berth::devices
