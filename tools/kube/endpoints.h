// /healthz, /readyz and /metrics.
#pragma once

#include <absl/status/statusor.h>

#include <memory>
#include <string>

#include "tools/kube/mirror/context.h"

namespace berth::kube {

// Serves for as long as it lives.
class Endpoints {
 public:
  // `address` is HOST:PORT. Without a host it serves every address, and port 0 takes a free one.
  static absl::StatusOr<std::unique_ptr<Endpoints>> Serve(const std::string& address, const Context& context);
  virtual ~Endpoints() = default;
};

}  // namespace berth::kube
