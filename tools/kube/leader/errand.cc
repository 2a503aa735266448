#include "tools/kube/leader/errand.h"

#include <absl/time/clock.h>

#include <utility>

#include "schema/base/scalars.h"
#include "schema/base/text.h"

namespace berth::kube {
namespace {

constexpr std::string_view kSelectedNode = "volume.kubernetes.io/selected-node";

const Json& AnnotationOf(const Json& object, std::string_view key) {
  return object.At("metadata").At("annotations").At(key);
}

// The volume controller sets this annotation last, once the claim and its volume both name each other.
bool IsFullyBound(const Json& claim) {
  return !claim.At("spec").At("volumeName").text().empty() &&
         !AnnotationOf(claim, "pv.kubernetes.io/bind-completed").is_null();
}

Json ClaimRefPatch(const Json& volume, const Json& claim) {
  Json patch = PatchOf(volume);
  // Tells the volume controller that it may undo this. A claimRef that a user wrote stays the user's.
  if (volume.At("spec").At("claimRef").is_null()) {
    patch["metadata"]["annotations"]["pv.kubernetes.io/bound-by-controller"] = "yes";
  }
  Json& reference = patch["spec"]["claimRef"];
  reference["apiVersion"] = "v1";
  reference["kind"] = "PersistentVolumeClaim";
  for (const char* field : {"namespace", "name", "uid", "resourceVersion"}) {
    reference[field] = claim.At("metadata").At(field);
  }
  return patch;
}

bool MayServe(const Json& reference, const Json& claim) {
  const auto same = [&](const char* key) { return reference.At(key).text() == claim.At("metadata").At(key).text(); };
  return reference.is_null() || (same("namespace") && same("name") && (reference.At("uid").is_null() || same("uid")));
}

Json BindingOf(const Effect& effect) {
  Json binding;
  binding["apiVersion"] = "v1";
  binding["kind"] = "Binding";
  binding["metadata"]["name"] = effect.pod.name;
  binding["metadata"]["uid"] = effect.uid;
  binding["target"]["kind"] = "Node";
  binding["target"]["name"] = effect.node;
  return binding;
}

Json DisruptionPatch(const Effect& effect) {
  Json condition;
  condition["type"] = "DisruptionTarget";
  condition["status"] = "True";
  condition["reason"] = "PreemptionByScheduler";
  condition["message"] = effect.reason == EvictReason::kPreempted
                             ? "berth: preempting to accommodate a higher priority pod"
                             : Cat("berth: ", NameOf(effect.reason));
  condition["lastTransitionTime"] = schema::FormatTimestamp(absl::ToUnixSeconds(absl::Now()));
  Json patch;
  // A UID cannot change, so this fails on another pod of the same name.
  patch["metadata"]["uid"] = effect.uid;
  patch["status"]["conditions"].Append(std::move(condition));
  return patch;
}

}  // namespace

Errand::Errand(const Context& context, const DeviceClaims& claims, Effect effect, Binder* binder)
    : context_(context), claims_(claims), effect_(std::move(effect)), binder_(binder) {
  if (effect_.repeat || effect_.sent) doubtful_until_ = began_ + kRequestTimeout;
  for (const Effect::ResourceClaim& claim : effect_.resource_claims) {
    if (claims.IsAllocated({effect_.pod.namespace_name, claim.name})) allocated_before_.insert(claim.name);
  }
}

Progress Errand::Attempt(Client& client) {
  switch (effect_.type) {
    case EffectType::kBind:
      return Bind(client);
    case EffectType::kEvict:
      return Evict(client);
    case EffectType::kProvision:
      return Provision(client);
    case EffectType::kDeprovision:
    case EffectType::kResize:
      // Never asked for: the cluster's provisioners delete its volumes, and its kubelets resize its pods.
      break;
  }
  return {Progress::kRefused, "berth kube does not know this type of effect"};
}

Progress Errand::Bind(Client& client) {
  Progress volumes;
  for (const Effect::Volume& match : effect_.volumes) {
    Progress progress = BindVolume(client, match);
    if (progress.kind == Progress::kDone) continue;
    if (progress.kind != Progress::kWaiting) return progress;
    volumes = std::move(progress);
  }
  if (volumes.kind != Progress::kDone) return volumes;
  for (const Effect::ResourceClaim& claim : effect_.resource_claims) {
    Progress progress = claims_.Reserve(client, effect_, claim, allocated_before_.contains(claim.name));
    // An earlier Binding may have landed, or may yet.
    if (progress.kind == Progress::kRefused) return ExplainRejection(client, progress.reason);
    if (progress.kind != Progress::kDone) return progress;
  }
  if (binder_ != nullptr) return BindThroughExtender(client);

  const Response response = client.Write("POST", CorePath("pods", effect_.pod) + "/binding", BindingOf(effect_));
  if (response.ok()) return {};
  return response.rejected() ? ExplainRejection(client, "Binding rejected: " + response.Describe())
                             : FromFailure(response, true);
}

// An extender's bind may do more than bind, and need not be safe to repeat. So it is asked once, and then the pod
// tells.
Progress Errand::BindThroughExtender(Client& client) {
  if (extenders_answer_.empty()) {
    if (!client.Admit()) return {Progress::kFailed, "called off"};
    std::string reason;
    const Outcome outcome = binder_->Bind(effect_, reason);
    if (outcome == Outcome::kDone) return {};
    extenders_answer_ = "extender: " + reason;
    if (outcome == Outcome::kSent) {
      doubtful_until_ = Clock::now() + kRequestTimeout;
      return {Progress::kInDoubt, extenders_answer_};
    }
  }
  return ExplainRejection(client, extenders_answer_);
}

// A Binding is also rejected when an earlier attempt of ours has landed. So read the pod, and settle by what it shows.
Progress Errand::ExplainRejection(Client& client, const std::string& rejection) {
  const bool in_doubt = Clock::now() < doubtful_until_;
  const Response response = client.Get(CorePath("pods", effect_.pod));
  if (response.code == 404) return {Progress::kOvertaken};
  if (!response.ok()) return {Progress::kFailed, response.Describe()};
  const Json pod = response.json();
  if (pod.At("metadata").At("uid").text() != effect_.uid) return {Progress::kOvertaken};
  const std::string& node = pod.At("spec").At("nodeName").text();
  if (!node.empty()) return {node == effect_.node ? Progress::kDone : Progress::kOvertaken};
  return {in_doubt ? Progress::kFailed : Progress::kRefused, rejection};
}

Progress Errand::BindVolume(Client& client, const Effect::Volume& match) {
  const Response claim_read = client.Get(
      CorePath("persistentvolumeclaims", {.namespace_name = effect_.pod.namespace_name, .name = match.claim}));
  if (!claim_read.ok()) return FromFailure(claim_read, false);
  const Json claim = claim_read.json();
  if (const std::string& name = claim.At("spec").At("volumeName").text(); !name.empty() && name != match.volume) {
    return {Progress::kRefused, Cat("claim ", match.claim, " has been bound to another volume, ", name)};
  }
  if (IsFullyBound(claim)) return {};

  const std::string path = CorePath("persistentvolumes", {.name = match.volume});
  const Response volume_read = client.Get(path);
  if (!volume_read.ok()) return FromFailure(volume_read, false);
  const Json volume = volume_read.json();
  const Json& reference = volume.At("spec").At("claimRef");
  if (!MayServe(reference, claim)) {
    return {Progress::kRefused, Cat("volume ", match.volume, " has been taken by another claim")};
  }
  if (reference.At("uid").is_null()) {
    const Response written = client.Write("PATCH", path, ClaimRefPatch(volume, claim));
    if (!written.ok() && written.code != 409) return FromFailure(written, true);
  }
  return AwaitClaim(match.claim);
}

Progress Errand::Evict(Client& client) {
  const std::string path = CorePath("pods", effect_.pod);
  const Response marked = client.Write("PATCH", path + "/status", DisruptionPatch(effect_));
  // These three can mean that the pod is gone or replaced, which the deletion will tell apart.
  if (!marked.ok() && marked.code != 404 && marked.code != 409 && marked.code != 422) return FromFailure(marked, false);

  Json options;
  options["apiVersion"] = "v1";
  options["kind"] = "DeleteOptions";
  options["preconditions"]["uid"] = effect_.uid;
  const Response deleted = client.Write("DELETE", path, options);
  if (deleted.ok()) return {Progress::kDeleted};
  if (deleted.code == 404 || deleted.code == 409) return {Progress::kOvertaken};
  return FromFailure(deleted, true);
}

Progress Errand::Provision(Client& client) {
  const std::string path = CorePath("persistentvolumeclaims", effect_.claim);
  const Response read = client.Get(path);
  if (!read.ok()) return FromFailure(read, false);
  const Json claim = read.json();
  if (const std::string& volume = claim.At("spec").At("volumeName").text(); !volume.empty()) {
    // Settle only once the watch has brought the bound claim and its volume into the store. Otherwise the pod's next
    // attempt would find its claim still unbound.
    const absl::StatusOr<Object> stored = context_.scheduler.Get(effect_.claim);
    const bool seen = stored.ok() && IsFullyBound(Json::Parse(stored->json).value_or(Json())) &&
                      context_.scheduler.Get({.kind = "PersistentVolume", .name = volume}).ok();
    return seen ? Progress{} : AwaitClaim(effect_.claim.name);
  }

  const std::string& node = AnnotationOf(claim, kSelectedNode).text();
  if (node.empty() && !selected_node_) {
    Json patch = PatchOf(claim);
    patch["metadata"]["annotations"][kSelectedNode] = effect_.node;
    const Response written = client.Write("PATCH", path, patch);
    if (!written.ok() && written.code != 409) return FromFailure(written, true);
    selected_node_ = written.ok();
  } else if (node == effect_.node) {
    selected_node_ = true;
  } else {
    // A provisioner removes the annotation to ask for another node.
    return {Progress::kRefused, Cat("provisioning failed for PVC \"", effect_.claim.name, "\"")};
  }
  return AwaitClaim(effect_.claim.name);
}

Progress Errand::AwaitClaim(const std::string& claim) const {
  if (Clock::now() - began_ < context_.settings.bind_timeout) return {Progress::kWaiting};
  return {Progress::kRefused, Cat("timed out waiting for claim ", claim, " to be bound")};
}

Progress Errand::FromFailure(const Response& response, bool wrote) {
  if (wrote && response.in_doubt()) {
    doubtful_until_ = Clock::now() + kRequestTimeout;
    return {Progress::kInDoubt, response.Describe()};
  }
  const bool final = response.rejected() && Clock::now() >= doubtful_until_;
  return {final ? Progress::kRefused : Progress::kFailed, response.Describe()};
}

}  // namespace berth::kube
