#include "engine/packing/stock.h"

namespace berth::packing {
namespace {

// Sorts whose devices have gone are forgotten when there are this many for each node.
constexpr size_t kMaxSortsPerNode = 16;

// Of the capacity that it takes most of; rounded down, but never to nothing.
int ThousandthsOf(const devices::Shares& shares, const devices::Device& device) {
  int most = 0;
  for (const devices::Share& total : device.capacity) {
    const devices::Milli amount = std::min(devices::AmountOf(shares, total.name), total.amount);
    if (amount > 0) most = std::max({most, 1, static_cast<int>(amount * kWhole / total.amount)});
  }
  return most;
}

int FreeOf(const devices::Device& device) {
  if (!device.usage->in_use()) return kWhole;
  if (!device.shareable() || device.usage->whole > 0) return 0;
  return kWhole - ThousandthsOf(device.usage->consumed, device);
}

// A selector that fails puts the device in no class.
bool IsInClass(const devices::Device& device, const devices::DeviceClass& device_class) {
  std::optional<cel::Device> subject;
  return std::ranges::all_of(device_class.selectors,
                             [&](const auto& selector) { return selector->Matches(device, subject).value_or(false); });
}

// Adds all that Option::ShareOf reads.
void DescribeCapacity(const devices::Device& device, std::string& out) {
  const auto add = [&](const flatbuffers::String* text) { out.append(View(text)).push_back(' '); };
  out += device.shareable() ? "\nshared " : "\nwhole ";
  add(device.slice->spec->driver());
  for (const fb::DeviceCapacity* capacity : Each(device.spec->capacity())) {
    out += '\n';
    for (const flatbuffers::String* text : {capacity->name(), capacity->value(), capacity->default_request(),
                                            capacity->min(), capacity->max(), capacity->step()}) {
      add(text);
    }
    for (const flatbuffers::String* value : Each(capacity->valid_values())) add(value);
  }
}

}  // namespace

std::optional<int> Unit::ShareFor(const devices::Option& option) const {
  const std::optional<devices::Shares> shares = option.ShareOf(*device);
  if (!shares) return std::nullopt;
  return device->shareable() ? ThousandthsOf(*shares, *device) : kWhole;
}

void Stock::Refresh() {
  RefreshNeeds();
  RefreshShelves();
}

void Stock::RefreshNeeds() {
  const std::optional<int64_t> seen = state_.notes().Find(kNeedsSeen, kAllNeeds);
  if (seen == needs_seen_) return;
  stamp_of_all_ = ++last_stamp_;
  for (auto& [_, sort] : sorts_) sort.waste = nullptr;
  waste_by_resource_.clear();
  wastes_.clear();
  needs_.clear();
  state_.notes().ForEach(kNeeds, "", [&](std::string_view subject, int64_t weight) {
    if (std::optional<Need> need = Need::FromSubject(subject); need && weight > 0)
      needs_.emplace_back(*std::move(need), weight);
  });
  needs_seen_ = seen;
}

void Stock::RefreshShelves() {
  const devices::Inventory& inventory = devices_.inventory();
  const size_t stride = state_.cluster().nodes().stride();
  if (inventory.version() != inventory_version_ || inventory.log_position() - log_position_ > inventory.kLogSize ||
      sorts_.size() > kMaxSortsPerNode * stride) {
    stamp_of_all_ = ++last_stamp_;
    shelves_.clear();
    sorts_.clear();
    classes_.clear();
    state_.cluster().catalog().ForEach("DeviceClass/", [&](const StoredObject& object) {
      if (const devices::DeviceClass* found = devices_.FindClass(object.name())) classes_.push_back(found);
    });
    inventory_version_ = inventory.version();
    log_position_ = inventory.log_position();
  }
  shelves_.resize(stride);
  for (; log_position_ < inventory.log_position(); ++log_position_) {
    shelves_[inventory.logged(log_position_)] = {std::nullopt, ++last_stamp_};
  }
}

Unit Stock::UnitOf(const devices::Device& device) {
  std::vector<std::string_view> classes;
  std::string key;
  for (const devices::DeviceClass* device_class : classes_) {
    if (IsInClass(device, *device_class)) key.append(classes.emplace_back(device_class->object->name())).push_back(' ');
  }
  DescribeCapacity(device, key);
  auto found = sorts_.find(key);
  if (found == sorts_.end()) found = sorts_.emplace(key, Sort{{classes.begin(), classes.end()}}).first;
  return {&device, &found->second, FreeOf(device)};
}

const std::vector<Unit>& Stock::UnitsOn(const cluster::NodeInfo& node) {
  std::optional<std::vector<Unit>>& known = shelves_[node.slot].units;
  if (known) return *known;
  std::vector<Unit> units;
  if (classes_.empty()) return known.emplace();
  for (const devices::Device* device : devices_.inventory().ReachOf(node).devices) {
    if (devices::NodeNameOf(*device).empty() || (device->shareable() && device->capacity.empty())) continue;
    const Unit unit = UnitOf(*device);
    if (unit.sort->classes.empty()) continue;
    const auto last_alike =
        std::find_if(units.rbegin(), units.rend(), [&](const Unit& other) { return other.sort == unit.sort; });
    units.insert(last_alike == units.rend() ? units.end() : last_alike.base(), unit);
  }
  return known.emplace(std::move(units));
}

const Waste& Stock::WasteOf(const Unit& unit) {
  if (unit.sort->waste != nullptr) return *unit.sort->waste;
  std::vector<Want> wants;
  for (const auto& [need, weight] : needs_) {
    const devices::DeviceClass* serving = devices_.ClassServing(need.resource);
    if (!unit.IsIn(serving != nullptr ? serving->object->name() : std::string_view(need.resource))) continue;
    devices::Option option;
    for (const auto& [name, amount] : need.capacity) option.capacity.emplace_back(name, amount);
    const int share = unit.ShareFor(option).value_or(0);
    if (share > 0) wants.push_back({weight, need.cpu, need.memory, need.count, share});
  }
  unit.sort->waste = &wastes_.try_emplace(wants, wants).first->second;
  return *unit.sort->waste;
}

const Waste& Stock::WasteOf(std::string_view extended_resource) {
  if (const auto found = waste_by_resource_.find(extended_resource); found != waste_by_resource_.end())
    return *found->second;
  std::vector<Want> wants;
  for (const auto& [need, weight] : needs_) {
    if (need.resource == extended_resource) wants.push_back({weight, need.cpu, need.memory, need.count});
  }
  const Waste& waste = wastes_.try_emplace(wants, wants).first->second;
  waste_by_resource_.emplace(extended_resource, &waste);
  return waste;
}

}  // namespace berth::packing
