// A pod's transitions, each with all the records that belong together.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "berth/reports.h"
#include "engine/lifecycle/hooks.h"
#include "engine/state/journal.h"

namespace berth::lifecycle {

using cluster::NodeInfo;
using cluster::Symbol;
using framework::Rejection;
using framework::Seat;
using state::State;

class Lifecycle {
 public:
  Lifecycle(state::Journal& journal, Metrics& metrics)
      : state_(journal.state()), journal_(journal), metrics_(metrics) {}

  void AddObserver(PodObserver& observer) { observers_.push_back(&observer); }
  void AddProvider(fb::PromiseKind kind, Provider& provider) { providers_[static_cast<size_t>(kind)] = &provider; }
  // `would_fail_again` says whether an attempt for an unschedulable pod would leave it waiting as it is.
  void RehearseBy(std::function<bool(const Pod&)> would_fail_again) { would_fail_again_ = std::move(would_fail_again); }

  // Pending pods.

  // Makes it unschedulable after a failed attempt. With `delay_ms`, nothing gets it tried sooner than that.
  // With `seats_needed`, its gang is woken when the cluster has room for that many pods like it.
  void Park(const Pod& pod, std::string message, cluster::Events wake_on, int64_t delay_ms = 0,
            uint32_t seats_needed = 0);
  // The same without an attempt, so that it keeps its place.
  void ParkUntried(const Pod& pod, std::string message, cluster::Events wake_on);
  // The same for a pod of a team's queue, which is tried again when that has quota for it.
  void ParkForQuota(const Pod& pod, std::string message, cluster::Events wake_on = 0);
  // Wakes it, and forgets for how long it has waited in a team's queue.
  void WaitAnew(const Pod& pod);
  // After an error or a refusal: it is tried again when its backoff has ended, and no sooner.
  void BackOff(const Pod& pod, std::string message, std::string_view refused_node = {});
  // Keeps it from being tried until then, on the retry clock, without counting an attempt.
  void Postpone(const Pod& pod, int64_t until_ms, std::string_view message_if_none);
  // Whether it goes before the pods of its priority.
  void SetAhead(const Pod& pod, bool ahead);
  // Does nothing unless it is unschedulable. With a node, it is the first pod to be offered that node's room.
  void Wake(const Pod& pod, const Symbol& first_for_node = {});
  // Wakes the unschedulable pods that these could help, and no others.
  void WakeFor(state::WakeCauses causes);

  // Keeps room for it. For a preemptor, also keeps what exists of the reservation, and clears the nominations of
  // less important pods for that node.
  void Nominate(const Seat& seat, fb::NominationCause cause);
  void ClearNomination(const Pod& pod) { journal_.ClearNomination(pod); }
  void Revoke(const Pod& pod, const cluster::Reservation& idle) {
    for (const cluster::Promise& promise : idle) ProviderOf(promise).Revoke(pod, promise);
  }

  // Runs Reserve and Permit, and assumes all of the pods or none. Returns a plugin's objection.
  std::optional<Rejection> Assume(std::span<const Seat> seats);

  // Assumed pods.

  // Has their reservations prepared. If all of `pods` are then ready, asks for their binds.
  void Advance(std::span<const Pod* const> pods);
  // Something that it waited for has come. It advances at once if it is alone, and otherwise with its gang.
  void Proceed(const Pod& pod);
  // Ends the plugin's wait at Permit, with a `rejection` or else by allowing. False if there is no such wait.
  bool EndWait(const Pod& pod, std::string_view plugin, std::optional<std::string_view> rejection);
  void Expire(const state::Deadline& deadline);
  // The bind is done.
  void Confirm(const Pod& pod);
  // Gives up its room, and withdraws its effects. It is pending again, unless the host has bound it elsewhere.
  void Release(const Pod& pod, std::string_view event, std::string_view why);
  // The same, and it backs off. A gang member, or a pod that a claim ties to the node, keeps its room as a nomination.
  void Refuse(const Pod& pod, std::string_view event, const std::string& why);
  // Reserve, for a pod that was assumed before a restart.
  void ReserveAgain(const Pod& pod);
  // What its bind, which has not been asked for, is waiting for.
  std::string WaitOf(const Pod& pod) const;

  // Any pod.

  // Asks for an evict effect; or, if the host has not been told to start the pod, takes it off its node at once.
  void Evict(const Pod& pod, fb::EvictReason reason, const Pod* preemptor = nullptr);
  void RefuseEviction(const Pod& pod, std::string_view why);
  // Follows up the evictions that the host asked for, and that were withdrawn with their pods' binds.
  void ResumeEvictions();
  // The host has just said that it has succeeded or failed.
  void AfterFinishing(const Pod& pod) {
    for (PodObserver* observer : observers_) observer->AfterFinishing(pod);
  }
  // The pod is gone.
  void Remove(const Pod& pod, std::string_view why);

  // Runs PostBind for the pods that the last commit bound.
  void AfterCommit();

 private:
  Provider& ProviderOf(const cluster::Promise& promise) const { return *providers_[static_cast<size_t>(promise.kind)]; }
  cluster::QueueEntry AfterAttempt(const Pod& pod, std::string message);
  void ClearRivalNominations(const Pod& pod, const cluster::Reservation& reservation);
  std::optional<Rejection> ReserveAndPermit(const Seat& seat, std::vector<cluster::Assumed::Wait>& waits);
  void Unreserve(const Pod& pod, std::string_view node);

  // waker.cc
  bool MightFit(const Pod& pod) const;
  void WakeForPromises(state::WakeCauses& causes);
  void WakeForEvents(state::WakeCauses& causes, const std::vector<const NodeInfo*>& nodes);
  void WakeGangsShortOfSeats(const std::vector<const NodeInfo*>& nodes);
  void OfferRoom(std::vector<Symbol> node_names, const std::vector<state::WakeCauses::Turn>& turns);

  const State& state_;
  state::Journal& journal_;
  Metrics& metrics_;
  std::vector<PodObserver*> observers_;
  std::array<Provider*, static_cast<size_t>(fb::PromiseKind::MAX) + 1> providers_{};
  std::function<bool(const Pod&)> would_fail_again_;
  bool rehearsing_ = false;
  std::vector<std::string> newly_bound_;
  // The keys and UIDs of the pods for ResumeEvictions.
  std::vector<std::pair<std::string, std::string>> unwanted_;
};

}  // namespace berth::lifecycle
