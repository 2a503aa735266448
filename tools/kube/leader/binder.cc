#include "tools/kube/leader/binder.h"

namespace berth::kube {

ConnectExtender WithoutBinds(ConnectExtender connect) {
  if (!connect) return connect;
  return [connect = std::move(connect)](std::string_view entry) {
    absl::StatusOr<Extender> extender = connect(entry);
    if (extender.ok()) extender->bind = nullptr;
    return extender;
  };
}

Binder::Binder(const Json& entry, ConnectExtender connect) : entry_(entry.ToJson()), connect_(std::move(connect)) {
  for (const Json& resource : entry.At("managedResources").items())
    managed_resources_.insert(resource.At("name").text());
}

bool Binder::Concerns(const Json& pod) const {
  for (const char* list : {"containers", "initContainers"}) {
    for (const Json& container : pod.At("spec").At(list).items()) {
      for (const char* part : {"requests", "limits"}) {
        for (const auto& [resource, amount] : container.At("resources").At(part).members()) {
          if (managed_resources_.contains(resource)) return true;
        }
      }
    }
  }
  return managed_resources_.empty();
}

Outcome Binder::Bind(const Effect& effect, std::string& reason) {
  std::unique_lock lock(mutex_);
  absl::StatusOr<Extender> extender = idle_.empty() ? connect_(entry_) : std::move(idle_.back());
  if (!idle_.empty()) idle_.pop_back();
  lock.unlock();
  if (!extender.ok()) {
    reason = std::string(extender.status().message());
    return Outcome::kRefused;
  }
  const Outcome outcome = extender->bind(effect, reason);
  lock.lock();
  idle_.push_back(*std::move(extender));
  return outcome;
}

}  // namespace berth::kube
