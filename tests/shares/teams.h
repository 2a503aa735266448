// Manifests of queues and their pods, and how to read the outcome.
#pragma once

#include "tests/workloads/site.h"

namespace berth::test {

// Each ends its document. Parameters that are YAML are members of a flow mapping.

inline std::string Box(std::string_view name, std::string_view capacity, std::string_view labels = "") {
  return Cat("{apiVersion: v1, kind: Node, metadata: {name: ", name, ", labels: {", labels,
             "}}, status: {capacity: {pods: 500, ", capacity, "}}}\n---\n");
}

inline std::string Custom(std::string_view version, std::string_view kind, std::string_view name,
                          std::string_view spec) {
  return Cat("{apiVersion: ", version, ", kind: ", kind, ", metadata: {name: ", name, "}, spec: {", spec, "}}\n---\n");
}

inline std::string Volcano(std::string_view name, std::string_view spec = "") {
  return Custom("scheduling.volcano.sh/v1beta1", "Queue", name, spec);
}

// The resources that `resources` leaves out are unlimited.
inline std::string Kai(std::string_view name, std::string resources, std::string_view spec = "") {
  for (const std::string_view resource : {"cpu", "memory", "gpu"}) {
    if (resources.find(resource) == std::string::npos)
      resources += Cat(", ", resource, ": {quota: -1, limit: -1, overQuotaWeight: 1}");
  }
  return Custom("scheduling.run.ai/v2", "Queue", name, Cat("resources: {", resources, "}, ", spec));
}

inline std::string CpuGroups(std::string_view quota) {
  return Cat("resourceGroups: [{coveredResources: [cpu], flavors: [{name: plain, resources: [{name: cpu, ", quota,
             "}]}]}]");
}

// With a LocalQueue of the same name.
inline std::string Kueue(std::string_view name, std::string_view quota, std::string_view spec = "cohortName: all") {
  return Custom("kueue.x-k8s.io/v1beta2", "ClusterQueue", name,
                Cat("namespaceSelector: {}, ", CpuGroups(quota), ", ", spec)) +
         Custom("kueue.x-k8s.io/v1beta2", "LocalQueue", name, Cat("clusterQueue: ", name));
}

// In the namespace of the same name.
inline std::string Elastic(std::string_view name, std::string_view spec) {
  return Custom("scheduling.x-k8s.io/v1alpha1", "ElasticQuota", Cat(name, ", namespace: ", name), spec);
}

enum class Dialect { kVolcano, kKai, kKueue, kElastic };

// Pods that are alike. Their names begin with their queue's.
struct Work {
  std::string queue;
  int count = 1;
  std::string requests = "cpu: 1";
  Dialect dialect = Dialect::kVolcano;
  // Tells it from the queue's other work.
  std::string suffix;
  std::string spec;
  std::string labels;

  std::string name() const { return queue + suffix; }
  std::string space() const { return dialect == Dialect::kElastic ? queue : "default"; }

  std::string Metadata() const {
    const std::string label = dialect == Dialect::kKai     ? Cat("kai.scheduler/queue: ", queue, ", ")
                              : dialect == Dialect::kKueue ? Cat("kueue.x-k8s.io/queue-name: ", queue, ", ")
                                                           : "";
    return Cat("labels: {app: ", name(), ", ", label, labels, "}, annotations: {",
               dialect == Dialect::kVolcano ? Cat("scheduling.volcano.sh/queue-name: ", queue) : "", "}");
  }
  std::string Spec() const {
    return Cat("{containers: [{name: main, image: i, resources: {limits: {", requests, "}}}], ", spec, "}");
  }

  // Lone pods, which are gone once they are evicted.
  std::string Pods(int first = 0) const {
    std::string pods;
    for (int i = first; i < first + count; ++i)
      pods += PodYaml(Cat("name: ", name(), "-", i, ", namespace: ", space(), ", ", Metadata()), Spec());
    return pods;
  }
  // A demand that stays.
  std::string Deployment() const {
    return Custom("apps/v1", "Deployment", Cat(name(), ", namespace: ", space()),
                  Cat("replicas: ", count, ", selector: {matchLabels: {app: ", name(), "}}, template: {metadata: {",
                      Metadata(), "}, spec: ", Spec(), "}"));
  }
};

inline std::string GangOf(std::string_view name, int minimum, std::string_view more = "") {
  return Custom("scheduling.x-k8s.io/v1alpha1", "PodGroup", name, Cat("minMember: ", minimum, ", ", more));
}

inline std::string InGang(std::string_view name) { return Cat("scheduling.x-k8s.io/pod-group: ", name); }

// Of the work with that name.
inline int Running(Site& site, std::string_view name) {
  return std::ranges::count_if(site.Pods(PodState::kBound),
                               [&](const std::string& pod) { return pod.starts_with(Cat(name, "-")); });
}

inline std::string WhyWaiting(Site& site, const std::string& pod, const std::string& space = "default") {
  return site->GetPodStatus({"Pod", space, pod}).value().message;
}

inline QueueStatus StatusOf(Site& site, std::string_view name) {
  for (const std::vector<QueueStatus> all = site->ListQueueStatus().value(); const QueueStatus& queue : all) {
    if (queue.queue.name == name) return queue;
  }
  ADD_FAILURE() << "no queue " << name;
  return {};
}

}  // namespace berth::test
