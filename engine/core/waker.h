#pragma once

#include "engine/core/lifecycle.h"

namespace berth::core {

// Wakes the unschedulable pods that these changes could help, and no others.
void WakePods(State& state, Lifecycle& lifecycle, Changes& changes);

}  // namespace berth::core
