// Seeded choices, and how a simulation fails.
#pragma once

#include <absl/status/statusor.h>

#include <cstdint>
#include <initializer_list>
#include <iterator>
#include <random>
#include <stdexcept>

#include "schema/base/text.h"

namespace berth::test {

// The standard distributions differ between libraries, so they are not used.
class Random {
 public:
  explicit Random(uint64_t seed) : engine_(seed) {}

  int Below(size_t limit) { return static_cast<int>(engine_() % limit); }
  int Between(int low, int high) { return low + Below(high - low + 1); }
  bool Percent(int chance) { return Below(100) < chance; }
  template <typename T>
  T OneOf(std::initializer_list<T> choices) {
    return choices.begin()[Below(choices.size())];
  }
  template <typename Range>
  const auto& Among(const Range& range) {
    return *std::next(range.begin(), Below(range.size()));
  }

 private:
  std::mt19937_64 engine_;
};

struct Violation : std::runtime_error {
  using std::runtime_error::runtime_error;
};

template <typename... Pieces>
void Require(bool holds, const Pieces&... otherwise) {
  if (!holds) throw Violation(Cat(otherwise...));
}

inline void Must(const absl::Status& status) {
  if (!status.ok()) throw Violation(status.ToString());
}

template <typename T>
T Must(absl::StatusOr<T> result) {
  Must(result.status());
  return *std::move(result);
}

}  // namespace berth::test
