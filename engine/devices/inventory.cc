#include "engine/devices/inventory.h"

#include <set>

#include "engine/cluster/node_selection.h"

namespace berth::devices {
namespace {

bool InSearchOrder(const Slice* a, const Slice* b) {
  return std::tuple(a->pool->driver(), a->pool->name(), std::string_view(a->name)) <
         std::tuple(b->pool->driver(), b->pool->name(), std::string_view(b->name));
}

int64_t NewestGeneration(std::span<const Slice* const> slices) {
  int64_t newest = INT64_MIN;
  for (const Slice* slice : slices) newest = std::max(newest, slice->spec->generation());
  return newest;
}

Shares CountersOf(cluster::SymbolTable& symbols, const flatbuffers::Vector<flatbuffers::Offset<fb::CounterSet>>* sets) {
  Shares counters;
  for (const fb::CounterSet* set : Each(sets)) {
    for (const fb::NamedQuantity* counter : Each(set->counters()))
      counters.push_back(
          {symbols.Intern(Cat(View(set->name()), "/", View(counter->name()))), MilliOf(counter->value())});
  }
  return counters;
}

}  // namespace

std::string Device::Id() const { return Cat(slice->pool->key, "/", name()); }

const fb::DeviceAttribute* Device::FindAttribute(std::string_view name) const {
  const std::string_view local = LocalName(View(slice->spec->driver()), name);
  const fb::DeviceAttribute* found = nullptr;
  for (const fb::DeviceAttribute* attribute : Each(spec->attributes())) {
    if (View(attribute->name()) == name) return attribute;
    if (View(attribute->name()) == local) found = attribute;
  }
  return found;
}

std::string_view NodeNameOf(const Device& device) {
  return device.slice->node ? device.slice->node.text() : View(device.spec->node_name());
}

const fb::NodeSelector* NodeSelectorOf(const Device& device) {
  const fb::NodeSelector* own = device.spec->node_selector();
  return own != nullptr ? own : device.slice->spec->node_selector();
}

const Slice* Inventory::FindSlice(std::string_view name) const {
  const auto found = slices_.find(ToAbsl(name));
  return found == slices_.end() ? nullptr : &found->second;
}

const Pool* Inventory::FindPool(std::string_view driver, std::string_view name) const {
  const auto found = pools_.find(Cat(driver, "/", name));
  return found == pools_.end() ? nullptr : &found->second;
}

const Device* Inventory::FindDevice(const Usage& usage) {
  const int64_t newest = NewestGeneration(usage.pool->slices);
  const Device* found = nullptr;
  for (const Slice* slice : usage.pool->slices) {
    if (slice->spec->generation() != newest || (found != nullptr && found->slice->name < slice->name)) continue;
    const auto listed = std::ranges::find(slice->devices, &usage, &Device::usage);
    if (listed != slice->devices.end()) found = &*listed;
  }
  return found;
}

std::vector<const Device*> Inventory::AllDevices() const {
  std::vector<const Slice*> slices;
  for (const auto& [key, pool] : pools_) {
    const int64_t newest = NewestGeneration(pool.slices);
    for (const Slice* slice : pool.slices) {
      if (slice->spec->generation() == newest) slices.push_back(slice);
    }
  }
  std::ranges::sort(slices, InSearchOrder);
  std::vector<const Device*> devices;
  for (const Slice* slice : slices) {
    for (const Device& device : slice->devices) devices.push_back(&device);
  }
  return devices;
}

Shares Inventory::DrawnBeside(const Device& device) {
  Shares drawn;
  for (const Share& draw : device.draws) drawn.push_back({draw.name});
  device.slice->pool->ForEachSliceBeside(*device.slice, [&](const Slice& slice) {
    for (const Device& other : slice.devices) {
      if (!other.usage->in_use()) continue;
      for (Share& sum : drawn) sum.amount += AmountOf(other.draws, sum.name);
    }
  });
  return drawn;
}

Milli Inventory::CounterOf(const Device& device, const Symbol& counter) {
  Milli amount = 0;
  device.slice->pool->ForEachSliceBeside(
      *device.slice, [&](const Slice& slice) { amount = std::max(amount, AmountOf(slice.counters, counter)); });
  return amount;
}

bool Inventory::IsOverdrawn(const Usage& usage) {
  const Device* device = FindDevice(usage);
  if (device == nullptr || (usage.holders.size() > 1 && (usage.whole > 0 || !device->shareable()))) return true;
  const auto over_capacity = [&](const Share& used) { return used.amount > AmountOf(device->capacity, used.name); };
  const auto over_counter = [&](const Share& drawn) { return drawn.amount > CounterOf(*device, drawn.name); };
  return std::ranges::any_of(usage.consumed, over_capacity) ||
         (!device->draws.empty() && std::ranges::any_of(DrawnBeside(*device), over_counter));
}

const std::vector<NodeSet>& Inventory::NodesOf(const Slice& wide) const {
  if (std::exchange(wide.reach_layout, layout_) == layout_) return wide.reach;
  wide.reach.clear();
  if (!wide.spec->per_device_node_selection()) {
    wide.reach.push_back(NodesMatching(cluster_, wide.spec->node_selector()));
    return wide.reach;
  }
  for (const Device& device : wide.devices) {
    NodeSet& nodes = wide.reach.emplace_back();
    if (NodeNameOf(device).empty()) {
      nodes = NodesMatching(cluster_, device.spec->node_selector());
    } else if (const NodeInfo* node = cluster_.nodes().Find(NodeNameOf(device))) {
      nodes.Insert(node->slot);
    }
  }
  return wide.reach;
}

// `slices` are those of one pool that the node reaches, in order.
void Inventory::SurveyPool(const NodeInfo& node, std::span<const Slice* const> slices, Reach& reach) const {
  const int64_t newest = NewestGeneration(slices);
  const size_t first = reach.devices.size();
  const Slice* any = nullptr;
  int64_t count = 0;
  for (const Slice* slice : slices) {
    if (slice->spec->generation() != newest) continue;
    any = slice;
    ++count;
    for (size_t i = 0; i < slice->devices.size(); ++i) {
      if (slice->node || !slice->spec->per_device_node_selection() || NodesOf(*slice)[i].contains(node.slot))
        reach.devices.push_back(&slice->devices[i]);
    }
  }
  Reach::Flaw flaw{any->pool, false, {}};
  if (count != any->spec->slice_count()) {
    // A slice that only has counters, and leaves the choice of nodes to devices, goes wherever its pool does.
    any->pool->ForEachSliceBeside(*any, [&](const Slice& slice) {
      count += slice.devices.empty() && slice.spec->per_device_node_selection() ? 1 : 0;
    });
    flaw.incomplete = count != any->spec->slice_count();
  }
  std::set<const Usage*> seen;
  for (const Device* device : std::span(reach.devices).subspan(first)) {
    if (flaw.duplicate.empty() && device->usage->listings > 1 && !seen.insert(device->usage).second)
      flaw.duplicate = device->name();
  }
  if (flaw.incomplete || !flaw.duplicate.empty()) reach.flaws.push_back(flaw);
}

Reach Inventory::Survey(const NodeInfo& node) const {
  std::vector<const Slice*> slices;
  if (const auto local = local_.find(node.name); local != local_.end()) slices = local->second;
  for (const Slice* slice : wide_) {
    if (std::ranges::any_of(NodesOf(*slice), [&](const NodeSet& nodes) { return nodes.contains(node.slot); }))
      slices.push_back(slice);
  }
  std::ranges::sort(slices, InSearchOrder);
  Reach reach;
  for (auto first = slices.begin(); first != slices.end();) {
    const auto end = std::find_if(first, slices.end(), [&](const Slice* next) { return next->pool != (*first)->pool; });
    SurveyPool(node, {first, end}, reach);
    first = end;
  }
  return reach;
}

const Reach& Inventory::ReachOf(const NodeInfo& node) const {
  if (reaches_.size() < cluster_.nodes().stride()) reaches_.resize(cluster_.nodes().stride());
  CachedReach& cached = reaches_[node.slot];
  if (cached.layout != layout_) cached = {layout_, Survey(node)};
  return cached.reach;
}

Pool& Inventory::ObtainPool(std::string_view driver, std::string_view name) {
  const auto found = pools_.try_emplace(Cat(driver, "/", name)).first;
  found->second.key = found->first;
  return found->second;
}

Usage& Inventory::ObtainUsage(Pool& pool, std::string_view device) {
  auto found = pool.usages.lower_bound(device);
  if (found == pool.usages.end() || found->first != device) {
    found = pool.usages.emplace_hint(found, device, Usage{&pool});
    found->second.name = found->first;
  }
  return found->second;
}

void Inventory::DropIfUnused(Usage& usage) {
  if (usage.listings == 0 && !usage.in_use()) usage.pool->usages.erase(usage.pool->usages.find(usage.name));
}

void Inventory::DropIfUnused(Pool& pool) {
  if (pool.slices.empty() && pool.usages.empty()) pools_.erase(pools_.find(ToAbsl(pool.key)));
}

void Inventory::Log(Slot slot) {
  log_.resize(kLogSize);
  log_[log_position_++ % kLogSize] = slot;
}

// Counters are the whole pool's, so a change to one device may matter wherever the pool has a slice.
void Inventory::Touch(const Pool& pool, bool gains) {
  gains &= !cluster_.in_trial();
  for (const Slice* slice : pool.slices) {
    if (!slice->node) {
      ++version_;
      gains_.anywhere |= gains;
    } else if (const NodeInfo* node = cluster_.nodes().Find(slice->node.text())) {
      Log(node->slot);
      if (gains) gains_.nodes.push_back(slice->node);
    }
  }
}

void Inventory::ChangeEverywhere() {
  ++version_;
  gains_.anywhere = true;
}

void Inventory::ForgetReach(const Symbol& node_name) {
  if (!node_name) {
    ++layout_;
  } else if (const NodeInfo* node = cluster_.nodes().Find(node_name.text());
             node != nullptr && node->slot < reaches_.size()) {
    reaches_[node->slot].layout = 0;
  }
}

void Inventory::NodeChanged(const NodeInfo& node, const cluster::NodeChange& change) {
  if (pools_.empty() && reaches_.empty()) return;
  if (!wide_.empty() && (change.joins || !change.labels.empty())) ++layout_;
  if (change.joins) ForgetReach(node.name);
  if (change.joins || change.room || !change.labels.empty()) Log(node.slot);
}

void Inventory::RemoveSlice(const Slice& slice) {
  Pool& pool = *slice.pool;
  // An older generation may come to light, or a flaw be mended.
  Touch(pool, true);
  ForgetReach(slice.node);
  std::erase(pool.slices, &slice);
  tainted_slices_ -= slice.has_taints ? 1 : 0;
  if (!slice.node) {
    std::erase(wide_, &slice);
  } else if (std::vector<const Slice*>& local = local_[slice.node]; std::erase(local, &slice) > 0 && local.empty()) {
    local_.erase(slice.node);
  }
  for (const Device& device : slice.devices) {
    --device.usage->listings;
    DropIfUnused(*device.usage);
  }
  slices_.erase(slices_.find(slice.name));
  DropIfUnused(pool);
}

void Inventory::AddSlice(std::string_view name, const fb::ResourceSlice& spec) {
  cluster::SymbolTable& symbols = cluster_.symbols();
  Pool& pool = ObtainPool(View(spec.driver()), View(spec.pool()));
  Slice& slice = slices_[ToAbsl(name)];
  slice = {&spec, std::string(name), &pool, symbols.InternOptional(View(spec.node_name()))};
  slice.counters = CountersOf(symbols, spec.shared_counters());
  slice.devices.reserve(Each(spec.devices()).size());
  for (const fb::Device* listed : Each(spec.devices())) {
    Device& device = slice.devices.emplace_back(Device{listed, &slice, &ObtainUsage(pool, View(listed->name()))});
    ++device.usage->listings;
    for (const fb::DeviceCapacity* capacity : Each(listed->capacity())) {
      device.capacity.push_back(
          {symbols.Intern(LocalName(View(spec.driver()), View(capacity->name()))), MilliOf(capacity->value())});
    }
    device.draws = CountersOf(symbols, listed->consumes_counters());
    slice.has_taints |= listed->taints() != nullptr;
  }
  pool.slices.push_back(&slice);
  tainted_slices_ += slice.has_taints ? 1 : 0;
  (slice.node ? local_[slice.node] : wide_).push_back(&slice);
  ForgetReach(slice.node);
  Touch(pool, true);
}

void Inventory::SetSlice(std::string_view name, const fb::ResourceSlice* spec) {
  if (const Slice* old = FindSlice(name)) RemoveSlice(*old);
  if (spec != nullptr) AddSlice(name, *spec);
}

Use Inventory::UseOf(const fb::DeviceResult& result) {
  const std::string_view driver = View(result.driver());
  Use use{&ObtainUsage(ObtainPool(driver, View(result.pool())), View(result.device())), result.share_id() == nullptr};
  for (const fb::NamedQuantity* share : Each(use.whole ? nullptr : result.consumed_capacity()))
    use.consumed.push_back(
        {cluster_.symbols().Intern(LocalName(driver, View(share->name()))), MilliOf(share->value())});
  return use;
}

void Inventory::Count(const Claim& claim, const Use& use, int sign) {
  Usage& usage = *use.usage;
  Pool& pool = *usage.pool;
  if (sign > 0) {
    usage.holders.push_back(&claim);
  } else {
    usage.holders.erase(std::ranges::find(usage.holders, &claim));
  }
  usage.whole += use.whole ? sign : 0;
  AddShares(use.consumed, sign, usage.consumed);
  Touch(pool, sign < 0);
  DropIfUnused(usage);
  DropIfUnused(pool);
}

}  // namespace berth::devices
