#include "engine/framework/framework.h"

namespace berth::framework {

Profile* Framework::ProfileOf(const cluster::Shape& shape) const {
  if (takes_every_pod) return profiles[0].get();
  std::string_view name = View(shape.spec().scheduler_name());
  if (name.empty()) name = "default-scheduler";
  const auto found = std::ranges::find_if(profiles, [&](const auto& profile) { return profile->name == name; });
  return found == profiles.end() ? nullptr : found->get();
}

std::optional<Rejection> Framework::PreEnqueue(const cluster::Pod& pod) const {
  if (pod.missing_class) return Rejection{Cat(pod.missing_class.text(), " not found")};
  if (const flatbuffers::String* field = pod.shape->spec().unsupported())
    return Rejection{Cat(View(field), " is not supported")};
  if (pod.shape->has_device_claims()) {
    const devices::DeviceCache& cache = devices::CacheOf(cluster);
    const bool heeded = ProfileOf(*pod.shape)->allocates_devices || !cache.allocates();
    if (std::string why = heeded ? WhyClaimsAreNotReady(cache, pod) : ""; !why.empty())
      return Rejection{std::move(why), cluster::kDevicesChanged};
  }
  for (const HostPlugin* plugin : ProfileOf(*pod.shape)->pre_enqueue) {
    const Verdict verdict = GuardVerdict([&] { return plugin->host().PreEnqueue(ViewOf(cluster, pod)); });
    if (verdict.code == Verdict::Code::kOk || verdict.code == Verdict::Code::kSkip) continue;
    return Rejection{PluginError("PreEnqueue", plugin->traits().name, verdict.reason), plugin->traits().wake_on,
                     verdict.code == Verdict::Code::kError};
  }
  return std::nullopt;
}

const NodeInfo* Framework::NodeAvoidedBy(const cluster::Pod& pod) const {
  const bool avoids = pod.entry != nullptr && pod.entry->avoid_until_ms > retry_clock_ms;
  return avoids ? cluster.nodes().Find(pod.entry->refused_node) : nullptr;
}

bool Framework::Concerns(const Extender& extender, const cluster::Shape& shape) const {
  return extender.managed_resources.empty() || std::ranges::any_of(shape.requests.taken, [&](const auto& request) {
           return extender.managed_resources.contains(std::string(request.resource.text()));
         });
}

size_t NodesToFind(size_t nodes, int percentage) {
  constexpr size_t kFewest = 100;
  if (nodes < kFewest) return nodes;
  if (percentage == 0) percentage = std::max(50 - static_cast<int>(nodes / 125), 5);
  return std::max(nodes * percentage / 100, kFewest);
}

}  // namespace berth::framework
