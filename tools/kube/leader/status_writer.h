// Gives PodGroups and queues the status that their own controllers would, unless one of those has written it.
#pragma once

#include <map>
#include <set>
#include <string>

#include "tools/kube/leader/workers.h"
#include "tools/kube/mirror/changes.h"
#include "tools/kube/mirror/inbox.h"

namespace berth::kube {

class StatusWriter {
 public:
  StatusWriter(Context& context, Inbox& inbox, Pacer& pacer);

  // Takes every change.
  void Observe(const Change& change);
  // Brings the statuses up to date, now or by due(). Call it after anything has happened.
  void Write();
  Instant due() const { return owed_ ? not_before_ : Instant::max(); }

 private:
  struct Subject {
    std::string uid;
    std::string resource_version;
    std::shared_ptr<const ShownStatus> shown;
    // What was last sent. A server drops the fields that its CRD lacks, so `shown` may never come to equal it.
    std::string written;
    bool writing = false;
  };

  void ObservePod(const Change& pod);
  bool IsOurs(const ObjectRef& ref, const Subject& subject) const;
  void Refresh(const ObjectRef& ref, Subject& subject);
  void Finish(const ObjectRef& ref, const Response& response);

  Context& context_;
  Inbox& inbox_;
  std::map<ObjectRef, Subject> subjects_;
  // Our pods that are in a group, and how many each group has.
  std::map<Name, Name> group_of_;
  std::map<Name, int> members_;
  // Those whose status may have to be written, as of this commit of the store.
  std::set<ObjectRef> stale_;
  uint64_t commit_ = 0;
  bool owed_ = false;
  Instant not_before_;
  std::set<std::string> complained_of_;
  Workers writers_;
};

}  // namespace berth::kube
