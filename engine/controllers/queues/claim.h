// Taking room back. Quota and nodes are decided in one trial, so nobody is evicted unless the claimant then has both.
#pragma once

#include "engine/controllers/queues/applicant.h"

namespace berth::queues {

struct Claim {
  // One for each of the applicant's pods.
  std::vector<framework::Seat> seats;
  // None if the pods that are leaving anyway are enough.
  std::vector<const Pod*> victims;
};

// Nothing if the applicant can start as things are, or could not whoever it may evict. Changes nothing.
std::optional<Claim> PlanClaim(const State& state, const Applicant& applicant, bool short_of_quota);

}  // namespace berth::queues
