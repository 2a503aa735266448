// What limits a namespace: a LimitRange, with the defaults that follow from its bounds, and a ResourceQuota.
#include <algorithm>

#include "schema/base/spelling.h"
#include "schema/base/text.h"
#include "schema/manifest/bodies.h"

namespace berth::schema {
namespace {

void FillAmounts(const Amounts& from, Amounts& into) {
  for (const auto& amount : from) {
    if (std::ranges::count(into, amount->name, &fb::AmountT::name) == 0)
      into.push_back(std::make_unique<fb::AmountT>(*amount));
  }
  std::ranges::sort(into, {}, &fb::AmountT::name);
}

void CheckOrdered(const Value& item, std::string_view low_field, const Amounts& low, std::string_view high_field,
                  const Amounts& high, Checker& checker) {
  for (const auto& amount : low) {
    const auto bound = std::ranges::find(high, amount->name, &fb::AmountT::name);
    if (bound != high.end() && amount->value > (*bound)->value)
      checker.Fail(item, low_field, Cat(amount->name, " must not be more than in ", high_field));
  }
}

constexpr std::string_view kPodResources = "pods cpu memory requests.cpu requests.memory limits.cpu limits.memory";
constexpr std::string_view kOtherResources =
    "ephemeral-storage requests.ephemeral-storage limits.ephemeral-storage requests.storage persistentvolumeclaims "
    "configmaps secrets services services.nodeports services.loadbalancers replicationcontrollers resourcequotas";

bool IsStandardInQuota(std::string_view name) {
  return IsOneOf(name, kPodResources) || IsOneOf(name, kOtherResources) || name.starts_with("hugepages-") ||
         name.starts_with("requests.hugepages-");
}

void CheckQuotaResource(const Value& amount, const fb::ResourceQuotaT& quota, Checker& checker) {
  const std::string_view name = amount.key;
  if (!IsStandardInQuota(name)) {
    if (name.find('/') == std::string_view::npos) {
      checker.FailKey(amount, Cat("is not a resource that a quota can limit",
                                  Suggestion(name, Cat(kPodResources, " ", kOtherResources))));
    } else if (!name.starts_with("count/") && !name.starts_with("requests.") &&
               name.find(".storageclass.storage.k8s.io/") == std::string_view::npos &&
               name.find("deviceclass.resource.k8s.io/") == std::string_view::npos) {
      checker.Warn(amount, "limits nothing, as in Kubernetes: an extended resource is named requests.NAME");
    }
    return;
  }
  for (const auto& scope : quota.scopes) {
    const std::string_view allowed = scope->scope_name == fb::QuotaScope::BestEffort ? "pods"
                                     : scope->scope_name == fb::QuotaScope::VolumeAttributesClass
                                         ? "persistentvolumeclaims requests.storage"
                                         : kPodResources;
    if (!IsOneOf(name, allowed))
      checker.FailKey(amount, Cat("cannot be limited with the scope ", fb::EnumNameQuotaScope(scope->scope_name)));
  }
}

void CheckScopeRequirement(const Value& from, Checker& checker) {
  const bool by_name = IsOneOf(checker.Require(from, "scopeName").text, "PriorityClass VolumeAttributesClass");
  const auto op =
      checker.Choice(checker.Require(from, "operator"), by_name ? "In NotIn Exists DoesNotExist" : "Exists");
  if (op == "In" || op == "NotIn") {
    checker.Require(from, "values");
  } else if (from["values"].size > 0) {
    checker.Fail(from["values"], Cat("must be empty when the operator is ", op));
  }
}

}  // namespace

void ReadResourceQuota(const Value& manifest, Mapper& mapper, fb::ResourceQuotaT& quota) {
  Checker& checker = mapper.checker();
  const Value& spec = manifest["spec"];
  mapper.Read("ResourceQuota", manifest, quota);
  for (const Value& requirement : spec["scopeSelector"]["matchExpressions"])
    CheckScopeRequirement(requirement, checker);
  for (const Value& name : checker.List(spec["scopes"])) {
    const auto* found = std::ranges::find(fb::EnumValuesQuotaScope(), name.text, fb::EnumNameQuotaScope);
    if (found == std::end(fb::EnumValuesQuotaScope()))
      return checker.Fail(name, Cat(Quote(name.text), " is not a scope"));
    fb::ScopeRequirementT& scope = *quota.scopes.emplace_back(std::make_unique<fb::ScopeRequirementT>());
    scope.scope_name = *found;
    scope.op = fb::Operator::Exists;
  }
  const auto has = [&](fb::QuotaScope scope) {
    return std::ranges::count(quota.scopes, scope, &fb::ScopeRequirementT::scope_name) > 0;
  };
  if ((has(fb::QuotaScope::Terminating) && has(fb::QuotaScope::NotTerminating)) ||
      (has(fb::QuotaScope::BestEffort) && has(fb::QuotaScope::NotBestEffort))) {
    checker.Fail(spec, "has scopes that exclude each other");
  }
  for (const Value& amount : spec["hard"]) CheckQuotaResource(amount, quota, checker);
}

void ReadLimitRange(const Value& manifest, Mapper& mapper, fb::LimitRangeT& range) {
  Checker& checker = mapper.checker();
  mapper.Read("LimitRange", manifest, range);
  for (size_t i = 0; i < range.limits.size() && checker.ok(); ++i) {
    const Value& from = manifest["spec"]["limits"].item(i);
    fb::LimitRangeItemT& item = *range.limits[i];
    if (item.type.find('/') == std::string::npos)
      checker.Choice(checker.Require(from, "type"), "Container Pod PersistentVolumeClaim");
    if (item.type == "Pod" && (!item.default_limit.empty() || !item.default_request.empty()))
      checker.Fail(from, "must have no default or defaultRequest with the type Pod");
    CheckOrdered(from, "min", item.min, "max", item.max, checker);
    if (item.type != "Container") continue;
    FillAmounts(item.max, item.default_limit);
    FillAmounts(item.default_limit, item.default_request);
    FillAmounts(item.min, item.default_request);
    CheckOrdered(from, "default", item.default_limit, "max", item.max, checker);
    CheckOrdered(from, "defaultRequest", item.default_request, "default", item.default_limit, checker);
    CheckOrdered(from, "min", item.min, "defaultRequest", item.default_request, checker);
  }
}

}  // namespace berth::schema
