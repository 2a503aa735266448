// The devices that ResourceSlices publish, which nodes reach them, and how much of each is in use.
#pragma once

#include <absl/container/node_hash_map.h>
#include <absl/status/statusor.h>

#include <map>
#include <optional>
#include <vector>

#include "engine/devices/shares.h"

namespace berth::devices {

struct Claim;
struct Pool;
struct Slice;

// What claims hold of one device. It goes by the device's name, and so outlasts the slices that list it.
struct Usage {
  bool in_use() const { return !holders.empty(); }

  Pool* pool = nullptr;
  std::string_view name;
  int listings = 0;
  // One for each result that names the device, less those with admin access. In no useful order.
  std::vector<const Claim*> holders;
  // How many of those have it whole, and what the others consume.
  int whole = 0;
  Shares consumed;
};

// One claim's part in a Usage.
struct Use {
  bool operator==(const Use&) const = default;

  Usage* usage = nullptr;
  bool whole = true;
  Shares consumed;
};

struct Device {
  std::string_view name() const { return usage->name; }
  bool shareable() const { return spec->allow_multiple_allocations(); }
  // "driver/pool/device".
  std::string Id() const;
  // Null if it has none. `name` has its domain.
  const fb::DeviceAttribute* FindAttribute(std::string_view name) const;

  const fb::Device* spec = nullptr;
  const Slice* slice = nullptr;
  Usage* usage = nullptr;
  // In the order of `spec->capacity()`.
  Shares capacity;
  // From its pool's counters, for as long as anyone has it.
  Shares draws;
  // What selectors have said of it, by Expression::id.
  mutable std::vector<std::pair<uint64_t, absl::StatusOr<bool>>> answers;
};

struct Slice {
  const fb::ResourceSlice* spec = nullptr;
  std::string name;
  Pool* pool = nullptr;
  // Null unless it has a nodeName.
  Symbol node;
  std::vector<Device> devices;
  Shares counters;
  bool has_taints = false;
  // The nodes that reach it, or each of its devices, if it has no nodeName. Good for one Inventory::layout_.
  mutable std::vector<NodeSet> reach;
  mutable uint64_t reach_layout = 0;
};

struct Pool {
  std::string_view driver() const { return SplitKey(key).first; }
  std::string_view name() const { return SplitKey(key).second; }
  // Visits the slices that are of the same generation as `one`.
  template <typename Visitor>
  void ForEachSliceBeside(const Slice& one, Visitor visit) const {
    for (const Slice* slice : slices) {
      if (slice->spec->generation() == one.spec->generation()) visit(*slice);
    }
  }

  // "driver/pool".
  std::string_view key;
  // In no useful order.
  std::vector<const Slice*> slices;
  std::map<std::string, Usage, std::less<>> usages;
};

// What one node reaches, of each pool's newest generation.
struct Reach {
  // A pool that lacks some of its slices, or else lists a device twice.
  struct Flaw {
    bool operator==(const Flaw&) const = default;

    const Pool* pool;
    bool incomplete;
    std::string_view duplicate;
  };

  bool operator==(const Reach&) const = default;

  // By driver, pool and slice, and then as written.
  std::vector<const Device*> devices;
  std::vector<Flaw> flaws;
};

class Inventory {
 public:
  // Where devices have become free or have been published, since this was last taken.
  struct Gains {
    std::vector<Symbol> nodes;
    // Some have no node of their own.
    bool anywhere = false;
  };

  explicit Inventory(cluster::Cluster& cluster) : cluster_(cluster) {}

  bool empty() const { return pools_.empty(); }
  const Slice* FindSlice(std::string_view name) const;
  const Pool* FindPool(std::string_view driver, std::string_view name) const;
  // In the pool's newest generation; null if that does not list it.
  static const Device* FindDevice(const Usage& usage);
  // Of each pool's newest generation: by driver, pool and slice.
  std::vector<const Device*> AllDevices() const;
  // It lasts until a slice or a node changes.
  const Reach& ReachOf(const NodeInfo& node) const;
  // Whether a node's labels can decide what it reaches.
  bool has_wide_slices() const { return !wide_.empty(); }
  bool has_taints() const { return tainted_slices_ > 0; }

  // What the devices in use draw from the counters that `device` draws from, and what those hold.
  static Shares DrawnBeside(const Device& device);
  static Milli CounterOf(const Device& device, const Symbol& counter);
  // Whether more of it is held than there is. So it is while a preemptor waits for its victims.
  static bool IsOverdrawn(const Usage& usage);

  // For caches of what holds on each node. Everything may have changed when `version` does. Otherwise the last
  // kLogSize nodes are logged whose devices changed, or what is held of them; trials count.
  static constexpr size_t kLogSize = 4096;
  uint64_t version() const { return version_; }
  uint64_t log_position() const { return log_position_; }
  Slot logged(uint64_t position) const { return log_[position % kLogSize]; }

  // For DeviceCache.

  // Null removes it. What it had before is not read.
  void SetSlice(std::string_view name, const fb::ResourceSlice* spec);
  void NodeChanged(const NodeInfo& node, const cluster::NodeChange& change);
  // What a claim or a class would accept has changed.
  void ChangeEverywhere();
  // To be followed by a Count of it, unless an equal one is counted.
  Use UseOf(const fb::DeviceResult& result);
  // A `sign` of -1 takes it away.
  void Count(const Claim& claim, const Use& use, int sign);
  bool has_gains() const { return gains_.anywhere || !gains_.nodes.empty(); }
  Gains TakeGains() { return std::exchange(gains_, {}); }

 private:
  struct CachedReach {
    uint64_t layout = 0;
    Reach reach;
  };

  Pool& ObtainPool(std::string_view driver, std::string_view name);
  static Usage& ObtainUsage(Pool& pool, std::string_view device);
  static void DropIfUnused(Usage& usage);
  void DropIfUnused(Pool& pool);
  void AddSlice(std::string_view name, const fb::ResourceSlice& spec);
  void RemoveSlice(const Slice& slice);
  void Touch(const Pool& pool, bool gains);
  void Log(Slot slot);
  void ForgetReach(const Symbol& node);
  // The nodes of the slice, or with perDeviceNodeSelection those of each device.
  const std::vector<NodeSet>& NodesOf(const Slice& wide) const;
  Reach Survey(const NodeInfo& node) const;
  void SurveyPool(const NodeInfo& node, std::span<const Slice* const> slices, Reach& reach) const;

  cluster::Cluster& cluster_;
  absl::node_hash_map<std::string, Pool> pools_;
  absl::node_hash_map<std::string, Slice> slices_;
  // The slices with a nodeName, and the rest.
  absl::flat_hash_map<Symbol, std::vector<const Slice*>> local_;
  std::vector<const Slice*> wide_;
  int64_t tainted_slices_ = 0;
  // By slot. An entry is good while `layout_` stays the same.
  mutable std::vector<CachedReach> reaches_;
  uint64_t layout_ = 1;
  uint64_t version_ = 1;
  uint64_t log_position_ = 0;
  std::vector<Slot> log_;
  Gains gains_;
};

// Where the device can be used: its own nodeName or nodeSelector, or else its slice's. Neither means anywhere.
std::string_view NodeNameOf(const Device& device);
const fb::NodeSelector* NodeSelectorOf(const Device& device);

}  // namespace berth::devices
