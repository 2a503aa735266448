#include "engine/gang/gang.h"

#include "schema/base/scalars.h"

namespace berth::gang {
namespace {

bool IsPlaced(const Pod& pod) { return pod.node != nullptr && !pod.terminating(); }

std::string_view RoleOf(const Pod& pod) { return View(OrEmpty(pod.shape->spec().group()).role()); }

const fb::OwnerReference& OwnerOf(const Pod& pod) { return OrEmpty(pod.shape->record().owner()); }

int64_t LastSeenStarting(const Pod& pod) {
  return std::max({pod.creation_time, pod.bound_time, pod.start_time.value_or(0)});
}

// Pods without an owner say nothing of which run they belong to. One that is made after the others have started is a
// retry if one of those has failed, and otherwise begins a new run if the minimum has succeeded.
int64_t StartOfLastRun(const cluster::Catalog& catalog, const cluster::Group& group) {
  const int minimum = OrEmpty(OrEmpty(SpecOf(catalog, group)).root()).min_member();
  int64_t start = 0;
  int64_t latest = INT64_MAX;
  int succeeded = 0;
  int unreplaced = 0;
  for (const Pod* pod : group.members) {
    if (pod->creation_time > latest && unreplaced > 0) {
      --unreplaced;
    } else if (pod->creation_time > latest && succeeded >= minimum) {
      start = pod->creation_time;
      succeeded = 0;
    }
    if (!pod->finished()) break;
    latest = std::max(latest == INT64_MAX ? 0 : latest, LastSeenStarting(*pod));
    ++(pod->phase == fb::PodPhase::Succeeded ? succeeded : unreplaced);
  }
  return start;
}

}  // namespace

bool Credit::IsOfThisRun(const Pod& member) {
  if (!began_) {
    bool any_alone = false;
    for (const Pod* pod : group_.members) {
      const fb::OwnerReference& owner = OwnerOf(*pod);
      if (pod->finished()) continue;
      any_alone |= View(owner.uid()).empty();
      if (View(owner.uid()).empty() || !owners_.insert(View(owner.uid())).second) continue;
      if (const StoredObject* workload = catalog_.Find(View(owner.kind()), group_.namespace_name, View(owner.name())))
        began_ = std::min(began_.value_or(INT64_MAX), workload->metadata().creation_timestamp());
    }
    // A workload that berth does not have is as old as its first pod.
    for (const Pod* pod : group_.members) {
      if (owners_.contains(View(OwnerOf(*pod).uid())))
        began_ = std::min(began_.value_or(INT64_MAX), pod->creation_time);
    }
    if (any_alone) began_ = std::min(began_.value_or(INT64_MAX), StartOfLastRun(catalog_, group_));
    began_ = began_.value_or(0);
  }
  return owners_.contains(View(OwnerOf(member).uid())) || LastSeenStarting(member) >= *began_;
}

Census::Census(const cluster::Catalog& catalog, const cluster::Group& group, std::string_view subgroup) {
  Credit is_credited(catalog, group);
  for (const Pod* pod : MembersWithin(group, subgroup)) {
    const bool gated = pod->pending() && !pod->queue;
    members += !pod->finished() && !pod->terminating() && !gated ? 1 : 0;
    placed += IsPlaced(*pod) ? 1 : 0;
    bound += IsPlaced(*pod) && pod->bound() ? 1 : 0;
    nominated += pod->nominated != nullptr ? 1 : 0;
    succeeded += pod->phase == fb::PodPhase::Succeeded ? 1 : 0;
    failed += pod->phase == fb::PodPhase::Failed ? 1 : 0;
    credited += is_credited(*pod) ? 1 : 0;
  }
}

Gang::Gang(framework::Framework& framework, const Pod& pod)
    : framework_(framework),
      group_(*pod.group),
      subgroup_(SubgroupOf(pod)),
      key_(KeyOf(group_, subgroup_)),
      rules_(RulesOf(framework.cluster.catalog(), pod)) {
  for (const Pod* member : MembersWithin(group_, subgroup_)) {
    if (!member->queue || framework.PreEnqueue(*member)) continue;
    const std::string_view path = SubgroupOf(*member);
    if (path == subgroup_ || (rules_ && cluster::RulesOf(*rules_->pod_group, path))) {
      waiting_.push_back({member, {0}, {}});
    }
  }
  if (rules_) AddNeeds();
}

void Gang::AddNeeds() {
  const std::vector<const Pod*> members = MembersWithin(group_, subgroup_);
  Credit is_credited(framework_.cluster.catalog(), group_);
  const auto add = [&](std::string label, int minimum, bool conditional, auto includes) {
    const auto placed = std::ranges::count_if(
        members, [&](const Pod* pod) { return (IsPlaced(*pod) || is_credited(*pod)) && includes(*pod); });
    for (Member& member : waiting_) {
      if (!needs_.empty() && includes(*member.pod)) member.counts_toward.push_back(needs_.size());
    }
    needs_.push_back({std::move(label), minimum, static_cast<int>(placed), conditional});
  };
  const auto below = [](std::string_view path) {
    return [path](const Pod& pod) { return path.empty() || cluster::IsWithin(SubgroupOf(pod), path); };
  };
  add("", rules_->min_member, false, below(subgroup_));

  const auto& roles = Each(rules_->pod_group->role_minimums());
  int64_t role_total = 0;
  for (const fb::RoleMinimum* role : roles) role_total += role->min_member();
  for (const fb::RoleMinimum* role : roles) {
    if (role_total > rules_->min_member) break;
    add(Cat(" of role ", View(role->role())), role->min_member(), false,
        [&](const Pod& pod) { return RoleOf(pod) == View(role->role()); });
  }

  std::map<std::string_view, size_t> subgroups;
  for (Member& member : waiting_) {
    const std::string_view path = SubgroupOf(*member.pod);
    if (path == subgroup_) continue;
    const auto [entry, added] = subgroups.try_emplace(path, needs_.size());
    if (added)
      add(Cat(" of subgroup ", path), cluster::RulesOf(*rules_->pod_group, path)->min_member, true, below(path));
    member.commits_to = entry->second;
  }
}

std::string Gang::Title() const {
  return Cat("pod group \"", group_.name, subgroup_.empty() ? "" : ".", subgroup_, "\"");
}

std::string Gang::Obstacle() const {
  if (!rules_) return Title() + " not found";
  if (const flatbuffers::String* field = rules_->pod_group->unsupported())
    return Cat(Title(), ": ", View(field), " is not supported");
  for (size_t i = 0; i < needs_.size(); ++i) {
    const Need& need = needs_[i];
    const auto members = need.placed + std::ranges::count_if(waiting_, [&](const Member& member) {
                           return std::ranges::count(member.counts_toward, i) > 0;
                         });
    if (!need.conditional && members < need.minimum) {
      return Cat(Title(), " needs ", need.minimum, need.minimum == 1 ? " member" : " members", need.label, ", and has ",
                 members);
    }
  }
  return {};
}

std::string Gang::MissingResources() const {
  const cluster::Cluster& cluster = framework_.cluster;
  const int32_t priority = waiting_.empty() ? 0 : waiting_.front().pod->priority();
  for (const fb::Amount* wanted : Each(rules_->pod_group->min_resources())) {
    const cluster::Symbol resource = cluster.symbols().Find(View(wanted->name()));
    cluster::Wide free = 0;
    for (const cluster::Slot slot : cluster.nodes().all()) {
      const NodeInfo& node = cluster.nodes().at(slot);
      // What the group holds itself, or could take by preemption, is there for it.
      cluster::Wide room = node.resource(resource).allocatable;
      for (const Pod* pod : node.pods) {
        if (pod->group != &group_ && pod->priority() >= priority) room -= pod->shape->requests.Of(resource);
      }
      free += std::max<cluster::Wide>(room, 0);
      if (free >= wanted->value()) break;
    }
    if (free < wanted->value()) {
      const auto spell = [&](int64_t amount) { return schema::FormatAmount(View(wanted->name()), amount); };
      return Cat(Title(), " needs ", spell(wanted->value()), " of ", View(wanted->name()), " in all, and ",
                 spell(cluster::Saturate(free)), " is free");
    }
  }
  return {};
}

bool Gang::minimum_placed() const {
  return rules_ && rules_->pod_group->unsupported() == nullptr &&
         std::ranges::all_of(needs_, [](const Need& need) { return need.conditional || need.placed >= need.minimum; });
}

std::optional<NodeSet> DomainOf(cluster::Cluster& cluster, const Pod& pod) {
  const auto rules = RulesOf(cluster.catalog(), pod);
  if (!rules || View(rules->pod_group->topology_key()).empty()) return std::nullopt;
  const cluster::Topology& topology =
      cluster.nodes().topology(cluster.symbols().Intern(View(rules->pod_group->topology_key())));
  for (const Pod* member : pod.group->members) {
    if (!IsPlaced(*member) || !topology.labelled().contains(member->node->slot)) continue;
    NodeSet nodes;
    topology.nodes(topology.DomainOf(member->node->slot)).AddTo(nodes);
    return nodes;
  }
  return topology.labelled();
}

}  // namespace berth::gang
