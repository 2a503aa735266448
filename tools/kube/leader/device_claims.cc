#include "tools/kube/leader/device_claims.h"

#include <algorithm>

#include "schema/base/text.h"

namespace berth::kube {
namespace {

constexpr const char* kClaimFinalizer = "resource.kubernetes.io/delete-protection";

const Resource& ClaimResource() { return ResourceOf("ResourceClaim"); }

std::string PathOfClaim(const Name& claim) {
  return ClaimResource().PathOf(ClaimResource().versions.front(),
                                {.namespace_name = claim.first, .name = claim.second});
}

std::multiset<std::string> DevicesIn(const Json& allocation) {
  std::multiset<std::string> devices;
  for (const Json& result : allocation.At("devices").At("results").items()) {
    devices.insert(Cat(result.At("request").text(), " ", result.At("driver").text(), "/", result.At("pool").text(), "/",
                       result.At("device").text()));
  }
  return devices;
}

// Why the bind cannot go ahead with the claim as it now is. Empty if it can.
std::string_view ObstacleIn(const Json& live, const Effect::ResourceClaim& claim, const Json& allocation,
                            bool was_allocated) {
  const Json& present = live.At("status").At("allocation");
  if (live.At("metadata").At("uid").text() != claim.uid) return "has been replaced";
  if (!live.At("metadata").At("deletionTimestamp").is_null()) return "is being deleted";
  // Its devices may be another claim's by now.
  if (present.is_null()) return was_allocated ? "has been deallocated" : "";
  return DevicesIn(present) == DevicesIn(allocation) ? "" : "has been given other devices";
}

// No Binding has left, so a write in doubt is only tried again. A conflict means that the claim must be read anew.
Progress FromClaimFailure(const std::string& claim, const Response& response) {
  if (response.code == 409) return {Progress::kFailed};
  return {response.rejected() ? Progress::kRefused : Progress::kFailed,
          Cat("ResourceClaim ", claim, ": ", response.Describe())};
}

}  // namespace

DeviceClaims::DeviceClaims(Context& context, Inbox& inbox, Pacer& pacer, Mirror& mirror)
    : context_(context), inbox_(inbox), mirror_(mirror), releasers_(context, pacer, 1) {}

void DeviceClaims::Observe(const Change& claim) {
  if (claim.reserved_for) {
    allocated_[NameIn(claim.ref)] = {claim.resource_version, *claim.reserved_for};
  } else {
    allocated_.erase(NameIn(claim.ref));
  }
}

bool DeviceClaims::IsHeldOnlyFor(const Name& claim, const std::string& pod_uid) const {
  const auto found = allocated_.find(claim);
  return found != allocated_.end() &&
         std::ranges::all_of(found->second.reserved_for, [&](const std::string& uid) { return uid == pod_uid; });
}

void DeviceClaims::Release(const Name& claim, const std::string& pod_uid, bool deallocate) {
  if (!IsAllocated(claim) || !releasing_.insert(claim).second) return;
  Json patch;
  patch["metadata"]["resourceVersion"] = allocated_.at(claim).resource_version;
  if (deallocate && IsHeldOnlyFor(claim, pod_uid)) {
    patch["status"] = Json::Object({{"allocation", {}}, {"reservedFor", {}}, {"devices", {}}});
  } else {
    patch["status"]["reservedFor"].Append(Json::Object({{"$patch", "delete"}, {"uid", pod_uid}}));
  }
  releasers_.Submit([this, claim, patch = std::move(patch)](Client& client) {
    // Only a clear answer shows that this version will not be patched later.
    Response response;
    Backoff backoff;
    do {
      response = client.Write("PATCH", PathOfClaim(claim) + "/status", patch);
    } while (!response.ok() && !response.rejected() && SleepUntil(Clock::now() + backoff.Next(), client.stop()));
    TakeAnswer(response);
    if (response.rejected() && response.code != 404 && response.code != 409) {
      context_.log(LogLevel::kWarning,
                   Cat("cannot release ResourceClaim ", claim.first, "/", claim.second, ": ", response.Describe()));
    }
    inbox_.Post([this, claim] { releasing_.erase(claim); });
  });
}

Progress DeviceClaims::Reserve(Client& client, const Effect& bind, const Effect::ResourceClaim& claim,
                               bool was_allocated) const {
  const std::string path = PathOfClaim({bind.pod.namespace_name, claim.name});
  Response response = client.Get(path);
  if (!response.ok()) return FromClaimFailure(claim.name, response);
  Json live = response.json();
  const Json allocation = Json::Parse(claim.allocation).value_or(Json());
  if (const std::string_view obstacle = ObstacleIn(live, claim, allocation, was_allocated); !obstacle.empty()) {
    return {Progress::kRefused, Cat("ResourceClaim ", claim.name, " ", obstacle)};
  }
  const auto is_ours = [&](const Json& holder) { return holder.At("uid").text() == bind.uid; };
  if (std::ranges::any_of(live.At("status").At("reservedFor").items(), is_ours)) {
    // An earlier attempt has landed unanswered.
    TakeAnswer(response);
    return {};
  }

  const bool allocates = live.At("status").At("allocation").is_null();
  if (allocates &&
      std::ranges::count(live.At("metadata").At("finalizers").items(), kClaimFinalizer, &Json::text) == 0) {
    Json patch = PatchOf(live);
    patch["metadata"]["finalizers"].Append(kClaimFinalizer);
    response = client.Write("PATCH", path, patch);
    if (!response.ok()) return FromClaimFailure(claim.name, response);
    live = response.json();
  }
  // Pods that share a claim join it side by side, without conflicts. The server refuses that if the allocation has
  // gone.
  Json patch = allocates ? PatchOf(live) : Json();
  patch["metadata"]["uid"] = claim.uid;
  if (allocates) patch["status"]["allocation"] = allocation;
  patch["status"]["reservedFor"].Append(
      Json::Object({{"resource", "pods"}, {"name", bind.pod.name}, {"uid", bind.uid}}));
  response = client.Write("PATCH", path + "/status", patch);
  TakeAnswer(response);
  return response.ok() ? Progress{} : FromClaimFailure(claim.name, response);
}

void DeviceClaims::TakeAnswer(const Response& response) const {
  if (!response.ok()) return;
  const ChangeReader reader{ClaimResource(), ClaimResource().versions.front(), context_.settings};
  inbox_.Post([this, change = reader.Read(response.json())]() mutable { mirror_.AddAhead(std::move(change)); });
}

}  // namespace berth::kube
