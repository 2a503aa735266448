// Requests from limits, in containers and for the whole pod, and the checks between them.
#include <absl/container/inlined_vector.h>

#include <algorithm>

#include "schema/base/limits.h"
#include "schema/base/text.h"
#include "schema/manifest/bodies.h"

namespace berth::schema {
namespace {

// An amount before it was rounded up.
struct ExactAmount {
  int64_t rounded = 0;
  // Thousandths, from -999 to 0.
  int correction = 0;

  auto operator<=>(const ExactAmount&) const = default;

  // Stops at the largest int64.
  ExactAmount operator+(const ExactAmount& other) const {
    const int sum = correction + other.correction;
    return {std::min(rounded, std::numeric_limits<int64_t>::max() - other.rounded) + other.rounded + sum / 1000,
            sum % 1000};
  }
};

ExactAmount ExactOf(const fb::AmountT& amount) { return {amount.value, -amount.rounded_by}; }

Amounts::const_iterator PlaceOfAmount(const Amounts& amounts, std::string_view name) {
  return std::ranges::lower_bound(amounts, name, {}, [](const auto& amount) { return std::string_view(amount->name); });
}

std::optional<ExactAmount> FindAmount(const Amounts& amounts, std::string_view name) {
  const auto at = PlaceOfAmount(amounts, name);
  return at != amounts.end() && (*at)->name == name ? std::optional(ExactOf(**at)) : std::nullopt;
}

void DefaultAmount(std::string_view name, std::optional<ExactAmount> value, Amounts& amounts) {
  if (!value || FindAmount(amounts, name)) return;
  fb::AmountT& amount = **amounts.insert(PlaceOfAmount(amounts, name), std::make_unique<fb::AmountT>());
  amount.name = name;
  amount.value = value->rounded;
  amount.rounded_by = -value->correction;
}

void DefaultRequestsFromLimits(const Value& from, Checker& checker, fb::ResourceRequirementsT& resources) {
  for (const auto& limit : resources.limits) {
    const std::string& name = limit->name;
    DefaultAmount(name, ExactOf(*limit), resources.requests);
    const ExactAmount request = *FindAmount(resources.requests, name);
    if (request == ExactOf(*limit)) continue;
    const bool exact = IsExtendedResource(name) || name.starts_with("hugepages-");
    if (!exact && request < ExactOf(*limit)) continue;
    const Value& at = from["requests"][name].is_null() ? from["limits"][name] : from["requests"][name];
    checker.Fail(at, Cat("the request of ", FormatAmount(name, request.rounded), exact ? " must equal" : " is above",
                         " the limit of ", FormatAmount(name, limit->value)));
  }
}

// What the containers need at once: sidecars run beside all that start after them. Nothing if none names it.
std::optional<ExactAmount> ContainersTotal(const fb::PodSpecT& spec, Amounts fb::ResourceRequirementsT::*list,
                                           std::string_view name) {
  bool named = false;
  const auto amount_of = [&](const fb::ContainerT& container) {
    const auto amount = container.resources ? FindAmount((*container.resources).*list, name) : std::nullopt;
    named |= amount.has_value();
    return amount.value_or(ExactAmount());
  };
  ExactAmount running;
  ExactAmount peak;
  for (const auto& container : spec.init_containers) {
    const ExactAmount during = running + amount_of(*container);
    peak = std::max(peak, during);
    if (container->restart_policy == fb::RestartPolicy::Always) running = during;
  }
  for (const auto& container : spec.containers) running = running + amount_of(*container);
  return named ? std::optional(std::max(peak, running)) : std::nullopt;
}

using ResourceNames = absl::InlinedVector<std::string_view, 8>;

// At most one more than kMaxResourcesInPod, which is enough to refuse the pod.
ResourceNames ResourcesNamedIn(const fb::PodSpecT& spec) {
  ResourceNames names;
  const auto add_list = [&](const Amounts& amounts) {
    for (const auto& amount : amounts) {
      if (names.size() <= kMaxResourcesInPod && std::ranges::find(names, amount->name) == names.end())
        names.push_back(amount->name);
    }
  };
  const auto add = [&](const std::unique_ptr<fb::ResourceRequirementsT>& resources) {
    if (!resources) return;
    add_list(resources->requests);
    add_list(resources->limits);
  };
  for (const auto& container : spec.containers) add(container->resources);
  for (const auto& container : spec.init_containers) add(container->resources);
  add(spec.resources);
  add_list(spec.overhead);
  return names;
}

void CompletePodLevelResources(const Value& from, const ResourceNames& names, Checker& checker, fb::PodSpecT& spec) {
  using Resources = fb::ResourceRequirementsT;
  Resources& pod = *spec.resources;
  if (pod.requests.empty() && pod.limits.empty()) return;
  for (const std::string_view name : names) {
    if (name.starts_with("hugepages-")) {
      if (!FindAmount(pod.requests, name))
        DefaultAmount(name, ContainersTotal(spec, &Resources::limits, name), pod.limits);
    } else if (name != "cpu" && name != "memory") {
      const Value& given = from["requests"][name].is_null() ? from["limits"][name] : from["requests"][name];
      if (!given.is_null()) checker.FailKey(given, "only cpu, memory and huge pages can be set for the whole pod");
    }
  }
  if (!pod.limits.empty()) {
    for (const char* name : {"cpu", "memory"})
      DefaultAmount(name, ContainersTotal(spec, &Resources::requests, name), pod.requests);
  }
  DefaultRequestsFromLimits(from, checker, pod);
  for (const auto& request : pod.requests) {
    const ExactAmount total = ContainersTotal(spec, &Resources::requests, request->name).value_or(ExactAmount());
    if (total <= ExactOf(*request)) continue;
    checker.Fail(from, Cat("requests.", request->name),
                 Cat("is below the ", FormatAmount(request->name, total.rounded), " that the containers request"));
  }
}

}  // namespace

void CompleteResources(const Value& from, Checker& checker, fb::PodSpecT& spec) {
  const ResourceNames names = ResourcesNamedIn(spec);
  if (names.size() > kMaxResourcesInPod) {
    return checker.Refuse(from, Cat("names more different resources than the limit of ", kMaxResourcesInPod));
  }
  for (const auto& [field, containers] :
       {std::pair("containers", &spec.containers), std::pair("initContainers", &spec.init_containers)}) {
    for (size_t i = 0; i < containers->size(); ++i) {
      const auto& resources = (*containers)[i]->resources;
      if (resources) DefaultRequestsFromLimits(from[field].item(i)["resources"], checker, *resources);
    }
  }
  if (spec.resources) CompletePodLevelResources(from["resources"], names, checker, spec);
}

}  // namespace berth::schema
