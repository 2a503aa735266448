#include "engine/devices/shortfall.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>

#include "schema/base/limits.h"

namespace berth::devices {
namespace {

// On one line, and short.
std::string Excerpt(const Expression& expression) {
  constexpr size_t kMostBytes = 120;
  std::string text = absl::StrReplaceAll(ToAbsl(expression.text()), {{"\n", " "}, {"\r", " "}, {"\t", " "}});
  absl::RemoveExtraAsciiWhitespace(&text);
  return text.size() <= kMostBytes ? text : ValidUtf8(text.substr(0, kMostBytes)) + "...";
}

std::string WordsFor(const Allocator::Ask& ask, Objection::Kind kind, size_t index) {
  switch (kind) {
    case Objection::kNone:
      break;
    case Objection::kClassSelector:
      return Cat("rejected by selector #", index, " of class ", ask.device_class->object->name(), " (",
                 Excerpt(*ask.device_class->selectors[index]), ")");
    case Objection::kSelector:
      return Cat("rejected by selector #", index, " (", Excerpt(*ask.option->selectors[index]), ")");
    case Objection::kBindingConditions:
      return "with bindingConditions, which berth does not wait for";
    case Objection::kCapacity:
      return "without the capacity asked for";
    case Objection::kTaint:
      return "with an untolerated taint";
    case Objection::kInUse:
      return "in use";
    case Objection::kCounters:
      return "short of shared counters";
  }
  return "suitable";
}

// Empty if the option could be met, were it the pod's only one and had no constraints.
std::string ShortfallOf(Allocator& allocator, const Allocator::Ask& ask, const Reach& reach) {
  std::map<std::pair<Objection::Kind, size_t>, int64_t> tally;
  int64_t suitable = 0;
  for (const Device* device : reach.devices) {
    const Objection objection = allocator.ObjectionTo(ask, *device);
    ++tally[{objection.kind, objection.index}];
    suitable += objection.kind == Objection::kNone ? 1 : 0;
  }
  const fb::DeviceOption& option = *ask.option->spec;
  const bool withheld =
      std::ranges::any_of(tally, [](const auto& entry) { return entry.first.first >= Objection::kTaint; });
  if (option.all() ? suitable > 0 && !withheld : suitable >= option.count()) return {};

  std::vector<std::string> parts;
  parts.reserve(tally.size());
  for (const auto& [objection, count] : tally)
    parts.push_back(Cat(count, " ", WordsFor(ask, objection.first, objection.second)));
  const std::string wanted =
      option.all() ? "all matching devices" : Cat(option.count(), option.count() == 1 ? " device" : " devices");
  return Cat("request ", View(option.name()), " needs ", wanted, ", and the node has ",
             parts.empty() ? "none" : absl::StrJoin(parts, ", "));
}

}  // namespace

std::string FindMissingClass(const DeviceCache& cache, const Demand& demand) {
  for (const std::vector<Option>& options : demand.requests) {
    for (const Option& option : options) {
      if (const std::string_view name = View(option.spec->class_name()); cache.FindClass(name) == nullptr)
        return Cat("request ", View(option.spec->name()), ": device class ", name, " does not exist");
    }
  }
  return {};
}

std::string DescribeShortfall(Allocator& allocator, std::span<const Wish> wishes, const Reach& reach) {
  const auto about = [](const Wish& wish) { return Cat("claim ", SplitKey(wish.key).second, ": "); };
  for (const std::vector<Allocator::Ask>& options : allocator.requests()) {
    std::vector<std::string> shortfalls;
    shortfalls.reserve(options.size());
    for (const Allocator::Ask& ask : options) shortfalls.push_back(ShortfallOf(allocator, ask, reach));
    if (!options.empty() && std::ranges::none_of(shortfalls, &std::string::empty))
      return about(*options.front().wish) + absl::StrJoin(shortfalls, "; ");
  }
  for (const Wish& wish : wishes) {
    const auto& constraints = Each(wish.demand->spec.constraints());
    const auto fits_without = [&](uint32_t bits) {
      return allocator.Search(reach, {&wish, bits}) == Allocator::Outcome::kFound;
    };
    if (constraints.size() == 0 || !fits_without(UINT32_MAX)) continue;
    for (size_t i = 0; i < std::min<size_t>(constraints.size(), schema::kMaxConstraintsInClaim); ++i) {
      if (!fits_without(uint32_t{1} << i)) continue;
      return Cat(about(wish), "the suitable devices do not meet constraint #", i, " (",
                 constraints[i]->distinct() ? "distinctAttribute " : "matchAttribute ",
                 View(constraints[i]->attribute()), ")");
    }
    return about(wish) + "the suitable devices meet none of several constraints";
  }
  return "each request has suitable devices, but there are too few for all of them together";
}

}  // namespace berth::devices
