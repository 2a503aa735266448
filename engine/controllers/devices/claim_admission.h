// What an API server refuses in the kinds of resource.k8s.io, beyond what one manifest shows.
#pragma once

#include "engine/controllers/controller.h"
#include "engine/devices/device_cache.h"

namespace berth::controllers {

class ClaimAdmission {
 public:
  explicit ClaimAdmission(const State& state) : state_(state) {}

  absl::Status Check(const intake::Proposal& proposal);

 private:
  // The errors of these three begin with a field.
  absl::Status CheckSelectors(const std::vector<std::string>& selectors, std::string_view place);
  absl::Status CheckDemand(const fb::DeviceDemandT& demand, const fb::ObjectT& object, const BatchContents& batch);
  absl::Status CheckObject(const fb::ObjectT& object, const BatchContents& batch);
  absl::Status CheckUpdate(const schema::Manifest& update) const;
  bool AllowsAdminAccess(const std::string& namespace_name, const BatchContents& batch);

  const State& state_;
  // Those of the last batch that had any, so that they are not compiled again when its objects are used.
  std::set<std::shared_ptr<const devices::Expression>> compiled_;
  // By namespace, for the batch that is being checked.
  std::map<std::string, bool> admin_access_;
};

}  // namespace berth::controllers
