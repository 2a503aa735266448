#include "engine/controllers/devices/device_taints.h"

#include "engine/devices/device_cache.h"

namespace berth::controllers {
namespace {

// By the pod's key.
constexpr state::TimerKind kDeviceTolerationEnds{{"device-taint"}, state::Clock::kHold};
constexpr int64_t kAskAgainMs = 10'000;
// A pod may be given a device that it must leave at once. Without a pause, its workload would replace it without end.
constexpr int64_t kShortestStayMs = 1000;
// Over a thousand years, and it can still be added to a clock.
constexpr int64_t kLongestStaySeconds = int64_t{1} << 35;

const devices::Device* DeviceOf(const devices::Inventory& inventory, const fb::DeviceResult& result) {
  const devices::Pool* pool = inventory.FindPool(View(result.driver()), View(result.pool()));
  if (pool == nullptr) return nullptr;
  const auto usage = pool->usages.find(View(result.device()));
  return usage == pool->usages.end() ? nullptr : devices::Inventory::FindDevice(usage->second);
}

// Kubernetes copies a request's tolerations into its results, but did not always.
const flatbuffers::Vector<flatbuffers::Offset<fb::Toleration>>* TolerationsOf(const devices::Claim& claim,
                                                                              const fb::DeviceResult& result) {
  for (const fb::DeviceRequest* request : Each(OrEmpty(claim.record().demand()).requests())) {
    for (const fb::DeviceOption* option : Each(request->options())) {
      if (result.tolerations() == nullptr && View(option->name()) == View(result.request()))
        return option->tolerations();
    }
  }
  return result.tolerations();
}

}  // namespace

DeviceTaints::DeviceTaints(Wiring& wiring) : state_(wiring.state), actions_(wiring.actions) {
  actions_.pods().AddObserver(*this);
  wiring.OnTimer(kDeviceTolerationEnds, std::bind_front(&DeviceTaints::Evict, this));
}

std::optional<int64_t> DeviceTaints::ToleranceMs(const Pod& pod) const {
  const devices::DeviceCache& cache = state_.devices();
  if (pod.node == nullptr || pod.terminating() || !cache.has_taints() || !cache.makes_claims()) return std::nullopt;
  std::optional<int64_t> least_ms;
  for (const devices::Claim* claim : cache.ClaimsOf(pod)) {
    for (const fb::DeviceResult* result : Each(OrEmpty(claim->allocation).results())) {
      const devices::Device* device = DeviceOf(cache.inventory(), *result);
      if (device == nullptr) continue;
      cache.ForEachTaint(*device, [&](const fb::Taint& taint) {
        if (taint.effect() != fb::TaintEffect::NoExecute) return;
        const fb::Toleration* toleration = cluster::TolerationOf(TolerationsOf(*claim, *result), View(taint.key()),
                                                                 View(taint.value()), taint.effect());
        if (toleration != nullptr && !toleration->toleration_seconds()) return;
        const int64_t ms =
            std::clamp<int64_t>(OrEmpty(toleration).toleration_seconds().value_or(0), 0, kLongestStaySeconds) * 1000;
        least_ms = std::min(least_ms.value_or(ms), ms);
      });
    }
  }
  return least_ms;
}

void DeviceTaints::Evict(const std::string& pod_key) {
  const Pod* pod = state_.cluster().FindPod(pod_key);
  if (pod != nullptr && ToleranceMs(*pod)) actions_.pods().Evict(*pod, fb::EvictReason::Tainted);
}

// A wait that has begun is not changed by further taints that the pod tolerates.
void DeviceTaints::Review(const Pod& pod, bool taints_changed) {
  const std::optional<int64_t> stay_ms = ToleranceMs(pod);
  if (!stay_ms) return BeforeRemoval(pod);
  if (*stay_ms == 0 && taints_changed) {
    actions_.pods().Evict(pod, fb::EvictReason::Tainted);
  } else if (state_.timers().Find(kDeviceTolerationEnds, pod.key) == nullptr) {
    actions_.SetTimer(kDeviceTolerationEnds, pod.key, std::max(*stay_ms, kShortestStayMs));
  }
}

void DeviceTaints::Reconcile(const Changes& changes) {
  const devices::DeviceCache& cache = state_.devices();
  if (!cache.has_taints() && state_.timers().First(kDeviceTolerationEnds.clock) == nullptr) return;
  cluster::Cluster::PodsByArrival pods;
  const auto add_users = [&](const devices::Claim& claim) {
    for (const Pod* pod : cache.PodsUsing(claim)) pods.insert(pod);
  };
  bool everywhere = changes.everything;
  changes.ForEachOf("DeviceTaintRule", [&](std::string_view) { everywhere = true; });
  changes.ForEachOf("ResourceSlice", [&](std::string_view path) {
    const devices::Slice* slice = cache.inventory().FindSlice(SplitKey(path).second);
    if (slice == nullptr) return;
    for (const devices::Device& device : slice->devices) {
      for (const devices::Claim* holder : device.usage->holders) add_users(*holder);
    }
    for (const devices::Claim* observer : cache.admin_claims()) add_users(*observer);
  });
  if (everywhere) {
    for (const auto& [key, claim] : cache.claims()) add_users(claim);
  }
  for (const Pod* pod : pods) Review(*pod, true);
  for (const state::PodChange& change : changes.pods) {
    if (const Pod* pod = state_.cluster().FindPod(change.key)) Review(*pod, false);
  }
}

void DeviceTaints::BeforeRemoval(const Pod& pod) {
  if (state_.timers().First(kDeviceTolerationEnds.clock) != nullptr)
    actions_.CancelTimer(kDeviceTolerationEnds, pod.key);
}

// The review that follows cancels this, unless it is a device that drives the pod out.
void DeviceTaints::EvictionRefused(const Pod& pod, fb::EvictReason reason) {
  if (reason == fb::EvictReason::Tainted && state_.devices().has_taints())
    actions_.SetTimer(kDeviceTolerationEnds, pod.key, kAskAgainMs);
}

}  // namespace berth::controllers
