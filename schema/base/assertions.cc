#include "schema/base/assertions.h"

#include <atomic>

#include "schema/base/text.h"

namespace berth {
namespace {

std::atomic<bool> costly_assertions = false;

}  // namespace

void FailAssertion(const char* invariant, const char* file, int line) {
  throw BrokenInvariant(Cat("a fault in berth: it should hold that ", invariant, " (", file, ":", line, ")"));
}

bool CostlyAssertionsEnabled() { return costly_assertions.load(std::memory_order_relaxed); }
void EnableCostlyAssertions() { costly_assertions = true; }

}  // namespace berth
