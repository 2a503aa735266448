#include "engine/cluster/index/column.h"

#include <limits>

namespace berth::cluster {

void Column::Resize(size_t stride) {
  allocatable_.resize(stride);
  requested_.resize(stride);
  least_room_.resize(stride / 64);
  percent_per_unit_.resize(stride, std::numeric_limits<float>::quiet_NaN());
  rough_requested_.resize(stride);
}

void Column::Set(Slot slot, int64_t allocatable, int64_t requested) {
  constexpr int64_t kMaxExact = int64_t{1} << 46;
  const double before = Room(slot);
  allocatable_[slot] = static_cast<double>(allocatable);
  percent_per_unit_[slot] =
      allocatable > 0 ? static_cast<float>(100 / allocatable_[slot]) : std::numeric_limits<float>::quiet_NaN();
  wide_.Assign(slot, allocatable > kMaxExact);
  NoteRoom(slot, before);
  SetRequested(slot, requested);
}

void Column::SetRequested(Slot slot, int64_t requested) {
  const double before = Room(slot);
  requested_[slot] = static_cast<double>(requested);
  rough_requested_[slot] = static_cast<float>(requested);
  NoteRoom(slot, before);
}

void Column::NoteRoom(Slot slot, double before) {
  double& least = least_room_[slot / 64];
  if (Room(slot) <= least) {
    least = Room(slot);
  } else if (before == least) {
    slack_.Insert(slot / 64);
  }
}

void Column::Tighten() {
  for (const Slot word : slack_) {
    double least = Room(word * 64);
    for (Slot slot = word * 64; slot < (word + 1) * 64; ++slot) least = std::min(least, Room(slot));
    least_room_[word] = least;
  }
  slack_.Clear();
}

}  // namespace berth::cluster
