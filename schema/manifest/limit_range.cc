// A LimitRange, with the defaults that follow from its bounds.
#include <algorithm>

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

}  // namespace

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
