// What a host can see of a scheduler through its public calls, read from the manifests as a kubelet would.
#pragma once

#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "berth/scheduler.h"

namespace berth::test {

// Quantities are whole numbers in all of the simulation's manifests, and every object is in one namespace.
struct Demands {
  int64_t cpus = 0;
  int64_t gpus = 0;
  int64_t host_port = 0;
  std::string app;
  // It shares no node with pods of this app.
  std::string apart_from;
  std::string zone;
  std::string role;
  std::string queue;
  // The only node that it may have, if its workload names one.
  std::string only_node;
  std::vector<std::string> claims;
  size_t device_claims = 0;
  // An extended resource that a DeviceClass serves.
  bool wants_camera = false;
  bool tolerates = false;
  bool has_owner = false;
  // It has no claims, no queue, and no constraint but those above.
  bool plain = true;
};

struct SeenPod : PodStatus {
  bool holds_room() const { return state >= PodState::kWaitingAtPermit && state <= PodState::kTerminating; }
  bool assumed() const { return state == PodState::kWaitingAtPermit || state == PodState::kAssumed; }
  bool bound() const { return state == PodState::kBound || state == PodState::kTerminating; }
  bool pending() const { return state <= PodState::kGated; }
  // It was overtaken in its queue, and holds room until other pods end.
  bool collects() const { return message.starts_with("collecting room"); }
  // In the group with this dotted path, or below it.
  bool Within(const std::string& path) const { return group == path || group.starts_with(path + "."); }

  std::shared_ptr<const Demands> demands;
  // It is bound, and has a deletionTimestamp or has been asked to go.
  bool leaving = false;
};

struct SeenNode {
  std::string name;
  int64_t cpus = 0;
  int64_t gpus = 0;
  int64_t pods = 0;
  std::string zone;
  // Cordoned or tainted.
  bool closed = false;
  NodeUsage usage;
};

struct SeenGroup {
  bool operator==(const SeenGroup&) const = default;

  int64_t minimum = 0;
  std::map<std::string, int64_t> role_minimums;
  bool in_one_zone = false;
  bool nested = false;
};

struct SeenVolume {
  std::string uid;
  std::string claim;
  // Empty if every node can reach it.
  std::string node;
  bool released = false;
  // Its reclaim policy is Delete.
  bool disposable = false;
};

struct SeenClaim {
  std::string uid;
  // Empty until it is bound.
  std::string volume;
  bool for_one_pod = false;
  bool terminating = false;
};

struct Sight {
  const SeenPod* FindPod(const std::string& uid) const;
  // The open effect of that type for the pod, or null.
  const Effect* FindEffect(EffectType type, const std::string& uid) const;
  // It is bound, or the host has been asked to bind it.
  bool MayBeRunning(const SeenPod& pod) const;
  // The volume that the claim is bound to, or that the pod's open bind gives it; or empty.
  std::string VolumeOf(const SeenPod& pod, const std::string& claim) const;

  // By UID.
  std::map<std::string, SeenPod> pods;
  std::map<EffectId, Effect> effects;
  std::map<std::string, SeenNode> nodes;
  // By dotted path.
  std::map<std::string, SeenGroup> groups;
  std::map<std::string, SeenVolume> volumes;
  std::map<std::string, SeenClaim> claims;
  // minAvailable, by app.
  std::map<std::string, int64_t> budgets;
  // The CPUs of the queues that have a capability.
  std::map<std::string, int64_t> queue_limits;
};

// A step changes no node, PodGroup or budget, so `after_step` takes those from `last`.
Sight Look(const Scheduler& scheduler, const Sight& last, bool after_step);

std::string Describe(const PodStatus& pod);
// Without `repeat`.
std::string Describe(Effect effect);
// Every answer that must be the same after a recovery, one line each.
std::vector<std::string> Answers(const Scheduler& scheduler);

}  // namespace berth::test
