// What kube-scheduler would decide, worked out from nothing each time by loops over all nodes and pods.
#pragma once

#include "tests/model/reference/objects.h"

namespace berth::model {

struct Host {
  const Node* node;
  std::vector<const Pod*> pods;
  std::vector<const Pod*> nominated;
};

// Who is where. It points into the world, and trials edit its lists.
struct Snapshot {
  explicit Snapshot(const World& world);

  const World& world;
  // By name.
  std::vector<Host> hosts;
  // On nodes that do not exist.
  std::vector<const Pod*> strays;
};

struct Verdict {
  bool ok() const { return reasons.empty(); }

  Names reasons;
  // Evicting pods may help.
  bool resolvable = false;
};

// Every filter, with the pods that are nominated for the node.
Verdict Check(Snapshot& snapshot, const Pod& pod, Host& host);
// Why the pod is turned away before any node is looked at; or empty.
std::string Rejection(const World& world, const Pod& pod);
// The volume that each unbound claim would get, by claim name. Nothing if one would get none.
std::optional<Labels> MatchVolumes(const World& world, const Pod& pod, const Node& node);
// Weighted, by node and plugin. Zeros are left out.
std::map<std::string, Amounts> Score(const Snapshot& snapshot, const Pod& pod,
                                     const std::vector<const Host*>& feasible);

struct Decision {
  // By node.
  std::map<std::string, Verdict> verdicts;
  std::map<std::string, Amounts> scores;
  // Any of these is right.
  std::set<std::string> best;

  // If there is none: why, and each node that is as good as any to preempt on, with the keys of its victims.
  std::string message;
  std::map<std::string, std::set<std::string>> victims;
  bool awaits_victims = false;
};

Decision Decide(const World& world, const Pod& pod);

}  // namespace berth::model
