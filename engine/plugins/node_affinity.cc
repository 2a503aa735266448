// nodeSelector, and required and preferred node affinity: the pod's, and what the profile adds.
#include <set>

#include "engine/cluster/node_selection.h"
#include "engine/plugins/plugins.h"

namespace berth::plugins {
namespace {

// The node names that every term insists on by matchFields; nothing if some term does not.
std::optional<std::set<std::string_view>> NamedNodes(const fb::NodeSelector* selector) {
  const auto& terms = Each(OrEmpty(selector).node_selector_terms());
  if (terms.size() == 0) return std::nullopt;
  std::set<std::string_view> names;
  for (const fb::NodeSelectorTerm* term : terms) {
    std::optional<std::set<std::string_view>> in_every_field;
    for (const fb::Requirement* field : Each(term->match_fields())) {
      if (field->op() != fb::Operator::In) continue;
      std::set<std::string_view> values;
      for (const flatbuffers::String* value : Each(field->values())) {
        if (!in_every_field || in_every_field->contains(View(value))) values.insert(View(value));
      }
      in_every_field = std::move(values);
    }
    if (!in_every_field) return std::nullopt;
    names.merge(*in_every_field);
  }
  return names;
}

class NodeAffinity : public framework::Plugin {
 public:
  explicit NodeAffinity(const Args& args) : Plugin({"NodeAffinity", cluster::kNodeChanged, true, true, true}) {
    const fb::NodeAffinityT none;
    builder_.Finish(fb::NodeAffinity::Pack(builder_, args.added_affinity ? &*args.added_affinity : &none));
  }

  Status PreFilter(Context& context) override {
    const fb::NodeSelector* required = OwnRules(context).required();
    if (required == nullptr && added().required() == nullptr && Each(context.spec().node_selector()).size() == 0) {
      return Status::Skip();
    }
    enforced_ = NodesMatching(context.cluster, added().required());
    selected_ = NodesSelectedBy(context.cluster, context.spec());

    const std::optional<std::set<std::string_view>> names = NamedNodes(required);
    if (!names) return {};
    if (names->empty()) return context.Say(Status::kUnresolvable, "pod affinity terms conflict");
    NodeSet named;
    for (const std::string_view name : *names) {
      if (const NodeInfo* node = context.nodes().Find(name)) named.Insert(node->slot);
    }
    context.eligible &= named;
    context.narrowed_by.push_back(traits().name);
    return {};
  }

  Status Check(Context& /*context*/, const NodeInfo& node) override {
    if (!enforced_.contains(node.slot)) return Status::Unresolvable(Reason::kEnforcedNodeAffinity);
    return selected_.contains(node.slot) ? Status() : Status::Unresolvable(Reason::kNodeAffinity);
  }

  Status Filter(Context& /*context*/, NodeSet& nodes) override {
    (nodes &= enforced_) &= selected_;
    return {};
  }

  Status Score(Context& context, const NodeSet& feasible, Scores& scores) override {
    std::span<double> weights;
    for (const fb::NodeAffinity* rules : {&added(), &OwnRules(context)}) {
      for (const fb::PreferredSchedulingTerm* term : Each(rules->preferred())) {
        if (weights.empty()) weights = scores.StartRaw();
        const NodeSet preferred = NodesMatching(context.cluster, OrEmpty(term->preference())) & feasible;
        for (const Slot slot : preferred) weights[slot] += term->weight();
      }
    }
    if (weights.empty()) return Status::Skip();
    scores.AddRawAsShareOfMax(feasible, false);
    return {};
  }

  std::vector<std::string> Anchors(cluster::Cluster& cluster, const cluster::Shape& shape) const override {
    return AnchorsOf(cluster, shape.spec());
  }
  bool ReadsOwnNodeLabels() const override { return added().required() != nullptr; }

 private:
  static const fb::NodeAffinity& OwnRules(const Context& context) {
    return OrEmpty(OrEmpty(context.spec().affinity()).node_affinity());
  }
  const fb::NodeAffinity& added() const { return *flatbuffers::GetRoot<fb::NodeAffinity>(builder_.GetBufferPointer()); }

  flatbuffers::FlatBufferBuilder builder_;
  NodeSet enforced_;
  NodeSet selected_;
};

}  // namespace

PluginPtr MakeNodeAffinity(const Args& args) { return std::make_unique<NodeAffinity>(args); }

}  // namespace berth::plugins
