// Amounts of a device's capacities and counters.
#pragma once

#include <absl/container/inlined_vector.h>

#include <algorithm>
#include <string>

#include "engine/cluster/cluster.h"
#include "schema/base/scalars.h"

namespace berth::devices {

using cluster::NodeInfo;
using cluster::NodeSet;
using cluster::Pod;
using cluster::Slot;
using cluster::Symbol;

// Thousandths of a unit.
using Milli = cluster::Wide;

// Zero if it is absent.
inline Milli MilliOf(const flatbuffers::String* quantity) {
  if (View(quantity).empty()) return 0;
  const schema::Quantity parsed = schema::ParseQuantity(View(quantity), false).value_or(schema::Quantity());
  return Milli{parsed.value} * 1000 - parsed.rounded_by;
}

// "250", "8Gi" or "1500m".
inline std::string FormatMilli(Milli amount) {
  if (amount % 1000 != 0 && amount <= INT64_MAX) return Cat(static_cast<int64_t>(amount), "m");
  const int64_t units = cluster::Saturate((amount + 999) / 1000);
  return units < 1'000'000 ? Cat(units) : schema::FormatAmount("memory", units);
}

struct Share {
  bool operator==(const Share&) const = default;

  // Of a capacity, as LocalName gives it; or "set/counter".
  Symbol name;
  Milli amount = 0;
};
using Shares = absl::InlinedVector<Share, 1>;

inline Milli AmountOf(const Shares& shares, const Symbol& name) {
  const auto found = std::ranges::find(shares, name, &Share::name);
  return found == shares.end() ? 0 : found->amount;
}

inline void AddShares(const Shares& shares, int sign, Shares& sum) {
  for (const Share& share : shares) {
    const auto found = std::ranges::find(sum, share.name, &Share::name);
    (found == sum.end() ? sum.emplace_back(Share{share.name}) : *found).amount += sign * share.amount;
  }
}

// The name of an attribute or capacity without the driver's own domain, which may be written or not.
inline std::string_view LocalName(std::string_view driver, std::string_view name) {
  const bool own = name.size() > driver.size() && name[driver.size()] == '/' && name.starts_with(driver);
  return own ? name.substr(driver.size() + 1) : name;
}

}  // namespace berth::devices
