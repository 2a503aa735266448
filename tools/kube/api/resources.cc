#include "tools/kube/api/resources.h"

#include <absl/strings/str_split.h>

#include "schema/base/text.h"
#include "schema/kinds.h"

namespace berth::kube {

std::string Resource::ApiVersion(std::string_view version) const {
  return group.empty() ? std::string(version) : Cat(group, "/", version);
}

std::string Resource::Prefix(std::string_view version) const {
  return Cat(group.empty() ? "/api/" : "/apis/", ApiVersion(version));
}

std::vector<Resource> WatchedResources() {
  std::vector<Resource> resources;
  for (const schema::Kind& kind : schema::KnownKinds()) {
    if (!kind.watched) continue;
    Resource resource = {.kind = kind.name(),
                         .stored_kind = std::string(kind.kind),
                         .plural = kind.plural,
                         .group = schema::ApiGroupOf(kind.api_version),
                         .versions = {kind.api_version.substr(kind.api_version.find('/') + 1)},
                         .optional = kind.family == Family::kPodGroups};
    for (const absl::string_view version : absl::StrSplit(ToAbsl(kind.older_versions), ' ', absl::SkipEmpty())) {
      resource.versions.push_back(ToStd(version));
    }
    resources.push_back(std::move(resource));
  }
  return resources;
}

}  // namespace berth::kube
