// Short manifests and shorter ways to ask, for tests that tell one story each.
#pragma once

#include <string>

#include "tests/crash/simulation/rig.h"

namespace berth::test {

inline std::string NodeOf(const std::string& name, int cpus) {
  return Cat("--- {apiVersion: v1, kind: Node, metadata: {name: ", name, ", labels: {kubernetes.io/hostname: ", name,
             "}}, status: {capacity: {cpu: '", cpus, "', pods: '20'}}}\n");
}

inline std::string PodOf(const std::string& name, int cpus, const std::string& spec = "",
                         const std::string& labels = "") {
  return Cat("--- {apiVersion: v1, kind: Pod, metadata: {name: ", name, ", labels: {app: ", name, ", ", labels,
             "}}, spec: {containers: [{name: c, image: i, resources: {requests: {cpu: '", cpus, "'}}}], ", spec,
             "}}\n");
}

inline std::string GroupOf(const std::string& name, int minimum) {
  return Cat("--- {apiVersion: scheduling.x-k8s.io/v1alpha1, kind: PodGroup, metadata: {name: ", name,
             "}, spec: {minMember: ", minimum, "}}\n");
}

inline std::string In(const std::string& group) { return "scheduling.x-k8s.io/pod-group: " + group; }

inline std::string ClaimOf(const std::string& name, const std::string& storage_class) {
  return Cat("--- {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: ", name,
             "}, spec: {storageClassName: ", storage_class,
             ", accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}\n");
}

// `claim` reserves it.
inline std::string VolumeOf(const std::string& name, const std::string& storage_class, const std::string& claim = "") {
  return Cat("--- {apiVersion: v1, kind: PersistentVolume, metadata: {name: ", name,
             "}, spec: {storageClassName: ", storage_class,
             ", accessModes: [ReadWriteOnce], capacity: {storage: 1Gi}, hostPath: {path: /v}",
             claim.empty() ? "" : Cat(", claimRef: {namespace: default, name: ", claim, "}"), "}}\n");
}

inline std::string Mounting(const std::string& claim) {
  return Cat("volumes: [{name: v, persistentVolumeClaim: {claimName: ", claim, "}}],");
}

// A rig, so every call is also checked against the invariants.
class Site : public Rig {
 public:
  explicit Site(const RigOptions& rig_options = {}, const Options& options = {}) : Rig(rig_options, options) {}

  void Apply(const std::string& manifests) {
    Change([&](Scheduler& scheduler) { return scheduler.Apply(manifests); });
  }
  void Delete(const std::string& kind, const std::string& name) {
    Change(
        [&](Scheduler& scheduler) {
          return scheduler.Delete({kind, "", name});
        },
        kind == "Pod" ? Pod(name).uid : "");
  }
  void Settle(EffectType type, const std::string& pod, Outcome outcome) {
    const Effect* effect = Open(type, pod);
    Require(effect != nullptr, pod, " has no open ", NameOf(type));
    Change([id = effect->id, outcome](Scheduler& scheduler) { return scheduler.Settle(id, outcome).status(); },
           type == EffectType::kEvict ? effect->uid : "");
  }
  void Change(const std::function<absl::Status(Scheduler&)>& change, const std::string& ended_uid = "") {
    const auto call = [&](Scheduler& scheduler) -> absl::StatusOr<std::string> {
      if (absl::Status status = change(scheduler); !status.ok()) return status;
      return "ok";
    };
    Must(Do("change", call, {ended_uid}));
  }

  PodStatus Pod(const std::string& name) { return Must(twin().GetPodStatus({"Pod", "", name})); }
  const Effect* Open(EffectType type, const std::string& pod) { return sight().FindEffect(type, Pod(pod).uid); }
};

}  // namespace berth::test
