#include "engine/lifecycle/lifecycle.h"

#include "schema/base/assertions.h"

namespace berth::lifecycle {
namespace {

using framework::GuardVerdict;
using framework::HostPlugin;

// Far enough off to be never, and near enough to be added to a clock.
constexpr int64_t kLongestWaitMs = int64_t{1} << 50;

bool Passes(const Verdict& verdict) {
  return verdict.code == Verdict::Code::kOk || verdict.code == Verdict::Code::kSkip;
}

// None for a pod that a change of configuration has left without a profile.
std::span<HostPlugin* const> PluginsAt(const State& state, const Pod& pod,
                                       std::vector<HostPlugin*> framework::Profile::*point) {
  const framework::Profile* profile = state.framework().ProfileOf(*pod.shape);
  return profile == nullptr ? std::span<HostPlugin* const>() : profile->*point;
}

}  // namespace

std::optional<Rejection> Lifecycle::ReserveAndPermit(const Seat& seat, std::vector<cluster::Assumed::Wait>& waits) {
  if (state_.framework().profiles.front()->hosts.empty()) return std::nullopt;
  const PodView view = ViewOf(state_.cluster(), *seat.pod);
  const std::string_view node = seat.node->name.text();
  const auto objection = [](std::string_view point, const HostPlugin& plugin, const Verdict& verdict) {
    return Rejection{framework::PluginError(point, plugin.traits().name, verdict.reason), plugin.traits().wake_on,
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
      waits.push_back({plugin->traits().name, state_.header().hold_clock_ms + timeout_ms});
    } else if (!Passes(verdict)) {
      return objection("Permit", *plugin, verdict);
    }
  }
  return std::nullopt;
}

void Lifecycle::Unreserve(const Pod& pod, std::string_view node) {
  const auto plugins = PluginsAt(state_, pod, &framework::Profile::reserve);
  for (auto plugin = plugins.rbegin(); plugin != plugins.rend(); ++plugin) {
    Guard([&] { (*plugin)->host().Unreserve(ViewOf(state_.cluster(), pod), node); }, [](const std::string&) {});
  }
}

void Lifecycle::ReserveAgain(const Pod& pod) {
  // The host may have acted on the bind already, so an objection comes too late.
  for (const HostPlugin* plugin : PluginsAt(state_, pod, &framework::Profile::reserve)) {
    GuardVerdict([&] { return plugin->host().Reserve(ViewOf(state_.cluster(), pod), pod.assumed->node.text()); });
  }
}

std::optional<Rejection> Lifecycle::Assume(std::span<const Seat> seats) {
  absl::InlinedVector<std::vector<cluster::Assumed::Wait>, 1> waits(seats.size());
  for (size_t i = 0; i < seats.size(); ++i) {
    std::optional<Rejection> objection = ReserveAndPermit(seats[i], waits[i]);
    if (!objection) continue;
    for (size_t j = i + 1; j-- > 0;) Unreserve(*seats[j].pod, seats[j].node->name.text());
    return objection;
  }
  for (size_t i = 0; i < seats.size(); ++i) {
    const Pod& pod = *seats[i].pod;
    BERTH_ASSERT(pod.pending(), "only a pending pod is assumed");
    ClearRivalNominations(pod, seats[i].reservation);
    journal_.PutAssumed(pod, {seats[i].node->name, seats[i].reservation, std::move(waits[i])});
    journal_.ClearNomination(pod);
    journal_.AddHistory(pod, "assumed", seats[i].node->name.text());
  }
  // A group's members, even one that is placed alone, go on when the group is reviewed.
  if (seats.size() == 1 && seats[0].pod->group == nullptr) Advance({&seats[0].pod, 1});
  return std::nullopt;
}

void Lifecycle::Advance(std::span<const Pod* const> pods) {
  if (std::ranges::any_of(pods, [](const Pod* pod) { return !pod->assumed->waits.empty(); })) return;
  bool ready = true;
  for (const Pod* pod : pods) {
    for (const cluster::Promise& promise : pod->assumed->reservation)
      ready &= ProviderOf(promise).Prepare(*pod, promise);
  }
  if (!ready) return;

  for (const Pod* pod : pods) {
    for (const HostPlugin* plugin : PluginsAt(state_, *pod, &framework::Profile::pre_bind)) {
      const Verdict verdict = GuardVerdict(
          [&] { return plugin->host().PreBind(ViewOf(state_.cluster(), *pod), pod->assumed->node.text()); });
      if (Passes(verdict)) continue;
      const std::string why = framework::PluginError("PreBind", plugin->traits().name, verdict.reason);
      for (const Pod* each : pods) Refuse(*each, "rejected", why);
      return;
    }
  }
  for (const Pod* pod : pods) {
    BERTH_ASSERT(pod->bind_effect == 0, "a pod has at most one open bind");
    state::OpenEffect bind{.pod = pod, .node = pod->assumed->node};
    std::ranges::copy_if(pod->assumed->reservation, std::back_inserter(bind.reservation),
                         [](const cluster::Promise& promise) { return !promise.target.empty(); });
    journal_.AddEffect(std::move(bind));
  }
}

void Lifecycle::Proceed(const Pod& pod) {
  pod.group != nullptr ? journal_.RevisitGroup(pod.group->key) : Advance(std::array{&pod});
}

bool Lifecycle::EndWait(const Pod& pod, std::string_view plugin, std::optional<std::string_view> rejection) {
  cluster::Assumed assumed = pod.assumed != nullptr ? *pod.assumed : cluster::Assumed();
  if (std::erase_if(assumed.waits, [&](const cluster::Assumed::Wait& wait) { return wait.plugin == plugin; }) == 0) {
    return false;
  }
  if (rejection) {
    Refuse(pod, "rejected", framework::PluginError("Permit", plugin, *rejection));
  } else {
    journal_.PutAssumed(pod, assumed);
    Proceed(pod);
  }
  return true;
}

void Lifecycle::Expire(const state::Deadline& deadline) {
  const Pod& pod = *state_.cluster().FindPod(deadline.pod_key);
  if (deadline.bind != 0) return Refuse(pod, "expired", "its bind was sent, and not confirmed in time");
  const auto wait = std::ranges::min_element(pod.assumed->waits, {}, &cluster::Assumed::Wait::deadline_ms);
  Refuse(pod, "rejected", framework::PluginError("Permit", wait->plugin, "the wait timed out"));
}

std::string Lifecycle::WaitOf(const Pod& pod) const {
  if (!pod.assumed->waits.empty())
    return Cat("waiting for plugin \"", pod.assumed->waits.front().plugin, "\" at Permit");
  for (const cluster::Promise& promise : pod.assumed->reservation) {
    if (std::string wait = ProviderOf(promise).WaitOf(pod, promise); !wait.empty()) return wait;
  }
  return pod.group != nullptr ? "waiting for the rest of its pod group" : "waiting for its volumes";
}

void Lifecycle::Confirm(const Pod& pod) {
  for (const cluster::Promise& promise : pod.assumed->reservation) {
    ProviderOf(promise).Fulfil(pod, promise);
    ProviderOf(promise).Withdraw(pod, promise);
  }
  journal_.DeleteEffect(pod.bind_effect);
  journal_.AddHistory(pod, "bound", pod.assumed->node.text());
  if (!pod.applied_node) journal_.PutBinding(pod, pod.assumed->node);
  journal_.Delete(Family::kAssumed, pod);
  if (pod.entry != nullptr) journal_.Delete(Family::kQueue, pod);
  if (!PluginsAt(state_, pod, &framework::Profile::post_bind).empty()) newly_bound_.push_back(pod.key);
}

void Lifecycle::AfterCommit() {
  for (const std::string& key : std::exchange(newly_bound_, {})) {
    const Pod* pod = state_.cluster().FindPod(key);
    if (pod == nullptr || !pod->bound()) continue;
    for (const HostPlugin* plugin : PluginsAt(state_, *pod, &framework::Profile::post_bind)) {
      Guard([&] { plugin->host().PostBind(ViewOf(state_.cluster(), *pod), pod->assigned_node().text()); },
            [](const std::string&) {});
    }
  }
}

void Lifecycle::Release(const Pod& pod, std::string_view event, std::string_view why) {
  const Symbol node = pod.assumed->node;
  for (const cluster::Promise& promise : pod.assumed->reservation) ProviderOf(promise).Withdraw(pod, promise);
  journal_.DeleteEffect(pod.bind_effect);
  const state::OpenEffect* evict = state_.effects().Find(pod.evict_effect);
  if (evict != nullptr && evict->reason == fb::EvictReason::Requested) unwanted_.emplace_back(pod.key, pod.uid);
  journal_.DeleteEffect(pod.evict_effect);
  journal_.Delete(Family::kAssumed, pod);
  journal_.AddHistory(pod, event, node.text(), why);
  Unreserve(pod, node.text());
  // A gang member may have been seated while it was unschedulable.
  Wake(pod);
}

void Lifecycle::Refuse(const Pod& pod, std::string_view event, const std::string& why) {
  const Symbol node = pod.assumed->node;
  const auto rules = RulesOf(state_.catalog(), pod);
  const bool in_gang = rules && rules->min_member > 1;
  const bool tied = std::ranges::any_of(pod.assumed->reservation, [&](const cluster::Promise& promise) {
    return ProviderOf(promise).TiesToNode(pod, promise);
  });
  const bool keeps_room = !pod.terminating() && (in_gang || tied);
  Release(pod, event, why);
  BackOff(pod, why, node.text());
  if (const NodeInfo* kept = state_.cluster().nodes().Find(node.text()); keeps_room && kept != nullptr) {
    Nominate({&pod, kept}, in_gang ? fb::NominationCause::Gang : fb::NominationCause::Volume);
  }
}

void Lifecycle::Evict(const Pod& pod, fb::EvictReason reason, const Pod* preemptor) {
  if (pod.terminating()) return;
  std::string why(NameOf(static_cast<EvictReason>(reason)));
  if (preemptor != nullptr) why += Cat(" by ", preemptor->key);
  if (pod.assumed != nullptr && pod.bind_effect == 0) {
    Release(pod, "released", why);
    BackOff(pod, why);
    return;
  }
  journal_.AddEffect(
      {.type = fb::EffectType::Evict,
       .reason = reason,
       .pod = &pod,
       .node = pod.assigned_node(),
       .preemptor = preemptor == nullptr ? Symbol() : state_.cluster().symbols().Intern(preemptor->key)});
  journal_.AddHistory(pod, "evicting", pod.assigned_node().text(), why);
}

void Lifecycle::RefuseEviction(const Pod& pod, std::string_view why) {
  const Symbol named_preemptor = state_.effects().Find(pod.evict_effect)->preemptor;
  const fb::EvictReason reason = state_.effects().Find(pod.evict_effect)->reason;
  for (PodObserver* observer : observers_) observer->EvictionRefused(pod, reason);
  journal_.DeleteEffect(pod.evict_effect);
  journal_.AddHistory(pod, "eviction refused", pod.assigned_node().text(), why);

  // Besides the preemptor that asked for it, any pod nominated for that node may have counted on the room.
  std::vector<const Pod*> preemptors = pod.node != nullptr ? pod.node->nominated : std::vector<const Pod*>();
  if (const Pod* named = state_.cluster().FindPod(named_preemptor.text())) preemptors.push_back(named);
  std::ranges::sort(preemptors, cluster::ByArrival());
  for (const Pod* preemptor : preemptors) {
    const bool reclaims = preemptor->nomination_cause == fb::NominationCause::Reclaim;
    if (preemptor->nominated == nullptr || (!reclaims && preemptor->priority() <= pod.priority())) continue;
    const fb::NominationCause cause = reclaims ? fb::NominationCause::Reclaim : fb::NominationCause::Preemption;
    // A gang's nominations stand or fall together.
    const cluster::Cluster::PodsByArrival alone = {preemptor};
    const cluster::Cluster::PodsByArrival& members = preemptor->group != nullptr ? preemptor->group->members : alone;
    // The victim may be on another node, if it was to go with its gang.
    const bool in_their_way =
        pod.node != nullptr && (reclaims || std::ranges::count(members, pod.node, &Pod::nominated) > 0);
    for (const Pod* member : members) {
      if (member->nominated == nullptr || member->nomination_cause != cause) continue;
      const Symbol node = in_their_way ? pod.node->name : member->nominated->name;
      journal_.ClearNomination(*member);
      BackOff(*member, Cat("eviction of ", pod.key, " was refused", why.empty() ? "" : ": ", why), node.text());
    }
  }
}

void Lifecycle::ResumeEvictions() {
  for (const auto& [key, uid] : std::exchange(unwanted_, {})) {
    const Pod* pod = state_.cluster().FindPod(key);
    if (pod == nullptr || pod->uid != uid) continue;
    pod->node != nullptr ? Evict(*pod, fb::EvictReason::Requested) : Remove(*pod, "evicted");
  }
}

void Lifecycle::Remove(const Pod& pod, std::string_view why) {
  for (PodObserver* observer : observers_) observer->BeforeRemoval(pod);
  if (pod.assumed != nullptr) Release(pod, "released", why);
  journal_.AddHistory(pod, "deleted", pod.assigned_node().text(), why == "deleted" ? "" : why);
  journal_.DeleteEffect(pod.evict_effect);
  journal_.DeleteEffect(state_.effects().ResizeOf(pod));
  journal_.ClearNomination(pod);
  if (pod.entry != nullptr) journal_.Delete(Family::kQueue, pod);
  if (pod.bound_node) journal_.Delete(Family::kBindings, pod);
  const Pod gone{static_cast<const cluster::PodRecord&>(pod), pod.key};
  journal_.Delete(Family::kManifests, Cat("Pod/", gone.key));
  journal_.Delete(Family::kPods, gone.key);
  for (PodObserver* observer : observers_) observer->AfterRemoval(gone);
}

}  // namespace berth::lifecycle
