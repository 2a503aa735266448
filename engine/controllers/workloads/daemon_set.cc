// DaemonSets: a pod for each node that the template suits.
#include <algorithm>

#include "engine/cluster/node_selection.h"
#include "engine/controllers/workloads/keeper.h"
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

class DaemonSetKeeper final : public Keeper {
 public:
  explicit DaemonSetKeeper(const Setup& setup) : Keeper(setup), eligible_(FindEligible()) {
    for (const cluster::Slot slot : eligible_.to_come) untended_.emplace(nodes().at(slot).name.text());
  }

  void NodeChanged(std::string_view name) override {
    untended_.emplace(name);
    nodes_changed_ = true;
  }

  Json Status() const override {
    int64_t scheduled = 0;
    int64_t misscheduled = 0;
    int64_t updated = 0;
    int64_t ready = 0;
    int64_t available = 0;
    for (const auto& [name, pods] : daemons_) {
      const cluster::NodeInfo* node = nodes().Find(name);
      if (node == nullptr) continue;
      if (!eligible_.to_come.contains(node->slot)) {
        ++misscheduled;
        continue;
      }
      const Member& oldest = *pods.begin()->second;
      ++scheduled;
      updated += oldest.revision == hash_ ? 1 : 0;
      ready += oldest.ready ? 1 : 0;
      available += oldest.standing == Standing::kAvailable ? 1 : 0;
    }
    const auto desired = static_cast<int64_t>(eligible_.to_come.size());
    return Json::Object({{"desiredNumberScheduled", desired},
                         {"currentNumberScheduled", scheduled},
                         {"numberMisscheduled", misscheduled},
                         {"numberReady", ready},
                         {"updatedNumberScheduled", UnlessZero(updated)},
                         {"numberAvailable", UnlessZero(available)},
                         {"numberUnavailable", UnlessZero(desired - available)}});
  }

 private:
  // The pods of one node that stay for now.
  struct Tenants {
    const Member* updated = nullptr;
    const Member* outdated = nullptr;
    const Pod* finished = nullptr;
    bool leaving = false;
  };

  const cluster::NodeTable& nodes() const { return state_.cluster().nodes(); }
  bool surges() const { return !spec().on_delete() && OrEmpty(rollout().max_surge()).value() > 0; }
  Eligibility FindEligible() const {
    return EligibleNodes(state_.cluster(), OrEmpty(OrEmpty(spec().pod_template()).spec()));
  }

  void Describe(const Pod& pod, Member& member) const override {
    member.node = state_.cluster().symbols().InternOptional(TargetNodeOf(pod));
  }

  void Count(const Member& member, int sign) override {
    const auto node = daemons_.try_emplace(std::string(member.node.text())).first;
    untended_.insert(node->first);
    if (sign > 0) {
      node->second.emplace(member.arrival, &member);
    } else if (node->second.erase(member.arrival); node->second.empty()) {
      daemons_.erase(node);
    }
  }

  void Decide(Plan& plan) override {
    KeepHistory();
    if (std::exchange(nodes_changed_, false)) eligible_ = FindEligible();
    // What is planned may have to wait, so a node is tended until it needs nothing.
    for (auto name = untended_.begin(); name != untended_.end();) {
      const size_t before = plan.size();
      Tend(*name, plan);
      name = plan.size() > before ? std::next(name) : untended_.erase(name);
    }
    if (spec().on_delete() || replaceable_.empty()) return;
    const auto desired = static_cast<int64_t>(eligible_.to_come.size());
    const int64_t most =
        ShareOf(surges() ? rollout().max_surge() : rollout().max_unavailable(), {1, false}, desired, true);
    int64_t room = std::max<int64_t>(most, 1) - std::ssize(in_flux_);
    for (auto at = replaceable_.begin(); at != replaceable_.end() && room > 0; ++at, --room) {
      if (surges()) {
        plan.create.push_back({.revision = hash_, .node = at->first, .replaces = at->second});
      } else {
        plan.retire.push_back({at->second, fb::EvictReason::Replaced});
      }
    }
  }

  // Retires the pods that should not be there. The oldest stays, or during a surge the oldest of each template.
  Tenants Settle(const std::string& name, const cluster::NodeInfo* node, Plan& plan) const {
    Tenants tenants;
    const auto pods = daemons_.find(name);
    if (pods == daemons_.end()) return tenants;
    for (const auto& [arrival, member] : pods->second) {
      // An adopted pod may have come before its node.
      if (node == nullptr && member->adopted) continue;
      const bool settled = member->stage > 0 || member->adopted;
      if (member->standing == Standing::kLeaving) {
        tenants.leaving = true;
      } else if (node == nullptr || !(settled ? eligible_.to_stay : eligible_.to_come).contains(node->slot)) {
        plan.retire.push_back({member->pod, fb::EvictReason::ScaledDown});
      } else if (member->standing == Standing::kFinished) {
        tenants.finished = member->pod;
      } else {
        const Member*& place = member->revision == hash_ ? tenants.updated : tenants.outdated;
        const Member*& rival = surges() || place != nullptr ? place
                               : tenants.updated            ? tenants.updated
                                                            : tenants.outdated;
        const Member* spare = member;
        // A pod that berth made meanwhile gives way to an adopted one that is running.
        if (rival != nullptr && rival->stage == 0 && member->stage > 0) spare = std::exchange(rival, nullptr);
        if (rival == nullptr) place = member;
        if (place != spare) plan.retire.push_back({spare->pod, fb::EvictReason::ScaledDown});
      }
    }
    return tenants;
  }

  // Plans what needs no leave from maxUnavailable or maxSurge, and notes how the node stands in a rollout.
  void Tend(const std::string& name, Plan& plan) {
    const cluster::NodeInfo* node = nodes().Find(name);
    const bool wanted = node != nullptr && eligible_.to_come.contains(node->slot);
    const auto [updated, outdated, finished, leaving] = Settle(name, node, plan);
    const bool updated_is_up = updated != nullptr && updated->standing == Standing::kAvailable;
    const bool outdated_is_up = outdated != nullptr && outdated->standing == Standing::kAvailable;
    const bool empty = updated == nullptr && outdated == nullptr;
    if (empty && wanted && (surges() || !leaving))
      plan.create.push_back({.revision = hash_, .node = name, .replaces = finished});
    replaceable_.erase(name);
    if (spec().on_delete()) return;

    SetMembership(in_flux_, name,
                  surges() ? updated != nullptr && outdated != nullptr && !updated_is_up
                           : !updated_is_up && !outdated_is_up && (wanted || !empty || (leaving && node != nullptr)));
    if (outdated == nullptr) return;
    if (updated == nullptr && outdated_is_up && (wanted || !surges())) {
      replaceable_.emplace(name, surges() ? finished : outdated->pod);
    } else if (updated == nullptr && wanted && surges()) {
      plan.create.push_back({.revision = hash_, .node = name, .replaces = finished});
    } else if (updated == nullptr || updated_is_up || !outdated->ready) {
      plan.retire.push_back({outdated->pod, fb::EvictReason::Replaced});
    }
  }

  Eligibility eligible_;
  bool nodes_changed_ = false;
  // All are by node; its pods are by arrival.
  std::map<std::string, std::map<uint64_t, const Member*>> daemons_;
  std::set<std::string> untended_;
  // Those that count against maxUnavailable, or against maxSurge.
  std::set<std::string> in_flux_;
  // Those whose only live pod is outdated and available: with that pod, or in a surge with a successor that failed.
  std::map<std::string, const Pod*> replaceable_;
};

}  // namespace

std::unique_ptr<Keeper> MakeDaemonSetKeeper(const Keeper::Setup& setup) {
  return std::make_unique<DaemonSetKeeper>(setup);
}

}  // namespace berth::workloads
