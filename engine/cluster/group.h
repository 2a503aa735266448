// The pods that name one root PodGroup, and the tree of minimums that the PodGroup gives them.
#pragma once

#include <absl/container/btree_set.h>

#include <optional>
#include <string>
#include <vector>

#include "engine/cluster/catalog.h"
#include "engine/cluster/pod.h"

namespace berth::cluster {

struct Group {
  // "dialect/namespace/name".
  std::string key;
  fb::Dialect dialect;
  std::string namespace_name;
  std::string name;
  absl::btree_set<Pod*, ByArrival> members;
};

std::string GroupKey(fb::Dialect dialect, std::string_view namespace_name, std::string_view name);
// The PodGroup that a pod's membership names, without any subgroups.
std::string_view RootName(const fb::Membership& membership);
// The dotted path from there down to the pod's subgroup; empty if it names the root.
std::string_view SubgroupOf(const Pod& pod);
// Whether `path` is `ancestor` or lies below it.
bool IsWithin(std::string_view path, std::string_view ancestor);

// Null if it does not exist yet.
const StoredObject* FindPodGroup(const Catalog& catalog, const Group& group);

// A group or subgroup, with what it inherits.
struct GroupRules {
  const fb::PodGroup* pod_group;
  int min_member;
  bool exclusive;
  std::optional<int64_t> schedule_timeout_ms;
  std::optional<int64_t> reschedule_time;
};

// Nothing if there is no such subgroup.
std::optional<GroupRules> RulesOf(const fb::PodGroup& pod_group, std::string_view subgroup);
// Nothing if the pod has no group, or names one that is missing.
std::optional<GroupRules> RulesOf(const Catalog& catalog, const Pod& pod);

// Whether the pod's group must be disrupted as a whole.
bool GoesTogether(const Catalog& catalog, const Pod& pod);
// Adds to `pods` the placed members that must go with them.
void AddThoseThatGoTogether(const Catalog& catalog, std::vector<Pod*>& pods);

}  // namespace berth::cluster
