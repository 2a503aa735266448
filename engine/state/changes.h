// What has happened that controllers and waiting pods have yet to hear of. Replay notes it, so that no change can
// forget to.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "engine/cluster/pod.h"

namespace berth::state {

// What may help a waiting pod.
struct WakeCauses {
  // A pod that was woken first for a node has been tried, or has gone.
  struct Turn {
    cluster::Symbol node;
    std::string pod_key;
  };

  bool empty() const { return events == 0 && turns.empty() && promises.empty(); }

  cluster::Events events = 0;
  // Where kNodeChanged and kRoomFreed happened.
  std::vector<cluster::Symbol> nodes;
  // Of the pods behind kCountedPodChanged.
  std::vector<cluster::ShapePtr> shapes;
  std::vector<Turn> turns;
  // Claims, by "namespace/name", and things to promise them, that changed or were released. Either may be empty.
  std::vector<cluster::Promise> promises;
};

// A pod came, went or was updated, or was assumed, bound, released or asked to leave. Look it up to see how it stands.
struct PodChange {
  std::string key;
  // A pod whose shape changed is listed with each.
  cluster::ShapePtr shape;
  bool added = false;
};

struct Changes {
  bool empty() const { return wake.empty() && objects.empty() && groups.empty() && subgroups.empty() && pods.empty(); }

  // Visits the "namespace/name" of the `objects` of one kind.
  template <typename Visitor>
  void ForEachOf(std::string_view kind, Visitor visit) const {
    if (objects.empty()) return;
    const std::string prefix = Cat(kind, "/");
    for (auto at = objects.lower_bound(prefix); at != objects.end() && at->starts_with(prefix); ++at) {
      visit(std::string_view(*at).substr(prefix.size()));
    }
  }

  // The "Kind/namespace/name" of each object, other than a pod, that came, changed or went; or one of whose pods,
  // promises or effects did.
  std::set<std::string> objects;
  // The keys of the pod groups whose PodGroup or members changed.
  std::set<std::string> groups;
  // In place of its group, a pod that names a subgroup notes that: the group's key, and the path.
  std::map<std::string, std::set<std::string>> subgroups;
  std::vector<PodChange> pods;
  // As in `wake`, which a controller may take before the others have heard of it.
  std::vector<cluster::Promise> promises;
  // There were too many to list.
  bool any_promise = false;
  WakeCauses wake;
  // The store was resumed, upgraded or given other settings, so anything may be out of step.
  bool everything = false;
  // The tree of queues has been made anew.
  bool queues = false;
  // Pods that arrived with these changes have a higher `arrival`.
  uint64_t sequence_before = 0;
};

}  // namespace berth::state
