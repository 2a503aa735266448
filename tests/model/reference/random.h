// Random choices that a seed repeats on every platform, as the standard distributions do not.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <iterator>
#include <random>
#include <string>

namespace berth::model {

class Random {
 public:
  explicit Random(uint64_t seed) : engine_(seed) {}

  uint64_t Bits() { return engine_(); }
  // Both ends included.
  int Between(int low, int high) { return low + static_cast<int>(Bits() % (high - low + 1)); }
  bool Percent(int percent) { return Between(0, 99) < percent; }
  template <typename Value>
  Value OneOf(std::initializer_list<Value> values) {
    return values.begin()[Bits() % values.size()];
  }
  // The prefix, and a number below `count`.
  std::string Name(const std::string& prefix, int count) { return prefix + std::to_string(Between(0, count - 1)); }
  // Null if the map is empty.
  template <typename Map>
  typename Map::mapped_type* ValueOf(Map& map) {
    return map.empty() ? nullptr : &std::next(map.begin(), Bits() % map.size())->second;
  }

 private:
  std::mt19937_64 engine_;
};

}  // namespace berth::model
