// The part of the intake that is about pods.
#include "engine/admission/admission.h"
#include "engine/core/intake.h"
#include "schema/json/json.h"

namespace berth::core {
namespace {

using LabelList = std::vector<std::unique_ptr<fb::LabelT>>;

flatbuffers::Offset<FlatLabels> PackLabels(flatbuffers::FlatBufferBuilder& builder, const LabelList& labels) {
  if (labels.empty()) return 0;
  std::vector<flatbuffers::Offset<fb::Label>> packed;
  packed.reserve(labels.size());
  for (const auto& label : labels) packed.push_back(fb::Label::Pack(builder, label.get()));
  return builder.CreateVector(packed);
}

LabelList UnpackLabels(const FlatLabels* labels) {
  LabelList unpacked;
  for (const fb::Label* label : Each(labels)) unpacked.emplace_back(label->UnPack());
  return unpacked;
}

cluster::ShapePtr MakeShape(cluster::Cluster& cluster, flatbuffers::FlatBufferBuilder& builder,
                            const fb::ObjectMetaT& metadata, const fb::PodSpecT& spec) {
  builder.Clear();
  const auto namespace_name = PutText(builder, metadata.namespace_name);
  const auto labels = PackLabels(builder, metadata.labels);
  const auto annotations = PackLabels(builder, metadata.annotations);
  flatbuffers::Offset<fb::OwnerReference> owner;
  for (const auto& reference : metadata.owner_references) {
    if (reference->controller) owner = fb::OwnerReference::Pack(builder, reference.get());
  }
  builder.Finish(
      fb::CreatePodShape(builder, namespace_name, labels, annotations, owner, fb::PodSpec::Pack(builder, &spec)));
  return cluster.ObtainShape(BytesOf(builder));
}

std::string SpecBytes(const cluster::Shape& shape) {
  flatbuffers::FlatBufferBuilder builder;
  builder.Finish(fb::PodSpec::Pack(builder, std::unique_ptr<fb::PodSpecT>(shape.spec().UnPack()).get()));
  return std::string(BytesOf(builder));
}

}  // namespace

void Intake::AdmitSpec(std::string_view namespace_name, fb::PodSpecT& spec, cluster::PodRecord& record) {
  std::string missing = admission::InheritFromGroup(state_.cluster.catalog(), namespace_name, spec);
  if (missing.empty() && state_.settings.admission) missing = admission::AdmitPod(state_.cluster.catalog(), spec);
  record.missing_class = state_.cluster.symbols().InternOptional(missing);
}

cluster::PodRecord Intake::Admit(fb::ObjectT& object, const Pod* old) {
  const fb::ObjectMetaT& metadata = *object.metadata;
  fb::PodT& pod = *object.body.AsPod();
  fb::PodSpecT& spec = *pod.spec;
  // What an update omits is kept.
  cluster::PodRecord record =
      old != nullptr ? cluster::PodRecord(*old) : cluster::PodRecord{.creation_time = state_.wall_seconds()};
  record.digest = object.digest;
  if (metadata.creation_timestamp != 0) record.creation_time = metadata.creation_timestamp;
  if (metadata.deletion_timestamp) record.deletion_time = metadata.deletion_timestamp;
  if (pod.start_time) record.start_time = pod.start_time;
  // A pod that has finished does not start again: its room may be another's by now.
  if (pod.phase != fb::PodPhase::Unset && (old == nullptr || !old->finished())) {
    record.phase = pod.phase;
    record.message = state_.cluster.symbols().InternOptional(Abridged(pod.message));
  }
  if (pod.phase != fb::PodPhase::Unset || pod.unready) record.unready = pod.unready;
  if (!spec.node_name.empty()) record.applied_node = state_.cluster.symbols().Intern(std::exchange(spec.node_name, {}));

  // Admission happens once: a class that has changed or gone since makes no difference.
  if (old != nullptr && old->digest == object.digest) return record;
  const fb::PodSpec* admitted = old != nullptr && !old->missing_class ? &old->shape->spec() : nullptr;
  if (admitted != nullptr && !spec.priority && spec.priority_class_name == View(admitted->priority_class_name())) {
    spec.priority = admitted->priority();
    if (spec.preemption_policy == fb::PreemptionPolicy::Unset) spec.preemption_policy = admitted->preemption_policy();
  }
  if (admitted != nullptr && spec.overhead.empty() && spec.runtime_class_name == View(admitted->runtime_class_name())) {
    for (const fb::Amount* amount : Each(admitted->overhead())) spec.overhead.emplace_back(amount->UnPack());
  }
  AdmitSpec(metadata.namespace_name, spec, record);
  record.shape = MakeShape(state_.cluster, builder_, metadata, spec);
  return record;
}

Intake::Applied Intake::ApplyPod(schema::Manifest& manifest) {
  fb::ObjectT& object = *manifest.object;
  const std::string key = Cat(object.metadata->namespace_name, "/", object.metadata->name);
  Pod* old = state_.cluster.FindPod(key);
  cluster::PodRecord record = Admit(object, old);
  if (old == nullptr) {
    record.uid = object.metadata->uid.empty() ? NextUid() : object.metadata->uid;
    record.arrival = ++state_.header.sequence;
  } else if (record == static_cast<const cluster::PodRecord&>(*old)) {
    return Applied::kUnchanged;
  }

  const bool reshaped = old != nullptr && (old->shape != record.shape || old->missing_class != record.missing_class);
  if (reshaped && state_.settings.admission && old->node != nullptr &&
      SpecBytes(*old->shape) != SpecBytes(*record.shape)) {
    warnings_.push_back(Cat("Pod ", key, " stays on ", old->node->name.text(),
                            ", whether or not its new spec fits there; to have it placed anew, delete it first"));
  }
  journal_.PutManifest(Cat("Pod/", key), manifest.json);
  journal_.PutPod(key, record);
  Pod& pod = *state_.cluster.FindPod(key);
  if (old != nullptr) FollowUpdate(pod);
  if (reshaped) lifecycle_.Wake(pod);
  if (old == nullptr && state_.settings.volume_controller && !pod.finished()) MakeEphemeralClaims(pod, manifest.json);

  // An API server echoes berth's own nominations, late; so from one, only a pod's first word counts.
  const std::string& nominated = object.body.AsPod()->nominated_node_name;
  const bool heeded = old == nullptr || state_.settings.admission || !pod.queue;
  if (!nominated.empty() && heeded && pod.pending() && !pod.deletion_time) {
    const Symbol node = state_.cluster.symbols().Intern(nominated);
    if (pod.nominated == nullptr || pod.nominated->name != node) {
      journal_.PutNomination(pod, node, fb::NominationCause::Preemption);
      lifecycle_.Wake(pod);
    }
  } else if (old != nullptr && !pod.queue) {
    journal_.ClearNomination(pod);
  }
  return old == nullptr ? Applied::kCreated : Applied::kUpdated;
}

// The host's word on where a pod is, or that it has run, settles what berth was waiting to hear.
void Intake::FollowUpdate(Pod& pod) {
  if (pod.assumed != nullptr && pod.applied_node && pod.applied_node != pod.assumed->node) {
    lifecycle_.Release(pod, "released", Cat("the host bound it to ", pod.applied_node.text()));
  } else if (pod.assumed != nullptr && (pod.applied_node || pod.finished())) {
    lifecycle_.Confirm(pod);
  } else if (pod.assumed != nullptr && pod.bind_effect == 0 && pod.deletion_time) {
    lifecycle_.Release(pod, "released", "it is being deleted");
  }
  if (pod.bound_node && pod.applied_node && pod.bound_node != pod.applied_node)
    journal_.Delete(Family::kBindings, pod.key);
  if (pod.entry != nullptr && (pod.bound() || pod.finished())) journal_.Delete(Family::kQueue, pod.key);
  const OpenEffect* evict = state_.effects.Find(pod.evict_effect);
  if (evict != nullptr && evict->node != pod.assigned_node()) journal_.DeleteEffect(pod.evict_effect);
}

void Intake::MakeEphemeralClaims(const Pod& pod, const std::string& json) {
  using schema::Json;
  const auto& volumes = Each(pod.shape->spec().volumes());
  if (std::none_of(volumes.begin(), volumes.end(), [](const fb::Volume* v) { return v->ephemeral() != nullptr; }))
    return;
  const Json manifest = Json::Parse(json).value_or(Json());
  for (const Json& volume : manifest.At("spec").At("volumes").items()) {
    const Json& claim_template = volume.At("ephemeral").At("volumeClaimTemplate");
    const std::string name = Cat(pod.name(), "-", volume.At("name").text());
    if (claim_template.is_null() || UidOf("PersistentVolumeClaim", pod.namespace_name(), name)) continue;
    Json claim = Json::Object({{"apiVersion", "v1"},
                               {"kind", "PersistentVolumeClaim"},
                               {"metadata", claim_template.At("metadata")},
                               {"spec", claim_template.At("spec")}});
    claim["metadata"]["name"] = name;
    claim["metadata"]["namespace"] = pod.namespace_name();
    claim["metadata"]["ownerReferences"].Append(Json::Object(
        {{"apiVersion", "v1"}, {"kind", "Pod"}, {"name", pod.name()}, {"uid", pod.uid}, {"controller", true}}));
    // If its name is too long, say, the pod waits for the claim, as it would in a cluster.
    absl::StatusOr<schema::ReadResult> read = schema::ReadManifests(claim.ToJson(), {});
    if (read.ok()) Apply(std::move(read->manifests.front()));
  }
}

void Intake::ReadmitPod(Pod& pod) {
  const fb::PodShape& shape = pod.shape->record();
  fb::ObjectMetaT metadata;
  metadata.namespace_name = pod.namespace_name();
  metadata.labels = UnpackLabels(shape.labels());
  metadata.annotations = UnpackLabels(shape.annotations());
  if (shape.owner() != nullptr) metadata.owner_references.emplace_back(shape.owner()->UnPack());
  const std::unique_ptr<fb::PodSpecT> spec(pod.shape->spec().UnPack());

  cluster::PodRecord record = pod;
  AdmitSpec(metadata.namespace_name, *spec, record);
  record.shape = MakeShape(state_.cluster, builder_, metadata, *spec);
  if (record == static_cast<const cluster::PodRecord&>(pod)) return;
  journal_.PutPod(pod.key, record);
  lifecycle_.Wake(pod);
}

void Intake::Readmit() {
  cluster::Cluster::PodsByArrival pods;
  if (std::exchange(class_applied_, false)) {
    state_.cluster.ForEachPod([&](Pod& pod) {
      if (pod.missing_class) pods.insert(&pod);
    });
  }
  for (const std::string& key : std::exchange(groups_applied_, {})) {
    const cluster::Group* group = state_.cluster.FindGroup(key);
    const StoredObject* object = group == nullptr ? nullptr : FindPodGroup(state_.cluster.catalog(), *group);
    if (object == nullptr) continue;
    const auto& spec = object->body<fb::PodGroup>();
    if (spec.priority() || spec.priority_class_name() != nullptr ||
        spec.preemption_policy() != fb::PreemptionPolicy::Unset) {
      pods.insert(group->members.begin(), group->members.end());
    }
  }
  for (Pod* pod : pods) ReadmitPod(*pod);
}

}  // namespace berth::core
