// Rejects nodes where a CSI driver could not attach the pod's volumes as well as those it has.
#include <set>

#include "engine/plugins/plugins.h"

namespace berth::plugins {
namespace {

class NodeVolumeLimits : public framework::Plugin {
 public:
  NodeVolumeLimits()
      : Plugin({"NodeVolumeLimits", cluster::kRoomFreed | cluster::kVolumesChanged, false, true, false}) {}

  Status PreFilter(Context& context) override {
    wanted_.clear();
    if (context.shape().has_volumes()) Collect(context, context.pod, wanted_);
    return wanted_.empty() ? Status::Skip() : Status();
  }

  Status Check(Context& context, const NodeInfo& node) override {
    const StoredObject* csi_node = context.cluster.catalog().Find("CSINode", "", node.name.text());
    if (csi_node == nullptr) return {};
    Attachments attached;
    for (const cluster::Pod* pod : node.pods) Collect(context, *pod, attached);
    for (const fb::CsiNodeDriver* driver : Each(csi_node->body<fb::CsiNode>().drivers())) {
      const auto is_its = [&](const Attachment& attachment) { return attachment.first == View(driver->name()); };
      const auto added = std::ranges::count_if(
          wanted_, [&](const Attachment& attachment) { return is_its(attachment) && !attached.contains(attachment); });
      if (driver->count() && added > 0 && std::ranges::count_if(attached, is_its) + added > *driver->count()) {
        return Status::Unschedulable(Reason::kVolumeCount);
      }
    }
    return {};
  }

 private:
  // A driver, and one of its volumes.
  using Attachment = std::pair<std::string_view, std::string>;
  using Attachments = std::set<Attachment>;

  static void Collect(const Context& context, const cluster::Pod& pod, Attachments& attachments) {
    cluster::ForEachClaimKey(pod, [&](const std::string& key) {
      const volumes::Claim* claim = context.volumes.FindClaim(key);
      if (claim == nullptr) return;
      if (const volumes::Volume* volume = context.volumes.FindVolume(claim->volume_name())) {
        const std::string_view driver = View(volume->spec().csi_driver());
        if (!driver.empty()) attachments.emplace(driver, Cat("handle ", View(volume->spec().csi_volume_handle())));
      } else if (const fb::StorageClass* storage_class = context.volumes.ClassOf(*claim);
                 volumes::CanProvision(storage_class)) {
        attachments.emplace(View(storage_class->provisioner()), Cat("claim ", key));
      }
    });
  }

  Attachments wanted_;
};

}  // namespace

PluginPtr MakeNodeVolumeLimits() { return std::make_unique<NodeVolumeLimits>(); }

}  // namespace berth::plugins
