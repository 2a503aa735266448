// Leader election on a coordination.k8s.io Lease, compatible with client-go's. No clock of another machine is trusted.
#pragma once

#include <optional>
#include <stop_token>
#include <string>

#include "tools/kube/api/client.h"
#include "tools/kube/mirror/context.h"

namespace berth::kube {

// Keeps Context::leading_until.
class Lease {
 public:
  struct Tenure {
    // Nobody else has led since the store last did, so its open effects still stand.
    bool unbroken = true;
    // To apply to the store once it is up to date: how a later Acquire recognises this tenure.
    std::string record;
  };

  explicit Lease(Context& context) : context_(context) {}

  // Waits until we lead. Unset if stopped first.
  std::optional<Tenure> Acquire(const std::stop_token& stop);
  // Renews until stopped, or until we no longer lead.
  void Hold(const std::stop_token& stop);
  // Clears the holder, so that a standby need not wait for the Lease to expire.
  void Release();

 private:
  absl::StatusOr<std::optional<Tenure>> TryAcquire(Client& client);
  bool IsOurLastTenure(const Json& spec) const;
  Response Renew(Client& client, const char* method, Json lease, Duration timeout);
  std::string CollectionPath() const;
  std::string Path() const;

  Context& context_;
  Pacer pacer_;
  // As last read or written while we lead.
  Json lease_;
  // Another holder's latest renewal, and when we first saw it.
  std::string observed_spec_;
  Instant observed_;
  // The last read of the Lease was answered.
  bool reached_ = false;
};

}  // namespace berth::kube
