// Where an API server serves the kinds that schema/kinds.h marks as watched. berth.yaml grants access to each.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace berth::kube {

struct Resource {
  // "apps/v1".
  std::string ApiVersion(std::string_view version) const;
  // "/apis/apps/v1".
  std::string Prefix(std::string_view version) const;

  // As a manifest spells it.
  std::string_view kind;
  // As ObjectRef takes it, which for a PodGroup includes the group.
  std::string stored_kind;
  std::string_view plural;
  std::string_view group;
  // Best first.
  std::vector<std::string_view> versions;
  // A cluster may not serve it, or may begin to later.
  bool optional = false;
};

std::vector<Resource> WatchedResources();

}  // namespace berth::kube
