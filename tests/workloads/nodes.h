// For the stories of nodes that fail, return and join.
#pragma once

#include <absl/strings/str_replace.h>

#include "tests/workloads/site.h"

namespace berth::test {

// `conditions` are the items of a flow sequence.
inline std::string NodeWith(std::string_view name, std::string_view conditions, std::string_view taints = "",
                            std::string_view labels = "") {
  return absl::StrReplaceAll(NodeYaml(name, Cat("kubernetes.io/hostname: ", name, ", ", labels), taints),
                             {{"status: {", Cat("status: {conditions: [", conditions, "], ")}});
}

inline std::string NodeThatIs(std::string_view ready, std::string_view name, std::string_view labels = "") {
  return NodeWith(name, Cat("{type: Ready, status: '", ready, "'}"), "", labels);
}

inline std::string Replicas(std::string_view kind, int count, std::string_view more = "",
                            const std::string& pod_spec = PodSpecYaml("v1", "", "500m")) {
  return WorkloadYaml(kind, Cat(", replicas: ", count, more), pod_spec);
}

// As "key:effect", without Kubernetes' prefix.
inline Names TaintsOf(Site& site, const std::string& node) {
  Names taints;
  const Json json = site.Get("Node", node);
  for (const Json& taint : json.At("spec").At("taints").items())
    taints.push_back(absl::StrReplaceAll(taint.At("key").text(), {{"node.kubernetes.io/", ""}}) + ":" +
                     taint.At("effect").text());
  return taints;
}

inline PodStatus PodStatusOf(Site& site, const std::string& pod) {
  return site->GetPodStatus({"Pod", "", pod}).value();
}

}  // namespace berth::test
