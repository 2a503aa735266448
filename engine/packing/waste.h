// How much of what is free the pods to come will be unable to use, if they are like those that came before.
// Only the four operations of arithmetic are used, so that every machine gets the same bits.
#pragma once

#include <compare>
#include <cstdint>
#include <vector>

namespace berth::packing {

// Parts of a device are counted in thousandths.
inline constexpr int kWhole = 1000;

// A Need, in terms of one sort of device.
struct Want {
  auto operator<=>(const Want&) const = default;

  int64_t weight = 0;
  int64_t cpu = 0;
  int64_t memory = 0;
  int64_t count = 1;
  // Of each of those devices.
  int share = kWhole;
};

// What a node has free.
struct Spare {
  double cpu = 0;
  double memory = 0;
  // Devices of one sort: all their free parts added up, and those that nobody uses.
  double devices = 0;
  double whole_devices = 0;
};

// Results are in devices. With no wants, nothing is wasted.
class Waste {
 public:
  explicit Waste(const std::vector<Want>& wants);

  // What will be left of a device with this many thousandths free, once no more shares fit.
  double OfDevice(int free) const;
  // What a node will be unable to give out, for lack of CPU, of memory, or of enough devices together.
  double OfNode(const Spare& spare) const;
  // How many devices a pod asks for, on average.
  double mean_size() const { return mean_size_; }

 private:
  struct Typical {
    // Its part of all the devices that are asked for.
    double weight;
    // How many devices a unit of each can keep busy. 0 if it needs none.
    double devices_per_cpu;
    double devices_per_byte;
    double devices;
    bool several;
    bool whole;
  };
  struct Chance {
    double probability;
    int share;
  };

  void TabulateLeftovers() const;

  std::vector<Typical> typical_;
  std::vector<Chance> shares_;
  double mean_size_ = 1;
  // By free thousandths. Made on first use, since most sites share no device.
  mutable std::vector<double> leftovers_;
};

}  // namespace berth::packing
