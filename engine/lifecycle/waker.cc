// Wakes the waiting pods that a change could help.
//
// Room on a node is offered to one pod at a time. The first in the queue's order that it could help is woken, and its
// queue entry names the node. When that pod has been tried, whatever room is left goes to the next. So the pods that
// get the room are those that would if all were woken, and the others are neither tried nor written.
//
// Other changes may help a pod on any node. Before it is woken for one, its attempt is rehearsed: if that fails as the
// last one did, it stays as it is, and nothing is written.
#include <map>

#include "engine/framework/room.h"
#include "engine/gang/seats.h"
#include "engine/lifecycle/lifecycle.h"
#include "engine/lifecycle/offer.h"
#include "engine/state/needs.h"

namespace berth::lifecycle {
namespace {

using Nodes = std::vector<const NodeInfo*>;

constexpr cluster::Events kNodeEvents = cluster::kNodeChanged | cluster::kRoomFreed;

Nodes FindNodes(const State& state, const std::vector<Symbol>& names) {
  Nodes nodes;
  for (const Symbol& name : names) {
    if (const NodeInfo* node = state.cluster().nodes().Find(name.text())) nodes.push_back(node);
  }
  std::ranges::sort(nodes, {}, &NodeInfo::slot);
  nodes.erase(std::unique(nodes.begin(), nodes.end()), nodes.end());
  return nodes;
}

}  // namespace

void Lifecycle::WakeFor(state::WakeCauses causes) {
  if (causes.empty() || state_.queue().size(fb::QueueName::Unschedulable) == 0) return;
  // While many pods are ready, each of their placements would set off another rehearsal. A woken pod is tried once.
  constexpr size_t kFewPods = 4;
  rehearsing_ = state_.queue().ready() <= kFewPods && (causes.events & cluster::kSettingsChanged) == 0 &&
                !state::HasOutsideRules(state_.framework(), state_.settings());
  WakeForPromises(causes);
  const Nodes nodes = FindNodes(state_, causes.nodes);
  WakeForEvents(causes, nodes);
  WakeGangsShortOfSeats(nodes);
  OfferRoom((causes.events & kNodeEvents) != 0 ? causes.nodes : std::vector<Symbol>(), causes.turns);
}

bool Lifecycle::MightFit(const Pod& pod) const { return !rehearsing_ || !would_fail_again_(pod); }

void Lifecycle::WakeForPromises(state::WakeCauses& causes) {
  const bool opaque = state::HasOutsideRules(state_.framework(), state_.settings());
  cluster::Cluster::PodsByArrival helped;
  for (const cluster::Promise& promise : causes.promises) {
    const cluster::Ledger& ledger = state_.cluster().ledger(promise.kind);
    if (opaque) causes.events |= ledger.event();
    const auto visit = [&](std::string_view claim_key) {
      for (const Pod* pod : state_.cluster().PodsMounting(claim_key)) {
        if (pod->queue == fb::QueueName::Unschedulable && (pod->entry->wake_on & ledger.event()) != 0)
          helped.insert(pod);
        // What a placed pod's claim is bound to decides how it counts against its node's attach limit.
        if (pod->node != nullptr && state_.catalog().Find("CSINode", "", pod->node->name.text()) != nullptr) {
          causes.events |= cluster::kRoomFreed;
          causes.nodes.push_back(pod->node->name);
        }
      }
    };
    visit(promise.claim);
    ledger.ForEachClaimHelped(promise.target, visit);
  }
  for (const Pod* pod : helped) {
    if (MightFit(*pod)) Wake(*pod);
  }
}

void Lifecycle::WakeForEvents(state::WakeCauses& causes, const std::vector<const NodeInfo*>& nodes) {
  const bool other_labels = (causes.events & cluster::kOtherLabelsChanged) != 0;
  const std::vector<const Pod*> waiting =
      state_.queue().WaitingFor(causes.events | (other_labels ? cluster::kVolumesChanged : 0));
  if (waiting.empty()) return;
  std::ranges::sort(causes.shapes, {}, &cluster::Shape::id);
  causes.shapes.erase(std::unique(causes.shapes.begin(), causes.shapes.end()), causes.shapes.end());

  const auto helped = [&](const Pod& pod) {
    const bool on_volumes = (pod.entry->wake_on & cluster::kVolumesChanged) != 0;
    const cluster::Events hits = (state_.queue().EventsAwaitedBy(pod) | cluster::kSettingsChanged) & causes.events;
    if ((hits & (cluster::kVolumesChanged | cluster::kSettingsChanged)) != 0) return true;
    if (on_volumes && IsBlocked(state_, pod)) return false;
    if ((hits & ~(kNodeEvents | cluster::kCountedPodChanged)) != 0) return true;
    if ((hits & cluster::kCountedPodChanged) != 0 && CountsAny(state_, pod, causes.shapes)) return true;
    if (nodes.empty() || ((hits & kNodeEvents) == 0 && !(on_volumes && other_labels))) return false;
    return std::ranges::count(nodes, pod.nominated) > 0 || HelpOfNodes(state_, pod, nodes) == Help::kYes;
  };
  std::map<std::pair<const cluster::Shape*, cluster::Events>, bool> answers;
  for (const Pod* pod : waiting) {
    const bool typical = IsTypical(state_, *pod);
    const auto [answer, added] = answers.try_emplace({typical ? pod->shape.get() : nullptr, pod->entry->wake_on});
    if (added || !typical) answer->second = helped(*pod) && MightFit(*pod);
    if (answer->second) Wake(*pod);
  }
}

void Lifecycle::WakeGangsShortOfSeats(const std::vector<const NodeInfo*>& nodes) {
  if (nodes.empty()) return;
  cluster::Cluster::PodsByArrival woken;
  for (const queue::WaitClass* members : state_.queue().short_of_seats().ClassesFor({})) {
    const framework::RoomBound bound(state_.framework(), members->any());
    if (std::ranges::none_of(nodes, [&](const NodeInfo* node) { return bound.SeatsOn(*node) > 0; })) continue;
    const int64_t seats = gang::SeatsFor(state_.framework(), members->any());
    members->ForEachWith([&](const queue::Amounts& needed) { return needed[0] <= seats; },
                         [&](const Pod& member) {
                           for (const Pod* pod : MembersWithin(*member.group, SubgroupOf(member))) {
                             if (pod->queue && SubgroupOf(*pod) == SubgroupOf(member)) woken.insert(pod);
                           }
                           return true;
                         });
  }
  for (const Pod* pod : woken) Wake(*pod);
}

void Lifecycle::OfferRoom(std::vector<Symbol> node_names, const std::vector<state::WakeCauses::Turn>& turns) {
  const queue::WaitIndex& index = state_.queue().short_of_room();
  if (index.size() == 0) return;
  for (const state::WakeCauses::Turn& turn : turns) {
    const NodeInfo* node = state_.cluster().nodes().Find(turn.node.text());
    const Pod* pod = state_.cluster().FindPod(turn.pod_key);
    if (node == nullptr) continue;
    Offer offer(state_, *node);
    if (pod == nullptr || !index.contains(*pod) || offer.HelpFor(*pod) != Help::kYes) {
      node_names.push_back(turn.node);
      continue;
    }
    // It failed, though the node still seems to help it. It would be first again for ever, so the rest go together.
    for (const Pod* other : offer.AllHelped()) {
      if (other != pod) Wake(*other);
    }
  }

  const Nodes nodes = FindNodes(state_, node_names);
  if (nodes.size() > kMaxExamined &&
      nodes.size() * index.class_count() > state_.cluster().nodes().size() * index.size() / 8) {
    // So many nodes have changed that it is cheaper to try every pod, which takes a quick look at every node.
    for (const Pod* pod : index.Pods()) {
      if (MightFit(*pod)) Wake(*pod);
    }
    return;
  }
  for (const NodeInfo* node : nodes) {
    for (const Pod* first : Offer(state_, *node).FirstHelped()) Wake(*first, node->name);
  }
}

}  // namespace berth::lifecycle
