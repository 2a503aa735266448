#include "engine/controllers/devices/claim_admission.h"

#include "engine/cel/selector.h"
#include "schema/base/status_macros.h"

namespace berth::controllers {
namespace {

constexpr std::string_view kAdminAccessLabel = "resource.kubernetes.io/admin-access";

absl::Status CheckVersions(const fb::ResourceSliceT& slice) {
  for (const auto& device : slice.devices) {
    for (const auto& attribute : device->attributes) {
      if (attribute->type != fb::AttributeType::Version) continue;
      if (const absl::Status status = cel::CheckVersion(attribute->value); !status.ok()) {
        return absl::InvalidArgumentError(
            Cat("device ", device->name, ": attribute ", attribute->name, ": ", status.message()));
      }
    }
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status ClaimAdmission::CheckSelectors(const std::vector<std::string>& selectors, std::string_view place) {
  for (size_t i = 0; i < selectors.size(); ++i) {
    const auto& compiled = (*compiled_.insert(state_.devices().Intern(selectors[i])).first)->compiled();
    if (!compiled.ok())
      return absl::InvalidArgumentError(Cat(place, "selectors[", i, "].cel.expression: ", compiled.status().message()));
  }
  return absl::OkStatus();
}

bool ClaimAdmission::AllowsAdminAccess(const std::string& namespace_name, const BatchContents& batch) {
  const auto [answer, added] = admin_access_.try_emplace(namespace_name);
  if (!added) return answer->second;
  const StoredObject* stored = state_.catalog().Find("Namespace", "", namespace_name);
  answer->second = stored != nullptr && FindLabel(stored->metadata().labels(), kAdminAccessLabel) == "true";
  for (const BatchContents::Change& change : batch.changes) {
    const auto* apply = std::get_if<BatchContents::Apply>(&change);
    const fb::ObjectT* object = apply != nullptr ? apply->manifest.object.get() : nullptr;
    if (object == nullptr || object->kind != "Namespace" || object->metadata->name != namespace_name) continue;
    answer->second = std::ranges::any_of(object->metadata->labels, [](const auto& label) {
      return label->key == kAdminAccessLabel && label->value == "true";
    });
  }
  return answer->second;
}

absl::Status ClaimAdmission::CheckDemand(const fb::DeviceDemandT& demand, const fb::ObjectT& object,
                                         const BatchContents& batch) {
  for (const auto& request : demand.requests) {
    for (const auto& option : request->options) {
      const std::string place = Cat("request ", option->name, ": ");
      BERTH_RETURN_IF_ERROR(CheckSelectors(option->selectors, place));
      if (option->admin_access && !AllowsAdminAccess(object.metadata->namespace_name, batch)) {
        return absl::InvalidArgumentError(Cat(place, "adminAccess needs the label ", kAdminAccessLabel,
                                              "=true on Namespace ", object.metadata->namespace_name));
      }
    }
  }
  return absl::OkStatus();
}

absl::Status ClaimAdmission::CheckObject(const fb::ObjectT& object, const BatchContents& batch) {
  if (const auto* device_class = object.body.AsDeviceClass()) return CheckSelectors(device_class->selectors, "spec.");
  if (const auto* slice = object.body.AsResourceSlice()) return CheckVersions(*slice);
  if (const auto* claim = object.body.AsResourceClaim()) return CheckDemand(*claim->demand, object, batch);
  if (const auto* model = object.body.AsResourceClaimTemplate()) return CheckDemand(*model->demand, object, batch);
  return absl::OkStatus();
}

absl::Status ClaimAdmission::CheckUpdate(const schema::Manifest& update) const {
  const fb::ResourceClaimT* after = update.object->body.AsResourceClaim();
  if (after == nullptr) return absl::OkStatus();
  const fb::ObjectMetaT& metadata = *update.object->metadata;
  const devices::Claim* claim = state_.devices().FindClaim(Cat(metadata.namespace_name, "/", metadata.name));
  if (claim == nullptr || claim->object == nullptr || claim->allocation == nullptr ||
      (*claim->object)->digest() == update.object->digest) {
    return absl::OkStatus();
  }
  const std::unique_ptr<fb::ResourceClaimT> before(claim->record().UnPack());
  const auto same_config = [](const auto& a, const auto& b) { return a->requests == b->requests; };
  if (!intake::PackAlike(before->demand.get(), after->demand.get()) ||
      !std::ranges::equal(before->config, after->config, same_config)) {
    return intake::CannotChange(update, "spec", "while the claim is allocated");
  }
  if (after->allocation == nullptr || std::ranges::none_of(state_.devices().PodsUsing(*claim), &Pod::may_be_running))
    return absl::OkStatus();
  flatbuffers::FlatBufferBuilder builder;
  const auto* given =
      flatbuffers::GetTemporaryPointer(builder, fb::DeviceAllocation::Pack(builder, after->allocation.get()));
  if (devices::AreSameDevices(*claim->allocation, *given)) return absl::OkStatus();
  return intake::CannotChange(update, "status.allocation", "while a pod uses the claim");
}

absl::Status ClaimAdmission::Check(const intake::Proposal& proposal) {
  // Kept until the end, so that an expression which comes in every batch is compiled once.
  auto earlier = std::exchange(compiled_, {});
  admin_access_.clear();
  for (const BatchContents::Change& change : proposal.batch.changes) {
    const auto* apply = std::get_if<BatchContents::Apply>(&change);
    if (apply == nullptr) continue;
    if (const absl::Status status = CheckObject(*apply->manifest.object, proposal.batch); !status.ok())
      return absl::InvalidArgumentError(Cat(Describe(RefOf(apply->manifest)), ": ", status.message()));
  }
  if (compiled_.empty()) compiled_ = std::move(earlier);
  for (const schema::Manifest* update : proposal.updates) BERTH_RETURN_IF_ERROR(CheckUpdate(*update));
  return absl::OkStatus();
}

}  // namespace berth::controllers
