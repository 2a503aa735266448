#include "engine/devices/demand.h"

#include "schema/base/limits.h"

namespace berth::devices {
namespace {

// Nullopt if the policy has no value that is large enough.
std::optional<Milli> RoundUp(Milli wanted, const fb::DeviceCapacity& policy) {
  if (policy.min() != nullptr) {
    const Milli least = MilliOf(policy.min());
    const Milli step = MilliOf(policy.step());
    Milli amount = std::max(wanted, least);
    if (step > 0) amount = least + (amount - least + step - 1) / step * step;
    return policy.max() != nullptr && amount > MilliOf(policy.max()) ? std::nullopt : std::optional(amount);
  }
  if (Each(policy.valid_values()).size() == 0) return wanted;
  std::optional<Milli> least;
  for (const flatbuffers::String* text : *policy.valid_values()) {
    if (const Milli value = MilliOf(text); value >= wanted) least = std::min(least.value_or(value), value);
  }
  return least;
}

bool Covers(const fb::DeviceConstraint& constraint, const fb::DeviceRequest& request, const fb::DeviceOption& option) {
  const auto& names = Each(constraint.requests());
  return names.size() == 0 || std::any_of(names.begin(), names.end(), [&](const flatbuffers::String* name) {
           return View(name) == View(request.name()) || View(name) == View(option.name());
         });
}

// As generateName would make it, but from `seed`.
std::string NameFrom(std::string_view prefix, std::string_view seed) {
  constexpr std::string_view kAlphabet = "bcdfghjklmnpqrstvwxz2456789";
  constexpr size_t kSuffixBytes = 5;
  prefix = prefix.substr(0, schema::kMaxNameBytes - kSuffixBytes - 1);
  std::string name = Cat(prefix.substr(0, prefix.find_last_not_of('.') + 1), "-");
  for (uint64_t bits = schema::StableHash(seed), i = 0; i < kSuffixBytes; ++i, bits /= kAlphabet.size())
    name += kAlphabet[bits % kAlphabet.size()];
  return name;
}

}  // namespace

std::optional<Shares> Option::ShareOf(const Device& device) const {
  Shares shares;
  if (capacity.empty() && !device.shareable()) return shares;
  const std::string_view driver = View(device.slice->spec->driver());
  size_t found = 0;
  for (size_t i = 0; i < device.capacity.size(); ++i) {
    const Share& total = device.capacity[i];
    const fb::DeviceCapacity& policy = *device.spec->capacity()->Get(i);
    std::optional<Milli> amount;
    for (const auto& [name, wanted] : capacity) {
      if (LocalName(driver, name) != total.name.text()) continue;
      amount = std::max(amount.value_or(0), wanted);
      ++found;
    }
    if (amount) {
      amount = RoundUp(*amount, policy);
    } else {
      amount = policy.default_request() != nullptr ? MilliOf(policy.default_request()) : total.amount;
    }
    if (!amount || *amount > total.amount) return std::nullopt;
    if (device.shareable()) shares.push_back({total.name, *amount});
  }
  if (found < capacity.size()) return std::nullopt;
  return shares;
}

Demand::Demand(std::string_view record, uint64_t unique_id, Interner<Expression>& expressions)
    : spec(*flatbuffers::GetRoot<fb::DeviceDemand>(record.data())), id(unique_id) {
  const auto& constraints = Each(spec.constraints());
  for (const fb::DeviceRequest* request : Each(spec.requests())) {
    std::vector<Option>& options = requests.emplace_back();
    for (const fb::DeviceOption* given : Each(request->options())) {
      Option& option = options.emplace_back(Option{given, InternAll(expressions, given->selectors())});
      for (const fb::NamedQuantity* wanted : Each(given->capacity()))
        option.capacity.emplace_back(View(wanted->name()), MilliOf(wanted->value()));
      for (size_t i = 0; i < std::min<size_t>(constraints.size(), schema::kMaxConstraintsInClaim); ++i)
        option.constraints |= Covers(*constraints[i], *request, *given) ? uint32_t{1} << i : 0;
    }
  }
}

std::string ClaimNameOf(const Pod& pod, const fb::PodClaim& entry) {
  if (entry.template_name() == nullptr) return std::string(View(entry.claim_name()));
  if (entry.generated_name() != nullptr) return entry.generated_name()->str();
  return NameFrom(Cat(pod.name(), "-", View(entry.name())),
                  Cat(pod.uid, "/", View(entry.name()), "/", View(entry.template_name())));
}

std::string ExtendedClaimNameOf(const Pod& pod) { return NameFrom(Cat(pod.name(), "-extended-resources"), pod.uid); }

void CountDevices(const fb::DeviceDemand& demand, DeviceCounts& by_class) {
  constexpr auto kAll = static_cast<int64_t>(schema::kMaxDevicesInClaim);
  for (const fb::DeviceRequest* request : Each(demand.requests())) {
    DeviceCounts most;
    for (const fb::DeviceOption* option : Each(request->options())) {
      int64_t& count = most[std::string(View(option->class_name()))];
      count = std::max(count, option->all() ? kAll : option->count());
    }
    for (const auto& [name, count] : most) by_class[name] = cluster::Saturate(cluster::Wide{by_class[name]} + count);
  }
}

DeviceCounts CountDevices(const cluster::Catalog& catalog, const Pod& pod) {
  DeviceCounts by_class;
  std::vector<const StoredObject*> counted;
  for (const fb::PodClaim* entry : Each(pod.shape->spec().device_claims())) {
    if (const StoredObject* claim = catalog.Find("ResourceClaim", pod.namespace_name(), ClaimNameOf(pod, *entry))) {
      if (std::ranges::count(counted, claim) == 0)
        CountDevices(OrEmpty(claim->body<fb::ResourceClaim>().demand()), by_class);
      counted.push_back(claim);
    } else if (const StoredObject* model =
                   catalog.Find("ResourceClaimTemplate", pod.namespace_name(), View(entry->template_name()))) {
      CountDevices(OrEmpty(model->body<fb::ResourceClaimTemplate>().demand()), by_class);
    }
  }
  return by_class;
}

}  // namespace berth::devices
