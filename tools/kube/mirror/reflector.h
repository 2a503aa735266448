// Lists and watches the API server's objects.
#pragma once

#include <absl/status/statusor.h>

#include <functional>
#include <set>
#include <stop_token>
#include <string>
#include <thread>
#include <vector>

#include "tools/kube/api/resources.h"
#include "tools/kube/mirror/changes.h"
#include "tools/kube/mirror/context.h"
#include "tools/kube/mirror/inbox.h"

namespace berth::kube {

struct Observer {
  // Also for each object of a list.
  std::function<void(Change)> changed;
  // Ends a list: the kind has no other objects. One comes first, and another whenever changes may have been missed.
  std::function<void(const std::string& kind, const std::vector<Name>&)> listed;
};

// Hands over each page as it comes, but pending pods last, and oldest first. Gives the list's resourceVersion.
// PermissionDenied if we may not list the kind.
absl::StatusOr<std::string> List(Client& client, const ChangeReader& reader, const Observer& observer);

// Follows every watched kind, each on a thread of its own, for as long as it lives.
class Reflectors {
 public:
  // `observer` is called through `inbox`.
  Reflectors(Context& context, Inbox& inbox, Observer observer);
  ~Reflectors() { stop_.request_stop(); }

  void Start();
  // Every kind has been listed.
  bool loaded() const { return unlisted_.empty(); }

 private:
  void Follow(const Resource& resource);
  void Listed(const std::string& kind, const std::vector<Name>& names);

  Context& context_;
  const Observer observer_;
  // Posts to the inbox.
  const Observer relay_;
  std::set<std::string> unlisted_;
  std::stop_source stop_;
  Discovery discovery_{context_.api, stop_.get_token()};
  std::vector<std::jthread> threads_;
};

}  // namespace berth::kube
