// The site's devices, and who holds them.
#include <set>

#include "engine/report/reporter.h"

namespace berth::report {
namespace {

using devices::Claim;
using devices::Device;

// By "driver/pool/device".
using Holders = std::map<std::string, std::vector<DeviceStatus::Holder>>;

DeviceStatus::Holder HolderOf(const devices::DeviceCache& cache, const Claim& claim, const fb::DeviceResult& result) {
  DeviceStatus::Holder holder{.claim = {std::string(devices::kResourceClaim), std::string(SplitKey(claim.key).first),
                                        std::string(claim.name())},
                              .request = std::string(View(result.request())),
                              .admin_access = result.admin_access()};
  for (const fb::NamedQuantity* share : Each(result.consumed_capacity()))
    holder.consumed.emplace(View(share->name()), View(share->value()));
  for (const Pod* pod : cache.PodsUsing(claim)) {
    if (pod->node != nullptr) holder.pods.push_back(state::RefOf(*pod));
  }
  return holder;
}

Holders HoldersOf(const devices::DeviceCache& cache) {
  Holders holders;
  for (const auto& [key, claim] : cache.claims()) {
    for (const fb::DeviceResult* result : Each(OrEmpty(claim.settled ? claim.allocation : nullptr).results())) {
      holders[Cat(View(result->driver()), "/", View(result->pool()), "/", View(result->device()))].push_back(
          HolderOf(cache, claim, *result));
    }
  }
  for (auto& [device, list] : holders) std::ranges::stable_sort(list, {}, &DeviceStatus::Holder::claim);
  return holders;
}

// What is only kept for a nominated pod is left out, as its room is.
void AddUse(const Device& device, DeviceStatus& status) {
  bool whole = false;
  devices::Shares consumed;
  for (const Claim* claim : std::set<const Claim*>(device.usage->holders.begin(), device.usage->holders.end())) {
    for (const devices::Use& use : claim->uses) {
      if (!claim->settled || use.usage != device.usage) continue;
      whole |= use.whole;
      devices::AddShares(use.consumed, 1, consumed);
    }
  }
  status.used = whole ? 1 : 0;
  for (size_t i = 0; i < device.capacity.size(); ++i) {
    const devices::Share& total = device.capacity[i];
    const devices::Milli used = whole ? total.amount : devices::AmountOf(consumed, total.name);
    status.capacity[std::string(View(device.spec->capacity()->Get(i)->name()))] = {devices::FormatMilli(total.amount),
                                                                                   devices::FormatMilli(used)};
    if (total.amount > 0)
      status.used = std::max(status.used, static_cast<double>(used) / static_cast<double>(total.amount));
  }
}

}  // namespace

std::vector<DeviceStatus> Reporter::StatusOfDevices() const {
  const devices::DeviceCache& cache = state_.devices();
  Holders holders = HoldersOf(cache);
  std::vector<DeviceStatus> statuses;
  for (const Device* device : cache.inventory().AllDevices()) {
    DeviceStatus& status = statuses.emplace_back();
    status.driver = device->slice->pool->driver();
    status.pool = device->slice->pool->name();
    status.name = device->name();
    status.node = NodeNameOf(*device);
    status.shareable = device->shareable();
    cache.ForEachTaint(*device, [&](const fb::Taint& taint) {
      status.taints.push_back(Cat(View(taint.key()), taint.value() != nullptr ? "=" : "", View(taint.value()), ":",
                                  fb::EnumNameTaintEffect(taint.effect())));
    });
    AddUse(*device, status);
    if (auto held = holders.extract(device->Id())) status.holders = std::move(held.mapped());
  }
  for (auto& [id, list] : holders) {
    const auto [driver, rest] = SplitKey(id);
    const size_t slash = rest.rfind('/');
    statuses.push_back({.driver = std::string(driver),
                        .pool = std::string(rest.substr(0, slash)),
                        .name = std::string(rest.substr(slash + 1)),
                        .published = false,
                        .holders = std::move(list)});
  }
  return statuses;
}

void Reporter::AddDevices(const cluster::NodeInfo& node, NodeUsage& usage) const {
  if (state_.devices().inventory().empty()) return;
  for (const Device* device : state_.devices().inventory().ReachOf(node).devices) {
    if (NodeNameOf(*device).empty()) continue;
    NodeUsage::Resource& count = usage.devices[std::string(device->slice->pool->driver())];
    ++count.allocatable;
    count.requested += std::ranges::any_of(device->usage->holders, &Claim::settled) ? 1 : 0;
  }
}

}  // namespace berth::report
