// Effects as C structs.
#pragma once

#include <deque>
#include <string>
#include <vector>

#include "berth/batch.h"
#include "berth/berth.h"

struct berth_effects {
 public:
  explicit berth_effects(const std::vector<berth::Effect>& effects);
  berth_effects(const berth_effects&) = delete;

  const berth_effect* At(size_t index) const { return index < views_.size() ? &views_[index] : nullptr; }

 private:
  const char* Keep(std::string text) { return texts_.emplace_back(std::move(text)).c_str(); }

  // A deque does not move its elements as it grows.
  std::deque<std::string> texts_;
  std::vector<berth_effect> views_;
};
