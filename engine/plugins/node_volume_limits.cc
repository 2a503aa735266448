// Rejects nodes where a CSI driver could not attach the pod's volumes as well as those it has.
#include <map>
#include <set>

#include "engine/plugins/plugins.h"
#include "schema/in_tree_plugins.h"

namespace berth::plugins {
namespace {

class NodeVolumeLimits : public framework::Plugin {
 public:
  NodeVolumeLimits()
      : Plugin({"NodeVolumeLimits", cluster::kRoomFreed | cluster::kVolumesChanged, false, true, false}) {}

  Status PreFilter(Context& context) override {
    wanted_.clear();
    if (context.shape().has_volumes()) Collect(context, context.pod, wanted_);
    required_.clear();
    for (const auto& [driver, volume] : wanted_) {
      const StoredObject* object = context.cluster.catalog().Find("CSIDriver", "", driver);
      if (object != nullptr && object->body<fb::CsiDriver>().prevent_pod_scheduling_if_missing() &&
          !required_.contains(driver))
        required_[driver] =
            context.Say(Status::kUnschedulable, Cat(driver, " CSI driver is not installed on the node"));
    }
    return wanted_.empty() ? Status::Skip() : Status();
  }

  Status Check(Context& context, const NodeInfo& node) override {
    const StoredObject* csi_node = context.cluster.catalog().Find("CSINode", "", node.name.text());
    const auto& drivers = Each(csi_node == nullptr ? nullptr : csi_node->body<fb::CsiNode>().drivers());
    for (const auto& required : required_) {
      if (std::none_of(drivers.begin(), drivers.end(),
                       [&](const auto* own) { return View(own->name()) == required.first; }))
        return required.second;
    }
    if (drivers.size() == 0) return {};
    Attachments attached;
    for (const cluster::Pod* pod : node.pods) Collect(context, *pod, attached);
    // As in kube-scheduler, a volume that is only left attached takes a place even if it is the one that is wanted.
    Attachments left;
    context.volumes.ForEachAttachment(node.name.text(), [&](std::string_view driver, const volumes::Volume& volume) {
      Attachment attachment(driver, Cat("handle ", View(volume.spec().csi_volume_handle())));
      if (volume.spec().csi_driver() != nullptr && !attached.contains(attachment)) left.insert(std::move(attachment));
    });
    for (const fb::CsiNodeDriver* driver : drivers) {
      const auto is_its = [&](const Attachment& attachment) { return attachment.first == View(driver->name()); };
      const auto added = std::ranges::count_if(
          wanted_, [&](const Attachment& attachment) { return is_its(attachment) && !attached.contains(attachment); });
      const auto taken = std::ranges::count_if(attached, is_its) + std::ranges::count_if(left, is_its);
      if (driver->count() && added > 0 && taken + added > *driver->count()) {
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
    const auto add_migrated = [&](const fb::CloudDisk* disk) {
      if (const schema::InTreePlugin* plugin = schema::PluginOf(disk); plugin != nullptr && disk->fault() == nullptr)
        attachments.emplace(plugin->driver, Cat("handle ", View(disk->handle())));
    };
    for (const fb::Volume* volume : Each(pod.shape->spec().volumes())) add_migrated(volume->cloud_disk());
    cluster::ForEachClaimKey(pod, [&](const std::string& key) {
      const volumes::Claim* claim = context.volumes.FindClaim(key);
      if (claim == nullptr) return;
      if (const volumes::Volume* volume = context.volumes.FindVolume(claim->volume_name())) {
        const std::string_view driver = View(volume->spec().csi_driver());
        if (!driver.empty()) attachments.emplace(driver, Cat("handle ", View(volume->spec().csi_volume_handle())));
        add_migrated(volume->spec().cloud_disk());
      } else if (const fb::StorageClass* storage_class = context.volumes.ClassOf(*claim);
                 volumes::CanProvision(storage_class)) {
        attachments.emplace(schema::DriverOf(View(storage_class->provisioner())), Cat("claim ", key));
      }
    });
  }

  Attachments wanted_;
  // The drivers that must be installed on the node, each with the verdict where it is not.
  std::map<std::string_view, Status> required_;
};

}  // namespace

PluginPtr MakeNodeVolumeLimits() { return std::make_unique<NodeVolumeLimits>(); }

}  // namespace berth::plugins
