// The kinds of change that can turn a pod's rejection into a fit. The bits are stored in queue entries.
#pragma once

#include <cstdint>

namespace berth::cluster {

using Events = uint32_t;

// A node changed, or a pod left it. These two can help a waiting pod only on that node.
inline constexpr Events kNodeChanged = 1 << 0;
inline constexpr Events kRoomFreed = 1 << 1;
// A node came, went, or had its labels or taints changed, which can matter on other nodes.
inline constexpr Events kLayoutChanged = 1 << 2;
// A pod that this one's affinity or spread constraints count came or went.
inline constexpr Events kCountedPodChanged = 1 << 3;
inline constexpr Events kAnyPodPlaced = 1 << 4;
inline constexpr Events kAnyPodRemoved = 1 << 5;
inline constexpr Events kVolumesChanged = 1 << 6;
// Namespaces, Services, classes, budgets and owners.
inline constexpr Events kPoliciesChanged = 1 << 7;
// The pod's own PodGroup, or who is in it.
inline constexpr Events kGroupChanged = 1 << 8;
// The configuration. It wakes every pod.
inline constexpr Events kSettingsChanged = 1 << 9;
inline constexpr Events kAnyNodeChanged = 1 << 10;
// Only labels changed that no pod, PodGroup or profile reads. Volumes and their classes may read them.
inline constexpr Events kOtherLabelsChanged = 1 << 11;
// A DeviceClass changed, or a device that has no node of its own came or was freed. One that has is room on that node.
inline constexpr Events kDevicesChanged = 1 << 16;
// The host has called Wake. Each of its plugins has one of these bits, which repeat from the ninth on.
inline constexpr Events kHostPluginsWoken = 0xffU << 24;
constexpr Events HostPluginWoken(uint32_t index) { return Events{1} << (24 + index % 8); }
inline constexpr Events kEveryEvent = UINT32_MAX;

}  // namespace berth::cluster
