#include "engine/packing/waste.h"

#include <algorithm>
#include <map>

namespace berth::packing {
namespace {

// Only the commonest wants, and the commonest shares, are looked at.
constexpr size_t kMaxTypical = 32;
// A device that is partly used is taken to get the best for it of the next 2^6 pods.
constexpr int kChoiceDoublings = 6;
// The chance that no more pods come for such a device. Without it, each pod would open a device of its own and wait for
// its perfect partner.
constexpr double kChanceOfNoMore = 1.0 / 20;
// A node that has too few devices for a large pod has lost only this part of them, since small pods can have them.
constexpr double kLossToLargePods = 1.0 / 8;

template <typename Item>
void KeepCommonest(std::vector<Item>& items, double Item::*weight) {
  std::stable_sort(items.begin(), items.end(), [&](const Item& a, const Item& b) { return a.*weight > b.*weight; });
  items.resize(std::min(items.size(), kMaxTypical));
}

// That all of the next pods are of a sort that has this probability.
double ChanceOfOnly(double probability) {
  for (int i = 0; i < kChoiceDoublings; ++i) probability *= probability;
  return probability;
}

}  // namespace

Waste::Waste(const std::vector<Want>& wants) {
  double pods = 0;
  double asked = 0;
  std::map<int, double> by_share;
  for (const Want& want : wants) {
    const double weight = want.weight;
    const double devices = static_cast<double>(want.count) * want.share / kWhole;
    typical_.push_back({weight * devices, want.cpu > 0 ? devices / want.cpu : 0,
                        want.memory > 0 ? devices / want.memory : 0, devices, want.count > 1, want.share == kWhole});
    by_share[want.share] += weight;
    pods += weight;
    asked += weight * devices;
  }
  if (wants.empty()) return;
  mean_size_ = asked / pods;

  KeepCommonest(typical_, &Typical::weight);
  double kept = 0;
  for (const Typical& typical : typical_) kept += typical.weight;
  for (Typical& typical : typical_) typical.weight /= kept;

  for (const auto& [share, weight] : by_share) shares_.push_back({weight / pods, share});
  KeepCommonest(shares_, &Chance::probability);
}

// What is left of a device depends on what is left of emptier ones, so the table is filled from 0 up.
void Waste::TabulateLeftovers() const {
  std::vector<double> leftovers(kWhole);
  // What each share would leave in the end, and its probability.
  std::vector<std::pair<double, double>> outcomes;
  for (int free = 1; free < kWhole; ++free) {
    outcomes.clear();
    for (const auto& [probability, share] : shares_) {
      if (share <= free) outcomes.emplace_back(leftovers[free - share], probability);
    }
    std::sort(outcomes.begin(), outcomes.end());
    double expected = 0;
    double worse = 1;
    double only_worse = 1;
    for (const auto& [leftover, probability] : outcomes) {
      worse = std::max(worse - probability, 0.0);
      const double only_these_or_worse = only_worse;
      only_worse = ChanceOfOnly(worse);
      expected += (only_these_or_worse - only_worse) * leftover;
    }
    const double all = static_cast<double>(free) / kWhole;
    expected += only_worse * all;
    leftovers[free] = expected + kChanceOfNoMore * (all - expected);
  }
  leftovers_ = std::move(leftovers);
}

double Waste::OfDevice(int free) const {
  if (free == 0 || free == kWhole || shares_.empty()) return 0;
  if (leftovers_.empty()) TabulateLeftovers();
  return leftovers_[free];
}

double Waste::OfNode(const Spare& spare) const {
  if (spare.devices <= 0) return 0;
  double waste = 0;
  for (const Typical& typical : typical_) {
    double usable = spare.devices;
    if (typical.devices_per_cpu > 0) usable = std::min(usable, spare.cpu * typical.devices_per_cpu);
    if (typical.devices_per_byte > 0) usable = std::min(usable, spare.memory * typical.devices_per_byte);
    // Squared, since other pods make up for a slight shortage and not for a severe one.
    double lost = (spare.devices - usable) * (spare.devices - usable) / spare.devices;
    if (typical.several && (typical.whole ? spare.whole_devices : spare.devices) < typical.devices) {
      lost = std::max(lost, kLossToLargePods * spare.devices);
    }
    waste += typical.weight * lost;
  }
  return waste;
}

}  // namespace berth::packing
