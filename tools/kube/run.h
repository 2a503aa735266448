// berth as the scheduler of a Kubernetes cluster. docs/kubernetes.md describes what it does.
#pragma once

#include <absl/status/status.h>

#include <string>

#include "berth/scheduler.h"

namespace berth::kube {

struct RunOptions {
  enum class Mode {
    kSchedule,
    // Judges the binds of the cluster's own scheduler.
    kShadow,
    // Copies the cluster into a new store for the host of `scheduler`, and returns.
    kSnapshot,
  };

  Mode mode = Mode::kSchedule;
  // The directory, configuration, plugins, connect_extender and log are used. The log must be set, and thread-safe.
  Options scheduler;
  // If empty, the configuration's clientConnection.kubeconfig; then, in the modes that only read, kubectl's files;
  // and last the pod's service account.
  std::string kubeconfig;
  std::string context;
  // HOST:PORT.
  std::string listen;
};

// Runs until SIGTERM or SIGINT. Call it before any other thread exists, so that all of them inherit its signal mask.
// If any thread runs out of memory, the process says so and exits with 1.
absl::Status Run(const RunOptions& options);

}  // namespace berth::kube
