// A pod's transitions, each with all the records that belong together.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "berth/reports.h"
#include "engine/core/journal.h"
#include "engine/gang/seating.h"

namespace berth::core {

class Lifecycle {
 public:
  Lifecycle(State& state, Journal& journal, Metrics& metrics) : state_(state), journal_(journal), metrics_(metrics) {}

  // Pending pods.

  // Makes it unschedulable after a failed attempt. With `delay_ms`, nothing gets it tried sooner than that.
  void Park(Pod& pod, std::string message, cluster::Events wake_on, int64_t delay_ms = 0);
  // The same without an attempt, so that it keeps its place.
  void Hold(Pod& pod, std::string message, cluster::Events wake_on);
  // After an error or a refusal: it is tried again when its backoff has ended, and no sooner.
  void BackOff(Pod& pod, std::string message, std::string_view refused_node = {});
  // Does nothing unless it is unschedulable.
  void Wake(Pod& pod);
  // Also clears the nominations of less important pods for that node.
  void Nominate(Pod& pod, NodeInfo& node, fb::NominationCause cause);

  // Runs Reserve and Permit, and assumes all of the pods or none. Returns a plugin's objection.
  std::optional<framework::Hold> Assume(std::span<const gang::Seat> seats);

  // Assumed pods.

  // Asks for volumes that are missing. If all of `pods` are then ready, asks for their binds.
  void Advance(std::span<Pod* const> pods);
  // The bind is done.
  void Confirm(Pod& pod);
  // Gives up its hold, and withdraws its effects. It is pending again, unless the host has bound it elsewhere.
  void Release(Pod& pod, std::string_view event, std::string_view why);
  // The same, and it backs off. A gang member, or a pod that a volume ties to the node, keeps its room as a nomination.
  void Refuse(Pod& pod, std::string_view event, const std::string& why);
  // Reserve, for a pod that was assumed before a restart.
  void ReserveAgain(Pod& pod);

  // Any pod.

  // Asks for an evict effect; or, if the host has not been told to start the pod, takes it off its node at once.
  void Evict(Pod& pod, fb::EvictReason reason, const Pod* preemptor = nullptr);
  void RefuseEviction(Pod& pod, std::string_view why);
  // Follows up the evictions that the host asked for, and that were withdrawn with their pods' binds.
  void ResumeEvictions();
  // The pod is gone, and with it its ephemeral claims.
  void Remove(Pod& pod, std::string_view why);

  // Runs PostBind for the pods that the last commit bound.
  void AfterCommit();

  // The pod's entry, or the one that it implicitly has.
  static cluster::QueueEntry EntryOf(const Pod& pod);

 private:
  cluster::QueueEntry AfterAttempt(const Pod& pod, std::string message);
  std::optional<framework::Hold> ReserveAndPermit(const gang::Seat& seat, std::vector<cluster::Assumed::Wait>& waits);
  void Unreserve(const Pod& pod, std::string_view node);
  bool RequestVolumes(Pod& pod);
  void WithdrawProvisions(const Pod& pod);
  bool IsTiedByVolume(const Pod& pod) const;

  State& state_;
  Journal& journal_;
  Metrics& metrics_;
  std::vector<std::string> newly_bound_;
  // Keys and UIDs.
  std::vector<std::pair<std::string, std::string>> unwanted_;
};

}  // namespace berth::core
