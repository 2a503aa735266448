#include "engine/edits/draft.h"

#include <absl/strings/escaping.h>

#include "engine/controllers/workloads/rollout.h"
#include "schema/base/limits.h"
#include "schema/base/spelling.h"
#include "schema/base/status_macros.h"
#include "schema/manifest/names.h"

namespace berth::edits {
namespace {

using schema::Json;

// Each is looked up among its neighbours, under the scheduler's lock.
constexpr size_t kMaxPatchFields = 10'000;

size_t CountFields(const Json& patch) {
  size_t count = patch.members().size();
  for (const auto& [key, value] : patch.members()) count += CountFields(value);
  return count;
}

// RFC 7386.
void MergeInto(Json& target, const Json& patch) {
  if (patch.type() != Json::Type::kObject) {
    target = patch;
    return;
  }
  if (target.type() != Json::Type::kObject) target = Json::Object();
  for (const auto& [key, value] : patch.members()) value.is_null() ? target.Erase(key) : MergeInto(target[key], value);
}

// An API server does so on every write. Left in `stringData`, an old value would win over a patch of `data`.
void FoldStringData(Json& secret) {
  const Json texts = secret.At("stringData");
  secret.Erase("stringData");
  for (const auto& [key, text] : texts.members()) secret["data"][key] = absl::Base64Escape(text.text());
}

}  // namespace

absl::StatusOr<Json> ParsePatch(std::string_view text) {
  if (text.size() > schema::kMaxObjectBytes)
    return absl::InvalidArgumentError(
        Cat("the patch is larger than the limit of ", schema::kMaxObjectBytes >> 20, " MiB"));
  absl::StatusOr<Json> patch = Json::Parse(text);
  if (!patch.ok()) return absl::InvalidArgumentError(Cat("the patch cannot be read: ", patch.status().message()));
  if (patch->type() != Json::Type::kObject)
    return absl::InvalidArgumentError(R"(a merge patch is a mapping, such as {"spec": {"replicas": 3}})");
  if (CountFields(*patch) > kMaxPatchFields)
    return absl::InvalidArgumentError(Cat("the patch has more fields than the limit of ", kMaxPatchFields));
  return patch;
}

absl::StatusOr<Draft> Draft::Of(const state::State& state, const ObjectRef& ref, const schema::Manifest* given) {
  Draft draft(state, ref, given == nullptr);
  if (given != nullptr) {
    draft.original_ = given->json;
  } else {
    BERTH_ASSIGN_OR_RETURN(draft.original_, state.cluster().manifests().Read(ManifestKeyOf(ref)));
  }
  BERTH_ASSIGN_OR_RETURN(draft.json_, Json::Parse(draft.original_));
  return draft;
}

absl::Status Draft::Merge(const Json& patch) {
  const std::string uid(stored_ ? *state_->UidOf(ref_.kind, ref_.namespace_name, ref_.name)
                                : json_.At("metadata").At("uid").text());
  using Fixed = std::tuple<const Json&, std::string_view, std::string_view>;
  const Json& metadata = patch.At("metadata");
  for (const auto& [holder, field, value] :
       {Fixed(patch, "apiVersion", json_.At("apiVersion").text()), Fixed(patch, "kind", json_.At("kind").text()),
        Fixed(metadata, "name", ref_.name), Fixed(metadata, "namespace", ref_.namespace_name),
        Fixed(metadata, "uid", uid)}) {
    if (std::ranges::count(holder.members(), field, &Json::Member::first) > 0 && holder.At(field).text() != value)
      return absl::InvalidArgumentError(Cat(Describe(ref_), ": a patch cannot change its ", field));
  }
  for (const auto& [part, fields] : patch.members()) {
    if (part == "spec" && fields.is_null()) patched_.insert("spec.taints");
    for (const auto& [field, value] : fields.members()) patched_.insert(Cat(part, ".", field));
  }
  // berth binds a volume in its record alone, and the patch means the reference that Get shows.
  if (stored_ && ref_.kind == "PersistentVolume" && !patch.At("spec").At("claimRef").is_null()) {
    if (const auto* claim = state_->FindObject(ManifestKeyOf(ref_))->body<fb::PersistentVolume>().claim_ref()) {
      json_["spec"]["claimRef"] = Json::Object(
          {{"namespace", View(claim->namespace_name())}, {"name", View(claim->name())}, {"uid", View(claim->uid())}});
    }
  }
  if (ref_.kind == "Secret") FoldStringData(json_);
  MergeInto(json_, patch);
  return absl::OkStatus();
}

absl::Status Draft::Edit(const BatchContents::Label& label) {
  const std::string_view noun = label.annotation ? "annotation" : "label";
  const auto invalid = [&](std::string_view part, std::string_view text, const schema::NameForm& form) {
    return absl::InvalidArgumentError(
        Cat("the ", noun, "'s ", part, " ", schema::Quote(text), " is not ", form.description));
  };
  const std::string field = Cat(noun, "s");
  const Json& present = json_.At("metadata").At(field).At(label.key);
  if (!label.value) {
    if (!present.is_null()) json_["metadata"][field].Erase(label.key);
    return absl::OkStatus();
  }
  if (!label.annotation) {
    if (!schema::kLabelKey.accepts(label.key)) return invalid("key", label.key, schema::kLabelKey);
    if (!label.value->empty() && !schema::kLabelValue.accepts(*label.value))
      return invalid("value", *label.value, schema::kLabelValue);
  }
  // The old value is not quoted, since an annotation of a Secret may hold all of its data.
  if (!label.options.overwrite && !present.is_null() && present.text() != *label.value) {
    return absl::AbortedError(
        Cat(Describe(ref_), " has the ", noun, " ", label.key, " already, with another value; use --overwrite"));
  }
  json_["metadata"][field][label.key] = *label.value;
  return absl::OkStatus();
}

absl::Status Draft::Edit(const BatchContents::Rollout& rollout) {
  using enum BatchContents::Rollout::Verb;
  workloads::Edit edit = workloads::Restart{};
  if (rollout.verb == kScale) edit = workloads::Scale{rollout.number};
  if (rollout.verb == kPause || rollout.verb == kResume) edit = workloads::Pause{rollout.verb == kPause};
  if (rollout.verb == kUndo) edit = workloads::Undo{rollout.number};
  if (rollout.verb == kUndo && !state_->UidOf(ref_.kind, ref_.namespace_name, ref_.name))
    return absl::NotFoundError(Cat(Describe(ref_), " is new, and has no earlier revision"));
  return workloads::EditManifest(*state_, ref_, edit, json_);
}

absl::StatusOr<schema::Manifest> Draft::Read(Json json, bool leniently) const {
  // It may have been generated.
  json["metadata"]["name"] = ref_.name;
  return schema::ReadManifest(json, {.source = "after the change",
                                     .default_namespace = ref_.namespace_name,
                                     .keep_secrets = true,
                                     .stored = leniently});
}

absl::StatusOr<std::optional<schema::Manifest>> Draft::Finish() {
  const bool aims_at_record = patched_.contains("spec.taints") || patched_.contains("spec.claimRef");
  if (!aims_at_record && json_.ToJson() == original_) return std::nullopt;
  absl::StatusOr<schema::Manifest> manifest = Read(json_, false);
  // An object that was let in under laxer rules can still be edited under them.
  if (!manifest.ok() && !Read(Json::Parse(original_).value_or(Json()), false).ok()) manifest = Read(json_, true);
  BERTH_RETURN_IF_ERROR(manifest.status());
  if (stored_) KeepLaterNews(*manifest->object);
  return std::optional(*std::move(manifest));
}

// A stored manifest is older than what calls and controllers have written into the record since. Applying it again
// must not bring back its word on a field that the edit has not touched.
void Draft::KeepLaterNews(fb::ObjectT& object) const {
  if (fb::PodT* pod = object.body.AsPod()) return KeepReports(*pod);
  const std::unique_ptr<fb::ObjectT> old((*state_->FindObject(ManifestKeyOf(ref_)))->UnPack());
  if (old->body.type != object.body.type) return;
  if (fb::NodeT* node = object.body.AsNode()) {
    node->unschedulable = old->body.AsNode()->unschedulable;
    if (!patched_.contains("spec.taints")) node->taints = std::move(old->body.AsNode()->taints);
  } else if (fb::PersistentVolumeT* volume = object.body.AsPersistentVolume()) {
    if (!patched_.contains("status.phase")) volume->phase = old->body.AsPersistentVolume()->phase;
    if (!patched_.contains("spec.claimRef")) {
      volume->claim_ref = std::move(old->body.AsPersistentVolume()->claim_ref);
      return;
    }
    // To the intake, a reference that is left out is kept, and an empty one is removed. The UID says that this is an
    // edit, and not the first manifest delivered again.
    if (volume->claim_ref == nullptr) volume->claim_ref = std::make_unique<fb::ClaimReferenceT>();
    object.metadata->uid = old->metadata->uid;
  } else if (fb::PersistentVolumeClaimT* claim = object.body.AsPersistentVolumeClaim()) {
    if (!patched_.contains("status.phase")) claim->phase = old->body.AsPersistentVolumeClaim()->phase;
  } else if (fb::PodDisruptionBudgetT* budget = object.body.AsPodDisruptionBudget()) {
    if (patched_.contains("status.disruptionsAllowed")) return;
    budget->disruptions_allowed = old->body.AsPodDisruptionBudget()->disruptions_allowed;
    budget->disrupted_pods = std::move(old->body.AsPodDisruptionBudget()->disrupted_pods);
  }
}

// The intake keeps a pod's phase and health unless an update gives a phase or a Ready condition.
void Draft::KeepReports(fb::PodT& pod) const {
  const cluster::Pod& old = *state_->cluster().FindPod(Cat(ref_.namespace_name, "/", ref_.name));
  const bool gives_phase = patched_.contains("status.phase");
  if (!gives_phase) pod.phase = fb::PodPhase::Unset;
  if (!patched_.contains("status.conditions")) {
    pod.unready = gives_phase && old.unready;
    pod.ready = gives_phase && !old.unready;
  }
  if (!patched_.contains("status.containerStatuses") && old.trouble) {
    if (pod.trouble == nullptr) pod.trouble = std::make_unique<fb::PodTroubleT>();
    const std::unique_ptr<fb::PodTroubleT> reported(old.trouble->UnPack());
    pod.trouble->containers = std::move(reported->containers);
  }
  if (!patched_.contains("status.startTime")) pod.start_time.reset();
  if (!patched_.contains("status.nominatedNodeName"))
    pod.nominated_node_name = old.nominated != nullptr ? old.nominated->name.text() : "";
}

}  // namespace berth::edits
