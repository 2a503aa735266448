#include "engine/core/waker.h"

#include "engine/framework/attempt.h"

namespace berth::core {
namespace {

// Past this many nodes or shapes, trying a pod is cheaper than asking whether to.
constexpr size_t kMaxExamined = 64;
constexpr cluster::Events kNodeEvents = cluster::kNodeChanged | cluster::kRoomFreed;

// A node helps if the pod now fits there, might by preemption, or is stopped by something that it is not yet
// waiting on.
bool AnyNodeHelps(State& state, const Pod& pod, const std::vector<NodeInfo*>& nodes) {
  if (nodes.size() > kMaxExamined || state.framework.HoldOn(pod)) return true;
  framework::Attempt attempt(state.framework, pod);
  const bool preempts =
      attempt.profile().preempts && pod.shape->spec().preemption_policy() != fb::PreemptionPolicy::Never;
  return std::ranges::any_of(nodes, [&](NodeInfo* node) {
    const framework::Status status = attempt.Verdict(*node);
    if (status.ok() || !attempt.error().empty()) return true;
    if (status.plugin != nullptr && (status.plugin->traits().wake_on & ~pod.entry->wake_on) != 0) return true;
    // Another member may bring what this one needs, or hold the room that is in its way.
    if (pod.group != nullptr && (!attempt.filters_are_node_local() || !node->nominated.empty())) return true;
    return preempts && status.code == framework::Status::kUnschedulable &&
           std::ranges::any_of(node->pods, [&](const Pod* other) { return other->priority() < pod.priority(); });
  });
}

bool CountsAny(const State& state, const Pod& pod, const std::vector<cluster::ShapePtr>& shapes) {
  // What another member waits for is in its entry too, so each is asked only about its own constraints.
  return shapes.size() > kMaxExamined ||
         std::ranges::any_of(state.framework.ProfileOf(*pod.shape)->filters, [&](const framework::Plugin* plugin) {
           return std::ranges::any_of(shapes, [&](const cluster::ShapePtr& other) {
             return plugin->Counts(state.cluster, *pod.shape, *other);
           });
         });
}

// The plugin that reports a missing claim also rejects for what a pod's leaving can cure.
bool WaitsForMissingClaim(const State& state, const Pod& pod) {
  if (!pod.shape->has_volumes()) return false;
  bool missing = false;
  cluster::ForEachClaimKey(pod, [&](const std::string& key) { missing |= state.volumes.FindClaim(key) == nullptr; });
  return missing && std::ranges::any_of(state.framework.ProfileOf(*pod.shape)->filters,
                                        [](const auto* plugin) { return plugin->traits().binds_volumes; });
}

}  // namespace

void WakePods(State& state, Lifecycle& lifecycle, Changes& changes) {
  const std::vector<Pod*> waiting = state.queue.WaitingFor(changes.events);
  if (waiting.empty()) return;

  std::vector<NodeInfo*> nodes;
  for (const Symbol& name : changes.nodes) {
    if (NodeInfo* node = state.cluster.nodes().Find(name.text())) nodes.push_back(node);
  }
  std::ranges::sort(nodes, {}, &NodeInfo::slot);
  nodes.erase(std::unique(nodes.begin(), nodes.end()), nodes.end());
  std::ranges::sort(changes.shapes, {}, &cluster::Shape::id);
  changes.shapes.erase(std::unique(changes.shapes.begin(), changes.shapes.end()), changes.shapes.end());

  const auto helped = [&](const Pod& pod) {
    const cluster::Events hits = (pod.entry->wake_on | cluster::kSettingsChanged) & changes.events;
    if ((hits & (cluster::kVolumesChanged | cluster::kSettingsChanged)) != 0) return true;
    if ((pod.entry->wake_on & cluster::kVolumesChanged) != 0 && WaitsForMissingClaim(state, pod)) return false;
    if ((hits & ~(kNodeEvents | cluster::kCountedPodChanged)) != 0) return true;
    if ((hits & cluster::kCountedPodChanged) != 0 && CountsAny(state, pod, changes.shapes)) return true;
    if ((hits & kNodeEvents) == 0 || nodes.empty()) return false;
    return std::ranges::count(nodes, pod.nominated) > 0 || AnyNodeHelps(state, pod, nodes);
  };
  absl::flat_hash_map<std::pair<const cluster::Shape*, cluster::Events>, bool> answers;
  for (Pod* pod : waiting) {
    // These are the ways in which pods of one shape can differ.
    const bool typical = pod->nominated == nullptr && !pod->shape->has_volumes() &&
                         state.framework.ProfileOf(*pod->shape)->hosts.empty();
    const auto [answer, added] = answers.try_emplace({typical ? pod->shape.get() : nullptr, pod->entry->wake_on});
    if (added || !typical) answer->second = helped(*pod);
    if (answer->second) lifecycle.Wake(*pod);
  }
}

}  // namespace berth::core
