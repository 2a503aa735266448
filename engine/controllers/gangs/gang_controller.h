// Carries out a gang's plans, and looks after it between them: refused and lost members, timeouts and starvation.
#pragma once

#include <string>

#include "engine/controllers/gangs/gang_state.h"
#include "engine/gang/planner.h"
#include "engine/gang/seats.h"

namespace berth::controllers {

// Unlike other controllers it also has a part in scheduling, since a gang is tried as one.
class GangController final : public Controller, public lifecycle::PodObserver {
 public:
  GangController(Wiring& wiring, preemption::Preemptor& preemptor, Metrics& metrics);

  void Reconcile(const Changes& changes) override;
  schema::Json StatusOf(const StoredObject& object) const override;

  // The gang that the pod must be tried with; nothing if it is to be tried alone.
  std::optional<gang::Gang> GangOf(const Pod& pod) const;
  // Changes nothing.
  gang::Plan Plan(const gang::Gang& gang) const;
  void Try(const gang::Gang& gang);
  // Whether Try would leave the pod's gang waiting as it is. Nothing if the pod is tried alone.
  std::optional<bool> WouldFailAgain(const Pod& pod) const;
  // After a failed attempt. Room that its group is collecting stays, or the two would give and take it for ever.
  void DropNomination(const Pod& pod);
  // The gang waits for something other than room. It lets go of what it has collected, and no longer starves.
  void StopWaitingForRoom(const std::string& key);
  // Whether the pod, whose eviction is done, is to wait again with its gang. No workload would replace it.
  bool TakesBack(const Pod& pod) const;

  // Of the gangs that have no PodGroup, but are declared by their pods or workloads.
  std::vector<GroupStatus> StatusOfImpliedGroups() const;
  // The group itself first, then each subgroup.
  std::vector<GroupStatus> StatusOfGroup(const StoredObject& pod_group) const;
  // Gives the message of a waiting member for those.
  void ExplainMembersBy(std::function<std::string(const Pod&)> message_of) { message_of_ = std::move(message_of); }

 private:
  // How long a gang fails to fit before it may collect room.
  static constexpr int64_t kStarvationMs = 600'000;

  // attempts.cc
  void Place(const gang::Gang& gang, const gang::Plan& plan);
  void Fail(const gang::Gang& gang, const gang::Plan& plan, bool lacks_room = true);
  // Whether it is collecting room, or it is its turn to.
  bool MayCollect(const std::string& key) const;
  std::optional<gang::SeatShortage> ShortageOf(const gang::Gang& gang, const gang::Plan& plan) const;
  void Collect(const gang::Gang& gang);
  // Has the gang collect, if that could help it. Returns whether it does.
  bool GiveTurn(const std::string& key);
  void HoldRoom(const gang::Gang& gang, const std::vector<gang::Seat>& seats);
  int64_t NotBefore(const gang::Gang& gang) const;

  // gang_controller.cc
  // Without `changed`, every subgroup.
  void Review(const std::string& group_key, const std::set<std::string>* changed);
  void ReviewSubgroup(const cluster::Group& group, const std::string& subgroup);
  void OfferTogether(std::vector<const Pod*> unoffered, std::string_view subgroup, int beyond_minimum);
  void TimeOut(const std::string& key);
  // For a started gang that is short.
  bool IsBroken(const std::string& key, const std::vector<const Pod*>& members) const;
  void Break(const std::string& key);
  void EvictMembers(const std::string& key);
  void BeforeRemoval(const Pod& pod) override;
  void Starve(const std::string& key);
  void StopCollecting(const std::string& key);
  std::vector<const Pod*> MembersOf(std::string_view key) const;
  int64_t TimeoutOf(const Pod& member) const;

  // status.cc
  void AddStatus(const cluster::Group& group, const ObjectRef& ref, const fb::GroupSpec& spec, const std::string& path,
                 std::vector<GroupStatus>& statuses) const;
  schema::Json RescheduleTimesOf(const StoredObject& pod_group) const;

  GangStates states_{state_, actions_};
  preemption::Preemptor& preemptor_;
  Metrics& metrics_;
  std::function<std::string(const Pod&)> message_of_;
  // The last gang that was found to have its minimum placed, until some group changes. Its spares are tried one by one,
  // and counting all members for each would take quadratic time.
  mutable std::string placed_gang_;
  // The last answer of WouldFailAgain, which serves the gang's other members.
  mutable struct {
    std::string gang;
    uint64_t version = 0;
    bool fails = false;
  } rehearsal_;
};

}  // namespace berth::controllers
