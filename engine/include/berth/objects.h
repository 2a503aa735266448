// The common fields of the common kinds, for hosts that would sooner not write or parse manifests:
//
//   scheduler.Apply(ToJson(Node{.metadata = {.name = "n1"}, .allocatable = {{"cpu", "4"}, {"pods", "110"}}}));
//
// Names and values are Kubernetes'. What is empty is left out, and Apply validates as it does any manifest.
// Later releases may add fields at the end.
#pragma once

#include <absl/status/statusor.h>

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace berth {

using StringMap = std::map<std::string, std::string>;

struct Metadata {
  std::string name{};
  std::string namespace_name{};
  std::string uid{};
  StringMap labels{};
  StringMap annotations{};
};

struct Taint {
  std::string key{};
  std::string value{};
  std::string effect = "NoSchedule";
};

// An empty key, value or effect stands for any.
struct Toleration {
  std::string key{};
  std::string value{};
  std::string effect{};
};

struct Node {
  Metadata metadata{};
  // Quantities by resource. Without "pods", no pod fits.
  StringMap allocatable{};
  std::vector<Taint> taints{};
};

struct EnvVar {
  std::string name{};
  std::string value{};
};

struct Container {
  std::string name{};
  std::string image{};
  std::vector<std::string> command{};
  std::vector<std::string> args{};
  std::vector<EnvVar> env{};
  StringMap requests{};
  StringMap limits{};
};

struct PodSpec {
  std::vector<Container> containers{};
  std::string node_name{};
  StringMap node_selector{};
  std::vector<Toleration> tolerations{};
  std::string priority_class_name{};
  // PersistentVolumeClaims, by the name of the pod's volume.
  StringMap claims{};
};

struct Pod {
  Metadata metadata{};
  PodSpec spec{};
};

struct Deployment {
  Metadata metadata{};
  int32_t replicas = 1;
  // Its labels are also the selector.
  Pod pod_template{};
};

std::string ToJson(const Node& node);
std::string ToJson(const Pod& pod);
std::string ToJson(const Deployment& deployment);

// Reads the `json` of an Object. Whatever Pod has no field for is left out, `valueFrom` variables among it; so applying
// the result would drop that from the stored pod. InvalidArgument: it is not a pod.
absl::StatusOr<Pod> ParsePod(std::string_view json);

}  // namespace berth
