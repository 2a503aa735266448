// What pods have asked of devices and extended resources, as it is stored.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/state/notes.h"

namespace berth::packing {

// What one pod asks of one DeviceClass or extended resource, and the CPU and memory that it takes to use that.
struct Need {
  static std::optional<Need> FromSubject(std::string_view subject);
  // "CPU MEMORY COUNT RESOURCE [CAPACITY AMOUNT]...".
  std::string Subject() const;

  int64_t cpu = 0;
  int64_t memory = 0;
  int64_t count = 0;
  // An extended resource has a slash in its name, and a DeviceClass has none.
  std::string resource;
  // Of each device, in thousandths.
  std::vector<std::pair<std::string, int64_t>> capacity;
};

// How common each Need has lately been.
inline constexpr state::NoteTable<int64_t> kNeeds{{"pack-need"}};
// Under the one subject below: how many needs have been counted. It changes whenever kNeeds does.
inline constexpr state::NoteTable<int64_t> kNeedsSeen{{"pack-seen"}};
inline constexpr std::string_view kAllNeeds = "all";
// The pods, by key, that came before their claims and have yet to be counted.
inline constexpr state::NoteTable<state::Flag> kUncounted{{"pack-uncounted"}};

}  // namespace berth::packing
