#include "engine/controllers/quotas/charge.h"

#include <algorithm>

#include "engine/devices/demand.h"
#include "engine/devices/extended.h"
#include "engine/intake/defaults.h"
#include "schema/base/scalars.h"
#include "schema/base/spelling.h"
#include "schema/kinds.h"

namespace berth::quotas {
namespace {

using Amounts = flatbuffers::Vector<flatbuffers::Offset<fb::Amount>>;

void Put(const Traits& traits, const std::string& name, Wide amount, Charge& charge) {
  if (amount == 0) return;
  auto& amounts = charge[traits];
  amounts[name] += amount;
  if (amounts[name] == 0) amounts.erase(name);
  if (amounts.empty()) charge.erase(traits);
}

void Count(std::string_view kind, const Traits& traits, Charge& charge) {
  const std::string resource = schema::ResourceNameOf(kind);
  Put(traits, Cat("count/", resource), 1, charge);
  if (schema::IsOneOf(resource,
                      "configmaps persistentvolumeclaims replicationcontrollers resourcequotas secrets services"))
    Put(traits, resource, 1, charge);
}

int64_t ValueIn(const Amounts* amounts, std::string_view name) {
  for (const fb::Amount* amount : Each(amounts)) {
    if (View(amount->name()) == name) return amount->value();
  }
  return 0;
}

// Sidecars run beside the containers, and each other init container beside the sidecars before it.
Wide PodLimit(const fb::PodSpec& spec, std::string_view name) {
  const auto limit = [&](const fb::Container* container) {
    return ValueIn(OrEmpty(container->resources()).limits(), name);
  };
  Wide running = 0;
  Wide peak = 0;
  for (const fb::Container* container : Each(spec.init_containers())) {
    peak = std::max(peak, running + limit(container));
    if (container->restart_policy() == fb::RestartPolicy::Always) running += limit(container);
  }
  for (const fb::Container* container : Each(spec.containers())) running += limit(container);
  const Wide whole_pod = ValueIn(OrEmpty(spec.resources()).limits(), name);
  const Wide total = whole_pod > 0 ? whole_pod : std::max(peak, running);
  return total > 0 ? total + ValueIn(spec.overhead(), name) : 0;
}

bool IsBestEffort(const fb::PodSpec& spec) {
  const auto asks = [](const fb::ResourceRequirements* resources) {
    const fb::ResourceRequirements& given = OrEmpty(resources);
    return ValueIn(given.requests(), "cpu") > 0 || ValueIn(given.requests(), "memory") > 0 ||
           ValueIn(given.limits(), "cpu") > 0 || ValueIn(given.limits(), "memory") > 0;
  };
  for (const auto* list : {spec.containers(), spec.init_containers()}) {
    for (const fb::Container* container : Each(list)) {
      if (asks(container->resources())) return false;
    }
  }
  return !asks(spec.resources());
}

bool ReachesOtherNamespaces(const fb::PodAffinity* rules) {
  const auto reaches = [](const fb::PodAffinityTerm* term) {
    return Each(OrEmpty(term).namespaces()).size() > 0 || OrEmpty(term).namespace_selector() != nullptr;
  };
  const auto& required = Each(OrEmpty(rules).required());
  const auto& preferred = Each(OrEmpty(rules).preferred());
  return std::any_of(required.begin(), required.end(), reaches) ||
         std::any_of(preferred.begin(), preferred.end(),
                     [&](const auto* term) { return reaches(term->pod_affinity_term()); });
}

// An API server would have written the default class into a pod that names none.
std::string PriorityClassOf(const cluster::Catalog& catalog, const fb::PodSpec& spec) {
  std::string name(View(spec.priority_class_name()));
  if (!name.empty()) return name;
  catalog.ForEach("PriorityClass/", [&](const StoredObject& object) {
    const auto& candidate = object.body<fb::PriorityClass>();
    if (name.empty() && candidate.global_default() && candidate.value() == spec.priority().value_or(candidate.value()))
      name = object.name();
  });
  return name;
}

Traits TraitsOf(const cluster::Catalog& catalog, const fb::PodSpec& spec) {
  const fb::Affinity& affinity = OrEmpty(spec.affinity());
  return {Traits::Kind::kPod, spec.has_deadline(), IsBestEffort(spec),
          ReachesOtherNamespaces(affinity.pod_affinity()) || ReachesOtherNamespaces(affinity.pod_anti_affinity()),
          PriorityClassOf(catalog, spec)};
}

void AddClaim(const fb::ClaimSpec& spec, std::string_view storage_class, Charge& charge) {
  const Traits traits{.kind = Traits::Kind::kClaim,
                      .class_name = std::string(View(spec.volume_attributes_class_name()))};
  Count("PersistentVolumeClaim", traits, charge);
  Put(traits, "requests.storage", spec.storage(), charge);
  if (storage_class.empty()) return;
  Put(traits, Cat(storage_class, ".storageclass.storage.k8s.io/persistentvolumeclaims"), 1, charge);
  Put(traits, Cat(storage_class, ".storageclass.storage.k8s.io/requests.storage"), spec.storage(), charge);
}

std::string ClaimKeyOf(const Pod& pod, const fb::Volume& volume) {
  return schema::ManifestKey("PersistentVolumeClaim", pod.namespace_name(), ClaimNameOf(pod, volume));
}

std::string ClaimKeyOf(const Pod& pod, const fb::PodClaim& entry) {
  return schema::ManifestKey("ResourceClaim", pod.namespace_name(), devices::ClaimNameOf(pod, entry));
}

std::string ExtendedClaimKeyOf(const Pod& pod) {
  return schema::ManifestKey("ResourceClaim", pod.namespace_name(), devices::ExtendedClaimNameOf(pod));
}

bool AsksForExtendedResources(const Pod& pod) {
  return std::ranges::any_of(pod.shape->requests.taken, [](const cluster::Request& request) {
    return request.resource.text().find('/') != std::string_view::npos;
  });
}

std::string DevicesOfClass(std::string_view name) { return Cat(name, ".deviceclass.resource.k8s.io/devices"); }

void AddDevices(const fb::DeviceDemand* demand, Charge& charge) {
  devices::DeviceCounts by_class;
  devices::CountDevices(OrEmpty(demand), by_class);
  for (const auto& [name, count] : by_class) Put({}, DevicesOfClass(name), count, charge);
}

bool Matches(const fb::ScopeRequirement& scope, const Traits& traits) {
  const bool of_claims = scope.scope_name() == fb::QuotaScope::VolumeAttributesClass;
  if (traits.kind != (of_claims ? Traits::Kind::kClaim : Traits::Kind::kPod)) return false;
  switch (scope.scope_name()) {
    case fb::QuotaScope::Terminating:
      return traits.terminating;
    case fb::QuotaScope::NotTerminating:
      return !traits.terminating;
    case fb::QuotaScope::BestEffort:
      return traits.best_effort;
    case fb::QuotaScope::NotBestEffort:
      return !traits.best_effort;
    case fb::QuotaScope::CrossNamespacePodAffinity:
      return traits.cross_namespace;
    default:
      break;
  }
  if (scope.op() == fb::Operator::Exists || scope.op() == fb::Operator::DoesNotExist)
    return traits.class_name.empty() == (scope.op() == fb::Operator::DoesNotExist);
  const auto& values = Each(scope.values());
  const bool listed =
      std::any_of(values.begin(), values.end(), [&](const auto* value) { return View(value) == traits.class_name; });
  return listed == (scope.op() == fb::Operator::In);
}

bool IsCpu(std::string_view name) { return name == "cpu" || name == "requests.cpu" || name == "limits.cpu"; }

}  // namespace

void Add(const Charge& charge, Wide times, Charge& total) {
  for (const auto& [traits, amounts] : charge) {
    for (const auto& [name, amount] : amounts) Put(traits, name, amount * times, total);
  }
}

void Raise(const Charge& charge, Charge& total) {
  for (const auto& [traits, amounts] : charge) {
    for (const auto& [name, amount] : amounts) total[traits][name] = std::max(total[traits][name], amount);
  }
}

Charge ChargeOfSpec(cluster::Cluster& cluster, const fb::PodSpec& spec) {
  const Traits traits = TraitsOf(cluster.catalog(), spec);
  Charge charge;
  Count("Pod", traits, charge);
  const cluster::Requests requests(cluster.symbols(), cluster.names(), spec);
  for (const auto& [resource, amount] : std::span(requests.taken).first(requests.real_count)) {
    const std::string name(resource.text());
    if (name != "pods") Put(traits, "requests." + name, amount, charge);
    // An extended resource has only the longer name.
    if (name.find('/') == std::string::npos) Put(traits, name, amount, charge);
  }
  for (const std::string_view name : {"cpu", "memory", "ephemeral-storage"})
    Put(traits, Cat("limits.", name), PodLimit(spec, name), charge);
  return charge;
}

Charge ChargeOfPod(cluster::Cluster& cluster, const Pod& pod, Finder find) {
  const fb::PodSpec& spec = pod.shape->spec();
  Charge charge;
  if (pod.finished()) {
    Count("Pod", TraitsOf(cluster.catalog(), spec), charge);
    return charge;
  }
  charge = ChargeOfSpec(cluster, spec);
  for (const fb::Volume* volume : Each(spec.volumes())) {
    if (volume->ephemeral() == nullptr || find(ClaimKeyOf(pod, *volume)) != nullptr) continue;
    const fb::ClaimSpec& claim = OrEmpty(volume->ephemeral()->spec());
    fb::ClaimSpecT defaulted;
    claim.UnPackTo(&defaulted);
    intake::GiveDefaultClass(cluster.catalog(), defaulted);
    AddClaim(claim, defaulted.storage_class_name, charge);
  }
  for (const fb::PodClaim* entry : Each(spec.device_claims())) {
    if (entry->template_name() == nullptr || find(ClaimKeyOf(pod, *entry)) != nullptr) continue;
    const StoredObject* model =
        find(schema::ManifestKey("ResourceClaimTemplate", pod.namespace_name(), View(entry->template_name())));
    if (model == nullptr) continue;
    Count("ResourceClaim", {}, charge);
    AddDevices(model->body<fb::ResourceClaimTemplate>().demand(), charge);
  }
  if (AsksForExtendedResources(pod) && find(ExtendedClaimKeyOf(pod)) == nullptr) {
    for (const devices::ExtendedRequest& request : ExtendedRequestsOf(devices::CacheOf(cluster), spec))
      Put({}, DevicesOfClass(request.device_class->object->name()), request.count, charge);
  }
  return charge;
}

Charge ChargeOfObject(const StoredObject& object) {
  Charge charge;
  if (const fb::PersistentVolumeClaim* claim = object->body_as_PersistentVolumeClaim()) {
    AddClaim(OrEmpty(claim->spec()), View(OrEmpty(claim->spec()).storage_class_name()), charge);
    return charge;
  }
  Count(View(object->kind()), {}, charge);
  AddDevices(object.body<fb::ResourceClaim>().demand(), charge);
  Put({}, "services.nodeports", object.body<fb::Service>().node_ports(), charge);
  Put({}, "services.loadbalancers", object.body<fb::Service>().load_balancer() ? 1 : 0, charge);
  return charge;
}

std::vector<std::string> OwnClaimsOf(const Pod& pod) {
  std::vector<std::string> keys;
  for (const fb::Volume* volume : Each(pod.shape->spec().volumes())) {
    if (volume->ephemeral() != nullptr) keys.push_back(ClaimKeyOf(pod, *volume));
  }
  for (const fb::PodClaim* entry : Each(pod.shape->spec().device_claims())) {
    if (entry->template_name() != nullptr) keys.push_back(ClaimKeyOf(pod, *entry));
  }
  if (AsksForExtendedResources(pod)) keys.push_back(ExtendedClaimKeyOf(pod));
  return keys;
}

bool Covers(const fb::ResourceQuota& quota, const Traits& traits) {
  const auto& scopes = Each(quota.scopes());
  return std::all_of(scopes.begin(), scopes.end(), [&](const auto* scope) { return Matches(*scope, traits); });
}

Wide AmountIn(const Charge& charge, const fb::ResourceQuota& quota, std::string_view name) {
  Wide sum = 0;
  for (const auto& [traits, amounts] : charge) {
    if (const auto found = amounts.find(name); found != amounts.end() && Covers(quota, traits)) sum += found->second;
  }
  return sum;
}

Wide LimitOf(const fb::Amount& hard) {
  // The reader takes only plain "cpu" in millicores.
  const bool in_cores = IsCpu(View(hard.name())) && View(hard.name()) != "cpu";
  return in_cores ? Wide{hard.value()} * 1000 - hard.rounded_by() : hard.value();
}

std::string Spell(std::string_view name, Wide amount) {
  if (amount == 0) return "0";
  if (name.starts_with("requests.") || name.starts_with("limits.")) name.remove_prefix(name.find('.') + 1);
  return schema::FormatAmount(name, cluster::Saturate(amount));
}

}  // namespace berth::quotas
