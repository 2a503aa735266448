// Random objects for a cluster so small that they compete for everything. Names come from small pools, and are reused.
#pragma once

#include <string>

#include "berth/batch.h"
#include "tests/crash/simulation/basics.h"

namespace berth::test {

inline constexpr int kNodeNames = 5;
inline constexpr int kClaimNames = 6;
// One for each dialect, and a second with subgroups for Naglfar.
inline constexpr int kGroupNames = 6;
// One for each kind.
inline constexpr int kWorkloadNames = 4;

// The first two have the last as their parent.
inline constexpr int kQueueNames = 4;

// Priority classes "mid" and "high"; storage classes "local" (no provisioner), "lazy" and "eager" (immediate).
extern const char* const kClasses;

class Manifests {
 public:
  // With `queues`, most pods name one.
  explicit Manifests(Random& random, bool queues = false) : random_(random), queues_(queues) {}

  bool has_queues() const { return queues_; }

  std::string AnyNodeName() { return Cat("n", random_.Below(kNodeNames)); }
  std::string Node(const std::string& name);
  // With a new UID. `group` is a number, or -1.
  std::string Pod(const std::string& name, int group, const std::string& priority_class);
  std::string BoundPod(const std::string& name);
  std::string AnyPriorityClass() { return random_.OneOf({"", "", "mid", "high"}); }
  // One group is chosen more often than the rest, so that pods and workloads of several priorities meet in it.
  int AnyGroup() { return random_.Percent(50) ? favourite_group_ : random_.Below(kGroupNames); }
  std::string PodGroup(int group);
  // These two have a new UID, so they replace an object of that name. A volume without a name gets a new one.
  std::string Claim(const std::string& name);
  std::string Volume(const std::string& name = "");
  // An update of the claim, to a spec that is most likely another.
  std::string ChangedClaim(const std::string& name);
  std::string VolumeFor(const Effect& provision);
  std::string Queue(int number);
  std::string Budget();
  std::string Workload(int number);
  std::string CronJob(const std::string& name);
  static ObjectRef WorkloadRef(int number);
  // From now on, some pods ask for the devices of devices.h.
  void UseDevices() { uses_devices_ = true; }
  bool uses_devices() const { return uses_devices_; }

 private:
  // The members of `metadata`, and of `spec`.
  std::string PodMetadata(int group, const std::string& app);
  std::string PodSpec(int group, const std::string& priority_class);
  std::string Constraint();
  std::string ClaimSpec();
  std::string AnyApp() { return random_.OneOf({"a", "b", "c"}); }

  Random& random_;
  const bool queues_;
  const int favourite_group_ = random_.Below(kGroupNames);
  // The UID member and the spec of the last Job.
  std::string job_;
  std::string job_spec_;
  int serial_ = 0;
  bool uses_devices_ = false;
};

}  // namespace berth::test
