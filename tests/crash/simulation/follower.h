// A reader that lists once, and from then on knows only what the change feed tells it.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "berth/scheduler.h"

namespace berth::test {

class Follower {
 public:
  // Throws Violation unless, having followed the feed, it has what a fresh list has.
  void CatchUp(const Scheduler& scheduler);
  // The store is a restored one, so the feed must be too old.
  void ExpectRestored(const Scheduler& scheduler);

 private:
  std::optional<uint64_t> commit_;
  std::map<ObjectRef, std::string> objects_;
};

}  // namespace berth::test
