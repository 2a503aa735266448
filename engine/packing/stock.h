// The site's devices as the score sees them, and the Waste that the stored needs imply for each. All of it is a cache.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "engine/devices/device_cache.h"
#include "engine/packing/needs.h"
#include "engine/packing/waste.h"
#include "engine/state/state.h"

namespace berth::packing {

// Devices that are in the same classes and have the same capacities are of one sort.
struct Sort {
  // In order.
  std::vector<std::string> classes;
  // Null until it is needed.
  const Waste* waste = nullptr;
};

// One device.
struct Unit {
  bool IsIn(std::string_view device_class) const {
    return std::ranges::binary_search(sort->classes, device_class, std::less<>());
  }
  // The thousandths of it that the option takes, by the capacity that it takes most of. Nothing if it never fits.
  std::optional<int> ShareFor(const devices::Option& option) const;

  const devices::Device* device;
  Sort* sort;
  // By the capacity that is scarcest. It is rounded up and shares are rounded down, so what does fit seems to.
  int free;
};

class Stock {
 public:
  explicit Stock(const state::State& state) : state_(state), devices_(devices::CacheOf(state.cluster())) {}

  // Catches up with the state. Whatever the calls below return lasts until the next call of this.
  void Refresh();

  Unit UnitOf(const devices::Device& device);
  // The devices that are the node's own, by sort. Those that no class has, or that never fill up, are left out.
  const std::vector<Unit>& UnitsOn(const cluster::NodeInfo& node);
  const Waste& WasteOf(const Unit& unit);
  const Waste& WasteOf(std::string_view extended_resource);

  // It changes whenever the node's units or any Waste may have.
  uint64_t StampOf(cluster::Slot slot) const { return std::max(shelves_[slot].stamp, stamp_of_all_); }

 private:
  struct Shelf {
    std::optional<std::vector<Unit>> units;
    uint64_t stamp = 0;
  };

  void RefreshNeeds();
  void RefreshShelves();

  const state::State& state_;
  const devices::DeviceCache& devices_;
  uint64_t last_stamp_ = 0;
  uint64_t stamp_of_all_ = 0;

  std::optional<int64_t> needs_seen_;
  // With their weights.
  std::vector<std::pair<Need, int64_t>> needs_;
  // Sorts whose capacities differ by a little come to the same wants.
  std::map<std::vector<Want>, Waste> wastes_;
  std::map<std::string, const Waste*, std::less<>> waste_by_resource_;

  uint64_t inventory_version_ = 0;
  uint64_t log_position_ = 0;
  std::vector<const devices::DeviceClass*> classes_;
  std::map<std::string, Sort> sorts_;
  // By slot.
  std::vector<Shelf> shelves_;
};

}  // namespace berth::packing
