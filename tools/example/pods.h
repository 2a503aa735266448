// The kubelet's part: starts each pod's containers in order, restarts and probes them, and reports to berth.
//
// The folder pods/UID/containers/NAME/N is a container's run after N restarts. Nothing else needs to survive a crash.
#pragma once

#include <berth/scheduler.h>

#include <filesystem>
#include <map>
#include <set>

#include "probe.h"
#include "runtime.h"

class Container {
 public:
  explicit Container(const std::filesystem::path& folder);

  Run& run() { return *run_; }
  // It has ended, and its restart policy leaves it so.
  bool IsOver(const ContainerSpec& spec) const;
  // Goes on to a run that has not started, if the last has ended and its backoff is over.
  void PrepareRestart(Waits& waits);
  bool Ready(const ContainerSpec& spec, bool was_ready, Waits& waits);
  berth::PodHealth::Container Report(const ContainerSpec& spec) const;

 private:
  std::filesystem::path FolderOf(int run) const { return folder_ / std::to_string(run); }

  std::filesystem::path folder_;
  int restarts_ = 0;
  std::optional<Run> run_;
  // An earlier host started this run.
  bool adopted_ = false;
  std::optional<Probe> probe_;
  std::chrono::seconds backoff_{0};
  std::optional<Clock::time_point> restart_at_;
};

class Pod {
 public:
  explicit Pod(std::filesystem::path folder);

  // Brings a bound pod a step nearer to what its manifest says, and adds its report to the batch.
  void Tend(const berth::Scheduler& scheduler, const Runtime& runtime, const berth::PodStatus& status,
            berth::Batch& reports, Waits& waits);
  // True once nothing of it runs.
  bool Stop(Waits& waits);

 private:
  Container& ContainerOf(const ContainerSpec& spec);
  // Set once no more is to start: Succeeded or Failed, and why.
  std::optional<std::pair<berth::PodPhase, std::string>> Result();
  void Start(const berth::Scheduler& scheduler, const Runtime& runtime, const berth::PodStatus& status,
             const ContainerSpec& spec);

  std::filesystem::path folder_;
  std::vector<ContainerSpec> specs_;
  // By the names of their folders.
  std::map<std::string, Container> containers_;
  // What has kept a container from starting, so that each is said once.
  std::set<std::string> obstacles_;
};

class Pods {
 public:
  explicit Pods(std::filesystem::path folder);

  Pod& operator[](const std::string& uid);
  // Stops and forgets every pod but these.
  void KeepOnly(const std::vector<berth::PodStatus>& known, Waits& waits);

 private:
  std::filesystem::path folder_;
  // By the names of their folders.
  std::map<std::string, Pod> pods_;
};
