// Says why pods wait, in their status and in events, as kube-scheduler does.
#pragma once

#include <map>
#include <set>
#include <string>

#include "tools/kube/leader/dispatcher.h"
#include "tools/kube/leader/events.h"
#include "tools/kube/leader/workers.h"
#include "tools/kube/mirror/changes.h"
#include "tools/kube/mirror/inbox.h"
#include "tools/kube/mirror/quarantine.h"

namespace berth::kube {

class Reporter {
 public:
  Reporter(Context& context, Inbox& inbox, Pacer& pacer, Events& events, const Quarantine& quarantine,
           Dispatcher& dispatcher);

  // Takes every change to a pod.
  void Observe(const Change& pod);
  // Brings the status of waiting pods up to date, now or by due(). Call it after anything has happened.
  void Report();
  Instant due() const { return owed_ ? not_before_ : Instant::max(); }

  // Lets what is waiting be written until `deadline`.
  void Drain(Instant deadline) { status_writers_.AwaitIdle(deadline); }

 private:
  struct Waiting {
    ObjectRef pod;
    std::string uid;
    std::string resource_version;
    Standing shown;
    std::string refusal;
    std::vector<std::string> claims;
    // A patch of this version is on its way, or has landed and will come back as a newer one.
    bool patched = false;
    std::string announced;
    Instant announced_at;
  };

  // Adds to `stale_` what the change feed names.
  void FollowFeed(Instant now);
  void Refresh(Waiting& waiting, Instant now);
  Standing StandingOf(const Waiting& waiting, const absl::StatusOr<PodStatus>& status) const;
  void Patch(Waiting& waiting, const Standing& standing);

  Context& context_;
  Inbox& inbox_;
  Events& events_;
  const Quarantine& quarantine_;
  Dispatcher& dispatcher_;
  // By namespace and name.
  std::map<Name, Waiting> waiting_;
  // Those whose status may have to be written, as of this commit of the store.
  std::set<Name> stale_;
  uint64_t commit_ = 0;
  Instant all_refreshed_at_;
  bool owed_ = false;
  Instant not_before_;
  Workers status_writers_;
};

}  // namespace berth::kube
