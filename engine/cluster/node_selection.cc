#include "engine/cluster/node_selection.h"

#include <absl/strings/numbers.h>

namespace berth::cluster {
namespace {

using Values = flatbuffers::Vector<flatbuffers::Offset<flatbuffers::String>>;

const Topology& TopologyOf(Cluster& cluster, std::string_view key) {
  return cluster.nodes().topology(cluster.symbols().Intern(key));
}

NodeSet WithValueIn(Cluster& cluster, const Topology& topology, const Values* values) {
  NodeSet nodes;
  for (const flatbuffers::String* value : Each(values)) {
    topology.nodes(topology.Find(cluster.symbols().Find(View(value)))).AddTo(nodes);
  }
  return nodes;
}

NodeSet WithValueBeyond(const Topology& topology, const fb::Requirement& requirement) {
  NodeSet nodes;
  const Values& values = Each(requirement.values());
  int64_t bound = 0;
  if (values.size() != 1 || !absl::SimpleAtoi(ToAbsl(View(values[0])), &bound)) return nodes;
  for (Topology::Domain domain = 1; domain < topology.domain_limit(); ++domain) {
    int64_t value = 0;
    if (!absl::SimpleAtoi(ToAbsl(topology.value(domain).text()), &value)) continue;
    if (requirement.op() == fb::Operator::Gt ? value > bound : value < bound) topology.nodes(domain).AddTo(nodes);
  }
  return nodes;
}

void Narrow(Cluster& cluster, const Topology& topology, const fb::Requirement& requirement, NodeSet& nodes) {
  switch (requirement.op()) {
    case fb::Operator::In:
      nodes &= WithValueIn(cluster, topology, requirement.values());
      break;
    case fb::Operator::NotIn:
      nodes -= WithValueIn(cluster, topology, requirement.values());
      break;
    case fb::Operator::Exists:
      nodes &= topology.labelled();
      break;
    case fb::Operator::DoesNotExist:
      nodes -= topology.labelled();
      break;
    default:
      nodes &= WithValueBeyond(topology, requirement);
  }
}

void NarrowByLabels(Cluster& cluster, const FlatLabels* labels, NodeSet& nodes) {
  for (const fb::Label* label : Each(labels)) nodes &= NodesLabelled(cluster, View(label->key()), View(label->value()));
}

void NarrowByExpressions(Cluster& cluster, const flatbuffers::Vector<flatbuffers::Offset<fb::Requirement>>* expressions,
                         NodeSet& nodes) {
  for (const fb::Requirement* expression : Each(expressions)) {
    Narrow(cluster, TopologyOf(cluster, View(expression->key())), *expression, nodes);
  }
}

}  // namespace

NodeSet NodesLabelled(Cluster& cluster, std::string_view key, std::string_view value) {
  const Topology& topology = TopologyOf(cluster, key);
  NodeSet nodes;
  topology.nodes(topology.Find(cluster.symbols().Find(value))).AddTo(nodes);
  return nodes;
}

NodeSet NodesMatching(Cluster& cluster, const fb::NodeSelectorTerm& term) {
  if (Each(term.match_expressions()).size() == 0 && Each(term.match_fields()).size() == 0) return {};
  NodeSet nodes = cluster.nodes().all();
  NarrowByExpressions(cluster, term.match_expressions(), nodes);
  // The only field is metadata.name.
  for (const fb::Requirement* field : Each(term.match_fields())) {
    Narrow(cluster, cluster.nodes().topology({}), *field, nodes);
  }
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
    nodes &= WithValueIn(cluster, TopologyOf(cluster, View(requirement->key())), requirement->values());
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

}  // namespace berth::cluster
