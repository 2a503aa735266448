#include "tests/crash/simulation/devices.h"

#include <algorithm>

#include "schema/json/json.h"

namespace berth::test {
namespace {

constexpr int64_t kGpuShares = 100;
constexpr int64_t kChipCores = 2;

std::string DeviceDocument(std::string_view kind, std::string_view name, const std::string& spec) {
  return Cat("--- {apiVersion: resource.k8s.io/v1, kind: ", kind, ", metadata: {name: ", name, "}, spec: {", spec,
             "}}\n");
}

std::string DeviceRequest(std::string_view device_class, std::string_view more = "") {
  return Cat("devices: {requests: [{name: r, exactly: {deviceClassName: ", device_class, ", ", more, "}}]}");
}

std::string Typed(std::string_view name, std::string_view type, const std::string& more = "") {
  return Cat("{name: ", name, ", attributes: {type: {string: ", type, "}}, ", more, "},");
}

std::string Cores(int64_t count) { return Cat("counters: {cores: {value: '", count, "'}}"); }

// Adds up what claims have of each device, and of each node's chip.
class DeviceTally {
 public:
  void Add(const schema::Json& result) {
    const std::string& pool = result.At("pool").text();
    const std::string& device = result.At("device").text();
    const bool shared = device == "gpu";
    const int64_t used = used_[Cat(pool, "/", device)] +=
        shared ? std::stoll(result.At("consumedCapacity").At("share").text()) : 1;
    Require(used <= (shared ? kGpuShares : 1), "device ", pool, "/", device, " is given out beyond its capacity");
    const int64_t cores = used_[pool] += device == "whole" ? kChipCores : device.starts_with("half") ? 1 : 0;
    Require(cores <= kChipCores, "the chip of ", pool, " is given out beyond its cores");
  }

 private:
  std::map<std::string, int64_t> used_;
};

}  // namespace

std::string DeviceObjects() {
  std::string objects;
  for (const std::string_view type : {"camera", "gpu", "whole", "half", "uplink"}) {
    objects += DeviceDocument("DeviceClass", type,
                              Cat("selectors: [{cel: {expression: \"device.attributes['example.com'].type == '", type,
                                  "'\"}}]", type == "camera" ? ", extendedResourceName: example.com/camera" : ""));
    objects += DeviceDocument(
        "ResourceClaimTemplate", type,
        Cat("spec: {", DeviceRequest(type, type == "gpu" ? "capacity: {requests: {share: 40}}" : ""), "}"));
  }
  return objects + DeviceDocument("ResourceSlice", "network",
                                  Cat("driver: example.com, pool: {name: network, resourceSliceCount: 1}, ",
                                      "allNodes: true, devices: [", Typed("uplink", "uplink"), "]"));
}

std::string DeviceSlice(const std::string& node, const std::string& taint) {
  const std::string taints = taint.empty() ? "" : Cat("taints: [{key: worn, effect: ", taint, "}],");
  const auto part = [](int64_t cores) { return Cat("consumesCounters: [{counterSet: chip, ", Cores(cores), "}]"); };
  return DeviceDocument(
      "ResourceSlice", node,
      Cat("driver: example.com, pool: {name: ", node, ", resourceSliceCount: 1}, nodeName: ", node,
          ", sharedCounters: [{name: chip, ", Cores(kChipCores), "}], devices: [", Typed("camera", "camera", taints),
          Typed("gpu", "gpu",
                Cat(taints, "allowMultipleAllocations: true, capacity: {share: {value: ", kGpuShares, "}}")),
          Typed("whole", "whole", part(kChipCores)), Typed("half-0", "half", part(1)), Typed("half-1", "half", part(1)),
          "]"));
}

std::string SharedDeviceClaim() { return DeviceDocument("ResourceClaim", "shared", DeviceRequest("camera")); }

std::string AnyDeviceClaims(Random& random) {
  std::string entries = random.Percent(25) ? "{name: s, resourceClaimName: shared}," : "";
  for (int i = 0; entries.empty() || (i < 2 && random.Percent(25)); ++i) {
    entries += Cat("{name: t", i, ", resourceClaimTemplateName: ",
                   random.OneOf({"camera", "camera", "gpu", "gpu", "gpu", "whole", "half", "half", "uplink"}), "},");
  }
  return Cat("resourceClaims: [", entries, "],");
}

void DeviceInvariants::Observe(const Scheduler& scheduler, const Sight& sight) {
  DeviceTally tally;
  std::map<std::string, std::map<std::string, std::string>> held;
  for (const Object& claim : Must(scheduler.List({"ResourceClaim"}))) {
    const schema::Json json = Must(schema::Json::Parse(claim.json));
    const std::string& owner = json.At("metadata").At("ownerReferences").items().empty()
                                   ? json.At("").text()
                                   : json.At("metadata").At("ownerReferences").items().front().At("uid").text();
    Require(owner.empty() || sight.FindPod(owner) != nullptr, "claim ", claim.ref.name, " has outlived its pod");
    const schema::Json& status = json.At("status");
    const auto& results = status.At("allocation").At("devices").At("results").items();
    Require(results.empty() == status.At("reservedFor").items().empty(), "claim ", claim.ref.name,
            " is allocated and not reserved, or the reverse");
    for (const schema::Json& result : results) tally.Add(result);
    for (const schema::Json& consumer : status.At("reservedFor").items()) {
      const SeenPod* pod = sight.FindPod(consumer.At("uid").text());
      Require(pod != nullptr && pod->holds_room(), "claim ", claim.ref.name, " is reserved for a pod without a node");
      for (const schema::Json& result : results) {
        const std::string& pool = result.At("pool").text();
        Require(pool == "network" || pool == pod->node, pod->pod.name, " has a device of ", pool, " on ", pod->node);
        held[pod->uid][claim.ref.name] += Cat(pool, "/", result.At("device").text(), " ");
      }
    }
  }

  for (const auto& [uid, pod] : sight.pods) {
    if (!pod.holds_room()) continue;
    // The claim for an extended resource is made only just before the bind.
    const bool runs = sight.MayBeRunning(pod);
    const size_t claims = pod.demands->device_claims + (pod.demands->wants_camera && runs ? 1 : 0);
    Require(held[uid].size() >= claims, pod.pod.name, " is placed without all of its devices");
    const auto before = running_.find(uid);
    // A bind that has expired may be followed by another in the same step.
    Require(!pod.bound() || before == running_.end() || before->second == held[uid], pod.pod.name,
            " had its devices changed under it");
    if (const Effect* bind = sight.FindEffect(EffectType::kBind, uid)) {
      for (const Effect::Device& device : bind->devices) {
        Require(held[uid][device.claim] == Cat(device.pool, "/", device.name, " "), "bind ", bind->id,
                " names other devices than claim ", device.claim, " has");
      }
    }
  }
  std::erase_if(held, [&](const auto& entry) { return !sight.MayBeRunning(*sight.FindPod(entry.first)); });
  running_ = std::move(held);
}

}  // namespace berth::test
