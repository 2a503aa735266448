#include "tools/kube/api/resources.h"

#include <absl/strings/str_split.h>

#include <algorithm>

#include "schema/base/text.h"
#include "schema/kinds.h"

namespace berth::kube {
namespace {

std::vector<Resource> InterpretedResources() {
  std::vector<Resource> resources;
  for (const schema::Kind& kind : schema::KnownKinds()) {
    if (kind.body == fb::Body::NONE && !kind.watched) continue;
    const std::string_view group = schema::ApiGroupOf(kind.api_version);
    const bool custom = kind.name() != kind.kind;
    Resource resource = {.kind = kind.name(),
                         .stored_kind = std::string(kind.kind),
                         .plural = kind.plural,
                         .group = group,
                         .versions = {kind.api_version.substr(kind.api_version.find('/') + 1)},
                         .namespaced = kind.namespaced,
                         .watched = kind.watched,
                         .optional = custom || group == "resource.k8s.io",
                         // Naglfar's status is only a timer, which the store keeps.
                         .shows_status = custom && group != "naglfar.pingcap.com"};
    for (const absl::string_view version : absl::StrSplit(ToAbsl(kind.older_versions), ' ', absl::SkipEmpty())) {
      resource.versions.push_back(ToStd(version));
    }
    resources.push_back(std::move(resource));
  }
  return resources;
}

}  // namespace

std::string Resource::ApiVersion(std::string_view version) const {
  return group.empty() ? std::string(version) : Cat(group, "/", version);
}

std::string Resource::Prefix(std::string_view version) const {
  return Cat(group.empty() ? "/api/" : "/apis/", ApiVersion(version));
}

std::string Resource::PathOf(std::string_view version, const ObjectRef& object) const {
  return PathBelow(Prefix(version), plural, object);
}

const std::vector<Resource>& Resources() {
  static const std::vector<Resource> resources = InterpretedResources();
  return resources;
}

const Resource& ResourceOf(std::string_view stored_kind) {
  return *std::ranges::find(Resources(), stored_kind, &Resource::stored_kind);
}

// Discovery needs no grant, whereas listing a missing kind without one gives 403.
absl::StatusOr<std::string_view> Discovery::ServedVersion(const Resource& resource) {
  if (!resource.optional) return resource.versions.front();
  const std::lock_guard lock(mutex_);
  for (const std::string_view version : resource.versions) {
    const Response response = client_.Get(resource.Prefix(version));
    if (response.code == 404) continue;
    if (!response.ok()) return absl::UnavailableError(response.Describe());
    const Json served = response.json();
    for (const Json& entry : served.At("resources").items()) {
      if (entry.At("name").text() == resource.plural) return version;
    }
  }
  return std::string_view();
}

}  // namespace berth::kube
