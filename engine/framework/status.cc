#include "engine/framework/status.h"

#include <array>
#include <bit>

namespace berth::framework {
namespace {

constexpr std::array<std::string_view, static_cast<size_t>(Reason::kInsufficient)> kReasonTexts = {
    "node(s) were unschedulable",
    "node(s) didn't match the requested node name",
    "node(s) had untolerated taint(s)",
    "node(s) didn't match scheduler-enforced node affinity",
    "node(s) didn't match Pod's node affinity/selector",
    "node(s) didn't have free ports for the requested pod ports",
    "node(s) had no available disk",
    "node(s) unavailable due to PersistentVolumeClaim with ReadWriteOncePod access mode already in-use by another pod",
    "node(s) didn't have the ReadWriteOnce volume, which is in use on another node",
    "node(s) exceed max volume count",
    "node(s) didn't match PersistentVolume's node affinity",
    "node(s) didn't find available persistent volumes to bind",
    "node(s) did not have enough free storage",
    "node(s) unavailable due to one or more pvc(s) bound to non-existent pv(s)",
    "node(s) had no available volume zone",
    "node(s) didn't match pod topology spread constraints (missing required label)",
    "node(s) didn't match pod topology spread constraints",
    "node(s) didn't match pod affinity rules",
    "node(s) didn't match pod anti-affinity rules",
    "node(s) didn't satisfy existing pods anti-affinity rules",
    "node(s) were reserved for exclusive pod groups",
    "node(s) were not exclusive",
    "node(s) had pods that exclusivity keeps apart from this one",
    "node(s) were outside the pod group's topology domain",
    "cannot allocate all claims",
    "resourceclaim not available on the node",
    "Preemption is not helpful for scheduling",
    "No preemption victims found for incoming pod",
};

}  // namespace

std::vector<std::string> ReasonTexts(uint64_t reasons, const cluster::Shape& shape) {
  std::vector<std::string> texts;
  for (; reasons != 0; reasons &= reasons - 1) {
    const size_t index = std::countr_zero(reasons);
    if (index < kReasonTexts.size()) {
      texts.emplace_back(kReasonTexts[index]);
    } else {
      const std::string_view resource = shape.requests.taken[index - kReasonTexts.size()].resource.text();
      texts.push_back(resource == "pods" ? "Too many pods" : Cat("Insufficient ", resource));
    }
  }
  return texts;
}

}  // namespace berth::framework
