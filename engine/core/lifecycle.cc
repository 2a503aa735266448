#include "engine/core/lifecycle.h"

#include "engine/core/claims.h"
#include "engine/core/workload_controller.h"

namespace berth::core {
namespace {

using framework::GuardVerdict;
using framework::HostPlugin;

// How long a pod prefers other nodes to one that refused it.
constexpr int64_t kAvoidMs = 60'000;
// Far enough off to be never, and near enough to be added to a clock.
constexpr int64_t kLongestWaitMs = int64_t{1} << 50;

bool Passes(const Verdict& verdict) {
  return verdict.code == Verdict::Code::kOk || verdict.code == Verdict::Code::kSkip;
}

// None for a pod that a change of configuration has left without a profile.
std::span<HostPlugin* const> PluginsAt(const State& state, const Pod& pod,
                                       std::vector<HostPlugin*> framework::Profile::*point) {
  const framework::Profile* profile = state.framework.ProfileOf(*pod.shape);
  return profile == nullptr ? std::span<HostPlugin* const>() : profile->*point;
}

}  // namespace

cluster::QueueEntry Lifecycle::EntryOf(const Pod& pod) {
  return pod.entry != nullptr ? *pod.entry : cluster::QueueEntry{.sequence = pod.arrival};
}

cluster::QueueEntry Lifecycle::AfterAttempt(const Pod& pod, std::string message) {
  cluster::QueueEntry entry = EntryOf(pod);
  entry.message = std::move(message);
  entry.attempts += entry.attempts < UINT32_MAX ? 1 : 0;
  // Gangs keep their places, so that of two that want the same room the older gets it.
  if (pod.group == nullptr) entry.sequence = ++state_.header.sequence;
  entry.backoff_until_ms =
      state_.header.retry_clock_ms + queue::BackoffMs(entry.attempts, state_.initial_backoff_ms, state_.max_backoff_ms);
  return entry;
}

void Lifecycle::Park(Pod& pod, std::string message, cluster::Events wake_on, int64_t delay_ms) {
  if (pod.entry == nullptr || pod.entry->message != message) journal_.AddHistory(pod, "unschedulable", {}, message);
  cluster::QueueEntry entry = AfterAttempt(pod, std::move(message));
  entry.queue = fb::QueueName::Unschedulable;
  entry.wake_on = wake_on;
  entry.errored = delay_ms > 0;
  if (pod.group != nullptr) entry.backoff_until_ms = state_.header.retry_clock_ms + delay_ms;
  journal_.PutQueueEntry(pod, entry);
}

void Lifecycle::Hold(Pod& pod, std::string message, cluster::Events wake_on) {
  cluster::QueueEntry entry = EntryOf(pod);
  if (pod.queue == fb::QueueName::Unschedulable && entry.message == message && entry.wake_on == wake_on) return;
  entry.queue = fb::QueueName::Unschedulable;
  entry.message = std::move(message);
  entry.wake_on = wake_on;
  journal_.PutQueueEntry(pod, entry);
}

void Lifecycle::BackOff(Pod& pod, std::string message, std::string_view refused_node) {
  cluster::QueueEntry entry = AfterAttempt(pod, std::move(message));
  entry.queue = fb::QueueName::Backoff;
  entry.errored = true;
  // With no backoff configured, a pod that always fails would be tried for ever within one step.
  entry.backoff_until_ms = std::max(entry.backoff_until_ms, state_.header.retry_clock_ms + 1);
  if (!refused_node.empty()) {
    entry.refusal = entry.message;
    entry.refused_node = refused_node;
    entry.avoid_until_ms = state_.header.retry_clock_ms + kAvoidMs;
  }
  journal_.PutQueueEntry(pod, entry);
}

void Lifecycle::Wake(Pod& pod) {
  if (pod.entry == nullptr || pod.entry->queue != fb::QueueName::Unschedulable) return;
  cluster::QueueEntry entry = *pod.entry;
  entry.queue = fb::QueueName::Backoff;
  journal_.PutQueueEntry(pod, entry);
  ++metrics_.pods_woken;
}

void Lifecycle::Nominate(Pod& pod, NodeInfo& node, fb::NominationCause cause) {
  if (pod.nominated != &node)
    journal_.AddHistory(pod, "nominated", node.name.text(), fb::EnumNameNominationCause(cause));
  journal_.PutNomination(pod, node.name, cause);
  if (cause != fb::NominationCause::Preemption) return;
  std::vector<Pod*> others = node.nominated;
  std::ranges::sort(others, cluster::ByArrival());
  for (Pod* other : others) {
    if (other->priority() >= pod.priority() || (other->group != nullptr && other->group == pod.group)) continue;
    journal_.ClearNomination(*other);
    Wake(*other);
  }
}

std::optional<framework::Hold> Lifecycle::ReserveAndPermit(const gang::Seat& seat,
                                                           std::vector<cluster::Assumed::Wait>& waits) {
  const PodView view(state_.cluster, *seat.pod);
  const std::string_view node = seat.node->name.text();
  const auto objection = [](std::string_view point, const HostPlugin& plugin, const Verdict& verdict) {
    return framework::Hold{framework::PluginError(point, plugin.traits().name, verdict.reason), plugin.traits().wake_on,
                           verdict.code == Verdict::Code::kError || verdict.code == Verdict::Code::kWait};
  };
  for (const HostPlugin* plugin : PluginsAt(state_, *seat.pod, &framework::Profile::reserve)) {
    const Verdict verdict = GuardVerdict([&] { return plugin->host().Reserve(view, node); });
    if (!Passes(verdict)) return objection("Reserve", *plugin, verdict);
  }
  for (const HostPlugin* plugin : PluginsAt(state_, *seat.pod, &framework::Profile::permit)) {
    const Verdict verdict = GuardVerdict([&] { return plugin->host().Permit(view, node); });
    if (verdict.code == Verdict::Code::kWait) {
      const int64_t timeout_ms = std::clamp<int64_t>(verdict.timeout.count(), 1, kLongestWaitMs);
      waits.push_back({plugin->traits().name, state_.header.hold_clock_ms + timeout_ms});
    } else if (!Passes(verdict)) {
      return objection("Permit", *plugin, verdict);
    }
  }
  return std::nullopt;
}

void Lifecycle::Unreserve(const Pod& pod, std::string_view node) {
  const auto plugins = PluginsAt(state_, pod, &framework::Profile::reserve);
  for (auto plugin = plugins.rbegin(); plugin != plugins.rend(); ++plugin) {
    framework::Guard([&] { (*plugin)->host().Unreserve(PodView(state_.cluster, pod), node); },
                     [](const std::string&) {});
  }
}

void Lifecycle::ReserveAgain(Pod& pod) {
  // The host may have acted on the bind already, so an objection comes too late.
  for (const HostPlugin* plugin : PluginsAt(state_, pod, &framework::Profile::reserve)) {
    GuardVerdict([&] { return plugin->host().Reserve(PodView(state_.cluster, pod), pod.assumed->node.text()); });
  }
}

std::optional<framework::Hold> Lifecycle::Assume(std::span<const gang::Seat> seats) {
  absl::InlinedVector<std::vector<cluster::Assumed::Wait>, 1> waits(seats.size());
  for (size_t i = 0; i < seats.size(); ++i) {
    std::optional<framework::Hold> objection = ReserveAndPermit(seats[i], waits[i]);
    if (!objection) continue;
    for (size_t j = i + 1; j-- > 0;) Unreserve(*seats[j].pod, seats[j].node->name.text());
    return objection;
  }
  for (size_t i = 0; i < seats.size(); ++i) {
    Pod& pod = *seats[i].pod;
    journal_.PutAssumed(pod, {seats[i].node->name, seats[i].volumes, std::move(waits[i])});
    journal_.ClearNomination(pod);
    journal_.AddHistory(pod, "assumed", seats[i].node->name.text());
  }
  // A group's members, even one that is placed alone, go on when the group is reviewed.
  if (seats.size() == 1 && seats[0].pod->group == nullptr) Advance({&seats[0].pod, 1});
  return std::nullopt;
}

bool Lifecycle::RequestVolumes(Pod& pod) {
  bool has_all = true;
  for (const cluster::VolumeMatch& match : pod.assumed->volumes) {
    if (!match.volume.empty()) continue;
    const volumes::Claim* claim = state_.volumes.FindClaim(Cat(pod.namespace_name(), "/", match.claim));
    if (claim != nullptr && state_.volumes.IsBound(*claim) && state_.volumes.FindVolume(claim->volume_name())) continue;
    has_all = false;
    if (claim == nullptr || state_.volumes.IsBound(*claim) || state_.effects.ProvisionOf(claim->key) != 0) continue;
    journal_.AddEffect({.type = fb::EffectType::Provision,
                        .pod = &pod,
                        .node = pod.assumed->node,
                        .claim = state_.cluster.symbols().Intern(claim->key)});
    journal_.AddHistory(pod, "provisioning", pod.assumed->node.text(), match.claim);
  }
  return has_all;
}

void Lifecycle::Advance(std::span<Pod* const> pods) {
  if (std::ranges::any_of(pods, [](const Pod* pod) { return !pod->assumed->waits.empty(); })) return;
  bool ready = true;
  for (Pod* pod : pods) ready &= RequestVolumes(*pod);
  if (!ready) return;

  for (const Pod* pod : pods) {
    for (const HostPlugin* plugin : PluginsAt(state_, *pod, &framework::Profile::pre_bind)) {
      const Verdict verdict = GuardVerdict(
          [&] { return plugin->host().PreBind(PodView(state_.cluster, *pod), pod->assumed->node.text()); });
      if (Passes(verdict)) continue;
      const std::string why = framework::PluginError("PreBind", plugin->traits().name, verdict.reason);
      for (Pod* each : pods) Refuse(*each, "rejected", why);
      return;
    }
  }
  for (Pod* pod : pods) {
    OpenEffect bind{.pod = pod, .node = pod->assumed->node};
    std::ranges::copy_if(pod->assumed->volumes, std::back_inserter(bind.volumes),
                         [](const cluster::VolumeMatch& match) { return !match.volume.empty(); });
    journal_.AddEffect(std::move(bind));
  }
}

void Lifecycle::WithdrawProvisions(const Pod& pod) {
  for (const cluster::VolumeMatch& match : pod.assumed->volumes) {
    const EffectId id = state_.effects.ProvisionOf(Cat(pod.namespace_name(), "/", match.claim));
    if (id != 0 && state_.effects.Find(id)->pod == &pod) journal_.DeleteEffect(id);
  }
}

void Lifecycle::Confirm(Pod& pod) {
  for (const cluster::VolumeMatch& match : pod.assumed->volumes) {
    BindClaim(state_, journal_, Cat(pod.namespace_name(), "/", match.claim), match.volume);
  }
  WithdrawProvisions(pod);
  journal_.DeleteEffect(pod.bind_effect);
  journal_.AddHistory(pod, "bound", pod.assumed->node.text());
  if (!pod.applied_node) journal_.PutBinding(pod, pod.assumed->node);
  journal_.Delete(Family::kAssumed, pod.key);
  if (pod.entry != nullptr) journal_.Delete(Family::kQueue, pod.key);
  if (!PluginsAt(state_, pod, &framework::Profile::post_bind).empty()) newly_bound_.push_back(pod.key);
}

void Lifecycle::AfterCommit() {
  for (const std::string& key : std::exchange(newly_bound_, {})) {
    const Pod* pod = state_.cluster.FindPod(key);
    if (pod == nullptr || !pod->bound()) continue;
    for (const HostPlugin* plugin : PluginsAt(state_, *pod, &framework::Profile::post_bind)) {
      framework::Guard([&] { plugin->host().PostBind(PodView(state_.cluster, *pod), pod->assigned_node().text()); },
                       [](const std::string&) {});
    }
  }
}

void Lifecycle::Release(Pod& pod, std::string_view event, std::string_view why) {
  const Symbol node = pod.assumed->node;
  WithdrawProvisions(pod);
  journal_.DeleteEffect(pod.bind_effect);
  const OpenEffect* evict = state_.effects.Find(pod.evict_effect);
  if (evict != nullptr && evict->reason == fb::EvictReason::Requested) unwanted_.emplace_back(pod.key, pod.uid);
  journal_.DeleteEffect(pod.evict_effect);
  journal_.Delete(Family::kAssumed, pod.key);
  journal_.AddHistory(pod, event, node.text(), why);
  Unreserve(pod, node.text());
  // A gang member may have been seated while it was unschedulable.
  Wake(pod);
}

bool Lifecycle::IsTiedByVolume(const Pod& pod) const {
  return std::ranges::any_of(pod.assumed->volumes, [&](const cluster::VolumeMatch& match) {
    const volumes::Claim* claim = state_.volumes.FindClaim(Cat(pod.namespace_name(), "/", match.claim));
    const volumes::Volume* volume = claim == nullptr ? nullptr : state_.volumes.FindVolume(claim->volume_name());
    return volume != nullptr && volume->spec().node_affinity() != nullptr;
  });
}

void Lifecycle::Refuse(Pod& pod, std::string_view event, const std::string& why) {
  const Symbol node = pod.assumed->node;
  const auto rules = RulesOf(state_.cluster.catalog(), pod);
  const bool in_gang = rules && rules->min_member > 1;
  const bool keeps_room = pod.evict_effect == 0 && !pod.deletion_time && (in_gang || IsTiedByVolume(pod));
  Release(pod, event, why);
  BackOff(pod, why, node.text());
  if (NodeInfo* kept = state_.cluster.nodes().Find(node.text()); keeps_room && kept != nullptr) {
    Nominate(pod, *kept, in_gang ? fb::NominationCause::Gang : fb::NominationCause::Volume);
  }
}

void Lifecycle::Evict(Pod& pod, fb::EvictReason reason, const Pod* preemptor) {
  if (pod.terminating()) return;
  std::string why(NameOf(static_cast<EvictReason>(reason)));
  if (preemptor != nullptr) why += Cat(" by ", preemptor->key);
  if (pod.assumed != nullptr && pod.bind_effect == 0) {
    Release(pod, "released", why);
    BackOff(pod, why);
    return;
  }
  journal_.AddEffect({.type = fb::EffectType::Evict,
                      .reason = reason,
                      .pod = &pod,
                      .node = pod.assigned_node(),
                      .preemptor = preemptor == nullptr ? Symbol() : state_.cluster.symbols().Intern(preemptor->key)});
  journal_.AddHistory(pod, "evicting", pod.assigned_node().text(), why);
}

void Lifecycle::RefuseEviction(Pod& pod, std::string_view why) {
  const Symbol named_preemptor = state_.effects.Find(pod.evict_effect)->preemptor;
  NoteEvictionRefused(state_, journal_, pod);
  journal_.DeleteEffect(pod.evict_effect);
  journal_.AddHistory(pod, "eviction refused", pod.assigned_node().text(), why);

  // Others than the one that asked may have counted on the room.
  std::vector<Pod*> preemptors = pod.node != nullptr ? pod.node->nominated : std::vector<Pod*>();
  if (Pod* named = state_.cluster.FindPod(named_preemptor.text())) preemptors.push_back(named);
  std::ranges::sort(preemptors, cluster::ByArrival());
  for (Pod* preemptor : preemptors) {
    if (preemptor->nominated == nullptr || preemptor->priority() <= pod.priority()) continue;
    // A gang's nominations stand or fall together.
    const cluster::Cluster::PodsByArrival alone = {preemptor};
    const cluster::Cluster::PodsByArrival& members = preemptor->group != nullptr ? preemptor->group->members : alone;
    // The victim may be on another node, if it was to go with its gang.
    const bool in_their_way = pod.node != nullptr && std::ranges::count(members, pod.node, &Pod::nominated) > 0;
    for (Pod* member : members) {
      if (member->nominated == nullptr || member->nomination_cause != fb::NominationCause::Preemption) continue;
      const Symbol node = in_their_way ? pod.node->name : member->nominated->name;
      journal_.ClearNomination(*member);
      BackOff(*member, Cat("eviction of ", pod.key, " was refused", why.empty() ? "" : ": ", why), node.text());
    }
  }
}

void Lifecycle::ResumeEvictions() {
  for (const auto& [key, uid] : std::exchange(unwanted_, {})) {
    Pod* pod = state_.cluster.FindPod(key);
    if (pod == nullptr || pod->uid != uid) continue;
    pod->node != nullptr ? Evict(*pod, fb::EvictReason::Requested) : Remove(*pod, "evicted");
  }
}

void Lifecycle::Remove(Pod& pod, std::string_view why) {
  NotePodRemoval(state_, journal_, pod);
  if (pod.assumed != nullptr) Release(pod, "released", why);
  journal_.AddHistory(pod, "deleted", pod.assigned_node().text(), why == "deleted" ? "" : why);
  journal_.DeleteEffect(pod.evict_effect);
  journal_.ClearNomination(pod);
  if (pod.entry != nullptr) journal_.Delete(Family::kQueue, pod.key);
  if (pod.bound_node) journal_.Delete(Family::kBindings, pod.key);

  std::vector<std::string> own_claims;
  cluster::ForEachClaimKey(pod, [&](const std::string& key) {
    const volumes::Claim* claim = state_.volumes.FindClaim(key);
    if (claim != nullptr && state_.settings.volume_controller && IsControlledBy(*claim, pod)) own_claims.push_back(key);
  });
  journal_.Delete(Family::kManifests, Cat("Pod/", pod.key));
  journal_.Delete(Family::kPods, pod.key);
  for (const std::string& key : own_claims) DeleteClaim(state_, journal_, *this, key);
}

}  // namespace berth::core
