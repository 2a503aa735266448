// The unit that the engine hands to storage: puts and deletes that commit together.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace berth {

// Recovery reads families in this order, up to kManifests. The numbers are stored.
enum class Family : uint8_t {
  kDefault,
  kPolicies,
  kNodes,
  kPvs,
  kPvcs,
  kWorkloads,
  kPodGroups,
  kPods,
  kBindings,
  kAssumed,
  kNominated,
  kQueue,
  kEffects,
  kTimers,
  kManifests,
  kHistory,
};

inline constexpr std::array<std::string_view, 16> kFamilyNames = {
    "default",  "policies", "nodes",     "pvs",   "pvcs",    "workloads", "pod_groups", "pods",
    "bindings", "assumed",  "nominated", "queue", "effects", "timers",    "manifests",  "history"};
inline constexpr size_t kFamilyCount = kFamilyNames.size();
inline constexpr size_t kRecoveredFamilyCount = static_cast<size_t>(Family::kManifests);

constexpr std::string_view NameOf(Family family) { return kFamilyNames[static_cast<size_t>(family)]; }

// A record's bytes, or nothing if it is deleted.
using RecordValue = std::optional<std::string_view>;

class RecordBatch {
 public:
  struct Record {
    Family family;
    std::string_view key;
    RecordValue value;
  };

  void Put(Family family, std::string_view key, std::string_view value) { Append(family, key, value, false); }
  void Delete(Family family, std::string_view key) { Append(family, key, {}, true); }
  void Clear() {
    entries_.clear();
    bytes_.clear();
  }

  bool empty() const { return entries_.empty(); }
  size_t size() const { return entries_.size(); }
  size_t byte_size() const { return bytes_.size(); }

  // In the order written: of two records with one key, the later wins. Values are not aligned.
  Record operator[](size_t index) const {
    const Entry& entry = entries_[index];
    const char* key = bytes_.data() + entry.offset;
    return {entry.family,
            {key, entry.key_size},
            entry.deleted ? RecordValue() : std::string_view(key + entry.key_size, entry.value_size)};
  }

 private:
  struct Entry {
    size_t offset;
    uint32_t value_size;
    uint16_t key_size;
    Family family;
    bool deleted;
  };

  void Append(Family family, std::string_view key, std::string_view value, bool deleted) {
    entries_.push_back(
        {bytes_.size(), static_cast<uint32_t>(value.size()), static_cast<uint16_t>(key.size()), family, deleted});
    bytes_.append(key).append(value);
  }

  std::vector<Entry> entries_;
  std::string bytes_;
};

}  // namespace berth
