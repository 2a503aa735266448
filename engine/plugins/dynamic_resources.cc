// Rejects nodes that do not reach the devices of the pod's allocated claims, or where the others cannot be allocated.
#include "engine/devices/pod_claims.h"
#include "engine/plugins/plugins.h"

namespace berth::plugins {
namespace {

class DynamicResources : public framework::Plugin {
 public:
  // A device that comes free on a node counts as room there, and so is offered to one waiting pod at a time.
  DynamicResources(const cluster::Cluster& cluster, bool deallocates)
      : Plugin({.name = std::string(framework::kDynamicResourcesPlugin),
                .wake_on = cluster::kDevicesChanged | cluster::kRoomFreed,
                .filters = true}),
        cache_(devices::CacheOf(cluster)),
        deallocates_(deallocates) {}

  Status PreFilter(Context& context) override {
    const devices::PodClaims* claims = context.device_claims();
    if (claims == nullptr) return Status::Skip();
    return claims->rejection().empty() ? Status() : context.Say(Status::kUnresolvable, claims->rejection());
  }

  // As in kube-scheduler, no rejection says that eviction may help. The preemptor knows kNoDevices for itself.
  Status Check(Context& context, const NodeInfo& node) override {
    switch (context.pod_claims->Check(node)) {
      case devices::PodClaims::Fit::kFits:
        return {};
      case devices::PodClaims::Fit::kCannotAllocate:
        return Status::Unresolvable(Reason::kNoDevices);
      case devices::PodClaims::Fit::kOutOfReach:
        return Status::Unresolvable(Reason::kClaimOutOfReach);
      case devices::PodClaims::Fit::kGaveUp:
        return context.Say(Status::kUnresolvable,
                           Cat("timed out trying to allocate devices (", devices::kMaxSearchSteps, " steps)"));
      case devices::PodClaims::Fit::kError:
        break;
    }
    return Error(context);
  }

  Status Filter(Context& context, NodeSet& nodes) override {
    return context.pod_claims->Filter(nodes) ? Status() : Error(context);
  }

  void Reserve(Context& context, const NodeInfo& node, cluster::Reservation& reservation) override {
    const auto order = [&](std::vector<const devices::Device*>& devices) {
      for (const auto& [plugin, weight] : context.profile.scorers) plugin->OrderDevices(context, node, devices);
    };
    context.pod_claims->Reserve(node, order, reservation);
  }

  std::string Explain(Context& context, const NodeInfo& node) override { return context.pod_claims->Explain(node); }

  std::string Reclaim(Context& context, cluster::Reservation& idle) override {
    if (!context.shape().has_device_claims()) return {};
    if (!context.pod_claims || !context.pod_claims->rejection().empty()) return "no new claims to deallocate";
    const devices::Claim* claim = deallocates_ ? context.pod_claims->FindIdleObstacle() : nullptr;
    if (claim == nullptr) return "still not schedulable";
    idle.push_back({fb::PromiseKind::Device, std::string(claim->name())});
    return "deallocation of ResourceClaim completed";
  }

  bool ReadsOwnNodeLabels() const override { return cache_.inventory().has_wide_slices(); }

 private:
  static Status Error(Context& context) {
    return context.Say(Status::kError, Cat("running \"", framework::kDynamicResourcesPlugin,
                                           "\" filter plugin: ", context.pod_claims->error()));
  }

  const devices::DeviceCache& cache_;
  const bool deallocates_;
};

}  // namespace

PluginPtr MakeDynamicResources(const cluster::Cluster& cluster, bool deallocates) {
  return std::make_unique<DynamicResources>(cluster, deallocates);
}

}  // namespace berth::plugins
