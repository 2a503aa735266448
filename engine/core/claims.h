// The life of claims and volumes: binding, provisioning and releasing, and keeping promises to assumed pods true.
#pragma once

#include "engine/core/lifecycle.h"

namespace berth::core {

inline constexpr std::string_view kProvisionRetryTimer = "provision-retry/";

// Writes each into the other. Does nothing if either is missing or belongs elsewhere.
void BindClaim(State& state, Journal& journal, std::string_view claim_key, std::string_view volume_name);

// Releases the assumed pods that mount it, and its volume by the reclaim policy.
void DeleteClaim(State& state, Journal& journal, Lifecycle& lifecycle, const std::string& key);

// Does for every unbound claim what a volume controller would.
void ReconcileClaims(State& state, Journal& journal);

// The claim or its volume has changed: moves on, or releases, the assumed pods that mount it.
void ReviewClaim(State& state, Journal& journal, Lifecycle& lifecycle, const std::string& key);

void RefuseProvision(State& state, Journal& journal, Lifecycle& lifecycle, EffectId id, const std::string& why);

}  // namespace berth::core
