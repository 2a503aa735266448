// Which waiting pods a change could help.
#include "engine/framework/attempt.h"
#include "engine/lifecycle/lifecycle.h"

namespace berth::lifecycle {
namespace {

// Past this many nodes or shapes, trying a pod is cheaper than asking whether to.
constexpr size_t kMaxExamined = 64;
constexpr cluster::Events kNodeEvents = cluster::kNodeChanged | cluster::kRoomFreed;

// A node helps if the pod now fits there, or might by preemption. So it does if another plugin now rejects the pod:
// an attempt must then store the events that this plugin waits for.
bool AnyNodeHelps(const State& state, const Pod& pod, const std::vector<const NodeInfo*>& nodes) {
  if (nodes.size() > kMaxExamined || state.framework().PreEnqueue(pod)) return true;
  framework::Attempt attempt(state.framework(), pod);
  const bool preempts =
      attempt.profile().preempts && pod.shape->spec().preemption_policy() != fb::PreemptionPolicy::Never;
  return std::ranges::any_of(nodes, [&](const NodeInfo* node) {
    const framework::Status status = attempt.StatusOf(*node);
    if (status.ok() || !attempt.error().empty()) return true;
    if (status.plugin != nullptr && (status.plugin->traits().wake_on & ~pod.entry->wake_on) != 0) return true;
    // Another member may bring what this one needs, or hold the room that is in its way.
    if (pod.group != nullptr && (!attempt.filters_are_node_local() || !node->nominated.empty())) return true;
    return preempts && status.code == framework::Status::kUnschedulable &&
           std::ranges::any_of(node->pods, [&](const Pod* other) { return other->priority() < pod.priority(); });
  });
}

bool CountsAny(const State& state, const Pod& pod, const std::vector<cluster::ShapePtr>& shapes) {
  // A gang is woken through any of its members, so each is asked only about its own constraints.
  return shapes.size() > kMaxExamined ||
         std::ranges::any_of(state.framework().ProfileOf(*pod.shape)->filters, [&](const framework::Plugin* plugin) {
           return std::ranges::any_of(shapes, [&](const cluster::ShapePtr& other) {
             return plugin->Counts(state.cluster(), *pod.shape, *other);
           });
         });
}

// Another plugin may have rejected it for what a pod's leaving can cure, but that alone would not be enough.
bool IsBlocked(const State& state, const Pod& pod) {
  return std::ranges::any_of(state.framework().ProfileOf(*pod.shape)->filters,
                             [&](const framework::Plugin* plugin) { return plugin->Blocks(state.volumes(), pod); });
}

}  // namespace

void Lifecycle::WakeFor(state::WakeCauses causes) {
  const std::vector<const Pod*> waiting = state_.queue().WaitingFor(causes.events);
  if (waiting.empty()) return;

  std::vector<const NodeInfo*> nodes;
  for (const Symbol& name : causes.nodes) {
    if (const NodeInfo* node = state_.cluster().nodes().Find(name.text())) nodes.push_back(node);
  }
  std::ranges::sort(nodes, {}, &NodeInfo::slot);
  nodes.erase(std::unique(nodes.begin(), nodes.end()), nodes.end());
  std::ranges::sort(causes.shapes, {}, &cluster::Shape::id);
  causes.shapes.erase(std::unique(causes.shapes.begin(), causes.shapes.end()), causes.shapes.end());

  const auto helped = [&](const Pod& pod) {
    const cluster::Events hits = (pod.entry->wake_on | cluster::kSettingsChanged) & causes.events;
    if ((hits & (cluster::kVolumesChanged | cluster::kSettingsChanged)) != 0) return true;
    if ((pod.entry->wake_on & cluster::kVolumesChanged) != 0 && IsBlocked(state_, pod)) return false;
    if ((hits & ~(kNodeEvents | cluster::kCountedPodChanged)) != 0) return true;
    if ((hits & cluster::kCountedPodChanged) != 0 && CountsAny(state_, pod, causes.shapes)) return true;
    if ((hits & kNodeEvents) == 0 || nodes.empty()) return false;
    return std::ranges::count(nodes, pod.nominated) > 0 || AnyNodeHelps(state_, pod, nodes);
  };
  std::map<std::pair<const cluster::Shape*, cluster::Events>, bool> answers;
  for (const Pod* pod : waiting) {
    // One answer serves all pods of a shape, unless nominations, claims or host plugins can tell them apart.
    const bool typical = pod->nominated == nullptr && state_.cluster().AreInterchangeable(*pod->shape) &&
                         state_.framework().ProfileOf(*pod->shape)->hosts.empty();
    const auto [answer, added] = answers.try_emplace({typical ? pod->shape.get() : nullptr, pod->entry->wake_on});
    if (added || !typical) answer->second = helped(*pod);
    if (answer->second) Wake(*pod);
  }
}

}  // namespace berth::lifecycle
