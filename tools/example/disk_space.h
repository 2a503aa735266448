// A plugin that keeps new pods waiting while the disk is nearly full. berth cannot see that change, so we wake it.
#pragma once

#include <berth/scheduler.h>

#include <atomic>
#include <filesystem>

#include "waits.h"

class DiskSpace : public berth::Plugin {
 public:
  DiskSpace(std::filesystem::path folder, uintmax_t least_free_mib)
      : folder_(std::move(folder)), least_free_mib_(least_free_mib) {}

  std::string name() const override { return "DiskSpace"; }
  uint32_t dependencies() const override { return 0; }
  std::unique_ptr<berth::PluginAttempt> Begin(const berth::PodView&, const berth::ClusterView&) override {
    return low_ ? std::make_unique<Refusal>() : nullptr;
  }

  // Before each step. No descriptor tells of free space, so it is looked at again for as long as it is low.
  void Measure(berth::Scheduler& scheduler, Waits& waits) {
    const bool was_low = low_.exchange((space(folder_).available >> 20) < least_free_mib_);
    if (low_) waits.Until(Clock::now() + std::chrono::seconds(2));
    if (was_low && !low_) Check(scheduler.Wake(name()));
  }

 private:
  class Refusal : public berth::PluginAttempt {
    berth::Verdict Filter(const berth::NodeView&) override {
      return berth::Verdict::Unresolvable("node(s) had too little free disk");
    }
  };

  std::filesystem::path folder_;
  uintmax_t least_free_mib_;
  // An operator's dry run calls the plugin on another thread.
  std::atomic<bool> low_ = false;
};
