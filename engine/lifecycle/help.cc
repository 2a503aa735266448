#include "engine/lifecycle/help.h"

#include "engine/framework/attempt.h"

namespace berth::lifecycle {
namespace {

using cluster::NodeInfo;
using cluster::Pod;
using framework::Status;

bool IsNews(const framework::Attempt& attempt, const Status& status) {
  if (status.ok() || !attempt.error().empty()) return true;
  return status.plugin != nullptr && (status.plugin->traits().wake_on & ~attempt.pod().entry->wake_on) != 0;
}

bool PreemptionHelps(framework::Attempt& attempt, const NodeInfo& node) {
  const Pod& pod = attempt.pod();
  std::vector<const Pod*> victims;
  std::ranges::copy_if(node.pods, std::back_inserter(victims),
                       [&](const Pod* other) { return other->priority() < pod.priority(); });
  if (victims.empty()) return false;
  // A member may also gain from other members' victims, and a victim's gang may go with it from other nodes.
  if (pod.group != nullptr || std::ranges::any_of(victims, [](const Pod* p) { return p->group != nullptr; }))
    return true;
  cluster::Trial trial(attempt.framework().cluster, &attempt);
  for (const Pod* victim : victims) trial.Unplace(*victim);
  return IsNews(attempt, attempt.Check(node));
}

}  // namespace

Help HelpOfNodes(const state::State& state, const Pod& pod, std::span<const NodeInfo* const> nodes) {
  if (nodes.size() > kMaxExamined || state.framework().PreEnqueue(pod)) return Help::kYes;
  framework::Attempt attempt(state.framework(), pod);
  Help help = Help::kNotItsNode;
  for (const NodeInfo* node : nodes) {
    const Status status = attempt.StatusOf(*node);
    if (IsNews(attempt, status)) return Help::kYes;
    // Another member may bring what this one needs, or hold the room that is in its way.
    if (pod.group != nullptr && (!attempt.filters_are_node_local() || !node->nominated.empty())) return Help::kYes;
    const bool evictable =
        status.code == Status::kUnschedulable || status.reasons == Status::Bit(framework::Reason::kNoDevices);
    if (evictable && attempt.profile().MayPreempt(*pod.shape) && PreemptionHelps(attempt, *node)) return Help::kYes;
    if (status.plugin == nullptr || status.plugin->traits().wake_on != cluster::kNodeChanged) help = Help::kNo;
  }
  return help;
}

bool CountsAny(const state::State& state, const Pod& pod, const std::vector<cluster::ShapePtr>& shapes) {
  // A gang is woken through any of its members, so each is asked only about its own constraints.
  return shapes.size() > kMaxExamined ||
         std::ranges::any_of(state.framework().ProfileOf(*pod.shape)->filters, [&](const framework::Plugin* plugin) {
           return std::ranges::any_of(shapes, [&](const cluster::ShapePtr& other) {
             return plugin->Counts(state.cluster(), *pod.shape, *other);
           });
         });
}

bool IsBlocked(const state::State& state, const Pod& pod) {
  return std::ranges::any_of(state.framework().ProfileOf(*pod.shape)->filters,
                             [&](const framework::Plugin* plugin) { return plugin->Blocks(state.volumes(), pod); });
}

bool IsTypical(const state::State& state, const Pod& pod) {
  return pod.nominated == nullptr && state.cluster().AreInterchangeable(*pod.shape) &&
         state.framework().ProfileOf(*pod.shape)->hosts.empty();
}

}  // namespace berth::lifecycle
