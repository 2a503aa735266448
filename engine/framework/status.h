// What a plugin says of a node. A reason stays a bit until someone needs its text.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "engine/cluster/shape.h"

namespace berth::framework {

class Plugin;

// In the order in which a plugin with several gives them.
enum class Reason : uint8_t {
  kNodeUnschedulable,
  kNodeName,
  kTaint,
  kEnforcedNodeAffinity,
  kNodeAffinity,
  kHostPort,
  kDiskConflict,
  kReadWriteOncePod,
  kAttachedElsewhere,
  kVolumeCount,
  kVolumeNodeAffinity,
  kNoVolume,
  kNoStorage,
  kMissingVolume,
  kVolumeZone,
  kSpreadLabel,
  kSpreadSkew,
  kPodAffinity,
  kPodAntiAffinity,
  kExistingAntiAffinity,
  kExclusiveNode,
  kNotExclusiveNode,
  kExclusiveNeighbour,
  kOutsideGroupDomain,
  kNoDevices,
  kClaimOutOfReach,
  kPreemptionNotHelpful,
  kNoVictims,
  // The first of a range: add the resource's index among the pod's requests.
  kInsufficient,
};

struct Status {
  enum Code : uint8_t { kOk, kSkip, kUnschedulable, kUnresolvable, kError };

  static Status Skip() { return {.code = kSkip}; }
  // Evicting pods may help.
  static Status Unschedulable(Reason reason) { return {.reasons = Bit(reason), .code = kUnschedulable}; }
  // Evicting pods would not help.
  static Status Unresolvable(Reason reason) { return {.reasons = Bit(reason), .code = kUnresolvable}; }
  static uint64_t Bit(Reason reason, size_t offset = 0) {
    return uint64_t{1} << std::min<size_t>(static_cast<size_t>(reason) + offset, 63);
  }

  bool ok() const { return code == kOk; }
  bool operator==(const Status&) const = default;

  uint64_t reasons = 0;
  // Null if it was not a plugin that said so.
  const Plugin* plugin = nullptr;
  // One more than the index of a reason among the attempt's own texts, or 0.
  uint32_t text = 0;
  Code code = kOk;
};

// In kube-scheduler's words.
std::vector<std::string> ReasonTexts(uint64_t reasons, const cluster::Shape& shape);

}  // namespace berth::framework
