#include "tests/model/reference/matching.h"

#include <absl/strings/numbers.h>

#include <algorithm>

namespace berth::model {
namespace {

bool Holds(const Requirement& requirement, const std::string* value) {
  if (requirement.op == "Exists") return value != nullptr;
  if (requirement.op == "DoesNotExist") return value == nullptr;
  if (requirement.op == "In") return value != nullptr && Has(requirement.values, *value);
  if (requirement.op == "NotIn") return value == nullptr || !Has(requirement.values, *value);
  int64_t number = 0;
  if (value == nullptr || !absl::SimpleAtoi(*value, &number)) return false;
  const int64_t bound = std::stoll(requirement.values.front());
  return requirement.op == "Gt" ? number > bound : number < bound;
}

const std::string* ValueOf(const Labels& labels, const std::string& key) {
  const auto found = labels.find(key);
  return found == labels.end() ? nullptr : &found->second;
}

bool HoldAll(const std::vector<Requirement>& requirements, const Labels& labels) {
  return std::ranges::all_of(requirements, [&](const Requirement& r) { return Holds(r, ValueOf(labels, r.key)); });
}

bool HasAll(const Labels& labels, const Labels& wanted) { return std::ranges::includes(labels, wanted); }

Labels LabelsOfNamespace(const World& world, const std::string& name) {
  Labels labels = world.namespaces.contains(name) ? world.namespaces.at(name) : Labels();
  labels["kubernetes.io/metadata.name"] = name;
  return labels;
}

}  // namespace

bool Has(const Names& names, const std::string& name) { return std::ranges::find(names, name) != names.end(); }

const std::string* LabelOf(const Node& node, const std::string& key) { return ValueOf(node.labels, key); }

bool SameDomain(const Node& a, const Node& b, const std::string& key) {
  const std::string* ours = LabelOf(a, key);
  const std::string* theirs = LabelOf(b, key);
  return ours != nullptr && theirs != nullptr && *ours == *theirs;
}

bool Matches(const std::optional<Selector>& selector, const Labels& labels) {
  return selector && HasAll(labels, selector->labels) && HoldAll(selector->expressions, labels);
}

bool Matches(const NodeTerm& term, const Node& node) {
  return HoldAll(term.expressions, node.labels) &&
         std::ranges::all_of(term.fields, [&](const Requirement& field) { return Holds(field, &node.name); });
}

bool MatchesRequired(const std::vector<NodeTerm>& terms, const Node& node) {
  bool any_required = false;
  for (const NodeTerm& term : terms) {
    if (term.weight != 0) continue;
    if (Matches(term, node)) return true;
    any_required = true;
  }
  return !any_required;
}

bool Selects(const Pod& pod, const Node& node) {
  return HasAll(node.labels, pod.node_selector) && MatchesRequired(pod.node_affinity, node);
}

bool Selects(const World& world, const Pod& owner, const PodTerm& term, const Pod& target) {
  if (!Matches(term.selector, target.labels)) return false;
  for (const auto& [key, value] : owner.labels) {
    const std::string* theirs = ValueOf(target.labels, key);
    const bool same = theirs != nullptr && *theirs == value;
    if (Has(same ? term.mismatch_keys : term.match_keys, key)) return false;
  }
  if (term.namespaces.empty() && !term.namespace_selector) return target.namespace_name == owner.namespace_name;
  return Has(term.namespaces, target.namespace_name) ||
         (term.namespace_selector && Matches(term.namespace_selector, LabelsOfNamespace(world, target.namespace_name)));
}

bool Tolerates(const Pod& pod, const Taint& taint) {
  return std::ranges::any_of(pod.tolerations, [&](const Toleration& t) {
    return (t.effect.empty() || t.effect == taint.effect) && (t.key.empty() || t.key == taint.key) &&
           (!t.value || *t.value == taint.value);
  });
}

bool Repels(const Node& node, const Pod& pod) {
  return std::ranges::any_of(
      node.taints, [&](const Taint& taint) { return taint.effect != "PreferNoSchedule" && !Tolerates(pod, taint); });
}

Sum RequestOf(const Pod& pod, const std::string& resource, bool stand_ins) {
  int64_t stand_in = 0;
  if (stand_ins && resource == "cpu") stand_in = 100;
  if (stand_ins && resource == "memory") stand_in = 200 << 20;
  Sum main = 0;
  Sum sidecars = 0;
  Sum starting = 0;
  for (const Container& container : pod.containers) {
    const auto found = container.requests.find(resource);
    const int64_t request = found == container.requests.end() ? stand_in : found->second;
    if (container.kind == Container::kMain) main += request;
    if (container.kind == Container::kSidecar) sidecars += request;
    if (container.kind == Container::kInit) starting = std::max(starting, sidecars + request);
  }
  return std::max(main + sidecars, starting) + (pod.overhead.contains(resource) ? pod.overhead.at(resource) : 0);
}

Sum RequestedOn(const Host& host, const std::string& resource, bool stand_ins) {
  Sum sum = 0;
  for (const Pod* pod : host.pods) sum += RequestOf(*pod, resource, stand_ins);
  return sum;
}

int64_t AllocatableOf(const Node& node, const std::string& resource) {
  return node.allocatable.contains(resource) ? node.allocatable.at(resource) : 0;
}

std::vector<Spread> SpreadOf(const World& world, const Pod& pod, bool hard) {
  std::vector<Spread> constraints = pod.spread;
  if (constraints.empty()) {
    Selector siblings;
    for (const auto& [name, service] : world.services) {
      if (service.namespace_name != pod.namespace_name || !HasAll(pod.labels, service.selector)) continue;
      siblings.labels.insert(service.selector.begin(), service.selector.end());
    }
    if (siblings.empty()) return {};
    constraints =
        world.configuration.default_spread.value_or(std::vector<Spread>{{false, kHostname, 3}, {false, kZone, 5}});
    for (Spread& spread : constraints) spread.selector = siblings;
  }
  std::erase_if(constraints, [&](const Spread& spread) { return spread.hard != hard; });
  for (Spread& spread : constraints) {
    for (const std::string& key : spread.match_keys) {
      if (pod.labels.contains(key)) spread.selector->expressions.push_back({key, "In", {pod.labels.at(key)}});
    }
  }
  return constraints;
}

bool HasEveryKey(const Node& node, const std::vector<Spread>& constraints) {
  return std::ranges::all_of(constraints, [&](const Spread& s) { return node.labels.contains(s.topology_key); });
}

bool Includes(const Spread& spread, const Pod& pod, const Node& node) {
  return (!spread.honor_affinity || Selects(pod, node)) && (!spread.honor_taints || !Repels(node, pod));
}

int CountOn(const Host& host, const Spread& spread, const Pod& pod) {
  if (!spread.selector || spread.selector->empty()) return 0;
  return std::ranges::count_if(host.pods, [&](const Pod* other) {
    return other->namespace_name == pod.namespace_name && !other->terminating() &&
           Matches(spread.selector, other->labels);
  });
}

}  // namespace berth::model
