// A cheap proof that a gang cannot fit, so that it need not be tried until the proof fails.
#pragma once

#include <optional>

#include "engine/gang/gang.h"

namespace berth::gang {

// The gang needs seats for this many pods at least as large as `member`, and the cluster has fewer.
struct SeatShortage {
  const Pod* member;
  uint32_t needed;
};

std::optional<SeatShortage> FindSeatShortage(const framework::Framework& framework, const Gang& gang);

// How many pods like this member the cluster could seat, within one domain if its group has a topology key.
int64_t SeatsFor(const framework::Framework& framework, const Pod& member);

}  // namespace berth::gang
