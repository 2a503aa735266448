// What an API server would add to an incoming pod or claim from the objects that it already has.
#pragma once

#include <string>

#include "engine/cluster/catalog.h"

namespace berth::intake {

// Each of these three returns a class that the pod must wait for, as 'PriorityClass "name"', or empty.

// A pod without a priority gets that of its class, or of the default one.
std::string ResolvePriority(const cluster::Catalog& catalog, fb::PodSpecT& spec);
// Adds the class's overhead, node selector and tolerations.
std::string ResolveRuntimeClass(const cluster::Catalog& catalog, fb::PodSpecT& spec);
// A member takes its PodGroup's priority and preemption policy, whatever class it names itself.
std::string InheritFromGroup(const cluster::Catalog& catalog, std::string_view namespace_name, fb::PodSpecT& spec);

// A pod that names no group joins the gang that its workload declares, if any.
void JoinGangOfOwner(const cluster::Catalog& catalog, const fb::ObjectMetaT& metadata, fb::PodSpecT& spec);

// Whether InheritFromGroup has anything to give.
bool InheritsPriority(const cluster::Catalog& catalog, std::string_view namespace_name, const fb::PodSpecT& spec);
// For an update: adds to `spec` what the RuntimeClass added when the pod was given as `given_before`.
void KeepRuntimeClass(const fb::PodSpec& admitted, const fb::PodSpecT& given_before, fb::PodSpecT& spec);

// Gives a claim that names no class the default one, if there is one. Returns whether it did.
bool GiveDefaultClass(const cluster::Catalog& catalog, fb::ClaimSpecT& spec);

// Both come from stored state, so that a recovered run makes the same.
std::string MakeUid(uint64_t seed, uint64_t sequence);
// `prefix` and five characters, as for generateName.
std::string MakeName(std::string_view prefix, uint64_t sequence);

}  // namespace berth::intake
