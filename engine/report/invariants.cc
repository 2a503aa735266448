// What must hold between records. `Check` asks, and so do the tests after every commit.
#include "engine/report/reporter.h"

namespace berth::report {
namespace {

using state::OpenEffect;
using state::State;

void CheckPod(const State& state, const Pod& pod, std::vector<std::string>& faults) {
  const auto check = [&](bool holds, std::string_view fault) {
    if (!holds) faults.push_back(Cat("Pod ", pod.key, " ", fault));
  };
  check(pod.nominated == nullptr || pod.pending(), "is nominated, and is not pending");
  check(pod.entry == nullptr || pod.pending() || pod.assumed != nullptr, "has a queue entry, and is not pending");
  check(pod.arrival <= state.header().sequence, "arrived later than the last commit");
  check(pod.evict_effect == 0 || pod.assigned_node(), "is being evicted from no node");
  if (pod.assumed == nullptr) return;
  check(!pod.bound() && !pod.finished(), "is assumed, and also bound or finished");
  check(state.cluster().nodes().Find(pod.assumed->node.text()) != nullptr, "is assumed on a node that is not there");
  if (const OpenEffect* bind = state.effects().Find(pod.bind_effect)) {
    check(bind->node == pod.assumed->node, "has a bind to another node than it is assumed on");
  } else {
    check(!pod.assumed->waits.empty() || !pod.assumed->reservation.empty() || pod.group != nullptr,
          "is assumed, has no bind, and waits for nothing");
  }
}

void CheckSums(const cluster::NodeInfo& node, std::vector<std::string>& faults) {
  std::map<std::string_view, cluster::Wide> unaccounted;
  for (const cluster::NodeInfo::Resource& resource : node.resources)
    unaccounted[resource.name.text()] = resource.requested;
  for (const Pod* pod : node.pods) {
    if (pod->assigned_node() != node.name) faults.push_back(Cat("Node ", node.name.text(), " counts Pod ", pod->key));
    for (const cluster::Request& request : pod->shape->requests.taken)
      unaccounted[request.resource.text()] -= request.amount;
  }
  for (const auto& [resource, amount] : unaccounted) {
    if (amount != 0)
      faults.push_back(Cat("Node ", node.name.text(), " counts other ", resource, " than its pods ask for"));
  }
}

}  // namespace

std::vector<std::string> Reporter::BrokenInvariants() const {
  std::vector<std::string> faults;
  state_.cluster().ForEachPod([&](const Pod& pod) { CheckPod(state_, pod, faults); });
  for (const cluster::Slot slot : state_.cluster().nodes().all()) CheckSums(state_.cluster().nodes().at(slot), faults);
  for (const auto& [id, effect] : state_.effects().all()) {
    if (id >= state_.header().next_effect) faults.push_back(Cat("effect ", id, " is later than the last commit"));
  }
  for (const auto& controller : parts_.controllers) controller->Check(faults);
  std::ranges::sort(faults);
  return faults;
}

std::vector<std::string> Reporter::ManifestKeys() const {
  std::vector<std::string> keys;
  state_.cluster().ForEachPod([&](const Pod& pod) { keys.push_back(Cat("Pod/", pod.key)); });
  state_.ForEachObject([&](const StoredObject& object) { keys.push_back(ManifestKeyOf(object)); });
  std::ranges::sort(keys);
  return keys;
}

}  // namespace berth::report
