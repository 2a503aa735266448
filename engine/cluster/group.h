// The pods that name one root PodGroup, and the tree of minimums that the PodGroup gives them.
#pragma once

#include <absl/container/btree_set.h>

#include <map>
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
  absl::btree_set<const Pod*, ByArrival> members;

  // How many members of each priority are placed or nominated, and how many of all those are not bound yet.
  std::map<int32_t, int> priorities;
  int unbound = 0;

  // The members that name each subgroup, and how many those are in all. The rest name the root.
  std::map<std::string, absl::btree_set<const Pod*, ByArrival>, std::less<>> by_subgroup;
  size_t in_subgroups = 0;
};

// The priority that others must exceed to take the pod's room, placed or nominated. While a gang is on its way to
// being bound, all its members have that of the highest. Otherwise a pod that the gang has preempted could take the
// room of a lower member, break the gang, and be preempted again for ever.
inline int32_t DefendedPriority(const Pod& pod) {
  // Room that a queue has taken back is kept from all but the system's own priorities.
  constexpr int32_t kHighestUserPriority = 1'000'000'000;
  if (pod.nomination_cause == fb::NominationCause::Reclaim) return std::max(pod.priority(), kHighestUserPriority);
  if (pod.group == nullptr || pod.group->unbound == 0) return pod.priority();
  return std::max(pod.priority(), pod.group->priorities.rbegin()->first);
}

std::string GroupKey(fb::Dialect dialect, std::string_view namespace_name, std::string_view name);
// Stands for the group with this key while it has no members.
Group EmptyGroup(std::string_view key);
// The PodGroup that a pod's membership names, without any subgroups.
std::string_view RootName(const fb::Membership& membership);
// The dotted path from there down to the pod's subgroup; empty if it names the root.
std::string_view SubgroupOf(const Pod& pod);
// Whether `path` is `ancestor` or lies below it.
bool IsWithin(std::string_view path, std::string_view ancestor);
// The members of the subgroup and of those below it, in order of arrival.
std::vector<const Pod*> MembersWithin(const Group& group, std::string_view subgroup);
// Whether some member names this very subgroup.
bool HasOwnMembers(const Group& group, std::string_view subgroup);

// Null if it does not exist yet.
const StoredObject* FindPodGroup(const Catalog& catalog, const Group& group);
// That object's spec, or else what the group's newest member declares in its place. Null if there is neither.
const fb::PodGroup* SpecOf(const Catalog& catalog, const Group& group);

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
void AddThoseThatGoTogether(const Catalog& catalog, std::vector<const Pod*>& pods);

}  // namespace berth::cluster
