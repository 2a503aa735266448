// The devices of the simulated site, and what must hold of them. It shares no code with the engine.
#pragma once

#include <map>
#include <string>

#include "tests/crash/simulation/basics.h"
#include "tests/crash/simulation/sight.h"

namespace berth::test {

// The classes, the templates, and one device that every node reaches.
std::string DeviceObjects();
// A node's devices are always the same: a camera, a GPU that is shared, and a chip that goes whole or in halves.
// `taint` is an effect for the camera and the GPU, or empty.
std::string DeviceSlice(const std::string& node, const std::string& taint = "");
// The one claim that several pods use.
std::string SharedDeviceClaim();
// A member of a pod's spec.
std::string AnyDeviceClaims(Random& random);

class DeviceInvariants {
 public:
  // Throws Violation if a device is given out beyond its capacity, or a placed pod lacks or loses one.
  void Observe(const Scheduler& scheduler, const Sight& sight);

 private:
  // Of the pods that may be running, by UID: each claim's devices.
  std::map<std::string, std::map<std::string, std::string>> running_;
};

}  // namespace berth::test
