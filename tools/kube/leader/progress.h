// How far one attempt has taken an effect.
#pragma once

#include <string>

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

}  // namespace berth::kube
