#include "engine/cluster/group.h"

namespace berth::cluster {

std::string GroupKey(fb::Dialect dialect, std::string_view namespace_name, std::string_view name) {
  return Cat(fb::EnumNameDialect(dialect), "/", namespace_name, "/", name);
}

Group EmptyGroup(std::string_view key) {
  const auto [dialect_name, path] = SplitKey(key);
  Group group{std::string(key), {}, std::string(SplitKey(path).first), std::string(SplitKey(path).second)};
  for (const fb::Dialect dialect : fb::EnumValuesDialect()) {
    if (fb::EnumNameDialect(dialect) == dialect_name) group.dialect = dialect;
  }
  return group;
}

std::string_view RootName(const fb::Membership& membership) {
  const std::string_view path = View(membership.path());
  return membership.dialect() == fb::Dialect::Naglfar ? path.substr(0, path.find('.')) : path;
}

std::string_view SubgroupOf(const Pod& pod) {
  const fb::Membership& membership = OrEmpty(pod.shape->spec().group());
  const std::string_view path = View(membership.path());
  return path.substr(std::min(path.size(), RootName(membership).size() + 1));
}

bool IsWithin(std::string_view path, std::string_view ancestor) {
  return ancestor.empty() || path == ancestor || (path.starts_with(ancestor) && path[ancestor.size()] == '.');
}

std::vector<const Pod*> MembersWithin(const Group& group, std::string_view subgroup) {
  if (subgroup.empty()) return {group.members.begin(), group.members.end()};
  std::vector<const Pod*> members;
  if (const auto own = group.by_subgroup.find(subgroup); own != group.by_subgroup.end())
    members.assign(own->second.begin(), own->second.end());
  const std::string below = Cat(subgroup, ".");
  for (auto at = group.by_subgroup.lower_bound(below); at != group.by_subgroup.end() && at->first.starts_with(below);
       ++at)
    members.insert(members.end(), at->second.begin(), at->second.end());
  std::ranges::sort(members, ByArrival());
  return members;
}

bool HasOwnMembers(const Group& group, std::string_view subgroup) {
  return subgroup.empty() ? group.members.size() > group.in_subgroups : group.by_subgroup.contains(subgroup);
}

const StoredObject* FindPodGroup(const Catalog& catalog, const Group& group) {
  const auto find = [&](std::string_view api_group) {
    return catalog.Find(Cat("PodGroup.", api_group, "/", group.namespace_name, "/", group.name));
  };
  switch (group.dialect) {
    case fb::Dialect::Naglfar:
      return find("naglfar.pingcap.com");
    case fb::Dialect::SchedulerPlugins:
      return find("scheduling.x-k8s.io");
    case fb::Dialect::SchedulerPluginsOld:
      return find("scheduling.sigs.k8s.io");
    case fb::Dialect::Volcano: {
      const StoredObject* volcano = find("scheduling.volcano.sh");
      return volcano != nullptr ? volcano : find("scheduling.incubator.k8s.io");
    }
    case fb::Dialect::Kai: {
      // The first release kept these unread.
      const StoredObject* kai = find("scheduling.run.ai");
      return kai != nullptr && (*kai)->body_type() == fb::Body::PodGroup ? kai : nullptr;
    }
    default:
      return find("scheduling.k8s.io");
  }
}

const fb::PodGroup* SpecOf(const Catalog& catalog, const Group& group) {
  if (const StoredObject* object = FindPodGroup(catalog, group)) return &object->body<fb::PodGroup>();
  return group.members.empty() ? nullptr : (*group.members.rbegin())->shape->spec().group()->implied();
}

std::optional<GroupRules> RulesOf(const fb::PodGroup& pod_group, std::string_view subgroup) {
  GroupRules rules{&pod_group, 0, false, {}, {}};
  const fb::GroupSpec* spec = &OrEmpty(pod_group.root());
  while (true) {
    rules.min_member = spec->min_member();
    rules.exclusive = spec->exclusive().value_or(rules.exclusive);
    if (spec->schedule_timeout_ms()) rules.schedule_timeout_ms = spec->schedule_timeout_ms();
    if (subgroup.empty()) break;

    const std::string_view name = subgroup.substr(0, subgroup.find('.'));
    subgroup.remove_prefix(std::min(subgroup.size(), name.size() + 1));
    const auto& children = Each(spec->sub_groups());
    const auto child =
        std::find_if(children.begin(), children.end(), [&](const fb::GroupSpec* g) { return View(g->name()) == name; });
    if (child == children.end()) return std::nullopt;
    spec = *child;
  }
  if (spec->reschedule_time()) rules.reschedule_time = spec->reschedule_time();
  return rules;
}

std::optional<GroupRules> RulesOf(const Catalog& catalog, const Pod& pod) {
  const fb::PodGroup* spec = pod.group == nullptr ? nullptr : SpecOf(catalog, *pod.group);
  return spec == nullptr ? std::nullopt : RulesOf(*spec, SubgroupOf(pod));
}

bool GoesTogether(const Catalog& catalog, const Pod& pod) {
  const auto rules = RulesOf(catalog, pod);
  return rules && rules->pod_group->disrupt_together();
}

void AddThoseThatGoTogether(const Catalog& catalog, std::vector<const Pod*>& pods) {
  for (size_t i = 0, chosen = pods.size(); i < chosen; ++i) {
    if (!GoesTogether(catalog, *pods[i])) continue;
    for (const Pod* member : pods[i]->group->members) {
      if (member->node != nullptr && std::ranges::count(pods, member) == 0) pods.push_back(member);
    }
  }
}

}  // namespace berth::cluster
