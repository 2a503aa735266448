// A kubeconfig's `exec`: a program that prints a credential, by client-go's protocol.
#pragma once

#include <absl/status/statusor.h>

#include <condition_variable>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "schema/json/json.h"
#include "tools/kube/api/pacing.h"

namespace berth::kube {

struct Credential {
  std::string token;
  // PEM; both or neither.
  std::string certificate;
  std::string key;
  // Unix seconds. Unset: it lasts until the server refuses it.
  std::optional<int64_t> expires;
};

// Thread-safe. The program runs once for all who need a new credential at the same time.
class ExecPlugin {
 public:
  struct Command {
    // The program first.
    std::vector<std::string> arguments;
    // "NAME=value", besides berth's own environment.
    std::vector<std::string> environment;
    std::string api_version;
    std::string install_hint;
    // It may ask the user something on berth's standard input.
    bool interactive = false;
    // Null unless it has asked for provideClusterInfo.
    schema::Json cluster;
  };

  explicit ExecPlugin(Command command) : command_(std::move(command)) {}

  // The last one, unless that has expired or been discarded.
  absl::StatusOr<std::shared_ptr<const Credential>> Get(const std::stop_token& stop);
  // For one that the server has refused. Does nothing if there is a newer one.
  void Discard(const std::shared_ptr<const Credential>& refused);

 private:
  const Command command_;
  std::mutex mutex_;
  std::condition_variable_any finished_;
  bool running_ = false;
  std::shared_ptr<const Credential> credential_;
  // The answer until then, so that dozens of connections do not each run a program that has just failed.
  absl::Status failure_;
  Instant failure_until_;
};

}  // namespace berth::kube
