// What a pod's status says of a resize in place.
#include <algorithm>

#include "schema/manifest/bodies.h"

namespace berth::schema {
namespace {

bool AreEqual(const Amounts& a, const Amounts& b) {
  return std::ranges::equal(a, b,
                            [](const auto& x, const auto& y) { return x->name == y->name && x->value == y->value; });
}

bool HasCondition(const Value& status, std::string_view type) {
  return std::ranges::any_of(status["conditions"],
                             [&](const Value& condition) { return condition["type"].text == type; });
}

fb::Resize StageOf(const Value& status) {
  fb::Resize stage = fb::Resize::Deferred;
  for (const Value& condition : status["conditions"]) {
    if (condition["type"].text == "PodResizeInProgress") stage = fb::Resize::InProgress;
    if (condition["type"].text == "PodResizePending")
      return condition["reason"].text == "Infeasible" ? fb::Resize::Declined : fb::Resize::Deferred;
  }
  return stage;
}

}  // namespace

void RaiseAmounts(const Amounts& from, Amounts& into) {
  for (const auto& amount : from) {
    const auto found = std::ranges::find(into, amount->name, &fb::AmountT::name);
    if (found == into.end()) {
      into.push_back(std::make_unique<fb::AmountT>(*amount));
    } else if ((*found)->value < amount->value) {
      **found = *amount;
    }
  }
  std::ranges::sort(into, {}, &fb::AmountT::name);
}

void ReadResize(const Value& status, Mapper& mapper, fb::PodSpecT& spec) {
  for (const auto& [list, containers] :
       {std::pair("containerStatuses", &spec.containers), std::pair("initContainerStatuses", &spec.init_containers)}) {
    for (const Value& reported : status[list]) {
      if (reported["resources"].is_null()) continue;
      const auto found = std::ranges::find(*containers, reported["name"].text, &fb::ContainerT::name);
      if (found == containers->end()) continue;
      fb::ContainerT& container = **found;
      // Of init containers, only sidecars can be resized.
      if (containers == &spec.init_containers && container.restart_policy != fb::RestartPolicy::Always) continue;
      auto granted = std::make_unique<fb::ResourceRequirementsT>();
      granted->requests = mapper.ReadAmounts(reported["resources"]["requests"]);
      RaiseAmounts(mapper.ReadAmounts(reported["allocatedResources"]), granted->requests);
      if (container.resources ? AreEqual(granted->requests, container.resources->requests) : granted->requests.empty())
        continue;
      granted->limits = mapper.ReadAmounts(reported["resources"]["limits"]);
      container.granted = std::move(granted);
      spec.resize = StageOf(status);
      spec.node_deferred = spec.resize == fb::Resize::Deferred && HasCondition(status, "PodResizePending");
    }
  }
}

}  // namespace berth::schema
