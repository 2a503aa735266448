// Carries out one effect on the API server.
#pragma once

#include <set>
#include <string>

#include "berth/batch.h"
#include "tools/kube/api/client.h"
#include "tools/kube/leader/binder.h"
#include "tools/kube/leader/device_claims.h"
#include "tools/kube/leader/progress.h"
#include "tools/kube/mirror/context.h"

namespace berth::kube {

// Each attempt starts from what the API server shows, so it is safe after any earlier one, by any process.
class Errand {
 public:
  // `binder` may be null.
  Errand(const Context& context, const DeviceClaims& claims, Effect effect, Binder* binder);

  // One at a time.
  Progress Attempt(Client& client);
  const Effect& effect() const { return effect_; }

 private:
  Progress Bind(Client& client);
  Progress BindVolume(Client& client, const Effect::Volume& match);
  Progress BindThroughExtender(Client& client);
  Progress ExplainRejection(Client& client, const std::string& rejection);
  Progress Evict(Client& client);
  Progress Provision(Client& client);
  Progress AwaitClaim(const std::string& claim) const;
  Progress FromFailure(const Response& response, bool wrote);

  const Context& context_;
  const DeviceClaims& claims_;
  const Effect effect_;
  Binder* const binder_;
  const Instant began_ = Clock::now();
  // Until when an unanswered Binding may still land.
  Instant doubtful_until_ = Instant::min();
  bool selected_node_ = false;
  // The pod's ResourceClaims that the API server showed as allocated when this was decided.
  std::set<std::string> allocated_before_;
  // Why the extender has not bound the pod. Empty until it has been asked.
  std::string extenders_answer_;
};

}  // namespace berth::kube
