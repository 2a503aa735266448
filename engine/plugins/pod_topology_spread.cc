// Spreads pods over topology domains, by the pod's own constraints or else the profile's defaults.
#include <cmath>

#include "engine/cluster/node_selection.h"
#include "engine/plugins/plugins.h"

namespace berth::plugins {
namespace {

using cluster::SpreadConstraint;

// The pods that share the pod's Services and its controller.
cluster::Selector DefaultSelector(cluster::Cluster& cluster, const cluster::Shape& shape) {
  cluster::SymbolTable& symbols = cluster.symbols();
  cluster::Selector selector;
  for (const cluster::Selecting* service : cluster.services().Of(shape)) selector.RequireAll(service->selector.labels);

  const fb::OwnerReference& owner = OrEmpty(shape.record().owner());
  const std::string_view kind = View(owner.kind());
  if (kind != "ReplicaSet" && kind != "StatefulSet" && kind != "ReplicationController" && kind != "Deployment") {
    return selector;
  }
  const StoredObject* workload = cluster.catalog().Find(kind, shape.namespace_name.text(), View(owner.name()));
  if (workload == nullptr) return selector;
  selector.RequireAll(cluster::Selector(symbols, workload->body<fb::Workload>().selector()));
  // A Deployment's pods are made without the ReplicaSet in between, whose selector would have this too.
  const Symbol revision = symbols.Intern("pod-template-hash");
  if (const Symbol* hash = shape.labels.Find(revision); hash != nullptr && kind == "Deployment") {
    selector.Require({revision, fb::Operator::In, {*hash}});
  }
  return selector;
}

std::vector<fb::TopologySpreadConstraintT> SystemDefaults() {
  std::vector<fb::TopologySpreadConstraintT> constraints;
  for (const auto& [key, max_skew] : {std::pair(cluster::kHostnameLabel, 3), std::pair(cluster::kZoneLabel, 5)}) {
    fb::TopologySpreadConstraintT& constraint = constraints.emplace_back();
    constraint.topology_key = key;
    constraint.max_skew = max_skew;
    constraint.when_unsatisfiable = fb::UnsatisfiableAction::ScheduleAnyway;
  }
  return constraints;
}

class PodTopologySpread : public framework::Plugin {
 public:
  explicit PodTopologySpread(const Args& args)
      : Plugin({"PodTopologySpread", cluster::kCountedPodChanged | cluster::kLayoutChanged | cluster::kPoliciesChanged,
                false, true, true}),
        system_defaults_(!args.default_constraints) {
    for (const fb::TopologySpreadConstraintT& constraint : args.default_constraints.value_or(SystemDefaults())) {
      flatbuffers::FlatBufferBuilder builder;
      builder.Finish(fb::TopologySpreadConstraint::Pack(builder, &constraint));
      defaults_.push_back(builder.Release());
      has_hard_defaults_ |= constraint.when_unsatisfiable != fb::UnsatisfiableAction::ScheduleAnyway;
    }
  }

  Status PreFilter(Context& context) override {
    limits_.clear();
    if (context.shape().spread.empty() && !has_hard_defaults_) return Status::Skip();
    const Constraints constraints = ConstraintsOf(context, true);
    const NodeSet labelled = WithEveryKey(context, constraints);
    for (const SpreadConstraint* constraint : constraints) {
      const NodeSet scope = Scope(context, *constraint, labelled);
      limits_.push_back({&CountsOf(context, *constraint, constraint->topology_key, &scope), constraint->min_domains,
                         constraint->max_skew - (constraint->selector.Matches(context.shape().labels) ? 1 : 0)});
    }
    return limits_.empty() ? Status::Skip() : Status();
  }

  bool ReadsOwnNodeLabels() const override { return has_hard_defaults_; }

  Status Check(Context& /*context*/, const NodeInfo& node) override {
    for (const Limit& limit : limits_) {
      if (!limit.counts->topology().labelled().contains(node.slot)) return Status::Unresolvable(Reason::kSpreadLabel);
      if (limit.counts->At(node.slot) > limit.MostPods()) return Status::Unschedulable(Reason::kSpreadSkew);
    }
    return {};
  }

  Status Filter(Context& /*context*/, NodeSet& nodes) override {
    for (const Limit& limit : limits_) {
      const cluster::Topology& topology = limit.counts->topology();
      nodes &= topology.labelled();
      const int64_t most = limit.MostPods();
      if (most == 0) {
        nodes -= limit.counts->occupied();
        continue;
      }
      for (const auto& [domain, pods] : limit.counts->counts()) {
        if (pods > most) topology.nodes(domain).RemoveFrom(nodes);
      }
    }
    return {};
  }

  Status Score(Context& context, const NodeSet& feasible, Scores& scores) override {
    const Constraints constraints = ConstraintsOf(context, false);
    if (constraints.empty()) return Status::Skip();
    // The system's defaults must work where nodes have no zone.
    const bool needs_every_key = !context.shape().spread.empty() || !system_defaults_;
    const NodeSet labelled = needs_every_key ? WithEveryKey(context, constraints) : context.nodes().all();
    const NodeSet scored = feasible & labelled;
    if (scored.empty()) return {};

    const std::span<double> crowding = scores.StartRaw();
    for (const SpreadConstraint* constraint : constraints)
      AddCrowding(context, *constraint, labelled, scored, crowding);
    scores.kernels().round(crowding);
    const auto [lowest, highest] = scores.RawRange(scored);
    // The score is 100 * (highest + lowest - raw) / highest, so this makes nodes without the labels score 0.
    for (const Slot slot : feasible - scored) crowding[slot] = highest + lowest + 1;
    scores.AddRaw(highest == 0 ? framework::Normalization{-100, 100, 1, 1}
                               : framework::Normalization{-100, 100 * (highest + lowest), highest, 1});
    return {};
  }

  bool Counts(const cluster::Cluster& /*cluster*/, const cluster::Shape& waiting,
              const cluster::Shape& other) const override {
    if (waiting.namespace_name != other.namespace_name) return false;
    if (waiting.spread.empty()) return has_hard_defaults_;
    return std::ranges::any_of(waiting.spread, [&](const SpreadConstraint& constraint) {
      return constraint.hard && constraint.selector.Matches(other.labels);
    });
  }

 private:
  using Constraints = absl::InlinedVector<const SpreadConstraint*, 4>;

  struct Limit {
    // How many a domain may hold before this pod joins it.
    int64_t MostPods() const { return int64_t{slack} + (counts->domains() < min_domains ? 0 : counts->Minimum()); }

    const cluster::DomainCounts* counts;
    int min_domains;
    int slack;
  };

  Constraints ConstraintsOf(Context& context, bool hard) {
    const cluster::Shape& shape = context.shape();
    Constraints constraints;
    for (const SpreadConstraint& constraint : shape.spread.empty() ? DefaultsFor(context) : shape.spread) {
      if (constraint.hard == hard) constraints.push_back(&constraint);
    }
    return constraints;
  }

  const std::vector<SpreadConstraint>& DefaultsFor(Context& context) {
    const std::pair key(context.shape().id, context.cluster.catalog().version());
    if (std::exchange(defaulted_for_, key) == key) return defaulted_;
    defaulted_.clear();
    const cluster::Selector selector = DefaultSelector(context.cluster, context.shape());
    if (selector.matches_everything()) return defaulted_;
    for (const flatbuffers::DetachedBuffer& constraint : defaults_) {
      defaulted_.emplace_back(context.cluster.symbols(),
                              *flatbuffers::GetRoot<fb::TopologySpreadConstraint>(constraint.data()), selector,
                              context.shape().labels);
    }
    return defaulted_;
  }

  static NodeSet WithEveryKey(Context& context, const Constraints& constraints) {
    NodeSet nodes = context.nodes().all();
    for (const SpreadConstraint* constraint : constraints) {
      nodes &= context.nodes().topology(constraint->topology_key).labelled();
    }
    return nodes;
  }

  // The nodes whose pods count.
  static NodeSet Scope(Context& context, const SpreadConstraint& constraint, NodeSet nodes) {
    if (constraint.honor_affinity) nodes &= NodesSelectedBy(context.cluster, context.spec());
    if (constraint.honor_taints) nodes -= NodesRepelling(context.cluster, context.spec());
    return nodes;
  }

  static const cluster::DomainCounts& CountsOf(Context& context, const SpreadConstraint& constraint, const Symbol& key,
                                               const NodeSet* scope) {
    // Here, unlike anywhere else, an empty selector counts no pod.
    const bool empty = constraint.selector.matches_everything();
    const cluster::PodSelector pods{
        {context.shape().namespace_name},
        std::nullopt,
        empty ? cluster::Selector(context.cluster.symbols(), nullptr) : constraint.selector};
    const cluster::PodSelector* selector = &pods;
    return context.cluster.counters().Matching({&selector, 1}, key, scope, true);
  }

  // A pod weighs more where there are more domains to choose from.
  void AddCrowding(Context& context, const SpreadConstraint& constraint, const NodeSet& labelled, const NodeSet& scored,
                   std::span<double> crowding) {
    const cluster::Topology& topology = context.nodes().topology(constraint.topology_key);
    const bool by_node = constraint.topology_key.text() == cluster::kHostnameLabel;
    const size_t domains =
        by_node ? scored.size() : topology.CountDomains(scored) + ((scored - topology.labelled()).empty() ? 0 : 1);
    const double weight = std::log(static_cast<double>(domains + 2));
    const double base = constraint.max_skew - 1;
    const NodeSet scope = by_node ? topology.labelled() : Scope(context, constraint, labelled);
    const cluster::DomainCounts& counts =
        CountsOf(context, constraint, by_node ? Symbol() : constraint.topology_key, &scope);

    if (base != 0) {
      for (const Slot slot : (scored & topology.labelled()) - counts.occupied()) crowding[slot] += base;
    }
    for (const auto& [domain, pods] : counts.counts()) {
      const double points = pods * weight + base;
      for (const Slot slot : counts.topology().nodes(domain).slots()) crowding[slot] += points;
    }
  }

  bool system_defaults_;
  bool has_hard_defaults_ = false;
  std::vector<flatbuffers::DetachedBuffer> defaults_;
  // For one shape and version of the catalog.
  std::pair<uint64_t, uint64_t> defaulted_for_;
  std::vector<SpreadConstraint> defaulted_;
  std::vector<Limit> limits_;
};

}  // namespace

PluginPtr MakePodTopologySpread(const Args& args) { return std::make_unique<PodTopologySpread>(args); }

}  // namespace berth::plugins
