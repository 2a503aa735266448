// Rejects nodes that cannot reach the pod's volumes, or where its unbound claims cannot get any.
#include "engine/plugins/plugins.h"
#include "engine/volumes/binder.h"

namespace berth::plugins {
namespace {

class VolumeBinding : public framework::Plugin {
 public:
  VolumeBinding() : Plugin({.name = "VolumeBinding", .wake_on = cluster::kVolumesChanged, .filters = true}) {}

  Status PreFilter(Context& context) override {
    const volumes::PodVolumes* claims = context.claims();
    if (claims == nullptr) return Status::Skip();
    return claims->rejection().empty() ? Status() : context.Say(Status::kUnresolvable, claims->rejection());
  }

  Status Check(Context& context, const NodeInfo& node) override {
    if (context.pod_volumes->untranslatable().contains(node.slot)) return CannotTranslate(context);
    const volumes::PodVolumes::Fit fit = context.pod_volumes->Check(node);
    if (fit.ok()) return {};
    const auto bit = [](bool holds, Reason reason) { return holds ? Status::Bit(reason) : 0; };
    return {.reasons = bit(fit.affinity_conflict, Reason::kVolumeNodeAffinity) | bit(fit.no_volume, Reason::kNoVolume) |
                       bit(fit.no_storage, Reason::kNoStorage) | bit(fit.missing_volume, Reason::kMissingVolume),
            .code = Status::kUnresolvable};
  }

  Status Filter(Context& context, NodeSet& nodes) override {
    for (const cluster::Slot slot : context.pod_volumes->untranslatable()) {
      if (nodes.contains(slot)) return CannotTranslate(context);
    }
    nodes &= context.pod_volumes->reachable();
    if (context.pod_volumes->has_unbound_claims()) return CheckEach(context, nodes, nodes);
    // With every claim bound, the only other rejection is a missing volume, which is the same on every node.
    if (!nodes.empty() && !Check(context, context.nodes().at(*nodes.begin())).ok()) nodes.Clear();
    return {};
  }

  void Reserve(Context& context, const NodeInfo& node, cluster::Reservation& reservation) override {
    context.pod_volumes->Check(node, &reservation);
  }

  bool Blocks(const volumes::VolumeCache& volumes, const cluster::Pod& waiting) const override {
    bool missing = false;
    cluster::ForEachClaimKey(waiting, [&](const std::string& key) { missing |= volumes.FindClaim(key) == nullptr; });
    return missing;
  }

 private:
  static Status CannotTranslate(Context& context) {
    return context.Say(Status::kError, Cat("running \"VolumeBinding\" filter plugin: could not translate pv: ",
                                           context.pod_volumes->translation_fault()));
  }
};

}  // namespace

PluginPtr MakeVolumeBinding() { return std::make_unique<VolumeBinding>(); }

}  // namespace berth::plugins
