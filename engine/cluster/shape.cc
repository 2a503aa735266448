#include "engine/cluster/shape.h"

#include <algorithm>

#include "engine/cluster/port_order.h"

namespace berth::cluster {
namespace {

using Strings = flatbuffers::Vector<flatbuffers::Offset<flatbuffers::String>>;

void RequireLabelKeys(SymbolTable& symbols, const Strings* keys, fb::Operator op, const Labels& pod_labels,
                      Selector& selector) {
  for (const flatbuffers::String* text : Each(keys)) {
    const Symbol key = symbols.Intern(View(text));
    if (const Symbol* value = pod_labels.Find(key)) selector.Require({key, op, {*value}});
  }
}

AffinityTerm MakeTerm(SymbolTable& symbols, const Shape& shape, const fb::PodAffinityTerm& term,
                      AffinityTerm::Kind kind, int32_t weight) {
  PodSelector pods;
  for (const flatbuffers::String* name : Each(term.namespaces())) pods.namespaces.push_back(symbols.Intern(View(name)));
  if (term.namespace_selector() != nullptr) {
    pods.namespace_selector.emplace(symbols, term.namespace_selector());
  } else if (pods.namespaces.empty()) {
    pods.namespaces.push_back(shape.namespace_name);
  }
  pods.labels = Selector(symbols, term.label_selector());
  RequireLabelKeys(symbols, term.match_label_keys(), fb::Operator::In, shape.labels, pods.labels);
  RequireLabelKeys(symbols, term.mismatch_label_keys(), fb::Operator::NotIn, shape.labels, pods.labels);
  return {kind, weight, symbols.Intern(View(term.topology_key())), std::move(pods)};
}

void AddTerms(SymbolTable& symbols, const fb::PodAffinity* rules, bool anti, Shape& shape) {
  using Kind = AffinityTerm::Kind;
  for (const fb::PodAffinityTerm* term : Each(OrEmpty(rules).required())) {
    shape.affinity.push_back(MakeTerm(symbols, shape, *term, anti ? Kind::kRequiredAnti : Kind::kRequired, 0));
  }
  for (const fb::WeightedPodAffinityTerm* term : Each(OrEmpty(rules).preferred())) {
    const int32_t weight = std::clamp(term->weight(), 0, 100);
    shape.affinity.push_back(
        MakeTerm(symbols, shape, OrEmpty(term->pod_affinity_term()), Kind::kPreferred, anti ? -weight : weight));
  }
}

void AddHostPorts(SymbolTable& symbols, const fb::Container& container, Shape& shape) {
  for (const fb::ContainerPort* port : Each(container.ports())) {
    if (port->host_port() <= 0) continue;
    const std::string_view address = View(port->host_ip());
    shape.host_ports.push_back(
        {address == "0.0.0.0" ? Symbol() : symbols.InternOptional(address), port->host_port(), port->protocol()});
  }
}

}  // namespace

SpreadConstraint::SpreadConstraint(SymbolTable& symbols, const fb::TopologySpreadConstraint& constraint,
                                   Selector base_selector, const Labels& pod_labels)
    : selector(std::move(base_selector)),
      topology_key(symbols.Intern(View(constraint.topology_key()))),
      max_skew(std::max(constraint.max_skew(), 1)),
      min_domains(constraint.min_domains().value_or(1)),
      hard(constraint.when_unsatisfiable() != fb::UnsatisfiableAction::ScheduleAnyway),
      honor_affinity(constraint.node_affinity_policy() != fb::InclusionPolicy::Ignore),
      honor_taints(constraint.node_taints_policy() == fb::InclusionPolicy::Honor) {
  RequireLabelKeys(symbols, constraint.match_label_keys(), fb::Operator::In, pod_labels, selector);
}

Shape::Shape(SymbolTable& symbols, const ResourceNames& names, std::string_view record_bytes, uint64_t unique_id)
    : bytes(record_bytes),
      id(unique_id),
      namespace_name(symbols.Intern(View(record().namespace_name()))),
      labels(symbols, record().labels()),
      requests(symbols, names, spec()),
      priority(spec().priority().value_or(0)) {
  for (const fb::Container* container : Each(spec().containers())) AddHostPorts(symbols, *container, *this);
  for (const fb::Container* container : Each(spec().init_containers())) {
    if (container->restart_policy() == fb::RestartPolicy::Always) AddHostPorts(symbols, *container, *this);
  }
  std::ranges::sort(host_ports, {}, SortKey);
  AddTerms(symbols, OrEmpty(spec().affinity()).pod_affinity(), false, *this);
  AddTerms(symbols, OrEmpty(spec().affinity()).pod_anti_affinity(), true, *this);
  for (const fb::TopologySpreadConstraint* constraint : Each(spec().topology_spread_constraints())) {
    spread.emplace_back(symbols, *constraint, Selector(symbols, constraint->label_selector()), labels);
  }
}

const fb::Toleration* TolerationOf(const flatbuffers::Vector<flatbuffers::Offset<fb::Toleration>>* tolerations,
                                   std::string_view key, std::string_view value, fb::TaintEffect effect) {
  for (const fb::Toleration* toleration : Each(tolerations)) {
    if (toleration->effect() != fb::TaintEffect::Unset && toleration->effect() != effect) continue;
    if (!View(toleration->key()).empty() && View(toleration->key()) != key) continue;
    if (toleration->op() == fb::TolerationOperator::Exists || View(toleration->value()) == value) return toleration;
  }
  return nullptr;
}

}  // namespace berth::cluster
