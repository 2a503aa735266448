// For the stories of devices. Every device is of the driver example.com, in a pool that is named as its slice is.
#pragma once

#include "tests/workloads/nodes.h"

namespace berth::test {

inline std::string ResourceYaml(std::string_view kind, std::string_view name, const std::string& spec,
                                std::string_view more = "") {
  return Cat("{apiVersion: resource.k8s.io/v1, kind: ", kind, ", metadata: {name: ", name, "}, spec: {", spec, "}",
             more, "}\n---\n");
}

// Without `where`, its node has its name.
inline std::string SliceYaml(std::string_view name, const std::string& devices, std::string_view more = "",
                             std::string_view where = "") {
  return ResourceYaml(
      "ResourceSlice", name,
      Cat("driver: example.com, pool: {name: ", name, ", generation: 1, resourceSliceCount: 1}, ",
          where.empty() ? Cat("nodeName: ", name) : std::string(where), ", devices: [", devices, "]", more));
}

// d0, d1 and so on, each with its `index`, and on one of two `numa` nodes in turn.
inline std::string PlainDevices(int count, std::string_view more = "") {
  std::string devices;
  for (int i = 0; i < count; ++i)
    devices += Cat("{name: d", i, ", attributes: {index: {int: ", i, "}, numa: {int: ", i % 2, "}}", more, "},");
  return devices;
}

inline std::string RequestYaml(std::string_view more = "", std::string_view name = "r") {
  return Cat("{name: ", name, ", exactly: {deviceClassName: any", more, "}},");
}

inline std::string SelectorYaml(std::string_view expression) {
  return Cat(", selectors: [{cel: {expression: \"", expression, "\"}}]");
}

inline std::string DeviceClaimYaml(std::string_view name, const std::string& requests = RequestYaml(),
                                   std::string_view more = "", std::string_view status = "{}") {
  return ResourceYaml("ResourceClaim", name, Cat("devices: {requests: [", requests, "]", more, "}"),
                      Cat(", status: ", status));
}

inline std::string TemplateYaml(std::string_view name, const std::string& requests = RequestYaml()) {
  return ResourceYaml("ResourceClaimTemplate", name, Cat("spec: {devices: {requests: [", requests, "]}}"));
}

inline std::string ClaimingPod(std::string_view name, std::string_view claim, std::string_view more = "",
                               std::string_view metadata = "") {
  return PodYaml(
      Cat("name: ", name, metadata),
      PodSpecYaml("v1", Cat(", resourceClaims: [{name: dev, resourceClaimName: ", claim, "}]", more), "100m"));
}

// With a claim of the same name.
inline std::string PodAndClaim(std::string_view name, const std::string& requests = RequestYaml(),
                               std::string_view more = "", std::string_view metadata = "") {
  return DeviceClaimYaml(name, requests) + ClaimingPod(name, name, more, metadata);
}

// The status of a claim that has this device of n1.
inline std::string AllocatedYaml(std::string_view device, std::string_view reserved_for = "") {
  return Cat("{allocation: {devices: {results: [{request: r, driver: example.com, pool: n1, device: ", device,
             "}]}, nodeSelector: {nodeSelectorTerms: [{matchFields: [{key: metadata.name, operator: In, ",
             "values: [n1]}]}]}}, reservedFor: [", reserved_for, "]}");
}

// As "request pool/device".
inline Names AllocationOf(Site& site, const std::string& claim) {
  Names devices;
  const Json json = site.Get("ResourceClaim", claim);
  for (const Json& result : json.At("status").At("allocation").At("devices").At("results").items())
    devices.push_back(Cat(result.At("request").text(), " ", result.At("pool").text(), "/", result.At("device").text()));
  return devices;
}

// One node, n1, and the class `any`.
class DeviceSite : public testing::Test {
 protected:
  explicit DeviceSite(Site::Store store = Site::Store::kMemory, bool behind_api_server = false)
      : site_(store, [behind_api_server](Options& options) {
          options.device_claims = true;
          options.admission = options.workload_controllers = !behind_api_server;
        }) {
    site_.Apply(NodeYaml("n1", "zone: east") + ResourceYaml("DeviceClass", "any", ""));
  }

  void Place(const std::string& manifests) {
    site_.Apply(manifests);
    site_.Bind();
  }
  Names Bound() { return site_.Pods(PodState::kBound); }
  Names Allocation(const std::string& claim) { return AllocationOf(site_, claim); }
  std::string Message(const std::string& pod) { return PodStatusOf(site_, pod).message; }
  Names Reasons(const std::string& pod) { return site_->Explain({"Pod", "", pod}).value().nodes.at(0).reasons; }
  std::string Refusal(const std::string& manifests) { return std::string(site_->Apply(manifests).message()); }

  Site site_;
};

}  // namespace berth::test
