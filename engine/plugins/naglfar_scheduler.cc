// Naglfar's exclusive groups and nodes, and its preference for the nodes that a group is on already.
#include "engine/plugins/plugins.h"

namespace berth::plugins {
namespace {

const cluster::Group* NaglfarGroupOf(const cluster::Pod& pod) {
  return pod.group != nullptr && pod.group->dialect == fb::Dialect::Naglfar ? pod.group : nullptr;
}

bool HasExclusivePart(const fb::GroupSpec* spec) {
  const auto& parts = Each(OrEmpty(spec).sub_groups());
  return OrEmpty(spec).exclusive().value_or(false) || std::any_of(parts.begin(), parts.end(), HasExclusivePart);
}

class NaglfarScheduler : public framework::Plugin {
 public:
  NaglfarScheduler()
      : Plugin({std::string(framework::kNaglfarPlugin), cluster::kRoomFreed | cluster::kPoliciesChanged, false, true,
                true}) {}

  Status PreFilter(Context& context) override {
    const cluster::Catalog& catalog = context.cluster.catalog();
    if (std::exchange(catalog_version_, catalog.version()) != catalog.version()) {
      any_exclusive_group_ = false;
      catalog.ForEach("PodGroup.naglfar.pingcap.com/", [&](const StoredObject& object) {
        any_exclusive_group_ |= HasExclusivePart(object.body<fb::PodGroup>().root());
      });
    }
    if (!any_exclusive_group_ && context.nodes().exclusive().empty()) return Status::Skip();
    if (context.shape().IsOwnedBy("DaemonSet")) return Status::Skip();
    exclusive_ = IsExclusive(context, context.pod);
    return {};
  }

  Status Check(Context& context, const NodeInfo& node) override {
    const cluster::Group* group = NaglfarGroupOf(context.pod);
    if (!context.nodes().exclusive().contains(node.slot)) {
      if (exclusive_) return Status::Unresolvable(Reason::kNotExclusiveNode);
    } else if (!exclusive_) {
      const bool brief = FindLabel(context.shape().record().annotations(), "estimation-duration") == "short-term";
      if (group != nullptr || !brief) return Status::Unresolvable(Reason::kExclusiveNode);
    }
    for (const cluster::Pod* other : node.pods) {
      if (NaglfarGroupOf(*other) == group || other->shape->IsOwnedBy("DaemonSet")) continue;
      if (exclusive_ || IsExclusive(context, *other)) return Status::Unschedulable(Reason::kExclusiveNeighbour);
    }
    return {};
  }

  Status Filter(Context& context, NodeSet& nodes) override {
    NodeSet suspects = context.nodes().exclusive();
    if (exclusive_) {
      nodes &= suspects;
    } else if (any_exclusive_group_) {
      for (const auto& [node, pods] : context.cluster.naglfar_hosts()) {
        if (node->exists()) suspects.Insert(node->slot);
      }
    }
    return CheckEach(context, suspects, nodes);
  }

  Status Score(Context& context, const NodeSet& /*feasible*/, Scores& scores) override {
    const cluster::Group* group = NaglfarGroupOf(context.pod);
    if (group == nullptr) return Status::Skip();
    NodeSet own;
    for (const cluster::Pod* member : group->members) {
      if (member->node != nullptr && member->node->exists()) own.Insert(member->node->slot);
    }
    for (const Slot slot : own) scores.Add(slot, 100);
    return {};
  }

 private:
  static bool IsExclusive(const Context& context, const cluster::Pod& pod) {
    const auto rules = NaglfarGroupOf(pod) == nullptr ? std::nullopt : RulesOf(context.cluster.catalog(), pod);
    return rules && rules->exclusive;
  }

  uint64_t catalog_version_ = 0;
  bool any_exclusive_group_ = false;
  bool exclusive_ = false;
};

}  // namespace

PluginPtr MakeNaglfarScheduler() { return std::make_unique<NaglfarScheduler>(); }

}  // namespace berth::plugins
