// Tells the cluster's users what was decided: pod status and events, as kube-scheduler writes them.
#pragma once

#include <map>
#include <set>
#include <string>

#include "tools/kube/changes.h"
#include "tools/kube/inbox.h"
#include "tools/kube/workers.h"

namespace berth::kube {

class Reporter {
 public:
  Reporter(Context& context, Inbox& inbox, Pacer& pacer);

  // Takes every change to a pod.
  void Observe(const Change& pod);
  // Brings the status of waiting pods up to date, now or by due(). Call it after anything has happened.
  void Report();
  Instant due() const { return owed_ ? not_before_ : Instant::max(); }

  void Scheduled(const Effect& bind);
  void Evicted(const Effect& evict);

  // Lets what is waiting be written until `deadline`.
  void Drain(Instant deadline);

 private:
  struct Waiting {
    ObjectRef pod;
    std::string uid;
    std::string resource_version;
    Standing shown;
    std::string refusal;
    // A patch of this version is on its way, or has landed and will come back as a newer one.
    bool patched = false;
    std::string announced;
    Instant announced_at;
  };
  struct Event {
    const char* type;
    const char* reason;
    const char* action;
    std::string note;
  };

  using Name = std::pair<std::string, std::string>;

  // Adds to `stale_` what the change feed names.
  void FollowFeed(Instant now);
  void Refresh(Waiting& waiting, Instant now);
  Standing StandingOf(const Waiting& waiting) const;
  void Patch(Waiting& waiting, const Standing& standing);
  void Announce(const ObjectRef& pod, const std::string& uid, const Event& event);

  Context& context_;
  Inbox& inbox_;
  // By namespace and name.
  std::map<Name, Waiting> waiting_;
  // Those whose status may have to be written, as of this commit of the store.
  std::set<Name> stale_;
  uint64_t commit_ = 0;
  Instant all_refreshed_at_;
  bool owed_ = false;
  Instant not_before_;
  int64_t last_event_ns_ = 0;
  Workers status_writers_;
  // Events have their own budget, as in kube-scheduler, so that they never delay a bind.
  Pacer event_pacer_;
  Workers event_writers_;
};

}  // namespace berth::kube
