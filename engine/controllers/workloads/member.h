// A pod as its workload last saw it, and the order in which such pods are given up.
#pragma once

#include <map>
#include <string>
#include <tuple>
#include <vector>

#include "engine/cluster/pod.h"

namespace berth::workloads {

enum class Standing : uint8_t {
  // Pending, or not ready.
  kDown,
  // Ready for less than minReadySeconds.
  kWarming,
  kAvailable,
  kLeaving,
  kFinished,
};

// What a pod's end means to its Job.
enum class Result : uint8_t { kNone, kSucceeded, kIgnored, kFailed, kFailsIndex, kFailsJob };

// A copy, so that the pod can be taken out of counts and indexes after it has changed or gone.
struct Member {
  bool operator==(const Member&) const = default;
  bool live() const { return standing < Standing::kLeaving; }

  const cluster::Pod* pod = nullptr;
  uint64_t arrival = 0;
  // The hash of its template; 0 for a kind without revisions.
  int64_t revision = 0;
  // Its ordinal or completion index; or -1.
  int64_t index = -1;
  int64_t restarts = 0;
  // Where it is; for a DaemonSet's, where it is to be.
  cluster::Symbol node;
  int32_t deletion_cost = 0;
  // 0 without a node; then 1 to 3 for the phases Pending, Unknown and Running.
  uint8_t stage = 0;
  Standing standing = Standing::kDown;
  // A pod that is leaving may still be.
  bool ready = false;
  // berth did not make it.
  bool adopted = false;
  Result result = Result::kNone;
  // The result follows from an eviction, which the host may yet refuse.
  bool provisional = false;
};

// Live pods, in the order in which Kubernetes scales them down: without a node, not running, not ready, with a lower
// deletion cost, on a node with more of the workload's pods, ready for less time, with more restarts, newer.
class ScaleDownOrder {
 public:
  // The live pods of the whole workload on each node.
  using Crowding = std::map<std::string, int64_t, std::less<>>;

  // `sign` is 1 to add it, and -1 to take it out.
  void Count(const Member& member, int sign);
  std::vector<const cluster::Pod*> First(int64_t count, const Crowding& crowding) const;

 private:
  // What ranks above crowding, and what ranks below.
  using Tier = std::tuple<uint8_t, bool, int32_t>;
  using Tie = std::tuple<Standing, int64_t, bool, uint64_t>;

  std::map<Tier, std::map<std::string, std::map<Tie, const cluster::Pod*>, std::less<>>> tiers_;
};

}  // namespace berth::workloads
