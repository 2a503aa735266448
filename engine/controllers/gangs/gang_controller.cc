// What becomes of a gang between its attempts.
#include "engine/controllers/gangs/gang_controller.h"

#include <map>

namespace berth::controllers {
namespace {

using gang::Gang;

bool HasRoles(const std::optional<cluster::GroupRules>& rules) {
  return rules && Each(rules->pod_group->role_minimums()).size() > 0;
}

// Whether too few members are placed, in all or in one of its roles.
bool IsShort(const State& state, const cluster::Group& group, const std::optional<cluster::GroupRules>& rules,
             const gang::Census& census) {
  if (rules && census.placed + census.credited < rules->min_member) return true;
  return HasRoles(rules) && !Gang(state.framework(), **group.members.begin()).minimum_placed();
}

bool IsBoundAtMinimum(const State& state, const cluster::Group& group, const cluster::GroupRules& rules,
                      const gang::Census& census) {
  if (census.bound == 0 || census.bound + census.credited < rules.min_member) return false;
  const auto& roles = Each(rules.pod_group->role_minimums());
  gang::Credit is_credited(state.catalog(), group);
  return std::all_of(roles.begin(), roles.end(), [&](const fb::RoleMinimum* role) {
    return role->min_member() <= std::ranges::count_if(group.members, [&](const Pod* pod) {
             const bool runs = pod->node != nullptr && pod->bound() && !pod->terminating();
             return (runs || is_credited(*pod)) && View(pod->shape->spec().group()->role()) == View(role->role());
           });
  });
}

bool RunsToCompletion(const Pod& pod) {
  const fb::RestartPolicy policy = pod.shape->spec().restart_policy();
  return policy == fb::RestartPolicy::Never || policy == fb::RestartPolicy::OnFailure;
}

std::string_view ParentOf(std::string_view path) {
  const size_t dot = path.rfind('.');
  return path.substr(0, dot == std::string_view::npos ? 0 : dot);
}

std::optional<cluster::GroupRules> RulesOfSubgroup(const State& state, const cluster::Group& group,
                                                   std::string_view subgroup) {
  const fb::PodGroup* spec = group.members.empty() ? nullptr : SpecOf(state.catalog(), group);
  return spec == nullptr ? std::nullopt : cluster::RulesOf(*spec, subgroup);
}

// What decides a gang's next phase. "Own" members name this very group, and not one below it.
struct Standing {
  bool has_rules;
  bool is_short;
  bool bound_at_minimum;
  int placed;
  int bound;
  // An own member is placed or nominated; one of those is not being evicted; one is assumed and has no bind yet.
  bool holds_room;
  bool keeps_room;
  bool has_unoffered;
};

GangPhase NextPhase(GangPhase phase, const Standing& gang) {
  using enum GangPhase;
  if (phase == kStarted) {
    if (gang.placed > 0) return kStarted;
    phase = kLeaving;
  } else if (gang.has_rules && (gang.bound_at_minimum || (phase == kLeaving && gang.bound > 0))) {
    return kStarted;
  }
  // Members that are being evicted count here, since the host may refuse that.
  if (!gang.has_rules || !gang.holds_room) return kUnplaced;
  // Pods that the host bound by itself do not make it berth's to break.
  if (phase == kUnplaced && !gang.has_unoffered) return kUnplaced;
  if (gang.is_short && gang.keeps_room) return kShort;
  return phase == kUnplaced || (phase == kLeaving && gang.has_unoffered) ? kForming : phase;
}

}  // namespace

GangController::GangController(Wiring& wiring, preemption::Preemptor& preemptor, Metrics& metrics)
    : Controller(wiring), preemptor_(preemptor), metrics_(metrics) {
  wiring.OnTimer(kGangTimeout, std::bind_front(&GangController::TimeOut, this));
  wiring.OnTimer(kGangStarves, std::bind_front(&GangController::Starve, this));
  wiring.OnTimer(kGangBreaks, std::bind_front(&GangController::Break, this));
  actions_.pods().AddObserver(*this);
}

void GangController::Reconcile(const Changes& changes) {
  if (!changes.groups.empty() || !changes.subgroups.empty()) placed_gang_.clear();
  for (const std::string& key : changes.groups) Review(key, nullptr);
  for (const auto& [key, paths] : changes.subgroups) {
    if (!changes.groups.contains(key)) Review(key, &paths);
  }
}

int64_t GangController::TimeoutOf(const Pod& member) const {
  const auto rules = RulesOf(state_.catalog(), member);
  const framework::Profile* profile = state_.framework().ProfileOf(*member.shape);
  const int64_t usual_ms = (profile != nullptr ? profile->gang : schema::GangArgs()).schedule_timeout_ms;
  return std::max<int64_t>(rules ? rules->schedule_timeout_ms.value_or(usual_ms) : usual_ms, 1);
}

std::vector<const Pod*> GangController::MembersOf(std::string_view key) const {
  const cluster::Group* group = state_.cluster().FindGroup(GangKey(key).group);
  return group == nullptr ? std::vector<const Pod*>() : MembersWithin(*group, GangKey(key).subgroup);
}

void GangController::Review(const std::string& group_key, const std::set<std::string>* changed) {
  const cluster::Group* group = state_.cluster().FindGroup(group_key);
  const cluster::Group gone = group == nullptr ? cluster::EmptyGroup(group_key) : cluster::Group();
  if (group == nullptr) group = &gone;
  if (const StoredObject* object = FindPodGroup(state_.catalog(), *group))
    actions_.StatusChanged(ManifestKeyOf(*object));
  std::set<std::string> subgroups;
  if (changed == nullptr) {
    subgroups = states_.NotedSubgroups(group_key);
    if (HasOwnMembers(*group, "")) subgroups.emplace();
    for (const auto& [path, members] : group->by_subgroup) subgroups.insert(path);
  } else {
    // A member counts in its own subgroup and in those above it.
    for (std::string_view path : *changed) {
      while (true) {
        const std::string key = Gang::KeyOf(*group, path);
        if (HasOwnMembers(*group, path) || states_.PhaseOf(key) != GangPhase::kUnplaced ||
            states_.WaitOf(key) != GangWait::kNone)
          subgroups.emplace(path);
        if (path.empty()) break;
        path = ParentOf(path);
      }
    }
  }
  for (const std::string& subgroup : subgroups) {
    for (const Pod* pod : MembersWithin(*group, subgroup)) {
      if (pod->queue == fb::QueueName::Unschedulable && (pod->entry->wake_on & cluster::kGroupChanged) != 0 &&
          SubgroupOf(*pod) == subgroup)
        actions_.pods().Wake(*pod);
    }
  }
  // Children first: each must see its own members before a parent offers their binds.
  for (auto subgroup = subgroups.rbegin(); subgroup != subgroups.rend(); ++subgroup) ReviewSubgroup(*group, *subgroup);
}

void GangController::ReviewSubgroup(const cluster::Group& group, const std::string& subgroup) {
  const std::string key = Gang::KeyOf(group, subgroup);
  const std::optional<cluster::GroupRules> rules = RulesOfSubgroup(state_, group, subgroup);
  const gang::Census census(state_.catalog(), group, subgroup);
  const std::vector<const Pod*> members = MembersWithin(group, subgroup);
  const auto any_own = [&](auto test) {
    return std::ranges::any_of(members, [&](const Pod* pod) { return test(*pod) && SubgroupOf(*pod) == subgroup; });
  };
  const Standing standing{
      .has_rules = rules.has_value(),
      .is_short = IsShort(state_, group, rules, census),
      .bound_at_minimum = rules && IsBoundAtMinimum(state_, group, *rules, census),
      .placed = census.placed,
      .bound = census.bound,
      .holds_room = any_own([](const Pod& pod) { return pod.nominated != nullptr || pod.node != nullptr; }),
      .keeps_room = any_own(
          [](const Pod& pod) { return pod.nominated != nullptr || (pod.node != nullptr && !pod.terminating()); }),
      .has_unoffered = any_own([](const Pod& pod) { return pod.assumed != nullptr && pod.bind_effect == 0; })};
  const GangPhase phase = NextPhase(states_.PhaseOf(key), standing);
  states_.SetPhase(key, phase, phase == GangPhase::kShort ? TimeoutOf(*members.front()) : 0);
  const bool started = phase == GangPhase::kStarted;
  if (started && !(standing.is_short && IsBroken(key, members))) {
    actions_.CancelTimer(kGangBreaks, key);
  } else if (started && state_.timers().Find(kGangBreaks, key) == nullptr) {
    actions_.SetTimer(kGangBreaks, key, TimeoutOf(*members.front()));
  }

  if (!standing.is_short || census.members == census.placed) StopWaitingForRoom(key);

  std::vector<const Pod*> unoffered;
  for (const Pod* pod : members) {
    if (pod->assumed != nullptr && pod->bind_effect == 0) unoffered.push_back(pod);
    if (!pod->pending()) continue;
    if (!rules && pod->nomination_cause == fb::NominationCause::Gang) actions_.pods().ClearNomination(*pod);
    // A member that last failed as a spare, tried alone, is needed for the minimum again.
    if (standing.is_short && !started && pod->queue && pod->entry != nullptr && pod->entry->attempts > 0)
      actions_.pods().Wake(*pod);
    if (SubgroupOf(*pod) == subgroup) actions_.pods().SetAhead(*pod, started && standing.is_short);
  }
  if (!standing.has_unoffered) return;
  const int beyond_minimum = census.placed + census.credited - (rules ? rules->min_member : 0);
  if (started || (beyond_minimum >= std::ssize(unoffered) && !HasRoles(rules))) {
    for (const Pod* pod : unoffered) {
      if (SubgroupOf(*pod) == subgroup) actions_.pods().Advance({&pod, 1});
    }
  } else if (!standing.is_short) {
    OfferTogether(std::move(unoffered), subgroup, beyond_minimum);
  }
}

// Offers the binds of a gang that has its minimum placed: together, until enough have been offered to make it up.
void GangController::OfferTogether(std::vector<const Pod*> unoffered, std::string_view subgroup, int beyond_minimum) {
  // Members of the groups below count only if those have their own minimums.
  std::map<std::string_view, bool> short_below;
  beyond_minimum -= std::erase_if(unoffered, [&](const Pod* pod) {
    const std::string_view path = SubgroupOf(*pod);
    if (path == subgroup) return false;
    const auto [entry, added] = short_below.try_emplace(path);
    if (added && states_.PhaseOf(Gang::KeyOf(*pod->group, path)) != GangPhase::kStarted) {
      entry->second =
          IsShort(state_, *pod->group, RulesOf(state_.catalog(), *pod), {state_.catalog(), *pod->group, path});
    }
    return entry->second;
  });
  if (beyond_minimum >= 0) actions_.pods().Advance(unoffered);
}

void GangController::TimeOut(const std::string& key) {
  const std::vector<const Pod*> members = MembersOf(key);
  if (members.empty()) return;
  const cluster::Group& group = *members.front()->group;
  const std::string_view subgroup = GangKey(key).subgroup;
  // If it is not short any more, its binds are only slow.
  if (IsShort(state_, group, RulesOfSubgroup(state_, group, subgroup), {state_.catalog(), group, subgroup}))
    EvictMembers(key);
  states_.SetPhase(key, GangPhase::kForming);
  actions_.RevisitGroup(group.key);
}

void GangController::EvictMembers(const std::string& key) {
  for (const Pod* pod : MembersOf(key)) {
    if (SubgroupOf(*pod) != GangKey(key).subgroup) continue;
    if (pod->node != nullptr) {
      actions_.pods().Evict(*pod, fb::EvictReason::GangBroken);
    } else if (pod->nominated != nullptr) {
      actions_.pods().ClearNomination(*pod);
      actions_.pods().Wake(*pod);
    }
  }
}

// A service is of some use while it is short, and another scheduler's gang is not berth's to break.
bool GangController::IsBroken(const std::string& key, const std::vector<const Pod*>& members) const {
  const std::string_view subgroup = GangKey(key).subgroup;
  bool holds_room = false;
  for (const Pod* pod : members) {
    if (pod->node == nullptr || pod->terminating() || SubgroupOf(*pod) != subgroup) continue;
    if (!RunsToCompletion(*pod) || state_.framework().ProfileOf(*pod->shape) == nullptr) return false;
    holds_room = true;
  }
  const int64_t departed = states_.DepartedFrom(key);
  if (!holds_room || departed <= 0) return holds_room;
  const cluster::Group& group = *members.front()->group;
  const gang::Census census(state_.catalog(), group, subgroup);
  return departed < RulesOfSubgroup(state_, group, subgroup)->min_member - census.placed - census.credited;
}

void GangController::Break(const std::string& key) {
  // A replacement whose victims are leaving is about to start. The review then sets the timer again.
  const bool mends = std::ranges::any_of(MembersOf(key), [](const Pod* pod) {
    return pod->nominated != nullptr && pod->nomination_cause == fb::NominationCause::Preemption;
  });
  if (!mends) EvictMembers(key);
  actions_.RevisitGroup(GangKey(key).group);
}

// Tidying away a member that has succeeded must not break the gang.
void GangController::BeforeRemoval(const Pod& pod) {
  if (pod.group == nullptr || pod.phase != fb::PodPhase::Succeeded || !gang::Credit(state_.catalog(), *pod.group)(pod))
    return;
  for (std::string_view path = SubgroupOf(pod);; path = ParentOf(path)) {
    states_.AddDeparted(Gang::KeyOf(*pod.group, path));
    if (path.empty()) return;
  }
}

bool GangController::TakesBack(const Pod& pod) const {
  return state_.effects().Find(pod.evict_effect)->reason == fb::EvictReason::GangBroken &&
         state_.settings().workload_controllers && pod.shape->record().owner() == nullptr && pod.bound() &&
         RunsToCompletion(pod) && pod.phase != fb::PodPhase::Succeeded && !pod.deletion_time &&
         !state_.notes().Find(state::kDeleting, Cat("Pod/", pod.key));
}

void GangController::Starve(const std::string& key) {
  if (MembersOf(key).empty()) return;
  states_.SetWait(key, GangWait::kStarving);
  actions_.RevisitGroup(GangKey(key).group);
}

void GangController::StopWaitingForRoom(const std::string& key) {
  if (states_.WaitOf(key) == GangWait::kCollecting) StopCollecting(key);
  states_.SetWait(key, GangWait::kNone);
}

void GangController::StopCollecting(const std::string& key) {
  const std::vector<const Pod*> members = MembersOf(key);
  for (const Pod* pod : members) {
    if (pod->nomination_cause == fb::NominationCause::Starvation) actions_.pods().ClearNomination(*pod);
  }
  states_.SetWait(key, members.empty() ? GangWait::kNone : GangWait::kStarving);
  // It is the next starving gang's turn.
  for (const std::string& other : states_.Starving()) {
    if (other != key) actions_.RevisitGroup(GangKey(other).group);
  }
}

}  // namespace berth::controllers
