// What is to become of one pod that is tried alone. Scheduling carries it out; explain reports it.
#pragma once

#include <string>

#include "engine/core/state.h"
#include "engine/preemption/preemptor.h"

namespace berth::core {

struct Decision {
  // Where it fits.
  NodeInfo* node = nullptr;
  // Else, where it will once the victims, if there are any, have gone.
  std::optional<preemption::Candidate> nomination;
  bool keeps_nomination = false;
  bool tried_preemption = false;
  std::string message;
  cluster::Events wake_on = 0;
  bool error = false;
};

Decision Decide(State& state, preemption::Preemptor& preemptor, framework::Attempt& attempt);

}  // namespace berth::core
