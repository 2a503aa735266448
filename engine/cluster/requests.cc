#include "engine/cluster/requests.h"

#include <absl/container/inlined_vector.h>

#include <algorithm>
#include <optional>

namespace berth::cluster {
namespace {

using Amounts = flatbuffers::Vector<flatbuffers::Offset<fb::Amount>>;

constexpr int64_t kStandInMillicores = 100;
constexpr int64_t kStandInBytes = 200 << 20;

// In thousandths, because Kubernetes sums before it rounds.
std::optional<Wide> Exact(const Amounts* amounts, std::string_view resource) {
  for (const fb::Amount* amount : Each(amounts)) {
    if (View(amount->name()) == resource) return Wide{amount->value()} * 1000 - amount->rounded_by();
  }
  return std::nullopt;
}

const Amounts* RequestsOf(const fb::Container* container) { return OrEmpty(container->resources()).requests(); }

// The most that the containers need at any one time. Sidecars run from their turn among the init containers on.
Wide ContainerPeak(const fb::PodSpec& spec, std::string_view resource, int64_t stand_in, Requests::Counting counting) {
  const auto request = [&](const fb::Container* container) {
    std::optional<Wide> amount = Exact(RequestsOf(container), resource);
    if (const fb::ResourceRequirements* granted = container->granted()) {
      const std::optional<Wide> has = Exact(granted->requests(), resource);
      amount = counting == Requests::Counting::kGranted ? has : std::max(amount, has);
    }
    return amount.value_or(Wide{stand_in} * 1000);
  };
  Wide running = 0;
  Wide peak = 0;
  for (const fb::Container* container : Each(spec.init_containers())) {
    peak = std::max(peak, running + request(container));
    if (container->restart_policy() == fb::RestartPolicy::Always) running += request(container);
  }
  for (const fb::Container* container : Each(spec.containers())) running += request(container);
  return std::max(peak, running);
}

int64_t WithOverhead(const fb::PodSpec& spec, std::string_view resource, Wide thousandths) {
  const Wide total = thousandths + Exact(spec.overhead(), resource).value_or(0) + 999;
  // The narrow division is many times quicker.
  return total <= INT64_MAX ? static_cast<int64_t>(total) / 1000 : Saturate(total / 1000);
}

}  // namespace

ResourceNames::ResourceNames(SymbolTable& symbols)
    : cpu(symbols.Intern("cpu")),
      memory(symbols.Intern("memory")),
      ephemeral_storage(symbols.Intern("ephemeral-storage")),
      pods(symbols.Intern("pods")),
      scored_cpu(symbols.Intern("scored cpu")),
      scored_memory(symbols.Intern("scored memory")) {}

Requests::Requests(SymbolTable& symbols, const ResourceNames& names, const fb::PodSpec& spec, Counting counting) {
  const Amounts* pod_level = OrEmpty(spec.resources()).requests();
  absl::InlinedVector<std::string_view, 4> named;
  const auto note = [&](const Amounts* amounts) {
    for (const fb::Amount* amount : Each(amounts)) {
      if (std::ranges::count(named, View(amount->name())) == 0) named.push_back(View(amount->name()));
    }
  };
  for (const auto* list : {spec.containers(), spec.init_containers()}) {
    for (const fb::Container* container : Each(list)) {
      note(RequestsOf(container));
      if (container->granted() != nullptr) note(container->granted()->requests());
    }
  }
  note(pod_level);
  note(spec.overhead());

  const auto total = [&](std::string_view resource, int64_t stand_in) {
    const std::optional<Wide> whole_pod = Exact(pod_level, resource);
    return WithOverhead(spec, resource, whole_pod ? *whole_pod : ContainerPeak(spec, resource, stand_in, counting));
  };
  taken.reserve(named.size() + 3);
  taken.push_back({names.pods, 1});
  for (const std::string_view resource : named) {
    const int64_t amount = total(resource, 0);
    if (amount > 0 && resource != "pods") taken.push_back({symbols.Intern(resource), amount});
  }
  real_count = taken.size();

  const auto score = [&](std::string_view resource, const Symbol& scored, int64_t stand_in) {
    const int64_t incoming = WithOverhead(spec, resource, ContainerPeak(spec, resource, stand_in, counting));
    int64_t amount = incoming;
    if (Each(pod_level).size() > 0) amount = total(resource, std::ranges::count(named, resource) > 0 ? 0 : stand_in);
    if (amount > 0) taken.push_back({scored, amount});
    return incoming;
  };
  incoming_cpu = score("cpu", names.scored_cpu, kStandInMillicores);
  incoming_memory = score("memory", names.scored_memory, kStandInBytes);
}

int64_t Requests::Of(const Symbol& resource) const {
  const auto found = std::ranges::find(taken, resource, &Request::resource);
  return found == taken.end() ? 0 : found->amount;
}

}  // namespace berth::cluster
