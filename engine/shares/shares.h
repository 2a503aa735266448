// All that is known of a site's queues. A site without queue objects has none of this.
#pragma once

#include "engine/shares/backlog.h"

namespace berth::shares {

// The replay of records keeps it current. When the tree changes, it is made anew.
class Shares {
 public:
  // It counts the nodes and devices, and no pod yet.
  explicit Shares(const cluster::Cluster& cluster);
  Shares(const Shares&) = delete;
  Shares& operator=(const Shares&) = delete;

  // The pod must be in no scheduling queue. Returns what is to be its Pod::share.
  QueueId Count(const Pod& pod, bool waits);
  // It is about to go.
  void Forget(const Pod& pod) { Book(pod, {}); }
  // With a `sign` of -1 before the node changes, and of 1 after.
  void CountNode(const cluster::NodeInfo& node, int sign);
  // Looks at every device.
  void CountDevices(const cluster::Cluster& cluster);

  const Tree& tree() const { return tree_; }
  // These are not const, because looking fills their caches.
  Accounts& accounts() { return accounts_; }
  Backlog& backlog() { return backlog_; }
  // The queues whose pods have changed since the last call, with those above them.
  std::set<QueueId> TakeChanged() { return std::exchange(changed_, {}); }

 private:
  void Book(const Pod& pod, const Charge& charge);

  const Tree tree_;
  Accounts accounts_;
  Backlog backlog_;
  // Their part of the site's capacity.
  Amounts devices_;
  std::set<QueueId> changed_;
};

}  // namespace berth::shares
