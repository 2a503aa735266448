#include "engine/intake/resizing.h"

#include <algorithm>

#include "engine/intake/admission.h"
#include "schema/manifest/bodies.h"

namespace berth::intake {
namespace {

using Resources = fb::ResourceRequirementsT;

std::vector<fb::ContainerT*> ContainersOf(fb::PodSpecT& spec) {
  std::vector<fb::ContainerT*> containers;
  for (const auto* list : {&spec.init_containers, &spec.containers}) {
    for (const auto& container : *list) containers.push_back(container.get());
  }
  return containers;
}

bool AreSame(const std::unique_ptr<Resources>& a, const std::unique_ptr<Resources>& b) {
  const Resources none;
  return PackAlike(a ? a.get() : &none, b ? b.get() : &none);
}

}  // namespace

void PlanResize(const fb::PodSpec& before, fb::PodSpecT& spec) {
  const std::unique_ptr<fb::PodSpecT> old_spec(before.UnPack());
  const std::vector<fb::ContainerT*> old = ContainersOf(*old_spec);
  const std::vector<fb::ContainerT*> now = ContainersOf(spec);
  // Admission refuses that.
  if (old.size() != now.size()) return;
  const bool same_wish = std::ranges::equal(old, now, AreSame, &fb::ContainerT::resources, &fb::ContainerT::resources);
  if (same_wish && before.resize() == fb::Resize::None) return;
  spec.node_deferred = same_wish && before.node_deferred();

  // The host may have carried out the last wish already.
  const bool overtaken = !same_wish && before.resize() == fb::Resize::InProgress;
  bool differs = same_wish || overtaken;
  for (size_t i = 0; i < now.size(); ++i) {
    const Resources last_wish = old[i]->resources ? *old[i]->resources : Resources();
    now[i]->granted = old[i]->granted ? std::move(old[i]->granted) : std::make_unique<Resources>(last_wish);
    if (overtaken) schema::RaiseAmounts(last_wish.requests, now[i]->granted->requests);
    differs |= !AreSame(now[i]->granted, now[i]->resources);
  }
  spec.resize = same_wish ? before.resize() : differs ? fb::Resize::Deferred : fb::Resize::None;
  if (!differs) ForgetGrants(spec);
}

void ForgetGrants(fb::PodSpecT& spec) {
  for (fb::ContainerT* container : ContainersOf(spec)) container->granted.reset();
  spec.node_deferred = false;
}

bool EraseResize(schema::Json& manifest) {
  if (manifest.At("status").is_null()) return false;
  schema::Json& status = manifest["status"];
  for (const std::string_view list : {"initContainerStatuses", "containerStatuses"}) {
    if (status.At(list).is_null()) continue;
    for (schema::Json& container : status[list].items()) {
      container.Erase("resources");
      container.Erase("allocatedResources");
    }
  }
  if (status.At("conditions").is_null()) return true;
  std::erase_if(status["conditions"].items(),
                [](const schema::Json& condition) { return condition.At("type").text().starts_with("PodResize"); });
  return true;
}

}  // namespace berth::intake
