// What claims ask for, decoded once for all that ask the same.
#pragma once

#include <map>
#include <optional>

#include "engine/devices/expressions.h"

namespace berth::devices {

// One way to meet a request.
struct Option {
  // What it would consume of a device that is shareable; nothing of one that is not. Nullopt if the device lacks a
  // capacity that is asked for, has too little of it even when free, or has a requestPolicy that allows no such share.
  std::optional<Shares> ShareOf(const Device& device) const;

  const fb::DeviceOption* spec = nullptr;
  Expressions selectors;
  // With the names as written.
  std::vector<std::pair<std::string_view, Milli>> capacity;
  // A bit for each of the claim's constraints that covers it.
  uint32_t constraints = 0;
};

struct Demand {
  // `record` is an fb::DeviceDemand, and must outlast this.
  Demand(std::string_view record, uint64_t unique_id, Interner<Expression>& expressions);

  const fb::DeviceDemand& spec;
  // Never reused.
  const uint64_t id;
  // The options of each request, best first.
  std::vector<std::vector<Option>> requests;
};

using DemandPtr = std::shared_ptr<const Demand>;

// The name of the claim behind an entry of the pod's spec.resourceClaims. For a template, that is the one in the pod's
// status, or else the one that berth gives it, which follows from the pod's UID.
std::string ClaimNameOf(const Pod& pod, const fb::PodClaim& entry);
// The claim that berth makes for the extended resources that a DeviceClass serves.
std::string ExtendedClaimNameOf(const Pod& pod);

using DeviceCounts = std::map<std::string, int64_t>;

// Adds the most devices of each DeviceClass that a claim can get, as a ResourceQuota counts them: `All` is 32, and
// `firstAvailable` counts for each class that it names.
void CountDevices(const fb::DeviceDemand& demand, DeviceCounts& by_class);
// The same over a pod's spec.resourceClaims, whether or not they have been made from their templates yet. A claim that
// several pods share counts for each.
DeviceCounts CountDevices(const cluster::Catalog& catalog, const Pod& pod);

}  // namespace berth::devices
