#include "engine/core/gangs.h"

#include <map>

#include "engine/core/waker.h"

namespace berth::core {
namespace {

using gang::Gang;
using Kind = gang::Plan::Kind;

constexpr std::string_view kForming = "gang-forming/";
constexpr std::string_view kStarted = "gang-started/";
constexpr std::string_view kWaiting = "gang-waiting/";
constexpr std::string_view kCollecting = "gang-collecting/";
constexpr int64_t kStarvationMs = 600'000;
// A forming timer's count while the last members of a gang that had started are leaving. If one stays, so does the
// start.
constexpr int64_t kHadStarted = 1;

std::vector<Pod*> MembersWithin(const cluster::Group& group, std::string_view subgroup) {
  std::vector<Pod*> members;
  std::ranges::copy_if(group.members, std::back_inserter(members), [&](const Pod* pod) {
    return subgroup.empty() || cluster::IsWithin(SubgroupOf(*pod), subgroup);
  });
  return members;
}

// The members whose fate is the gang's: those below it have gangs of their own to be tried with.
std::vector<Pod*> OwnMembers(const Gang& gang) {
  std::vector<Pod*> members;
  for (const gang::Member& member : gang.waiting()) {
    if (!member.commits_to) members.push_back(member.pod);
  }
  return members;
}

bool AwaitsVolume(const State& state, const Pod& pod) {
  bool awaits = false;
  cluster::ForEachClaimKey(pod, [&](const std::string& key) { awaits |= state.effects.ProvisionOf(key) != 0; });
  return awaits;
}

bool HasRoles(const std::optional<cluster::GroupRules>& rules) {
  return rules && Each(rules->pod_group->role_minimums()).size() > 0;
}

// In all, or in a role.
bool IsShort(State& state, const cluster::Group& group, const std::optional<cluster::GroupRules>& rules,
             const gang::Census& census) {
  if (rules && census.placed + census.credited < rules->min_member) return true;
  return HasRoles(rules) && !Gang(state.framework, **group.members.begin()).minimum_placed();
}

bool IsBoundAtMinimum(const cluster::Group& group, const cluster::GroupRules& rules, const gang::Census& census) {
  if (census.bound == 0 || census.bound + census.credited < rules.min_member) return false;
  const auto& roles = Each(rules.pod_group->role_minimums());
  return std::all_of(roles.begin(), roles.end(), [&](const fb::RoleMinimum* role) {
    return role->min_member() <= std::ranges::count_if(group.members, [&](const Pod* pod) {
             const bool runs = pod->node != nullptr && pod->bound() && !pod->terminating();
             return (runs || pod->phase == fb::PodPhase::Succeeded) &&
                    View(pod->shape->spec().group()->role()) == View(role->role());
           });
  });
}

// Offers the binds of a gang that has its minimum placed: together, until enough have been offered to make it up.
void OfferTogether(State& state, Lifecycle& lifecycle, std::vector<Pod*> unoffered, std::string_view subgroup,
                   int beyond_minimum) {
  // Members of the groups below count only if those have their own minimums.
  std::map<std::string_view, bool> short_below;
  beyond_minimum -= std::erase_if(unoffered, [&](const Pod* pod) {
    const std::string_view path = SubgroupOf(*pod);
    if (path == subgroup) return false;
    const auto [entry, added] = short_below.try_emplace(path);
    if (added && state.timers.Find(Cat(kStarted, Gang::KeyOf(*pod->group, path))) == nullptr) {
      entry->second = IsShort(state, *pod->group, RulesOf(state.cluster.catalog(), *pod), {*pod->group, path});
    }
    return entry->second;
  });
  if (beyond_minimum >= 0) lifecycle.Advance(unoffered);
}

}  // namespace

std::optional<Gang> Gangs::GangOf(const Pod& pod) {
  if (pod.group == nullptr) return std::nullopt;
  if (state_.timers.Find(Cat(kStarted, Gang::KeyOf(*pod.group, SubgroupOf(pod)))) != nullptr) return std::nullopt;
  Gang gang(state_.framework, pod);
  if (gang.minimum_placed()) return std::nullopt;
  return gang;
}

gang::Plan Gangs::Plan(const Gang& gang) {
  return PlanGang(state_.framework, gang, preemptor_,
                  preemption::Budgets(state_.cluster, state_.settings.budget_controller));
}

int64_t Gangs::TimeoutOf(const Pod& member) const {
  const auto rules = RulesOf(state_.cluster.catalog(), member);
  const framework::Profile* profile = state_.framework.ProfileOf(*member.shape);
  const int64_t usual_ms = (profile != nullptr ? profile->gang : schema::GangArgs()).schedule_timeout_ms;
  return std::max<int64_t>(rules ? rules->schedule_timeout_ms.value_or(usual_ms) : usual_ms, 1);
}

// On the retry clock. One member's backoff or delay is the whole gang's.
int64_t Gangs::NotBefore(const Gang& gang) const {
  int64_t until_ms = 0;
  for (const Pod* pod : OwnMembers(gang)) {
    if (pod->entry != nullptr && pod->entry->errored) until_ms = std::max(until_ms, pod->entry->backoff_until_ms);
  }
  // A reschedule time that the manifest gives is served once, so that a clock that is behind cannot strand the gang.
  const Pod& first = *gang.waiting().front().pod;
  if (gang.rules()->reschedule_time && (first.entry == nullptr || !first.entry->errored)) {
    const int64_t wait_ms = *gang.rules()->reschedule_time * 1000 - state_.header.wall_ms;
    until_ms = std::max(until_ms, state_.header.retry_clock_ms + std::min(wait_ms, kStarvationMs));
  }
  return until_ms;
}

void Gangs::DropNomination(const Pod& pod) {
  bool collected = false;
  if (pod.group != nullptr && pod.nomination_cause == fb::NominationCause::Starvation) {
    state_.timers.ForEach(Cat(kCollecting, pod.group->key, "/"),
                          [&](const std::string&, const Timer&) { collected = true; });
  }
  if (!collected) journal_.ClearNomination(pod);
}

void Gangs::Try(const Gang& gang) {
  if (const std::string obstacle = gang.Obstacle(); !obstacle.empty()) {
    if (state_.timers.Find(Cat(kCollecting, gang.key())) != nullptr) Fire(Cat(kCollecting, gang.key()));
    for (Pod* pod : OwnMembers(gang)) {
      if (pod->nomination_cause != fb::NominationCause::Gang) DropNomination(*pod);
      lifecycle_.Hold(*pod, obstacle, cluster::kGroupChanged);
    }
    return;
  }
  if (const int64_t until_ms = NotBefore(gang); until_ms > state_.header.retry_clock_ms) {
    for (Pod* pod : OwnMembers(gang)) {
      cluster::QueueEntry entry = Lifecycle::EntryOf(*pod);
      if (entry.message.empty()) entry.message = gang.Title() + " is waiting to be tried again";
      entry.queue = fb::QueueName::Backoff;
      entry.errored = true;
      entry.backoff_until_ms = until_ms;
      journal_.PutQueueEntry(*pod, entry);
    }
    return;
  }
  const gang::Plan plan = Plan(gang);
  plan.kind == Kind::kPlace ? Place(gang, plan) : Fail(gang, plan);
}

void Gangs::Place(const Gang& gang, const gang::Plan& plan) {
  if (const std::optional<framework::Hold> objection = lifecycle_.Assume(plan.seats)) {
    return Fail(gang, {.kind = objection->error ? Kind::kError : Kind::kFail,
                       .message = objection->message,
                       .wake_on = objection->wake_on});
  }
  ++metrics_.attempts_scheduled;
  journal_.DeleteTimer(Cat(kWaiting, gang.key()));
}

void Gangs::Fail(const Gang& gang, const gang::Plan& plan) {
  const std::vector<Pod*> members = OwnMembers(gang);
  if (plan.kind == Kind::kError) {
    ++metrics_.attempts_error;
    for (Pod* pod : members) lifecycle_.BackOff(*pod, plan.message);
    return;
  }
  ++metrics_.attempts_unschedulable;
  for (const gang::Member& member : gang.waiting()) {
    const bool stale = plan.kind == Kind::kPreempt || member.pod->nomination_cause == fb::NominationCause::Preemption;
    const bool own = !member.commits_to || plan.kind == Kind::kPreempt;
    if (plan.kind != Kind::kWait && stale && own) journal_.ClearNomination(*member.pod);
  }
  if (plan.kind == Kind::kPreempt) {
    ++metrics_.preemption_attempts;
    metrics_.preemption_victims += plan.victims.size();
    for (const gang::Seat& seat : plan.seats)
      lifecycle_.Nominate(*seat.pod, *seat.node, fb::NominationCause::Preemption);
    for (Pod* victim : plan.victims) lifecycle_.Evict(*victim, fb::EvictReason::Preempted, plan.seats.front().pod);
  }
  if (plan.kind == Kind::kFail) {
    Collect(gang);
    // Others hear of the room that its nominations have left. It must not, or each attempt could set off another.
    Changes own = std::exchange(state_.changes, {});
    WakePods(state_, lifecycle_, own);
    state_.changes.groups.merge(own.groups);
  }

  // Naglfar's delay would only keep a gang from room that is being held for it, or volumes that are being made.
  const auto is_provided_for = [&](const Pod* pod) { return pod->nominated != nullptr || AwaitsVolume(state_, *pod); };
  const bool delayed =
      members.front()->group->dialect == fb::Dialect::Naglfar && std::ranges::none_of(members, is_provided_for);
  const int64_t delay_ms = delayed ? state_.framework.ProfileOf(*members.front()->shape)->gang.reschedule_delay_ms : 0;
  for (Pod* pod : members) lifecycle_.Park(*pod, plan.message, plan.wake_on | cluster::kGroupChanged, delay_ms);
}

void Gangs::Collect(const Gang& gang) {
  const std::string waiting_key = Cat(kWaiting, gang.key());
  const std::string collecting_key = Cat(kCollecting, gang.key());
  const Timer* waiting = state_.timers.Find(waiting_key);
  if (waiting == nullptr) return journal_.PutTimer(waiting_key, {state_.header.hold_clock_ms + kStarvationMs});
  if (waiting->due_ms) return;
  bool anothers_turn = false;
  state_.timers.ForEach(kCollecting,
                        [&](const std::string& key, const Timer&) { anothers_turn |= key != collecting_key; });
  if (anothers_turn) return;

  const std::vector<gang::Seat> seats = PlanCollection(state_.framework, gang);
  if (seats.empty()) {
    if (state_.timers.Find(collecting_key) != nullptr) Fire(collecting_key);
    return;
  }
  absl::flat_hash_set<const Pod*> seated;
  for (const gang::Seat& seat : seats) {
    seated.insert(seat.pod);
    lifecycle_.Nominate(*seat.pod, *seat.node, fb::NominationCause::Starvation);
  }
  for (const gang::Member& member : gang.waiting()) {
    if (!seated.contains(member.pod)) journal_.ClearNomination(*member.pod);
  }
  if (state_.timers.Find(collecting_key) == nullptr) {
    journal_.PutTimer(collecting_key, {state_.header.hold_clock_ms + TimeoutOf(*seats.front().pod)});
  }
}

void Gangs::Review(const std::string& group_key) {
  cluster::Group* group = state_.cluster.FindGroup(group_key);
  const std::string prefix = group_key + "/";
  std::set<std::string> subgroups;
  for (const std::string_view what : {kForming, kStarted, kWaiting, kCollecting}) {
    state_.timers.ForEach(Cat(what, prefix), [&](const std::string& key, const Timer&) {
      subgroups.insert(key.substr(what.size() + prefix.size()));
    });
  }
  cluster::Group gone{group_key};
  if (group == nullptr) group = &gone;
  const cluster::Shape* last_shape = nullptr;
  for (Pod* pod : group->members) {
    if (std::exchange(last_shape, pod->shape.get()) != pod->shape.get()) subgroups.emplace(SubgroupOf(*pod));
    if (pod->queue == fb::QueueName::Unschedulable && (pod->entry->wake_on & cluster::kGroupChanged) != 0) {
      lifecycle_.Wake(*pod);
    }
  }
  // Children first: each must see its own members before a parent offers their binds.
  for (auto subgroup = subgroups.rbegin(); subgroup != subgroups.rend(); ++subgroup) ReviewSubgroup(*group, *subgroup);
}

void Gangs::ReviewSubgroup(cluster::Group& group, const std::string& subgroup) {
  const std::string key = Gang::KeyOf(group, subgroup);
  const std::string forming_key = Cat(kForming, key);
  const std::string started_key = Cat(kStarted, key);
  const StoredObject* object = group.members.empty() ? nullptr : FindPodGroup(state_.cluster.catalog(), group);
  const auto rules = object == nullptr ? std::nullopt : cluster::RulesOf(object->body<fb::PodGroup>(), subgroup);
  const int minimum = rules ? rules->min_member : 0;
  const gang::Census census(group, subgroup);
  const std::vector<Pod*> members = MembersWithin(group, subgroup);
  const bool is_short = IsShort(state_, group, rules, census);

  bool started = state_.timers.Find(started_key) != nullptr;
  const Timer* earlier = state_.timers.Find(forming_key);
  const bool reprieved = earlier != nullptr && earlier->count == kHadStarted && census.bound > 0;
  if (started && census.placed == 0) {
    journal_.DeleteTimer(started_key);
    journal_.PutTimer(forming_key, {.count = kHadStarted});
    started = false;
  } else if (!started && rules && (reprieved || IsBoundAtMinimum(group, *rules, census))) {
    journal_.PutTimer(started_key, {});
    started = true;
  }

  const auto any_own = [&](auto test) {
    return std::ranges::any_of(members, [&](const Pod* pod) { return test(*pod) && SubgroupOf(*pod) == subgroup; });
  };
  const bool has_unoffered = any_own([](const Pod& pod) { return pod.assumed != nullptr && pod.bind_effect == 0; });
  const Timer* forming = state_.timers.Find(forming_key);
  // It outlasts the evictions that break the gang, since the host may refuse them.
  if (started || !rules || !any_own([](const Pod& pod) { return pod.node != nullptr || pod.nominated != nullptr; })) {
    journal_.DeleteTimer(forming_key);
  } else if (forming != nullptr || has_unoffered) {
    const bool timed = is_short && any_own([](const Pod& pod) {
                         return pod.nominated != nullptr || (pod.node != nullptr && !pod.terminating());
                       });
    if (timed && (forming == nullptr || !forming->due_ms)) {
      journal_.PutTimer(forming_key, {state_.header.hold_clock_ms + TimeoutOf(*members.front())});
    } else if (forming == nullptr || (has_unoffered && forming->count == kHadStarted)) {
      journal_.PutTimer(forming_key, {});
    }
  }
  if (!is_short || census.members == census.placed) {
    if (state_.timers.Find(Cat(kCollecting, key)) != nullptr) Fire(Cat(kCollecting, key));
    journal_.DeleteTimer(Cat(kWaiting, key));
  }

  std::vector<Pod*> unoffered;
  for (Pod* pod : members) {
    if (pod->assumed != nullptr && pod->bind_effect == 0) unoffered.push_back(pod);
    if (!pod->pending()) continue;
    if (!rules && pod->nomination_cause == fb::NominationCause::Gang) journal_.ClearNomination(*pod);
    // One that last failed alone is part of a gang again.
    if (is_short && !started && pod->queue && pod->entry != nullptr && pod->entry->attempts > 0) lifecycle_.Wake(*pod);
    cluster::QueueEntry entry = Lifecycle::EntryOf(*pod);
    if (SubgroupOf(*pod) == subgroup && std::exchange(entry.ahead, started && is_short) != entry.ahead) {
      journal_.PutQueueEntry(*pod, entry);
    }
  }
  if (!has_unoffered) return;
  const int beyond_minimum = census.placed + census.credited - minimum;
  if (started || (beyond_minimum >= std::ssize(unoffered) && !HasRoles(rules))) {
    for (Pod* pod : unoffered) {
      if (SubgroupOf(*pod) == subgroup) lifecycle_.Advance({&pod, 1});
    }
  } else if (!is_short) {
    OfferTogether(state_, lifecycle_, std::move(unoffered), subgroup, beyond_minimum);
  }
}

void Gangs::Break(cluster::Group& group, std::string_view subgroup) {
  for (Pod* pod : MembersWithin(group, subgroup)) {
    if (SubgroupOf(*pod) != subgroup) continue;
    if (pod->node != nullptr) {
      lifecycle_.Evict(*pod, fb::EvictReason::GangBroken);
    } else if (pod->nominated != nullptr) {
      journal_.ClearNomination(*pod);
      lifecycle_.Wake(*pod);
    }
  }
}

void Gangs::Fire(const std::string& key) {
  const std::string gang_key = key.substr(key.find('/') + 1);
  const std::string subgroup = gang_key.substr(gang_key.rfind('/') + 1);
  cluster::Group* group = state_.cluster.FindGroup(gang_key.substr(0, gang_key.rfind('/')));
  const std::vector<Pod*> members = group == nullptr ? std::vector<Pod*>() : MembersWithin(*group, subgroup);
  journal_.DeleteTimer(key);

  if (key.starts_with(kCollecting)) {
    for (Pod* pod : members) {
      if (pod->nomination_cause == fb::NominationCause::Starvation) journal_.ClearNomination(*pod);
    }
    if (!members.empty()) journal_.PutTimer(Cat(kWaiting, gang_key), {state_.header.hold_clock_ms + kStarvationMs});
    // It is the next starving gang's turn.
    state_.timers.ForEach(kWaiting, [&](const std::string& other, const Timer& timer) {
      if (!timer.due_ms)
        state_.changes.groups.insert(other.substr(kWaiting.size(), other.rfind('/') - kWaiting.size()));
    });
  } else if (members.empty()) {
    return;
  } else if (key.starts_with(kWaiting)) {
    journal_.PutTimer(key, {});
    state_.changes.groups.insert(group->key);
  } else {
    const StoredObject* object = FindPodGroup(state_.cluster.catalog(), *group);
    const auto rules = object == nullptr ? std::nullopt : cluster::RulesOf(object->body<fb::PodGroup>(), subgroup);
    // If it is not short, its binds are only slow.
    if (IsShort(state_, *group, rules, {*group, subgroup})) Break(*group, subgroup);
    journal_.PutTimer(key, {});
    state_.changes.groups.insert(group->key);
  }
}

}  // namespace berth::core
