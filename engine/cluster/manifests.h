// Full manifests are not kept in memory. The few rules and plugins that need one ask for it here.
#pragma once

#include <absl/status/statusor.h>

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>

namespace berth::cluster {

// Keys are "Kind/namespace/name".
class Manifests {
 public:
  using Source = std::function<absl::StatusOr<std::string>(std::string_view key)>;

  // While it lasts, `json` is the manifest under `key`: for a pod that is explained without being stored.
  class StandIn {
   public:
    StandIn(Manifests& manifests, std::string key, std::string_view json);
    StandIn(const StandIn&) = delete;
    StandIn& operator=(const StandIn&) = delete;
    ~StandIn();

   private:
    friend class Manifests;
    Manifests& manifests_;
    std::string key_;
    std::string_view json_;
  };

  explicit Manifests(Source source) : source_(std::move(source)) {}

  absl::StatusOr<std::string> Read(std::string_view key) const;
  // An annotation that is too long for the object's record. The text lasts until ForgetAnnotations.
  std::optional<std::string_view> Annotation(const std::string& key, std::string_view annotation) const;
  void ForgetAnnotations() { annotations_.clear(); }

 private:
  Source source_;
  const StandIn* stand_in_ = nullptr;
  mutable std::map<std::pair<std::string, std::string>, std::string> annotations_;
};

}  // namespace berth::cluster
