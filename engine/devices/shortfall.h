// Says why claims cannot be allocated.
#pragma once

#include "engine/devices/allocator.h"

namespace berth::devices {

// kube-scheduler's message for the first option whose class is not there; or empty.
std::string FindMissingClass(const DeviceCache& cache, const Demand& demand);

// For a node where the search for `wishes` finds nothing: the first request with too few devices, and what is wrong
// with the others; or else the constraint that cannot be met.
std::string DescribeShortfall(Allocator& allocator, std::span<const Wish> wishes, const Reach& reach);

}  // namespace berth::devices
