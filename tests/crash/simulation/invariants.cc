#include "tests/crash/simulation/invariants.h"

#include <algorithm>
#include <functional>
#include <span>

#include "tests/crash/simulation/basics.h"

namespace berth::test {
namespace {

using Pods = std::vector<const SeenPod*>;
using PodTest = std::function<bool(const SeenPod&)>;

Pods Select(const Sight& sight, const PodTest& wanted) {
  Pods pods;
  for (const auto& [uid, pod] : sight.pods) {
    if (wanted(pod)) pods.push_back(&pod);
  }
  return pods;
}

Pods On(const Sight& sight, const std::string& node) {
  return Select(sight, [&](const SeenPod& pod) { return pod.holds_room() && pod.node == node; });
}

// Why the pod cannot be on the node beside `others`, or empty.
std::string Objection(const SeenPod& pod, const SeenNode& node, const Pods& others) {
  const Demands& own = *pod.demands;
  if (node.closed && !own.tolerates) return "the node is cordoned or tainted";
  if (!own.zone.empty() && own.zone != node.zone) return "the node is in another zone";
  if (!own.only_node.empty() && own.only_node != node.name) return "its workload names another node";
  int64_t cpus = own.cpus;
  int64_t gpus = own.gpus;
  int64_t count = 1;
  for (const SeenPod* other : others) {
    if (other == &pod) continue;
    const Demands& theirs = *other->demands;
    if (own.host_port != 0 && own.host_port == theirs.host_port) return "its port is taken by " + other->pod.name;
    const auto shuns = [](const Demands& a, const Demands& b) { return !b.app.empty() && a.apart_from == b.app; };
    if (shuns(own, theirs) || shuns(theirs, own)) return "it must be apart from " + other->pod.name;
    cpus += theirs.cpus;
    gpus += theirs.gpus;
    ++count;
  }
  const bool over = (own.cpus > 0 && cpus > node.cpus) || (own.gpus > 0 && gpus > node.gpus) || count > node.pods;
  return over ? "the node is overcommitted" : "";
}

// Whether the members that `counts`, with those that have succeeded, reach every minimum.
bool ReachesMinimum(const Sight& sight, const std::string& path, const PodTest& counts) {
  const SeenGroup& group = sight.groups.at(path);
  const Pods members = Select(sight, [&](const SeenPod& pod) {
    return pod.Within(path) && (counts(pod) || pod.state == PodState::kSucceeded);
  });
  return std::ssize(members) >= group.minimum && std::ranges::all_of(group.role_minimums, [&](const auto& role) {
           return std::ranges::count_if(
                      members, [&](const SeenPod* pod) { return pod->demands->role == role.first; }) >= role.second;
         });
}

bool Lives(const SeenPod& pod) { return pod.holds_room() && !pod.leaving; }

// Until all of a gang's placed and nominated members are bound, each has the priority of the highest.
int32_t DefendedPriority(const Sight& sight, const SeenPod& pod) {
  const std::string root = pod.group.substr(0, pod.group.find('.'));
  const Pods members = Select(sight, [&](const SeenPod& other) {
    return !root.empty() && other.Within(root) && (other.holds_room() || !other.nominated_node.empty());
  });
  if (std::ranges::all_of(members, &SeenPod::bound)) return pod.priority;
  return std::ranges::max(members, {}, &SeenPod::priority)->priority;
}

Pods RunningWith(const Sight& sight, const std::string& claim) {
  return Select(sight, [&](const SeenPod& pod) {
    return std::ranges::count(pod.demands->claims, claim) > 0 && sight.MayBeRunning(pod);
  });
}

// Tries every way to seat `missing` of the members.
bool CanSeat(const Sight& sight, std::span<const SeenPod* const> members, int64_t missing,
             std::map<std::string, Pods>& residents) {
  if (missing <= 0) return true;
  if (std::ssize(members) < missing) return false;
  for (auto& [name, others] : residents) {
    if (!Objection(*members.front(), sight.nodes.at(name), others).empty()) continue;
    others.push_back(members.front());
    const bool seated = CanSeat(sight, members.subspan(1), missing - 1, residents);
    others.pop_back();
    if (seated) return true;
  }
  return CanSeat(sight, members.subspan(1), missing, residents);
}

// The nodes that nobody is nominated for, with their pods.
std::map<std::string, Pods> UncontestedNodes(const Sight& sight) {
  std::map<std::string, Pods> residents;
  for (const auto& [name, node] : sight.nodes) residents[name] = On(sight, name);
  for (const auto& [uid, pod] : sight.pods) residents.erase(pod.nominated_node);
  return residents;
}

}  // namespace

void Invariants::Observe(const Scheduler& scheduler, const Cause& cause) {
  was_ = std::exchange(now_, Look(scheduler, now_, cause.step));
  deleted_.insert(cause.deleted);
  for (const auto& [uid, before] : was_.pods) {
    const SeenPod* pod = now_.FindPod(uid);
    Require(
        !before.bound() || cause.ended.contains(uid) || (pod != nullptr && pod->bound() && pod->node == before.node),
        before.pod.name, " was bound, and lost its room without the host's word");
  }
  for (const auto& [uid, pod] : now_.pods) {
    CheckPod(pod);
    const SeenPod* before = was_.FindPod(uid);
    Require(before != nullptr || !pod.bound() || !pod.demands->has_owner, pod.pod.name, " was born bound");
    if (before != nullptr && was_.MayBeRunning(*before) && now_.MayBeRunning(pod)) CheckStorageInUse(pod);
    if (pod.assumed() && (before == nullptr || !before->assumed() || before->node != pod.node)) {
      Require(cause.step, pod.pod.name, " was placed outside a step");
      CheckPlacement(pod);
    }
  }
  CheckUsage();
  CheckVolumes();
  devices_.Observe(scheduler, now_);
  FollowGangs();
  CheckEffects(cause);
}

void Invariants::CheckPod(const SeenPod& pod) const {
  const std::string& name = pod.pod.name;
  Require(!pod.holds_room() || !pod.node.empty(), name, " holds room on no node");
  Require(!pod.assumed() || now_.nodes.contains(pod.node), name, " is assumed on a node that is gone");
  Require(pod.nominated_node.empty() || (pod.pending() && now_.nodes.contains(pod.nominated_node)), name,
          " has an orphan nomination");
  const bool may_wait = !pod.group.empty() || !pod.demands->claims.empty();
  Require(pod.state != PodState::kAssumed || may_wait || now_.FindEffect(EffectType::kBind, pod.uid) != nullptr, name,
          " is assumed and has no bind");
}

void Invariants::CheckUsage() const {
  for (const auto& [name, node] : now_.nodes) {
    std::map<std::string, int64_t> sums = {{"cpu", 0}, {"example.com/gpu", 0}, {"pods", 0}};
    for (const SeenPod* pod : On(now_, name)) {
      sums["cpu"] += pod->demands->cpus * 1000;
      sums["example.com/gpu"] += pod->demands->gpus;
      ++sums["pods"];
    }
    for (const auto& [resource, sum] : sums) {
      const auto found = node.usage.resources.find(resource);
      const int64_t requested = found == node.usage.resources.end() ? 0 : found->second.requested;
      Require(requested == sum, name, " counts ", requested, " of ", resource, ", and its pods ask for ", sum);
    }
  }
}

void Invariants::CheckVolumes() const {
  std::map<std::string, std::string> claim_of;
  std::map<std::string, std::string> volume_of;
  const auto pair = [&](const std::string& claim, const std::string& volume) {
    Require(claim_of.emplace(volume, claim).first->second == claim, "volume ", volume, " is given to two claims");
    Require(volume_of.emplace(claim, volume).first->second == volume, "claim ", claim, " is given two volumes");
  };
  for (const auto& [name, claim] : now_.claims) {
    if (claim.volume.empty()) continue;
    pair(name, claim.volume);
    const auto volume = now_.volumes.find(claim.volume);
    Require(volume == now_.volumes.end() || volume->second.claim == name, claim.volume, " does not name claim ", name);
  }
  for (const auto& [id, effect] : now_.effects) {
    for (const auto& [claim, volume] : effect.volumes) {
      pair(claim, volume);
      Require(now_.claims.contains(claim) && now_.volumes.contains(volume), "bind ", id, " names storage that is gone");
    }
  }
}

void Invariants::CheckStorageInUse(const SeenPod& pod) const {
  for (const std::string& claim : pod.demands->claims) {
    if (!was_.claims.contains(claim)) continue;
    Require(now_.claims.contains(claim) && now_.claims.at(claim).uid == was_.claims.at(claim).uid, "claim ", claim,
            " was removed under ", pod.pod.name);
    const std::string name = was_.VolumeOf(*was_.FindPod(pod.uid), claim);
    if (!was_.volumes.contains(name)) continue;
    const auto volume = now_.volumes.find(name);
    Require(volume != now_.volumes.end() && volume->second.uid == was_.volumes.at(name).uid, "volume ", name,
            " was removed under ", pod.pod.name);
    const std::string& owner = volume->second.claim;
    Require(now_.VolumeOf(pod, claim) == name && !volume->second.released && (owner.empty() || owner == claim),
            "volume ", name, " was taken from ", pod.pod.name);
  }
}

void Invariants::CheckDeprovision(const Effect& deprovision) const {
  const auto volume = now_.volumes.find(deprovision.volume);
  Require(deprovisions_, "effect ", deprovision.id, " is a deprovision, which the host has not asked for");
  Require(volume != now_.volumes.end() && volume->second.released && volume->second.disposable, "effect ",
          deprovision.id, " would destroy ", deprovision.volume, ", which is not released for deletion");
}

void Invariants::CheckPlacement(const SeenPod& pod) const {
  const std::string& name = pod.pod.name;
  Pods others = On(now_, pod.node);
  std::string objection = Objection(pod, now_.nodes.at(pod.node), others);
  Require(objection.empty(), name, " was put on ", pod.node, ", but ", objection);
  if (const auto limit = now_.queue_limits.find(pod.demands->queue); limit != now_.queue_limits.end()) {
    int64_t cpus = 0;
    for (const auto& [uid, other] : now_.pods)
      cpus += other.holds_room() && other.demands->queue == limit->first ? other.demands->cpus : 0;
    Require(cpus <= limit->second, name, " took queue ", limit->first, " past its limit");
  }

  const std::string root = pod.group.substr(0, pod.group.find('.'));
  // A more important member of its gang may have come after it, and need not respect the same nominations.
  std::erase_if(others, [&](const SeenPod* other) {
    const SeenPod* before = was_.FindPod(other->uid);
    return other->priority > pod.priority && (before == nullptr || !before->holds_room() || before->node != pod.node);
  });
  for (const auto& [uid, other] : now_.pods) {
    const SeenPod* before = was_.FindPod(uid);
    const bool kept = before != nullptr && before->nominated_node == pod.node && other.nominated_node == pod.node;
    if (!kept || (!root.empty() && other.Within(root))) continue;
    if (std::min(DefendedPriority(was_, *before), DefendedPriority(now_, other)) >= pod.priority) {
      others.push_back(&other);
    }
  }
  objection = Objection(pod, now_.nodes.at(pod.node), others);
  Require(objection.empty(), name, " took room on ", pod.node, " that a nomination holds: ", objection);

  for (const std::string& claim : pod.demands->claims) {
    Require(now_.claims.contains(claim), name, " was placed without its claim ", claim);
    const Pods users = Select(now_, [&](const SeenPod& other) {
      return other.holds_room() && std::ranges::count(other.demands->claims, claim) > 0;
    });
    // Pods without a workload are placed as kube-scheduler would, unless the volume is on a node that is down.
    for (const SeenPod* other : users) {
      const auto node = now_.nodes.find(other->node);
      const bool down = node != now_.nodes.end() && (node->second.usage.unreachable || node->second.usage.not_ready);
      Require(other->node == pod.node || !(down || pod.demands->has_owner || other->demands->has_owner), name,
              " would use claim ", claim, " on a second node");
    }
    Require(!now_.claims.at(claim).for_one_pod || users.size() == 1, name, " shares the ReadWriteOncePod claim ",
            claim);
  }

  if (pod.group.empty()) return;
  if (started_.contains(pod.group)) return;
  Require(now_.groups.contains(pod.group), name, " was placed without its PodGroup");
  Require(ReachesMinimum(now_, pod.group, Lives), name, " was placed without the rest of its gang");
  if (!now_.groups.at(pod.group).in_one_zone || redefined_.contains(pod.group)) return;
  for (const auto& [uid, other] : now_.pods) {
    const SeenPod* before = was_.FindPod(uid);
    if (other.group != pod.group || !other.assumed() || (before != nullptr && before->assumed())) continue;
    Require(now_.nodes.at(other.node).zone == now_.nodes.at(pod.node).zone, pod.group, " was spread over two zones");
  }
}

void Invariants::CheckEffects(const Cause& cause) {
  std::set<std::pair<EffectType, std::string>> subjects;
  for (auto [id, effect] : now_.effects) {
    const bool provision = effect.type == EffectType::kProvision;
    const bool deprovision = effect.type == EffectType::kDeprovision;
    const std::string& subject = provision ? effect.claim.name : deprovision ? effect.volume : effect.uid;
    Require(subjects.emplace(effect.type, subject).second, "effect ", id, " is the second of its kind for its subject");
    if (deprovision) CheckDeprovision(effect);
    Require(!provision || now_.claims.contains(effect.claim.name), "effect ", id, " is for a claim that is gone");
    const SeenPod* pod = now_.FindPod(effect.uid);
    Require(((provision || deprovision) && effect.uid.empty()) ||
                (pod != nullptr && pod->node == effect.node &&
                 (effect.type == EffectType::kEvict || effect.type == EffectType::kResize
                      ? pod->bound() || !pod->holds_room()
                      : pod->assumed())),
            "effect ", id, " does not suit its pod");

    effect.sent = false;
    const auto [first, is_new] = every_effect_.emplace(id, Describe(effect));
    Require(is_new || was_.effects.contains(id), "effect ", id, " has opened again");
    Require(first->second == Describe(effect), "effect ", id, " was ", first->second, ", and is ", Describe(effect));
    if (is_new && effect.type == EffectType::kBind) CheckNewBind(effect);
    if (is_new && effect.type == EffectType::kEvict) CheckNewEviction(effect);
  }
  for (const auto& [id, effect] : was_.effects) {
    const bool may_expire = binds_expire_ && effect.sent;
    Require(!cause.step || effect.type != EffectType::kBind || may_expire || now_.effects.contains(id),
            "time alone withdrew bind ", id);
  }
}

void Invariants::CheckNewBind(const Effect& bind) const {
  const SeenPod& pod = *now_.FindPod(bind.uid);
  for (const std::string& claim : pod.demands->claims) {
    Require(now_.claims.contains(claim), "bind ", bind.id, " was offered without claim ", claim);
    const auto volume = now_.volumes.find(now_.VolumeOf(pod, claim));
    Require(volume != now_.volumes.end(), "bind ", bind.id, " was offered before claim ", claim, " had a volume");
    Require(volume->second.node.empty() || volume->second.node == bind.node, "bind ", bind.id, " cannot reach ",
            volume->first);
  }
  if (!now_.groups.contains(pod.group) || started_.contains(pod.group)) return;
  const auto offered = [&](const SeenPod& member) {
    return Lives(member) && (member.bound() || now_.FindEffect(EffectType::kBind, member.uid) != nullptr);
  };
  Require(ReachesMinimum(now_, pod.group, offered), "bind ", bind.id, " was offered without the rest of its gang");
}

void Invariants::CheckNewEviction(const Effect& evict) const {
  const SeenPod& victim = *now_.FindPod(evict.uid);
  const SeenPod* before = was_.FindPod(evict.uid);
  // Otherwise it was decided earlier, and waited for the victim's bind.
  if (before == nullptr || before->state != PodState::kBound) return;
  if (evict.reason == EvictReason::kPreempted) {
    const auto preempts = [&](const SeenPod& pod) {
      const bool reclaims = !pod.demands->queue.empty() && !victim.demands->queue.empty();
      return !pod.nominated_node.empty() && (reclaims || pod.priority > victim.priority);
    };
    Require(!Select(now_, preempts).empty(), victim.pod.name, " is preempted for nobody");
  } else if ((evict.reason == EvictReason::kDrained || evict.reason == EvictReason::kRequested ||
              evict.reason == EvictReason::kMoved) &&
             !deleted_.contains(victim.uid) && now_.budgets.contains(victim.demands->app)) {
    const Pods healthy = Select(now_, [&](const SeenPod& pod) {
      return pod.state == PodState::kBound && pod.demands->app == victim.demands->app;
    });
    Require(std::ssize(healthy) >= now_.budgets.at(victim.demands->app), "evicting ", victim.pod.name,
            " breaks its budget");
  }
}

void Invariants::FollowGangs() {
  const auto has_died = [&](const std::string& path) {
    return Select(now_, [&](const SeenPod& pod) { return pod.Within(path) && Lives(pod); }).empty();
  };
  // A member may be asked to go in the very commit that starts its gang.
  const auto has_run = [&](const SeenPod& pod) {
    return pod.bound() && (was_.FindPod(pod.uid) == nullptr || !was_.FindPod(pod.uid)->leaving || !pod.leaving);
  };
  for (const auto& [path, group] : now_.groups) {
    const auto before = was_.groups.find(path);
    if (before == was_.groups.end() || before->second != group) redefined_.insert(path);
    const bool any_runs = !Select(now_, [&](const SeenPod& pod) { return pod.Within(path) && has_run(pod); }).empty();
    if (any_runs && ReachesMinimum(now_, path, has_run)) started_.insert(path);
  }
  std::erase_if(dying_, [&](const std::string& path) {
    const Pods holders = Select(now_, [&](const SeenPod& pod) { return pod.Within(path) && pod.holds_room(); });
    if (std::ranges::count(holders, PodState::kBound, &SeenPod::state) > 0) started_.insert(path);
    return holders.empty() || !has_died(path);
  });
  std::ranges::copy_if(started_, std::inserter(dying_, dying_.end()), has_died);
  std::erase_if(started_, has_died);
  std::erase_if(redefined_, has_died);
}

void Invariants::CheckNothingCouldMove(const Scheduler& scheduler) const {
  std::map<std::string, Pods> residents = UncontestedNodes(now_);
  for (const auto& [uid, pod] : now_.pods) {
    Require(pod.state != PodState::kActive, pod.pod.name, " is still active");
    if (pod.state != PodState::kUnschedulable) continue;
    const SeenPod* alone = &pod;
    Require(!pod.demands->plain || !pod.group.empty() || !CanSeat(now_, {&alone, 1}, 1, residents), pod.pod.name,
            " fits, and sleeps: ", pod.message);
    // Where this model ends, a fresh attempt says whether the pod should have been woken.
    const Explanation explanation = Must(scheduler.Explain(pod.pod));
    const bool gang_backs_off =
        !pod.group.empty() && !Select(now_, [&](const SeenPod& other) {
                                 return other.Within(pod.group) && other.state == PodState::kBackoff;
                               }).empty();
    Require(explanation.node.empty() || gang_backs_off, pod.pod.name, " would go to ", explanation.node,
            ", and sleeps: ", pod.message);
  }
}

void Invariants::CheckNoGangCouldFit() const {
  std::map<std::string, Pods> residents = UncontestedNodes(now_);
  for (const auto& entry : now_.groups) {
    const auto& [path, group] = entry;
    if (group.nested || group.in_one_zone || !group.role_minimums.empty()) continue;
    const Pods waiting = Select(now_, [&](const SeenPod& pod) {
      return pod.group == entry.first && pod.state == PodState::kUnschedulable && pod.demands->plain;
    });
    const Pods placed = Select(now_, [&](const SeenPod& pod) { return pod.group == entry.first && Lives(pod); });
    const int64_t missing = std::max<int64_t>(group.minimum - std::ssize(placed), 1);
    Require(!CanSeat(now_, waiting, missing, residents), "gang ", path, " fits, and sleeps");
  }
}

void Invariants::CheckStorageAtRest() const {
  for (const auto& [name, claim] : now_.claims) {
    Require(!claim.terminating || !RunningWith(now_, name).empty(), "claim ", name, " is terminating for ever");
  }
  for (const auto& [name, volume] : now_.volumes) {
    Require(!deprovisions_ || !volume.released || !volume.disposable, "volume ", name, " is never deprovisioned");
  }
}

void Invariants::CheckAtRest() const {
  std::set<std::string> collectors;
  for (const auto& [uid, pod] : now_.pods) {
    const std::string& name = pod.pod.name;
    Require(!pod.assumed() && pod.state != PodState::kTerminating && pod.state != PodState::kBackoff, name, " is ",
            NameOf(pod.state), " for ever: ", pod.message);
    // One starving gang may be collecting room too.
    if (!pod.nominated_node.empty() && !pod.collects()) collectors.insert(pod.group.substr(0, pod.group.find('.')));
    Require(!collectors.contains("") && collectors.size() <= 1, name, " is nominated for ever");
    if (!pod.bound() || !now_.groups.contains(pod.group) || redefined_.contains(pod.group)) continue;
    Require(started_.contains(pod.group), name, " holds room for ever, for a gang that never started");
  }
  CheckNoGangCouldFit();
  CheckStorageAtRest();
}

}  // namespace berth::test
