// What can be wrong with a node, and the taint by which Kubernetes marks each.
#pragma once

#include <array>
#include <string_view>

#include "schema/flat.h"

namespace berth::schema {

// Stored, in fb::Node.
enum Trouble : uint8_t {
  kNotReady = 1 << 0,
  kUnreachable = 1 << 1,
  kMemoryPressure = 1 << 2,
  kDiskPressure = 1 << 3,
  kPidPressure = 1 << 4,
  kNetworkUnavailable = 1 << 5,
  kFenced = 1 << 6,
};
// The pods of such a node do not count as ready.
inline constexpr uint8_t kDown = kNotReady | kUnreachable;

inline constexpr std::string_view kNotReadyTaint = "node.kubernetes.io/not-ready";
inline constexpr std::string_view kUnreachableTaint = "node.kubernetes.io/unreachable";
inline constexpr std::string_view kUnschedulableTaint = "node.kubernetes.io/unschedulable";
inline constexpr std::string_view kOutOfServiceTaint = "node.kubernetes.io/out-of-service";

struct TroubleSigns {
  Trouble trouble;
  std::string_view taint;
  // The condition that reports it, by having this status.
  std::string_view condition;
  std::string_view status;
};

inline constexpr std::array<TroubleSigns, 7> kTroubleSigns = {{
    {kNotReady, kNotReadyTaint, "Ready", "False"},
    {kUnreachable, kUnreachableTaint, "Ready", "Unknown"},
    {kMemoryPressure, "node.kubernetes.io/memory-pressure", "MemoryPressure", "True"},
    {kDiskPressure, "node.kubernetes.io/disk-pressure", "DiskPressure", "True"},
    {kPidPressure, "node.kubernetes.io/pid-pressure", "PIDPressure", "True"},
    {kNetworkUnavailable, "node.kubernetes.io/network-unavailable", "NetworkUnavailable", "True"},
    {kFenced, kOutOfServiceTaint, {}, {}},
}};

// Calls `visit(key, value, effect)` for the node's own taints, and then for those of a cordon and of its troubles.
template <typename Visitor>
void ForEachTaint(const fb::Node& node, Visitor visit) {
  for (const fb::Taint* taint : Each(node.taints())) visit(View(taint->key()), View(taint->value()), taint->effect());
  if (node.cordoned()) visit(kUnschedulableTaint, std::string_view(), fb::TaintEffect::NoSchedule);
  if (node.troubles() == 0) return;
  for (const TroubleSigns& signs : kTroubleSigns) {
    if ((node.troubles() & signs.trouble) == 0) continue;
    const bool fenced = signs.trouble == kFenced;
    if (!fenced) visit(signs.taint, std::string_view(), fb::TaintEffect::NoSchedule);
    if (fenced || (node.evicting() && (signs.trouble & kDown) != 0))
      visit(signs.taint, std::string_view(), fb::TaintEffect::NoExecute);
  }
}

}  // namespace berth::schema
