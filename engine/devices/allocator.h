// Finds devices on one node for a list of claims: depth first, in kube-scheduler's order, and the first solution wins.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "engine/devices/device_cache.h"

namespace berth::devices {

// A search on one node gives up after looking at a device this many times.
inline constexpr int64_t kMaxSearchSteps = 100'000;

// A claim that is to be allocated.
struct Wish {
  // "namespace/name".
  std::string key;
  DemandPtr demand;
  // Its spec.devices.config; may be null.
  const flatbuffers::Vector<flatbuffers::Offset<fb::DeviceConfig>>* config = nullptr;
  // Empty if it is yet to be made.
  std::string_view uid;
};

// Why a device will not do for a request, whatever else the pod gets.
struct Objection {
  enum Kind : uint8_t { kNone, kClassSelector, kSelector, kBindingConditions, kCapacity, kTaint, kInUse, kCounters };

  Kind kind = kNone;
  // Which selector.
  size_t index = 0;
  // Why that could not be evaluated, or null. It lasts until the next evaluation.
  const absl::Status* error = nullptr;
};

class Allocator {
 public:
  enum class Outcome { kFound, kNone, kGaveUp, kError };

  // One option of one request of one claim.
  struct Ask {
    const Wish* wish;
    const Option* option;
    const DeviceClass* device_class;
    // For allocationMode All, on the node that is being searched.
    std::vector<const Device*> all;
  };
  struct Pick {
    const Ask* ask;
    const Device* device;
    Shares consumed;
  };

  // Every class that `wishes` name must exist. They must outlast this.
  Allocator(const DeviceCache& cache, std::span<const Wish> wishes);

  // With `ignored`, those constraints of that claim are passed over.
  Outcome Search(const Reach& reach, std::pair<const Wish*, uint32_t> ignored = {});
  // After kFound, in the order of the requests.
  const std::vector<Pick>& picks() const { return picks_; }
  // After kError, in kube-scheduler's words.
  const std::string& error() const { return error_; }

  // The options of each request, claim by claim.
  const std::vector<std::vector<Ask>>& requests() const { return requests_; }
  // With nothing picked.
  Objection ObjectionTo(const Ask& ask, const Device& device);

 private:
  // What can be told from the device's slice alone, but for its taints.
  static Objection Select(const Ask& ask, const Device& device);
  // The same, and an error ends the search.
  bool Selects(const Ask& ask, const Device& device);
  bool IsTaken(const Ask& ask, const Device& device) const;
  // Sets `consumed`, if the device is not taken and is selected.
  Objection::Kind Admit(const Ask& ask, const Device& device, Shares& consumed) const;
  bool HasCountersFor(const Device& device) const;
  bool MeetsConstraints(const Ask& ask, const Device& device) const;
  bool CouldPick(const Ask& ask, const Device& device) const;

  bool ListAll(Ask& ask);
  bool CheckSizes();
  bool IsHopeless() const;
  bool Step();
  bool Solve(size_t request);
  bool TakeAll(const Ask& ask, size_t request);
  bool Fill(const Ask& ask, size_t request, int64_t missing, size_t first);
  // Always false.
  bool Fail(std::string error);

  const DeviceCache& cache_;
  std::vector<std::vector<Ask>> requests_;
  // Of the search under way.
  const Reach* reach_ = nullptr;
  std::pair<const Wish*, uint32_t> ignored_;
  std::vector<Pick> picks_;
  std::string error_;
  int64_t steps_left_ = 0;
  bool looks_ahead_ = false;
};

}  // namespace berth::devices
