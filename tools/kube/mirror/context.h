// What all the threads of `berth kube` share.
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include "berth/scheduler.h"
#include "tools/kube/api/client.h"
#include "tools/kube/api/pacing.h"
#include "tools/kube/api/settings.h"

namespace berth::kube {

enum class Phase { kConnecting, kStandby, kLoading, kLeading, kShadowing };

struct Context {
  // Asked before every write, because a process that was frozen may wake to find another leading.
  bool leading() const { return Clock::now() < leading_until.load(); }

  ApiServer api;
  const Settings settings;
  // This process's name in the Lease and in events.
  const std::string identity;
  // Differs for a copy of the store, and in another boot.
  const std::string store_identity;
  Scheduler& scheduler;
  const std::function<void(LogLevel, std::string_view)> log;
  const decltype(Options::connect_extender) connect_extender;

  std::atomic<Phase> phase = Phase::kConnecting;
  std::atomic<Instant> leading_until = Instant::min();

  std::atomic<uint64_t> lists = 0;
  std::atomic<uint64_t> refused_objects = 0;
  std::atomic<uint64_t> quarantined_nodes = 0;
  std::atomic<uint64_t> dropped_events = 0;

  // Another scheduler's binds that --shadow has judged.
  std::atomic<uint64_t> shadowed_binds = 0;
  std::atomic<uint64_t> feasible_binds = 0;
  std::atomic<uint64_t> best_binds = 0;
};

}  // namespace berth::kube
