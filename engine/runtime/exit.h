#pragma once

#include "berth/scheduler.h"

namespace berth {

// A deleter for a program that is about to end. It closes the store as the destructor does, but leaves the pods and
// nodes to the operating system: freeing them one by one takes a tenth of a short run.
struct CloseForExit {
  void operator()(Scheduler* scheduler) const;
};

}  // namespace berth
