// Writes ResourceClaims as kube-scheduler does: reserves them before a Binding, and frees those that stand in a pod's
// way.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "tools/kube/leader/progress.h"
#include "tools/kube/leader/workers.h"
#include "tools/kube/mirror/inbox.h"
#include "tools/kube/mirror/mirror.h"

namespace berth::kube {

class DeviceClaims {
 public:
  DeviceClaims(Context& context, Inbox& inbox, Pacer& pacer, Mirror& mirror);

  // Takes every change to a ResourceClaim.
  void Observe(const Change& claim);
  bool IsAllocated(const Name& claim) const { return allocated_.contains(claim); }
  // No bind that needs the claim may begin meanwhile, or it could rely on an allocation that is about to go.
  bool IsBeingReleased(const Name& claim) const { return releasing_.contains(claim); }
  // It is allocated, and reserved for no other pod.
  bool IsHeldOnlyFor(const Name& claim, const std::string& pod_uid) const;
  // Takes the pod out of reservedFor. With `deallocate`, also clears the allocation unless another pod holds it.
  void Release(const Name& claim, const std::string& pod_uid, bool deallocate);

  // Gives the claim its finalizer, its allocation and a reservation for the pod, as far as it lacks them.
  // `was_allocated` is IsAllocated as of the decision. Thread-safe, unlike the rest.
  Progress Reserve(Client& client, const Effect& bind, const Effect::ResourceClaim& claim, bool was_allocated) const;

 private:
  struct Allocated {
    std::string resource_version;
    // UIDs.
    std::vector<std::string> reserved_for;
  };

  // The watch is behind this answer, and until it has caught up the devices must not look free.
  void TakeAnswer(const Response& response) const;

  Context& context_;
  Inbox& inbox_;
  Mirror& mirror_;
  std::map<Name, Allocated> allocated_;
  std::set<Name> releasing_;
  Workers releasers_;
};

}  // namespace berth::kube
