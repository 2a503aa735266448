// Rejects nodes outside the zone or region in the labels of the pod's bound volumes.
#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>

#include "engine/cluster/node_selection.h"
#include "engine/plugins/plugins.h"

namespace berth::plugins {
namespace {

// Each label, and the one that stands in for it on a node that lacks it.
constexpr std::pair<std::string_view, std::string_view> kZoneKeys[] = {
    {"failure-domain.beta.kubernetes.io/zone", cluster::kZoneLabel},
    {"failure-domain.beta.kubernetes.io/region", "topology.kubernetes.io/region"},
    {cluster::kZoneLabel, cluster::kZoneLabel},
    {"topology.kubernetes.io/region", "topology.kubernetes.io/region"}};

class VolumeZone : public framework::Plugin {
 public:
  VolumeZone() : Plugin({"VolumeZone", cluster::kVolumesChanged, false, true, false}) {}

  Status PreFilter(Context& context) override {
    rejected_.Clear();
    for (const fb::Volume* mount : Each(context.spec().volumes())) {
      if (View(mount->claim_name()).empty()) continue;
      const volumes::Claim* claim =
          context.volumes.FindClaim(Cat(context.pod.namespace_name(), "/", View(mount->claim_name())));
      if (claim == nullptr || claim->volume_name().empty()) continue;
      const volumes::Volume* volume = context.volumes.FindVolume(claim->volume_name());
      if (volume == nullptr) {
        return context.Say(Status::kUnresolvable, Cat("persistentvolume \"", claim->volume_name(), "\" not found"));
      }
      for (const auto& [key, stand_in] : kZoneKeys) {
        if (const auto zones = FindLabel(volume->object.metadata().labels(), key)) {
          rejected_ |= Zoned(context) - Within(context, key, *zones) -
                       (Within(context, stand_in, *zones) - Labelled(context, key));
        }
      }
    }
    return rejected_.empty() ? Status::Skip() : Status();
  }

  Status Check(Context& /*context*/, const NodeInfo& node) override {
    return rejected_.contains(node.slot) ? Status::Unresolvable(Reason::kVolumeZone) : Status();
  }

  Status Filter(Context& /*context*/, NodeSet& nodes) override {
    nodes -= rejected_;
    return {};
  }

 private:
  static const NodeSet& Labelled(Context& context, std::string_view key) {
    return context.nodes().topology(context.cluster.symbols().Intern(key)).labelled();
  }

  // A node with none of these labels is in a cluster of one zone, and passes.
  static NodeSet Zoned(Context& context) {
    NodeSet nodes;
    for (const auto& [key, stand_in] : kZoneKeys) nodes |= Labelled(context, key);
    return nodes;
  }

  static NodeSet Within(Context& context, std::string_view key, std::string_view zones) {
    NodeSet nodes;
    for (const absl::string_view zone : absl::StrSplit(ToAbsl(zones), "__")) {
      nodes |= NodesLabelled(context.cluster, key, ToStd(zone));
    }
    return nodes;
  }

  NodeSet rejected_;
};

}  // namespace

PluginPtr MakeVolumeZone() { return std::make_unique<VolumeZone>(); }

}  // namespace berth::plugins
