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
  bool bound = false;
  // A pod that is leaving may still be.
  bool ready = false;
  bool superseded = false;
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
  // A Job does not ask how many of its pods a node has.
  explicit ScaleDownOrder(bool heeds_crowding) : heeds_crowding_(heeds_crowding) {}

  // `sign` is 1 to add it, and -1 to take it out.
  void Count(const Member& member, int sign);
  // Among the pods of one revision. Those of every revision crowd a node.
  std::vector<const cluster::Pod*> First(int64_t revision, int64_t count) const;

 private:
  // The revision and what ranks above crowding; and what ranks below.
  using Tier = std::tuple<int64_t, uint8_t, bool, int32_t>;
  using Tie = std::tuple<Standing, int64_t, bool, uint64_t>;
  using Rank = std::tuple<Tier, int64_t, Tie>;
  // The pods of one tier on one node. A change of crowding keeps their order, so only the first is ranked again.
  using Peers = std::map<Tie, const cluster::Pod*>;
  struct Node {
    int64_t crowd = 0;
    std::map<Tier, Peers> tiers;
  };

  const bool heeds_crowding_;
  std::map<std::string, Node> nodes_;
  // By the rank of the first of each.
  std::map<Rank, const Peers*> heads_;
};

}  // namespace berth::workloads
