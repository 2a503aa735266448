// Carries out one effect on the API server.
#pragma once

#include <string>

#include "berth/batch.h"
#include "tools/kube/api/client.h"
#include "tools/kube/leader/binder.h"
#include "tools/kube/mirror/context.h"

namespace berth::kube {

struct Progress {
  enum Kind {
    kDone,
    kRefused,
    // A write may have landed. The watch will tell, or else another attempt.
    kInDoubt,
    // Nothing happened, for a cause that may pass.
    kFailed,
    // For a claim to be bound.
    kWaiting,
    // The pod is leaving. The effect closes when the watch shows it gone.
    kDeleted,
    // Someone else has bound, replaced or deleted the pod. The effect closes when the watch shows that.
    kOvertaken,
  };

  Kind kind = kDone;
  std::string reason;
};

// Each attempt starts from what the API server shows, so it is safe after any earlier one, by any process.
class Errand {
 public:
  // `binder` may be null.
  Errand(const Context& context, Effect effect, Binder* binder);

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
  const Effect effect_;
  Binder* const binder_;
  const Instant began_ = Clock::now();
  // Until when an unanswered Binding may still land.
  Instant doubtful_until_ = Instant::min();
  bool selected_node_ = false;
  // Why the extender has not bound the pod. Empty until it has been asked.
  std::string extenders_answer_;
};

}  // namespace berth::kube
