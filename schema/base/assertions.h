// Checks of berth's own invariants. Bad input and damaged storage give a status, never one of these.
#pragma once

#include <stdexcept>

namespace berth {

// The runtime turns this into an Internal error and writes nothing more, so a host is never aborted.
class BrokenInvariant : public std::logic_error {
 public:
  using std::logic_error::logic_error;
};

[[noreturn]] void FailAssertion(const char* invariant, const char* file, int line);

// Whether to check invariants that take time in proportion to the site. Tests and the simulation turn it on, before
// they open a scheduler.
bool CostlyAssertionsEnabled();
void EnableCostlyAssertions();

}  // namespace berth

// On in every build, so `condition` must be cheap. `invariant` says what should have held. Not for destructors.
#define BERTH_ASSERT(condition, invariant)                        \
  do {                                                            \
    if (!(condition)) [[unlikely]]                                \
      ::berth::FailAssertion(invariant, __FILE_NAME__, __LINE__); \
  } while (false)
