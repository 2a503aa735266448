#include "tests/memory/failing_allocator.h"

#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <iostream>
#include <new>

namespace berth::test {
namespace {

constexpr unsigned kSecondsUntilHung = 60;

bool AllocationFails() {
  AllocationTrials& trials = Trials();
  if (!trials.counting) return false;
  if (trials.has_failed) return trials.lasting;
  if (++trials.allocations % trials.stride != 0) return false;
  const pid_t copy = fork();
  if (copy == 0) {
    alarm(kSecondsUntilHung);
    trials.has_failed = true;
    return true;
  }
  ++trials.tried;
  if (int status = 0; copy < 0 || waitpid(copy, &status, 0) != copy || status != 0) {
    trials.counting = false;
    trials.faulty.push_back(trials.allocations);
    trials.counting = true;
  }
  return false;
}

void* Allocate(size_t size) noexcept { return AllocationFails() ? nullptr : std::malloc(std::max<size_t>(size, 1)); }

void* AllocateOrThrow(size_t size) {
  void* const memory = Allocate(size);
  if (memory == nullptr) throw std::bad_alloc();
  return memory;
}

}  // namespace

AllocationTrials& Trials() {
  static AllocationTrials trials;
  return trials;
}

void EndCopy(const std::string& fault) {
  if (!fault.empty()) std::cerr << "allocation " << Trials().allocations << ": " << fault << '\n';
  _exit(fault.empty() ? 0 : 1);
}

}  // namespace berth::test

// Every form is replaced, since a sanitizer's own do not call each other.
[[gnu::noinline]] void* operator new(size_t size) { return berth::test::AllocateOrThrow(size); }
[[gnu::noinline]] void* operator new[](size_t size) { return berth::test::AllocateOrThrow(size); }
[[gnu::noinline]] void* operator new(size_t size, const std::nothrow_t&) noexcept {
  return berth::test::Allocate(size);
}
[[gnu::noinline]] void* operator new[](size_t size, const std::nothrow_t&) noexcept {
  return berth::test::Allocate(size);
}
[[gnu::noinline]] void operator delete(void* memory) noexcept { std::free(memory); }
[[gnu::noinline]] void operator delete[](void* memory) noexcept { std::free(memory); }
[[gnu::noinline]] void operator delete(void* memory, size_t) noexcept { std::free(memory); }
[[gnu::noinline]] void operator delete[](void* memory, size_t) noexcept { std::free(memory); }
[[gnu::noinline]] void operator delete(void* memory, const std::nothrow_t&) noexcept { std::free(memory); }
[[gnu::noinline]] void operator delete[](void* memory, const std::nothrow_t&) noexcept { std::free(memory); }
