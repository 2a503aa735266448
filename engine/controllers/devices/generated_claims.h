// The claims that berth makes for pods: from their templates, and for their extended resources.
#pragma once

#include "engine/controllers/controller.h"
#include "engine/devices/device_cache.h"

namespace berth::controllers {

// For the pending pods that these changes concern, and that lack theirs.
void MakeClaimsFromTemplates(const State& state, Actions& actions, const Changes& changes);
// With the requests that the promise has devices for.
void MakeExtendedClaim(const State& state, Actions& actions, const Pod& pod, const cluster::Promise& promise);

// Whether it was made for a pod that has gone or finished; or, for extended resources, that has no node any more.
bool IsLeftOver(const State& state, const devices::Claim& claim);

// For a bound pod: why it cannot start for want of devices; or empty. Nothing is allocated to one that comes bound.
std::string WhyDevicesAreMissing(const State& state, const Pod& pod);

// The pod's status.resourceClaimStatuses and status.extendedResourceClaimStatus, by which a host finds its claims.
// Null if it has neither.
schema::Json ClaimStatusesOf(const State& state, const Pod& pod);

}  // namespace berth::controllers
