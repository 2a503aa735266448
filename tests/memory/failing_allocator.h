// Tries the failure of each allocation in a forked copy of the process. So a story runs only once however many
// allocations it makes, and a crash names the allocation that caused it. The process must have only one thread.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace berth::test {

struct AllocationTrials {
  // Of the allocations that are made while this is set, every `stride`-th is tried.
  bool counting = false;
  int64_t stride = 1;
  // Whether all later allocations fail too, for as long as `counting` is set.
  bool lasting = false;

  // Set in a copy, which must end with EndCopy.
  bool has_failed = false;

  int64_t allocations = 0;
  int64_t tried = 0;
  // The allocations whose copies crashed, hung or reported a fault.
  std::vector<int64_t> faulty;
};

AllocationTrials& Trials();

// An empty `fault` means that all went well.
[[noreturn]] void EndCopy(const std::string& fault);

}  // namespace berth::test
