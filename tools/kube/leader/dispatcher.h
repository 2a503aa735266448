// Runs an Errand for each open effect on the worker threads, and tries it again until the effect closes.
#pragma once

#include <absl/status/status.h>

#include <atomic>
#include <deque>
#include <map>
#include <memory>
#include <vector>

#include "tools/kube/leader/errand.h"
#include "tools/kube/leader/events.h"
#include "tools/kube/leader/workers.h"
#include "tools/kube/mirror/inbox.h"
#include "tools/kube/mirror/mirror.h"

namespace berth::kube {

class Dispatcher {
 public:
  Dispatcher(Context& context, Inbox& inbox, Pacer& pacer, Events& events, DeviceClaims& claims);

  // Takes every change, once it is committed.
  void Observe(const Change& change);
  // Starts the errands that are new or due, and calls off those whose effects have closed. `offered` is from Step.
  absl::Status Dispatch(std::vector<Effect> offered);
  // When Dispatch next has something to do by itself.
  Instant due() const;
  // For a pod that fits nowhere: frees those of its ResourceClaims that tie it to a node and serve no other pod.
  void FreeClaims(const ObjectRef& pod, const std::string& uid, const std::vector<std::string>& claims);
  // What the errands have found since the last call.
  std::vector<Settlement> TakeSettlements();

  // True while the workers have a long backlog. The term then stops deciding, because further binds would only queue
  // up in front of a pod of higher priority that arrives next.
  bool saturated() const;
  // Starts nothing more, and lets what is under way finish until `deadline`.
  void Drain(Instant deadline);

 private:
  struct Task {
    Task(const Context& context, const DeviceClaims& claims, Effect effect, Binder* binder)
        : errand(context, claims, std::move(effect), binder) {}

    Errand errand;
    std::atomic<bool> closed = false;
    // Instant::max() while it runs, and once it is over.
    Instant due = Instant::min();
    Backoff backoff;
    Progress::Kind last = Progress::kDone;
    bool announced = false;
  };

  // Hastens the errands that wait for this claim.
  void Wake(const ObjectRef& claim);
  void Add(Effect effect);
  absl::Status Audit();
  Binder* BinderOf(const Effect& effect);
  bool IsNeededByABind(const Name& claim) const;
  bool AwaitsRelease(const Effect& effect) const;
  void Start(const std::shared_ptr<Task>& task);
  void Finish(Task& task, const Progress& progress);
  void Close(Task& task);
  void Announce(Task& task);

  Context& context_;
  Inbox& inbox_;
  Events& events_;
  DeviceClaims& claims_;
  std::deque<Binder> binders_;
  std::map<EffectId, std::shared_ptr<Task>> tasks_;
  // By the pod's UID.
  std::map<std::string, EffectId> binds_;
  // Still in `tasks_`.
  std::vector<EffectId> closed_;
  Instant next_audit_;
  std::vector<Settlement> settlements_;
  Workers workers_;
};

}  // namespace berth::kube
