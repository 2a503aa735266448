// The pod's affinity and anti-affinity to other pods, and theirs to it.
#include "engine/plugins/plugins.h"

namespace berth::plugins {
namespace {

using cluster::AffinityTerm;
using cluster::DomainCounts;
using Kind = AffinityTerm::Kind;

class InterPodAffinity : public framework::Plugin {
 public:
  explicit InterPodAffinity(const Args& args)
      : Plugin({"InterPodAffinity", cluster::kCountedPodChanged | cluster::kLayoutChanged | cluster::kPoliciesChanged,
                false, true, true}),
        hard_weight_(args.hard_pod_affinity_weight),
        ignore_existing_(args.ignore_preferred_terms_of_existing_pods) {}

  Status PreFilter(Context& context) override {
    const cluster::Shape& shape = context.shape();
    cluster::Counters& counters = context.cluster.counters();
    wanted_.clear();
    shunned_.clear();
    shunning_.clear();

    // Only a pod that matches all of the required terms counts toward any.
    std::vector<const cluster::PodSelector*> required;
    for (const AffinityTerm& term : shape.affinity) {
      if (term.kind == Kind::kRequired) required.push_back(&term.pods);
    }
    attracts_itself_ = std::ranges::all_of(required, [&](const cluster::PodSelector* selector) {
      return context.cluster.catalog().Selects(*selector, shape.namespace_name, shape.labels);
    });
    for (const AffinityTerm& term : shape.affinity) {
      if (term.kind == Kind::kRequired)
        wanted_.push_back(&counters.Matching(required, term.topology_key, nullptr, false));
      if (term.kind == Kind::kRequiredAnti) shunned_.push_back(&CountsOf(context, term));
    }
    for (cluster::SharedTerm* shared : counters.TermsSelecting(shape)) {
      if (shared->term.kind == Kind::kRequiredAnti) shunning_.push_back(&counters.Carrying(*shared));
    }
    return wanted_.empty() && shunned_.empty() && shunning_.empty() ? Status::Skip() : Status();
  }

  Status Check(Context& /*context*/, const NodeInfo& node) override {
    const auto holds = [&](const DomainCounts* counts) { return counts->occupied().contains(node.slot); };
    for (const DomainCounts* counts : wanted_) {
      if (!Satisfying(*counts).contains(node.slot)) return Status::Unresolvable(Reason::kPodAffinity);
    }
    if (std::ranges::any_of(shunned_, holds)) return Status::Unschedulable(Reason::kPodAntiAffinity);
    if (std::ranges::any_of(shunning_, holds)) return Status::Unschedulable(Reason::kExistingAntiAffinity);
    return {};
  }

  Status Filter(Context& /*context*/, NodeSet& nodes) override {
    for (const DomainCounts* counts : wanted_) nodes &= Satisfying(*counts);
    for (const DomainCounts* counts : shunned_) nodes -= counts->occupied();
    for (const DomainCounts* counts : shunning_) nodes -= counts->occupied();
    return {};
  }

  Status Score(Context& context, const NodeSet& feasible, Scores& scores) override {
    std::span<double> sums;
    const auto add = [&](const DomainCounts& counts, int64_t weight) {
      for (const auto& [domain, pods] : counts.counts()) {
        if (sums.empty()) sums = scores.StartRaw();
        const auto points = static_cast<double>(weight * pods);
        for (const Slot slot : counts.topology().nodes(domain).slots()) sums[slot] += points;
      }
    };
    bool has_preferences = false;
    for (const AffinityTerm& term : context.shape().affinity) {
      if (term.kind != Kind::kPreferred) continue;
      has_preferences = true;
      add(CountsOf(context, term), term.weight);
    }
    if (ignore_existing_ && !has_preferences) return Status::Skip();
    for (cluster::SharedTerm* shared : context.cluster.counters().TermsSelecting(context.shape())) {
      const int64_t weight = shared->term.kind == Kind::kRequired ? hard_weight_ : shared->term.weight;
      if (weight != 0) add(context.cluster.counters().Carrying(*shared), weight);
    }
    if (sums.empty()) return Status::Skip();
    const auto [lowest, highest] = scores.RawRange(feasible);
    if (highest > lowest) scores.AddRaw({1, -lowest, highest - lowest, 100});
    return {};
  }

  bool Counts(const cluster::Cluster& cluster, const cluster::Shape& waiting,
              const cluster::Shape& other) const override {
    const auto insists_on = [&](const cluster::Shape& owner, const cluster::Shape& target, Kind kind) {
      return std::ranges::any_of(owner.affinity, [&](const AffinityTerm& term) {
        return term.kind == kind && cluster.catalog().Selects(term.pods, target.namespace_name, target.labels);
      });
    };
    return insists_on(waiting, other, Kind::kRequired) || insists_on(waiting, other, Kind::kRequiredAnti) ||
           insists_on(other, waiting, Kind::kRequiredAnti);
  }

 private:
  static const DomainCounts& CountsOf(Context& context, const AffinityTerm& term) {
    const cluster::PodSelector* selector = &term.pods;
    return context.cluster.counters().Matching({&selector, 1}, term.topology_key, nullptr, false);
  }

  // A pod that matches its own affinity terms, when no other pod does, may go to any node with the topology key.
  // Otherwise the first of a set could never be placed.
  const NodeSet& Satisfying(const DomainCounts& counts) const {
    const bool first =
        attracts_itself_ && std::ranges::all_of(wanted_, [](const DomainCounts* c) { return c->counts().empty(); });
    return first ? counts.topology().labelled() : counts.occupied();
  }

  int64_t hard_weight_;
  bool ignore_existing_;
  bool attracts_itself_ = false;
  std::vector<const DomainCounts*> wanted_;
  std::vector<const DomainCounts*> shunned_;
  // The pods whose anti-affinity is to this one.
  std::vector<const DomainCounts*> shunning_;
};

}  // namespace

PluginPtr MakeInterPodAffinity(const Args& args) { return std::make_unique<InterPodAffinity>(args); }

}  // namespace berth::plugins
