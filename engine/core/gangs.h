// Carries out a gang's plans, and looks after it between them: refused and lost members, timeouts and starvation.
#pragma once

#include <string>

#include "engine/core/lifecycle.h"
#include "engine/gang/planner.h"

namespace berth::core {

// What it knows of each gang is in timers, under "gang-<what>/<gang's key>":
//   forming     decided, and not yet bound at its minimum; due when it is given up, once a member has been lost
//   started     has been bound at its minimum, and a member still lives
//   waiting     has failed to fit; due when it counts as starving, and not due from then on
//   collecting  holds nominations because it is starving; due when it must let them go
class Gangs {
 public:
  Gangs(State& state, Journal& journal, Lifecycle& lifecycle, preemption::Preemptor& preemptor, Metrics& metrics)
      : state_(state), journal_(journal), lifecycle_(lifecycle), preemptor_(preemptor), metrics_(metrics) {}

  // The gang that the pod must be tried with; nothing if it is to be tried alone.
  std::optional<gang::Gang> GangOf(const Pod& pod);
  gang::Plan Plan(const gang::Gang& gang);
  void Try(const gang::Gang& gang);
  // After a failed attempt. Room that its group is collecting stays, or the two would give and take it for ever.
  void DropNomination(const Pod& pod);

  // The group's PodGroup or one of its members has changed.
  void Review(const std::string& group_key);
  // `key` begins with "gang-".
  void Fire(const std::string& key);

 private:
  void Place(const gang::Gang& gang, const gang::Plan& plan);
  void Fail(const gang::Gang& gang, const gang::Plan& plan);
  void Collect(const gang::Gang& gang);
  void ReviewSubgroup(cluster::Group& group, const std::string& subgroup);
  void Break(cluster::Group& group, std::string_view subgroup);
  int64_t TimeoutOf(const Pod& member) const;
  int64_t NotBefore(const gang::Gang& gang) const;

  State& state_;
  Journal& journal_;
  Lifecycle& lifecycle_;
  preemption::Preemptor& preemptor_;
  Metrics& metrics_;
};

}  // namespace berth::core
