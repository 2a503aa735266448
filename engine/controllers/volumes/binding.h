// Tying a claim and a volume to each other.
#pragma once

#include "engine/controllers/controller.h"
#include "engine/volumes/binder.h"

namespace berth::controllers {

using volumes::Claim;
using volumes::Volume;

inline constexpr std::string_view kClaimKind = "PersistentVolumeClaim";
inline std::string KeyOfVolume(std::string_view name) { return Cat("PersistentVolume//", name); }

// Whether no other claim has the volume, or has been promised it.
bool IsFreeFor(const volumes::VolumeCache& cache, const Volume& volume, const Claim& claim);
// Writes the claim into the volume's claimRef.
void PointAt(Actions& actions, const Volume& volume, const Claim& claim, fb::VolumePhase phase);
// Writes each into the other. Does nothing if either is missing or belongs elsewhere.
void BindClaim(const State& state, Actions& actions, std::string_view claim_key, std::string_view volume_name);

std::vector<const Pod*> AssumedPodsMounting(const State& state, std::string_view claim_key);

// Refuses what an API server would in an update of a claim or volume that is bound.
absl::Status CheckVolumeUpdates(const State& state, const intake::Proposal& proposal);

// Makes the claims that are missing for the pod's ephemeral volumes.
void MakeEphemeralClaims(const State& state, Actions& actions, const Pod& pod);

}  // namespace berth::controllers
