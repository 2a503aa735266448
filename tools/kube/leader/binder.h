// An extender with a bindVerb, which takes the place of the Binding. berth kube calls it itself, not through the
// engine: so it is called only while we lead, after the pod's claims are written, and holds up nothing else.
#pragma once

#include <mutex>
#include <set>
#include <string>
#include <vector>

#include "berth/scheduler.h"
#include "tools/kube/api/client.h"

namespace berth::kube {

using ConnectExtender = decltype(Options::connect_extender);

// For the engine: the same extenders, without their binds.
ConnectExtender WithoutBinds(ConnectExtender connect);

// Thread-safe.
class Binder {
 public:
  // `entry` is one of the configuration's `extenders`.
  Binder(const Json& entry, ConnectExtender connect);

  bool Concerns(const Json& pod) const;
  // Has a connection to itself, so the request leaves at once.
  Outcome Bind(const Effect& effect, std::string& reason);

 private:
  const std::string entry_;
  const ConnectExtender connect_;
  std::set<std::string> managed_resources_;
  std::mutex mutex_;
  std::vector<Extender> idle_;
};

}  // namespace berth::kube
