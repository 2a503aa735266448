// The host that made the sample store.
#pragma once

#include <string>

#include "berth/scheduler.h"

namespace berth::test {

// Holds the pod "guest" at Permit.
class SampleDoorman : public Plugin {
 public:
  std::string name() const override { return "Doorman"; }
  Verdict Permit(const PodView& pod, std::string_view /*node*/) override {
    return pod.name() == "guest" ? Verdict::Wait(std::chrono::seconds(30)) : Verdict::Ok();
  }
};

// Its clock stands still, at 2025-01-01.
inline Options SampleOptions(std::string directory, OpenMode mode) {
  return {.directory = std::move(directory),
          .mode = mode,
          .host = "sample",
          .plugins = {std::make_shared<SampleDoorman>()},
          .clock = [] { return Time{std::chrono::system_clock::from_time_t(1735689600)}; }};
}

}  // namespace berth::test
