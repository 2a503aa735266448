// What must hold of everything that a host sees. It shares no code with the engine. Each check throws Violation.
#pragma once

#include <map>
#include <set>
#include <string>

#include "tests/crash/simulation/devices.h"
#include "tests/crash/simulation/sight.h"

namespace berth::test {

// What lies between one sight and the next.
struct Cause {
  // Timers and at most one attempt, or else one other call.
  bool step = false;
  // The UIDs of the pods that the host has said are gone, finished or elsewhere.
  std::set<std::string> ended;
  // The UID of a pod that a visitor has deleted or replaced. As in Kubernetes, no budget stops a deletion.
  std::string deleted;
};

class Invariants {
 public:
  explicit Invariants(const Options& options)
      : binds_expire_(options.assumed_ttl.count() > 0), deprovisions_(options.deprovision_effects) {}

  const Sight& sight() const { return now_; }
  void Observe(const Scheduler& scheduler, const Cause& cause);
  // After a step that has tried all that it could: no wake-up was missed.
  void CheckNothingCouldMove(const Scheduler& scheduler) const;
  // The host has carried out everything, and time has passed.
  void CheckAtRest() const;

 private:
  void CheckEffects(const Cause& cause);
  void CheckPod(const SeenPod& pod) const;
  void CheckUsage() const;
  void CheckVolumes() const;
  void CheckStorageInUse(const SeenPod& pod) const;
  void CheckDeprovision(const Effect& deprovision) const;
  void CheckStorageAtRest() const;
  void CheckPlacement(const SeenPod& pod) const;
  void CheckNewBind(const Effect& bind) const;
  void CheckNewEviction(const Effect& evict) const;
  void CheckNoGangCouldFit() const;
  void FollowGangs();

  bool binds_expire_;
  bool deprovisions_;
  Sight was_;
  Sight now_;
  DeviceInvariants devices_;
  std::map<EffectId, std::string> every_effect_;
  std::set<std::string> deleted_;
  // By dotted path. These have been bound at their minimum, and a member still lives.
  std::set<std::string> started_;
  // These had started, and their last members have been asked to go, which the host may refuse.
  std::set<std::string> dying_;
  // Their PodGroup changed under members that hold room.
  std::set<std::string> redefined_;
};

}  // namespace berth::test
