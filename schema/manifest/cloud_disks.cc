// A volume of an in-tree plugin, as the CSI driver that has taken it over sees it.
#include <absl/strings/str_split.h>

#include <algorithm>

#include "schema/base/text.h"
#include "schema/in_tree_plugins.h"
#include "schema/manifest/bodies.h"

namespace berth::schema {
namespace {

constexpr std::string_view kZone = "topology.kubernetes.io/zone";
constexpr std::string_view kRegion = "topology.kubernetes.io/region";
constexpr std::string_view kBetaZone = "failure-domain.beta.kubernetes.io/zone";
constexpr std::string_view kBetaRegion = "failure-domain.beta.kubernetes.io/region";

// Returns whether any requirement had that key.
bool RenameKey(fb::NodeSelectorT& selector, std::string_view from, std::string_view to) {
  bool found = false;
  for (const auto& term : selector.node_selector_terms) {
    for (const auto& requirement : term->match_expressions) {
      if (requirement->key != from) continue;
      requirement->key = to;
      found = true;
    }
  }
  return found;
}

// A zone in the affinity counts before one in the labels, and the present label before the beta one.
std::unique_ptr<fb::NodeSelectorT> TranslateAffinity(const fb::NodeSelectorT* affinity, const Value& labels,
                                                     std::string_view zone_label) {
  auto translated = affinity ? std::make_unique<fb::NodeSelectorT>(*affinity) : std::make_unique<fb::NodeSelectorT>();
  if (RenameKey(*translated, kZone, zone_label)) return translated;
  const bool beta_affinity = RenameKey(*translated, kBetaZone, zone_label);
  const bool beta = beta_affinity || labels[kZone].is_null();
  if (!beta_affinity) {
    fb::RequirementT zones;
    zones.key = zone_label;
    zones.values = absl::StrSplit(ToAbsl(labels[beta ? kBetaZone : kZone].text), "__", absl::SkipEmpty());
    if (zones.values.empty()) return nullptr;
    auto& terms = translated->node_selector_terms;
    if (terms.empty()) terms.push_back(std::make_unique<fb::NodeSelectorTermT>());
    for (const auto& term : terms) term->match_expressions.push_back(std::make_unique<fb::RequirementT>(zones));
  }
  if (beta) RenameKey(*translated, kBetaRegion, kRegion);
  return translated;
}

// Empty if the zones, as in "us-east1-b__us-east1-c", are at most one, or else all of one region.
std::string WhyZonesHaveNoRegion(std::string_view label) {
  const std::vector<std::string> zones = absl::StrSplit(ToAbsl(label), "__");
  if (zones.size() <= 1) return {};
  for (const std::string& zone : zones) {
    if (std::ranges::count(zone, '-') != 2)
      return Cat("zone in unexpected format, expected: {locale}-{region}-{zone}, got: ", zone);
  }
  const auto region = [](const std::string& zone) { return zone.substr(0, zone.rfind('-')); };
  const bool alike = std::ranges::count(zones, region(zones.front()), region) == std::ssize(zones);
  return alike ? "" : Cat("multiple or no regions gotten from zones, got: ", label);
}

}  // namespace

std::unique_ptr<fb::CloudDiskT> CloudDiskOf(const Value& volume) {
  for (const InTreePlugin& plugin : kInTreePlugins) {
    std::string_view id = volume[plugin.source][plugin.id_field].text;
    if (id.empty()) continue;
    // It may be written "aws://zone/vol-123".
    if (plugin.kind == fb::CloudDiskKind::Aws) id = id.substr(id.rfind('/') + 1);
    auto disk = std::make_unique<fb::CloudDiskT>();
    disk->kind = plugin.kind;
    disk->handle = id;
    return disk;
  }
  return nullptr;
}

void ReadCloudDisk(const Value& manifest, fb::PersistentVolumeT& volume) {
  volume.cloud_disk = CloudDiskOf(manifest["spec"]);
  if (volume.cloud_disk == nullptr) return;
  const InTreePlugin& plugin = *std::ranges::find(kInTreePlugins, volume.cloud_disk->kind, &InTreePlugin::kind);
  const Value& labels = manifest["metadata"]["labels"];
  // The driver names such a disk by its region. Without one, Kubernetes cannot hand it over.
  if (plugin.kind == fb::CloudDiskKind::Gce) {
    const std::string why = WhyZonesHaveNoRegion(labels[labels[kBetaZone].text.empty() ? kZone : kBetaZone].text);
    if (!why.empty()) volume.cloud_disk->fault = "failed to get region from zones: " + why;
  }
  if (plugin.zone_label.empty()) return;
  volume.cloud_disk->node_affinity = TranslateAffinity(volume.node_affinity.get(), labels, plugin.zone_label);
}

}  // namespace berth::schema
