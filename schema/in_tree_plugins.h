// The in-tree plugins for cloud disks, and the CSI drivers that have taken over their volumes.
#pragma once

#include <string_view>

#include "schema/objects_generated.h"

namespace berth::schema {

struct InTreePlugin {
  fb::CloudDiskKind kind;
  // As a StorageClass's provisioner, and in a CSINode's list of migrated plugins.
  std::string_view name;
  std::string_view driver;
  // The volume's source in a manifest, and the field there that names the disk.
  std::string_view source;
  std::string_view id_field;
  // The driver's own label for a node's zone; empty if a volume's affinity is not translated.
  std::string_view zone_label;
};

inline constexpr InTreePlugin kInTreePlugins[] = {
    {fb::CloudDiskKind::Aws, "kubernetes.io/aws-ebs", "ebs.csi.aws.com", "awsElasticBlockStore", "volumeID",
     "topology.ebs.csi.aws.com/zone"},
    {fb::CloudDiskKind::Gce, "kubernetes.io/gce-pd", "pd.csi.storage.gke.io", "gcePersistentDisk", "pdName",
     "topology.gke.io/zone"},
    {fb::CloudDiskKind::Azure, "kubernetes.io/azure-disk", "disk.csi.azure.com", "azureDisk", "diskURI", ""},
    {fb::CloudDiskKind::Cinder, "kubernetes.io/cinder", "cinder.csi.openstack.org", "cinder", "volumeID",
     "topology.cinder.csi.openstack.org/zone"},
    {fb::CloudDiskKind::Portworx, "kubernetes.io/portworx-volume", "pxd.portworx.com", "portworxVolume", "volumeID",
     ""}};

// Null for no disk, or for a kind that a later release added.
inline const InTreePlugin* PluginOf(const fb::CloudDisk* disk) {
  for (const InTreePlugin& plugin : kInTreePlugins) {
    if (disk != nullptr && disk->kind() == plugin.kind) return &plugin;
  }
  return nullptr;
}

// The CSI driver that does this provisioner's work.
inline std::string_view DriverOf(std::string_view provisioner) {
  for (const InTreePlugin& plugin : kInTreePlugins) {
    if (plugin.name == provisioner) return plugin.driver;
  }
  return provisioner;
}

}  // namespace berth::schema
