// Decides for a whole gang: where its members go, whom they preempt, or what it lacks. Changes nothing.
#pragma once

#include <string>
#include <vector>

#include "engine/gang/search.h"

namespace berth::gang {

struct Plan {
  enum class Kind {
    // Assume every seat.
    kPlace,
    // Nominate every seat, and evict the victims.
    kPreempt,
    // Keep its nominations, since its victims are still leaving.
    kWait,
    kFail,
    kError,
  };

  Kind kind = Kind::kFail;
  std::vector<Seat> seats;
  std::vector<const Pod*> victims;
  // Unless it is placed.
  std::string message;
  cluster::Events wake_on = 0;
};

// The gang must have no obstacle, and be short of its minimum.
Plan PlanGang(framework::Framework& framework, const Gang& gang, preemption::Preemptor& preemptor,
              const preemption::Budgets& budgets);

// Where a starving gang should wait for room: where members fit now, and for the rest where they would once the
// pods that can end have. Empty if it could not fit even then.
std::vector<Seat> PlanCollection(framework::Framework& framework, const Gang& gang);

}  // namespace berth::gang
