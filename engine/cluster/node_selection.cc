#include "engine/cluster/node_selection.h"

#include <absl/strings/numbers.h>

namespace berth::cluster {
namespace {

using Values = flatbuffers::Vector<flatbuffers::Offset<flatbuffers::String>>;

const LabelIndex::Key& WithKey(Cluster& cluster, std::string_view key) {
  return cluster.nodes().labelled(cluster.symbols().Find(key));
}

void AddWithValue(const Cluster& cluster, const LabelIndex::Key& key, std::string_view value, NodeSet& nodes) {
  const auto found = key.by_value.find(cluster.symbols().Find(value));
  if (found != key.by_value.end()) found->second.AddTo(nodes);
}

NodeSet WithValueIn(const Cluster& cluster, const LabelIndex::Key& key, const Values* values) {
  NodeSet nodes;
  for (const flatbuffers::String* value : Each(values)) AddWithValue(cluster, key, View(value), nodes);
  return nodes;
}

NodeSet WithValueBeyond(const LabelIndex::Key& key, const fb::Requirement& requirement) {
  NodeSet nodes;
  const Values& values = Each(requirement.values());
  int64_t bound = 0;
  if (values.size() != 1 || !absl::SimpleAtoi(ToAbsl(View(values[0])), &bound)) return nodes;
  for (const auto& [text, group] : key.by_value) {
    int64_t value = 0;
    if (!absl::SimpleAtoi(ToAbsl(text.text()), &value)) continue;
    if (requirement.op() == fb::Operator::Gt ? value > bound : value < bound) group.AddTo(nodes);
  }
  return nodes;
}

void Narrow(Cluster& cluster, const fb::Requirement& requirement, NodeSet& nodes) {
  const LabelIndex::Key& key = WithKey(cluster, View(requirement.key()));
  switch (requirement.op()) {
    case fb::Operator::In:
      nodes &= WithValueIn(cluster, key, requirement.values());
      break;
    case fb::Operator::NotIn:
      nodes -= WithValueIn(cluster, key, requirement.values());
      break;
    case fb::Operator::Exists: {
      NodeSet labelled;
      key.nodes.AddTo(labelled);
      nodes &= labelled;
      break;
    }
    case fb::Operator::DoesNotExist:
      key.nodes.RemoveFrom(nodes);
      break;
    default:
      nodes &= WithValueBeyond(key, requirement);
  }
}

// The only field is metadata.name, and its only operators are In and NotIn.
void NarrowByField(const Cluster& cluster, const fb::Requirement& requirement, NodeSet& nodes) {
  NodeSet named;
  for (const flatbuffers::String* name : Each(requirement.values())) {
    if (const NodeInfo* node = cluster.nodes().Find(View(name))) named.Insert(node->slot);
  }
  requirement.op() == fb::Operator::NotIn ? nodes -= named : nodes &= named;
}

void NarrowByLabels(Cluster& cluster, const FlatLabels* labels, NodeSet& nodes) {
  for (const fb::Label* label : Each(labels)) nodes &= NodesLabelled(cluster, View(label->key()), View(label->value()));
}

void NarrowByExpressions(Cluster& cluster, const flatbuffers::Vector<flatbuffers::Offset<fb::Requirement>>* expressions,
                         NodeSet& nodes) {
  for (const fb::Requirement* expression : Each(expressions)) Narrow(cluster, *expression, nodes);
}

// Nodes' names are filed under the empty key.
std::string Anchor(std::string_view key, std::string_view value) { return Cat(key, "=", value); }

// Of the requirements that it is shown, keeps the anchors of the one that the fewest nodes meet.
struct RarestAnchors {
  void Consider(std::vector<std::string> candidate, size_t candidate_nodes) {
    if (candidate.empty() || candidate_nodes >= nodes) return;
    anchors = std::move(candidate);
    nodes = candidate_nodes;
  }

  std::vector<std::string> anchors;
  size_t nodes = SIZE_MAX;
};

RarestAnchors AnchorsOfTerm(Cluster& cluster, const fb::NodeSelectorTerm& term) {
  RarestAnchors rarest;
  for (const bool by_name : {true, false}) {
    for (const fb::Requirement* requirement : Each(by_name ? term.match_fields() : term.match_expressions())) {
      if (requirement->op() != fb::Operator::In) continue;
      const std::string_view key = by_name ? "" : View(requirement->key());
      std::vector<std::string> anchors;
      for (const flatbuffers::String* value : Each(requirement->values())) anchors.push_back(Anchor(key, View(value)));
      const size_t nodes =
          by_name ? anchors.size() : WithValueIn(cluster, WithKey(cluster, key), requirement->values()).size();
      rarest.Consider(std::move(anchors), nodes);
    }
  }
  return rarest;
}

}  // namespace

NodeSet NodesLabelled(Cluster& cluster, std::string_view key, std::string_view value) {
  NodeSet nodes;
  AddWithValue(cluster, WithKey(cluster, key), value, nodes);
  return nodes;
}

NodeSet NodesMatching(Cluster& cluster, const fb::NodeSelectorTerm& term) {
  if (Each(term.match_expressions()).size() == 0 && Each(term.match_fields()).size() == 0) return {};
  NodeSet nodes = cluster.nodes().all();
  NarrowByExpressions(cluster, term.match_expressions(), nodes);
  for (const fb::Requirement* field : Each(term.match_fields())) NarrowByField(cluster, *field, nodes);
  return nodes;
}

NodeSet NodesMatching(Cluster& cluster, const fb::NodeSelector* selector) {
  if (selector == nullptr) return cluster.nodes().all();
  NodeSet nodes;
  for (const fb::NodeSelectorTerm* term : Each(selector->node_selector_terms())) nodes |= NodesMatching(cluster, *term);
  return nodes;
}

NodeSet NodesMatching(Cluster& cluster, const fb::LabelSelector* selector) {
  if (selector == nullptr) return {};
  NodeSet nodes = cluster.nodes().all();
  NarrowByLabels(cluster, selector->match_labels(), nodes);
  NarrowByExpressions(cluster, selector->match_expressions(), nodes);
  return nodes;
}

NodeSet NodesMatching(Cluster& cluster, const fb::TopologyTerm& term) {
  if (Each(term.match_label_expressions()).size() == 0) return {};
  NodeSet nodes = cluster.nodes().all();
  for (const fb::TopologyRequirement* requirement : *term.match_label_expressions()) {
    nodes &= WithValueIn(cluster, WithKey(cluster, View(requirement->key())), requirement->values());
  }
  return nodes;
}

NodeSet NodesSelectedBy(Cluster& cluster, const fb::PodSpec& spec) {
  NodeSet nodes = NodesMatching(cluster, OrEmpty(OrEmpty(spec.affinity()).node_affinity()).required());
  NarrowByLabels(cluster, spec.node_selector(), nodes);
  return nodes;
}

NodeSet NodesRepelling(const Cluster& cluster, const fb::PodSpec& spec) {
  NodeSet nodes;
  for (const auto& [taint, group] : cluster.nodes().taints()) {
    const auto& [key, value, effect] = taint;
    if (effect != fb::TaintEffect::PreferNoSchedule && !Tolerates(spec, key.text(), value.text(), effect)) {
      group.AddTo(nodes);
    }
  }
  return nodes;
}

std::vector<std::string> AnchorsOf(const NodeInfo& node) {
  std::vector<std::string> anchors = {Anchor("", node.name.text())};
  for (const auto& [key, value] : node.labels) anchors.push_back(Anchor(key.text(), value.text()));
  return anchors;
}

std::vector<std::string> AnchorsOf(Cluster& cluster, const fb::PodSpec& spec) {
  RarestAnchors rarest;
  for (const fb::Label* label : Each(spec.node_selector())) {
    const std::string_view key = View(label->key());
    rarest.Consider({Anchor(key, View(label->value()))}, NodesLabelled(cluster, key, View(label->value())).size());
  }
  // A node need meet only one term, so each must have anchors.
  std::vector<std::string> of_terms;
  size_t nodes = 0;
  const fb::NodeSelector& required = OrEmpty(OrEmpty(OrEmpty(spec.affinity()).node_affinity()).required());
  for (const fb::NodeSelectorTerm* term : Each(required.node_selector_terms())) {
    const RarestAnchors of_term = AnchorsOfTerm(cluster, *term);
    if (of_term.anchors.empty()) return rarest.anchors;
    of_terms.insert(of_terms.end(), of_term.anchors.begin(), of_term.anchors.end());
    nodes += of_term.nodes;
  }
  rarest.Consider(std::move(of_terms), nodes);
  return rarest.anchors;
}

}  // namespace berth::cluster
