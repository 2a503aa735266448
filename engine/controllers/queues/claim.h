// Taking room back. Quota and nodes are decided in one trial, so nobody is evicted unless the claimant then has both.
#pragma once

#include "engine/controllers/queues/applicant.h"

namespace berth::queues {

struct Claim {
  // One for each of the applicant's pods.
  std::vector<framework::Seat> seats;
  // None if the pods that are leaving anyway are enough.
  std::vector<const Pod*> victims;
  // They are collecting room that the applicant is guaranteed, and must let it go.
  std::vector<const Pod*> displaced;
};

// Nothing if the applicant can start as things are, or could not whoever it may evict. Changes nothing.
std::optional<Claim> PlanClaim(const State& state, const Applicant& applicant, bool short_of_quota);
// The same for one that cannot start as things are, if it is guaranteed room that a borrower is collecting.
std::optional<Claim> PlanClaimFromCollector(const State& state, const Applicant& applicant);

}  // namespace berth::queues
