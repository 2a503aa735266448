// What an API server would add to an incoming pod or claim from the objects that it already has.
#pragma once

#include <string>

#include "engine/cluster/catalog.h"

namespace berth::admission {

// Priority from the pod's class or the default one, and what its RuntimeClass adds. Running it again changes nothing.
// Returns a class that the pod must wait for, as 'PriorityClass "name"', or empty.
std::string AdmitPod(const cluster::Catalog& catalog, fb::PodSpecT& spec);

// A member that names no class of its own takes its PodGroup's priority. Returns the same as AdmitPod.
std::string InheritFromGroup(const cluster::Catalog& catalog, std::string_view namespace_name, fb::PodSpecT& spec);

// Gives a claim that names no class the default one, if there is one. Returns whether it did.
bool AdmitClaim(const cluster::Catalog& catalog, fb::ClaimSpecT& spec);

// Both come from stored state, so that a recovered run makes the same.
std::string MakeUid(uint64_t seed, uint64_t sequence);
// `prefix` and five characters, as for generateName.
std::string MakeName(std::string_view prefix, uint64_t sequence);

}  // namespace berth::admission
