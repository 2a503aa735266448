// DaemonSets: a pod for each node that the template suits.
#include <algorithm>

#include "engine/cluster/node_selection.h"
#include "engine/controllers/workloads/planners.h"
#include "engine/controllers/workloads/tolerations.h"

namespace berth::workloads {
namespace {

struct Eligibility {
  // A NoSchedule taint keeps a pod from coming, but not from staying.
  cluster::NodeSet to_come;
  cluster::NodeSet to_stay;
};

Eligibility EligibleNodes(cluster::Cluster& cluster, const fb::PodSpec& spec) {
  cluster::NodeSet selected = NodesSelectedBy(cluster, spec);
  if (!View(spec.node_name()).empty()) {
    const cluster::NodeInfo* named = cluster.nodes().Find(View(spec.node_name()));
    const bool suits = named != nullptr && selected.contains(named->slot);
    selected.Clear();
    if (suits) selected.Insert(named->slot);
  }
  Eligibility nodes{selected, selected};
  const auto added = DaemonTolerations(spec);
  for (const auto& [taint, group] : cluster.nodes().taints()) {
    const auto& [key, value, effect] = taint;
    if (effect == fb::TaintEffect::PreferNoSchedule || cluster::Tolerates(spec, key.text(), value.text(), effect) ||
        std::ranges::count(added, std::pair<std::string_view, fb::TaintEffect>(key.text(), effect)) > 0) {
      continue;
    }
    group.RemoveFrom(nodes.to_come);
    if (effect == fb::TaintEffect::NoExecute) group.RemoveFrom(nodes.to_stay);
  }
  return nodes;
}

// The node that it is on, or that its affinity names.
std::string_view TargetNodeOf(const Pod& pod) {
  if (pod.assigned_node()) return pod.assigned_node().text();
  const fb::NodeSelector& required = OrEmpty(OrEmpty(OrEmpty(pod.shape->spec().affinity()).node_affinity()).required());
  for (const fb::NodeSelectorTerm* term : Each(required.node_selector_terms())) {
    for (const fb::Requirement* field : Each(term->match_fields())) {
      if (field->op() == fb::Operator::In && Each(field->values()).size() == 1) return View(field->values()->Get(0));
    }
  }
  return {};
}

struct Daemons {
  std::vector<const Pod*> live;
  const Pod* finished = nullptr;
  bool leaving = false;
};

}  // namespace

Plan PlanDaemonSet(cluster::Cluster& cluster, const Workload& workload) {
  const Revision revision(workload);
  const Eligibility eligible = EligibleNodes(cluster, OrEmpty(OrEmpty(workload.spec().pod_template()).spec()));
  Plan plan;
  std::vector<Daemons> by_slot(cluster.nodes().stride());
  for (const Pod* pod : workload.pods) {
    const cluster::NodeInfo* node = cluster.nodes().Find(TargetNodeOf(*pod));
    // An adopted pod may have come before its node.
    if (node == nullptr && !revision.IsOwn(*pod)) continue;
    const bool settled = pod->may_be_running() || !revision.IsOwn(*pod);
    if (node == nullptr || !(settled ? eligible.to_stay : eligible.to_come).contains(node->slot)) {
      plan.retire.push_back({pod, fb::EvictReason::ScaledDown});
    } else if (pod->finished()) {
      by_slot[node->slot].finished = pod;
    } else if (pod->terminating()) {
      by_slot[node->slot].leaving = true;
    } else {
      by_slot[node->slot].live.push_back(pod);
    }
  }

  std::vector<const Pod*> live;
  bool steady = true;
  for (const cluster::Slot slot : eligible.to_stay) {
    Daemons& here = by_slot[slot];
    steady &= !here.leaving && here.live.size() <= 1;
    ScaleDown(here.live, 1, revision, plan);
    if (!here.live.empty()) {
      live.push_back(here.live.front());
    } else if (!here.leaving && eligible.to_come.contains(slot)) {
      plan.create.push_back(
          {.node = cluster.nodes().at(slot).name.text(), .retry = here.finished != nullptr, .replaces = here.finished});
    }
  }
  if (const Pod* next = NextToReplace(live, revision, plan); next != nullptr && steady && plan.create.empty()) {
    plan.retire.push_back({next, fb::EvictReason::Replaced});
  }
  return plan;
}

}  // namespace berth::workloads
