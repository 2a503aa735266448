#include "tools/kube/api/resources.h"

#include "schema/base/text.h"

namespace berth::kube {

std::string Resource::ApiVersion(std::string_view version) const {
  return group.empty() ? std::string(version) : Cat(group, "/", version);
}

std::string Resource::Prefix(std::string_view version) const {
  return Cat(group.empty() ? "/api/" : "/apis/", ApiVersion(version));
}

std::string Resource::StoredKind() const { return kind == "PodGroup" ? Cat(kind, ".", group) : std::string(kind); }

std::vector<Resource> WatchedResources() {
  return {
      {"Pod", "pods"},
      {"Node", "nodes"},
      {"Namespace", "namespaces"},
      {"PersistentVolume", "persistentvolumes"},
      {"PersistentVolumeClaim", "persistentvolumeclaims"},
      {"StorageClass", "storageclasses", "storage.k8s.io"},
      {"CSINode", "csinodes", "storage.k8s.io"},
      {"CSIDriver", "csidrivers", "storage.k8s.io"},
      {"CSIStorageCapacity", "csistoragecapacities", "storage.k8s.io"},
      {"PodDisruptionBudget", "poddisruptionbudgets", "policy"},
      // For default spreading.
      {"Service", "services"},
      {"ReplicationController", "replicationcontrollers"},
      {"ReplicaSet", "replicasets", "apps"},
      {"StatefulSet", "statefulsets", "apps"},
      // For gangs.
      {"PriorityClass", "priorityclasses", "scheduling.k8s.io"},
      {"PodGroup", "podgroups", "naglfar.pingcap.com", {"v1"}, true},
      {"PodGroup", "podgroups", "scheduling.incubator.k8s.io", {"v1alpha1"}, true},
      {"PodGroup", "podgroups", "scheduling.k8s.io", {"v1beta1", "v1alpha3", "v1alpha2"}, true},
      {"PodGroup", "podgroups", "scheduling.sigs.k8s.io", {"v1alpha1"}, true},
      {"PodGroup", "podgroups", "scheduling.volcano.sh", {"v1beta1"}, true},
      {"PodGroup", "podgroups", "scheduling.x-k8s.io", {"v1alpha1"}, true},
  };
}

}  // namespace berth::kube
