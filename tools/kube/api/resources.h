// Where an API server serves the kinds of schema/kinds.h. berth.yaml grants access to those that are watched.
#pragma once

#include <absl/status/statusor.h>

#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "tools/kube/api/client.h"

namespace berth::kube {

struct Resource {
  // "apps/v1".
  std::string ApiVersion(std::string_view version) const;
  // "/apis/apps/v1".
  std::string Prefix(std::string_view version) const;
  // "/apis/apps/v1/namespaces/shop/deployments/cart".
  std::string PathOf(std::string_view version, const ObjectRef& object) const;

  // As a manifest spells it.
  std::string_view kind;
  // As ObjectRef takes it, which for a PodGroup includes the group.
  std::string stored_kind;
  std::string_view plural;
  std::string_view group;
  // Best first.
  std::vector<std::string_view> versions;
  // In the store.
  bool namespaced = false;
  // Scheduling reads it.
  bool watched = false;
  // A cluster may not serve it, or may begin to later.
  bool optional = false;
  // A PodGroup or a queue, whose status berth writes if nobody else does.
  bool shows_status = false;
};

// Every kind that berth interprets. Secrets are not among them.
const std::vector<Resource>& Resources();
const Resource& ResourceOf(std::string_view stored_kind);

// Finds out which optional kinds are served. Most are not, so they share one connection. Thread-safe.
class Discovery {
 public:
  Discovery(ApiServer& server, std::stop_token stop) : client_(server, pacer_, std::move(stop)) {}

  // Empty if none is.
  absl::StatusOr<std::string_view> ServedVersion(const Resource& resource);

 private:
  std::mutex mutex_;
  Pacer pacer_;
  Client client_;
};

}  // namespace berth::kube
