// How things are put into words, the same on the terminal and in the page.
#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "berth/reports.h"
#include "schema/json/json.h"

namespace berth::cli {

using WallTime = std::chrono::system_clock::time_point;

// "1 pod", "3 pods".
std::string Counted(size_t count, std::string_view noun);
// "a, b, c and 4 more".
std::string Enumerated(const std::vector<std::string>& names, size_t most = SIZE_MAX);
std::string OrDash(std::string text);
// "namespace/name", or the name alone.
std::string FullName(const ObjectRef& object);
std::string Timestamp(WallTime time);
// "45s", "12m", "3h", "9d". A clock that went back gives "0s".
std::string Age(WallTime since, WallTime now);

// A string, number, list or mapping on one line: "a,b", "k=v,l=w".
std::string Flattened(const schema::Json& value);
schema::Json JsonArrayOf(const std::vector<std::string>& texts);
// The value at "spec.capacity.storage", or null.
const schema::Json& AtPath(const schema::Json& object, std::string_view path);
// "key=value:NoSchedule" for each.
std::vector<std::string> TaintsOf(const schema::Json& node);
// Where a PersistentVolume can be used.
std::string VolumeLocation(const schema::Json& volume);

bool IsPodGroupKind(std::string_view kind);
bool IsPending(const PodStatus& pod);
bool HoldsRoom(const PodStatus& pod);
std::string_view StateOf(const PodStatus& pod);
// All that is unusual about it, or else kSchedulable.
std::string StateOf(const NodeUsage& node);
inline constexpr std::string_view kSchedulable = "schedulable";
std::string WhyPending(const PodStatus& pod);

struct WaitingPods {
  std::string reason;
  std::vector<std::string> pods;
};
// The pending ones among `pods`, the commonest reason first.
std::vector<WaitingPods> GroupByReason(const std::vector<PodStatus>& pods);

// What an effect is about: its claim, its volume, or else its pod.
std::string SubjectOf(const Effect& effect);
// A pod's full name; for a workload or a volume, its kind too.
std::string SubjectOf(const HistoryEntry& entry);
// An eviction's reason, or a bind's volumes and devices.
std::string DetailOf(const Effect& effect);

// "CLAIM on DRIVER/POOL/DEVICE", for each.
std::vector<std::string> InWords(const std::vector<Effect::Device>& devices);

// "namespace/group" or "namespace/group.subgroup".
std::string FullName(const GroupStatus& group);

struct ResourceUse {
  std::string resource;
  // At least 1 if anything is requested; over 100 if pods arrived bound beyond the node's capacity.
  int percent = 0;
  // "1500m of 4".
  std::string amounts;
};
// cpu, memory and pods, then the others. Unless `all`, leaves out storage and huge pages that nothing requests.
std::vector<ResourceUse> UseOf(const NodeUsage& node, bool all);
// The sum over `nodes`.
NodeUsage TotalUsage(const std::vector<NodeUsage>& nodes);
// "[#####...............]"
std::string Bar(int percent);

}  // namespace berth::cli
