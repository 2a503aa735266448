// berth as the scheduler of a Kubernetes cluster. docs/kubernetes.md describes what it does.
#pragma once

#include <absl/status/status.h>

#include <string>

#include "berth/scheduler.h"

namespace berth::kube {

struct RunOptions {
  // The directory, configuration, plugins, extenders and log are used. The log must be set, and thread-safe.
  Options scheduler;
  // If empty, the configuration's clientConnection.kubeconfig, or else the pod's service account.
  std::string kubeconfig;
  std::string context;
  // HOST:PORT.
  std::string listen;
};

// Runs until SIGTERM or SIGINT. Call it before any other thread exists, so that all of them inherit its signal mask.
absl::Status Run(RunOptions options);

}  // namespace berth::kube
