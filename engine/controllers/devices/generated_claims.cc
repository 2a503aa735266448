#include "engine/controllers/devices/generated_claims.h"

#include "engine/devices/extended.h"

namespace berth::controllers {
namespace {

using schema::Json;

void ApplyOwnedClaim(Actions& actions, const Pod& pod, std::string_view name, Json claim) {
  Json& metadata = claim["metadata"];
  metadata["name"] = name;
  metadata["namespace"] = pod.namespace_name();
  metadata["ownerReferences"].Append(Json::Object({{"apiVersion", "v1"},
                                                   {"kind", "Pod"},
                                                   {"name", pod.name()},
                                                   {"uid", pod.uid},
                                                   {"controller", true},
                                                   {"blockOwnerDeletion", true}}));
  if (absl::StatusOr<schema::Manifest> read = schema::ReadManifest(claim, {.stored = true}); read.ok()) {
    actions.Apply(*std::move(read));
    actions.StatusChanged(Cat("Pod/", pod.key));
  }
}

void MakeClaimsOf(const State& state, Actions& actions, const Pod& pod) {
  for (const fb::PodClaim* entry : Each(pod.shape->spec().device_claims())) {
    if (entry->template_name() == nullptr) continue;
    const std::string name = devices::ClaimNameOf(pod, *entry);
    if (state.catalog().Find(devices::kResourceClaim, pod.namespace_name(), name) != nullptr) continue;
    const StoredObject* model =
        state.catalog().Find("ResourceClaimTemplate", pod.namespace_name(), View(entry->template_name()));
    if (model == nullptr || (*model)->body_type() != fb::Body::ResourceClaimTemplate) continue;
    Json claim = Json::Parse(View(model->body<fb::ResourceClaimTemplate>().claim_json())).value_or(Json());
    claim["metadata"]["annotations"][devices::kPodClaimAnnotation] = View(entry->name());
    ApplyOwnedClaim(actions, pod, name, std::move(claim));
  }
}

bool HasRequest(const fb::DeviceAllocation& allocation, std::string_view name) {
  const auto& results = Each(allocation.results());
  return std::any_of(results.begin(), results.end(),
                     [&](const auto* result) { return View(result->request()) == name; });
}

Json ExtendedStatusOf(const State& state, const Pod& pod, const devices::Claim& claim) {
  Json status = Json::Object({{"resourceClaimName", claim.name()}, {"requestMappings", Json::Array()}});
  for (const devices::ExtendedRequest& request : ExtendedRequestsOf(state.devices(), pod.shape->spec())) {
    if (!HasRequest(OrEmpty(claim.allocation), request.name)) continue;
    for (const std::string_view container : request.containers) {
      status["requestMappings"].Append(Json::Object(
          {{"containerName", container}, {"resourceName", request.resource}, {"requestName", request.name}}));
    }
  }
  return status;
}

}  // namespace

void MakeClaimsFromTemplates(const State& state, Actions& actions, const Changes& changes) {
  const auto lacks_claims = [](const Pod& pod) {
    return pod.shape->has_device_claims() && pod.pending() && !pod.deletion_time;
  };
  bool templates_changed = changes.everything;
  changes.ForEachOf("ResourceClaimTemplate", [&](std::string_view) { templates_changed = true; });
  cluster::Cluster::PodsByArrival pods;
  if (templates_changed) pods = state.cluster().PodsWhere(lacks_claims);
  for (const state::PodChange& change : changes.pods) {
    const Pod* pod = change.shape->has_device_claims() ? state.cluster().FindPod(change.key) : nullptr;
    if (pod != nullptr && lacks_claims(*pod)) pods.insert(pod);
  }
  changes.ForEachOf(devices::kResourceClaim, [&](std::string_view key) {
    const devices::Claim* claim = state.devices().FindClaim(key);
    if (claim == nullptr || claim->object != nullptr) return;
    for (const Pod* user : claim->users) {
      if (lacks_claims(*user)) pods.insert(user);
    }
  });
  for (const Pod* pod : pods) MakeClaimsOf(state, actions, *pod);
}

void MakeExtendedClaim(const State& state, Actions& actions, const Pod& pod, const cluster::Promise& promise) {
  Json claim = Json::Object({{"apiVersion", "resource.k8s.io/v1"}, {"kind", devices::kResourceClaim}});
  claim["metadata"]["annotations"][devices::kExtendedClaimAnnotation] = "true";
  for (const devices::ExtendedRequest& request : ExtendedRequestsOf(state.devices(), pod.shape->spec())) {
    if (!HasRequest(OrEmpty(devices::DevicesOf(promise).allocation()), request.name)) continue;
    const Json exactly = Json::Object({{"deviceClassName", request.device_class->object->name()},
                                       {"allocationMode", "ExactCount"},
                                       {"count", request.count}});
    claim["spec"]["devices"]["requests"].Append(Json::Object({{"name", request.name}, {"exactly", exactly}}));
  }
  ApplyOwnedClaim(actions, pod, promise.claim, std::move(claim));
}

bool IsLeftOver(const State& state, const devices::Claim& claim) {
  const fb::OwnerReference* owner = claim.owner();
  if (owner == nullptr ||
      (!claim.extended && !FindLabel(claim.object->metadata().annotations(), devices::kPodClaimAnnotation))) {
    return false;
  }
  const Pod* pod = state.cluster().FindPod(Cat(claim.object->namespace_name(), "/", View(owner->name())));
  return pod == nullptr || pod->uid != View(owner->uid()) || pod->finished() ||
         (claim.extended && pod->node == nullptr);
}

std::string WhyDevicesAreMissing(const State& state, const Pod& pod) {
  const devices::DeviceCache& cache = state.devices();
  if (!cache.makes_claims() || !cache.TellsApart(*pod.shape)) return {};
  constexpr std::string_view kCure = "; to get them, it must be scheduled: use a nodeSelector in place of nodeName";
  const std::vector<const devices::Claim*> claims = cache.ClaimsOf(pod);
  for (const devices::Claim* claim : claims) {
    if (!claim->settled) return Cat("its claim ", claim->name(), " has no devices", kCure);
  }
  if (!pod.applied_node || std::ranges::any_of(claims, &devices::Claim::extended)) return {};
  for (const cluster::Request& request : pod.shape->requests.taken) {
    if (cache.ClassServing(request.resource.text()) != nullptr && pod.node->resource(request.resource).allocatable == 0)
      return Cat("it has no devices for ", request.resource.text(), kCure);
  }
  return {};
}

Json ClaimStatusesOf(const State& state, const Pod& pod) {
  Json status;
  if (!state.devices().makes_claims()) return status;
  for (const fb::PodClaim* entry : Each(pod.shape->spec().device_claims())) {
    if (entry->template_name() == nullptr) continue;
    const std::string name = devices::ClaimNameOf(pod, *entry);
    if (state.catalog().Find(devices::kResourceClaim, pod.namespace_name(), name) != nullptr)
      status["resourceClaimStatuses"].Append(
          Json::Object({{"name", View(entry->name())}, {"resourceClaimName", name}}));
  }
  for (const devices::Claim* claim : state.devices().ClaimsOf(pod)) {
    if (claim->extended) status["extendedResourceClaimStatus"] = ExtendedStatusOf(state, pod, *claim);
  }
  return status;
}

}  // namespace berth::controllers
