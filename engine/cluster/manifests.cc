#include "engine/cluster/manifests.h"

#include <stdexcept>

#include "schema/json/json.h"

namespace berth::cluster {

Manifests::StandIn::StandIn(Manifests& manifests, std::string key, std::string_view json)
    : manifests_(manifests), key_(std::move(key)), json_(json) {
  manifests_.stand_in_ = this;
  manifests_.ForgetAnnotations();
}

Manifests::StandIn::~StandIn() {
  manifests_.stand_in_ = nullptr;
  manifests_.ForgetAnnotations();
}

absl::StatusOr<std::string> Manifests::Read(std::string_view key) const {
  if (stand_in_ != nullptr && stand_in_->key_ == key) return std::string(stand_in_->json_);
  return source_(key);
}

std::optional<std::string_view> Manifests::Annotation(const std::string& key, std::string_view annotation) const {
  std::pair<std::string, std::string> id(key, annotation);
  if (const auto known = annotations_.find(id); known != annotations_.end()) return known->second;
  const absl::StatusOr<std::string> text = Read(key);
  const absl::StatusOr<schema::Json> manifest = text.ok() ? schema::Json::Parse(*text) : text.status();
  // Calling it absent could misplace the pod. The caller is a host's plugin, so this fails that one attempt.
  if (!manifest.ok()) throw std::runtime_error(std::string(manifest.status().message()));
  return annotations_[std::move(id)] = manifest->At("metadata").At("annotations").At(annotation).text();
}

}  // namespace berth::cluster
