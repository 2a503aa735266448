// Keeping room for a large pod that smaller ones keep overtaking.
#pragma once

#include "engine/controllers/queues/applicant.h"

namespace berth::queues {

// The parked pods that have starved, whose turn comes before that of `pod`, and that are larger than it in some
// resource. The one that has waited longest is first. Only the front of the fair order is looked at.
std::vector<const Pod*> FindOvertaken(const State& state, const Pod& pod);

// Where the applicant should wait: where it will fit, and have quota, once other pods have ended. With `finite`, only
// pods that run to completion are counted on. Empty if there is no such place. Changes nothing.
std::vector<framework::Seat> PlanCollection(const State& state, const Applicant& applicant, bool finite);

}  // namespace berth::queues
