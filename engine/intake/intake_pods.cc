// The part of the intake that is about pods.
#include "engine/intake/defaults.h"
#include "engine/intake/happenings.h"
#include "engine/intake/intake.h"
#include "engine/intake/resizing.h"
#include "schema/base/status_macros.h"

namespace berth::intake {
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

// As much of a pod's metadata as its shape has.
fb::ObjectMetaT MetadataOf(const fb::PodShape& shape) {
  fb::ObjectMetaT metadata;
  metadata.namespace_name = View(shape.namespace_name());
  metadata.labels = UnpackLabels(shape.labels());
  metadata.annotations = UnpackLabels(shape.annotations());
  if (shape.owner() != nullptr) metadata.owner_references.emplace_back(shape.owner()->UnPack());
  return metadata;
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

bool IsInSameGroup(const fb::PodSpec& admitted, const fb::PodSpecT& spec) {
  return admitted.group() != nullptr && spec.group != nullptr && admitted.group()->dialect() == spec.group->dialect &&
         View(admitted.group()->path()) == spec.group->path;
}

// The claim that was made for a pod stays its own, whatever the status of an update says or leaves out.
void KeepGeneratedClaims(const Pod& old, bool makes_claims, fb::PodSpecT& spec) {
  for (const auto& claim : spec.device_claims) {
    for (const fb::PodClaim* before : Each(old.shape->spec().device_claims())) {
      const bool same = View(before->name()) == claim->name && View(before->template_name()) == claim->template_name;
      if (same && (makes_claims || before->generated_name() != nullptr))
        claim->generated_name = View(before->generated_name());
    }
  }
}

absl::StatusOr<cluster::Trouble> TroubleOf(const Pod& pod, const PodHealth& health) {
  fb::PodTroubleT trouble;
  std::set<std::string_view> unreported;
  for (const auto* list : {pod.shape->spec().init_containers(), pod.shape->spec().containers()}) {
    for (const fb::Container* container : Each(list)) unreported.insert(View(container->name()));
  }
  for (const PodHealth::Container& container : health.containers) {
    if (unreported.erase(container.name) == 0) {
      return absl::InvalidArgumentError(
          Cat("Pod ", pod.key, " has no container \"", container.name, "\", or the report names it twice"));
    }
    if (container.restarts < 0) return absl::InvalidArgumentError("a container's restarts must not be negative");
    if (container.restarts == 0 && !container.exit_code) continue;
    fb::ContainerStatusT& status = *trouble.containers.emplace_back(std::make_unique<fb::ContainerStatusT>());
    status.name = container.name;
    status.restarts = container.restarts;
    status.exit_code = container.exit_code;
    if (!container.exit_code) status.last_exit_code = container.last_exit_code;
    status.reason = Abridged(container.reason);
  }
  return cluster::Trouble(&trouble);
}

}  // namespace

absl::Status CheckHealth(const Pod& pod, const PodHealth& health) { return TroubleOf(pod, health).status(); }

// Admission happens once: for as long as an update names the same classes, one that has changed or gone since makes no
// difference.
void Intake::AdmitShape(const fb::ObjectMetaT& metadata, fb::PodSpecT& spec, const Pod* old,
                        cluster::PodRecord& record) {
  const cluster::Catalog& catalog = state_.catalog();
  JoinGangOfOwner(catalog, metadata, spec);
  const fb::PodSpec* admitted = old != nullptr && !old->missing_class ? &old->shape->spec() : nullptr;
  const bool same_class = admitted != nullptr && spec.priority_class_name == View(admitted->priority_class_name());
  const bool inherited =
      same_class && IsInSameGroup(*admitted, spec) && InheritsPriority(catalog, metadata.namespace_name, spec);
  if (inherited || (same_class && spec.priority.value_or(old->priority()) == old->priority())) {
    spec.priority = admitted->priority();
    if (inherited || spec.preemption_policy == fb::PreemptionPolicy::Unset)
      spec.preemption_policy = admitted->preemption_policy();
  }
  std::string missing = inherited ? "" : InheritFromGroup(catalog, metadata.namespace_name, spec);
  if (missing.empty() && !state_.behind_api_server()) {
    missing = ResolvePriority(catalog, spec);
    if (admitted != nullptr && !spec.runtime_class_name.empty() &&
        spec.runtime_class_name == View(admitted->runtime_class_name())) {
      const absl::StatusOr<schema::Manifest> before = schema::ReadManifest(
          StoredJson(Cat("Pod/", old->key)), {.default_namespace = metadata.namespace_name, .stored = true});
      const fb::PodT* given = before.ok() ? before->object->body.AsPod() : nullptr;
      const fb::PodSpecT nothing;
      KeepRuntimeClass(*admitted, given != nullptr ? *given->spec : nothing, spec);
    } else if (std::string runtime_class = ResolveRuntimeClass(catalog, spec); missing.empty()) {
      missing = std::move(runtime_class);
    }
  }
  if (old != nullptr && old->may_be_running() && state_.settings().resizes && !state_.believes_input())
    PlanResize(old->shape->spec(), spec);
  if (old != nullptr) KeepGeneratedClaims(*old, state_.devices().makes_claims(), spec);
  record.missing_class = state_.cluster().symbols().InternOptional(missing);
  record.shape = MakeShape(state_.cluster(), builder_, metadata, spec);
}

cluster::PodRecord Intake::Admit(fb::ObjectT& object, const Pod* old, bool pinned) {
  const fb::ObjectMetaT& metadata = *object.metadata;
  fb::PodT& pod = *object.body.AsPod();
  fb::PodSpecT& spec = *pod.spec;
  if (old != nullptr && old->digest == object.digest) return *old;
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
    record.reported = false;
    record.message = state_.cluster().symbols().InternOptional(Abridged(pod.message));
  }
  if (old == nullptr || pod.phase != fb::PodPhase::Unset || pod.unready || pod.ready) {
    record.health_reported = state_.settings().readiness_reports && !pod.ready && !pod.unready;
    record.unready = pod.unready || record.health_reported;
    // Only berth's Job controller and its order of scaling down read this.
    if (state_.settings().workload_controllers && (old == nullptr || !old->finished()))
      record.trouble = cluster::Trouble(pod.trouble.get());
  }
  if (!spec.node_name.empty() && !pinned)
    record.applied_node = state_.cluster().symbols().Intern(std::exchange(spec.node_name, {}));
  AdmitShape(metadata, spec, old, record);
  return record;
}

Intake::Applied Intake::ApplyPod(schema::Manifest& manifest) {
  fb::ObjectT& object = *manifest.object;
  const std::string key = Cat(object.metadata->namespace_name, "/", object.metadata->name);
  const Pod* old = state_.cluster().FindPod(key);
  cluster::PodRecord record = Admit(object, old);
  if (old == nullptr) {
    record.uid = object.metadata->uid.empty() ? NextUid() : object.metadata->uid;
    record.arrival = journal_.NextSequence();
  } else if (record == static_cast<const cluster::PodRecord&>(*old)) {
    return Applied::kUnchanged;
  }

  const bool was_unfinished = old != nullptr && !old->finished();
  const bool reshaped = old != nullptr && (old->shape != record.shape || old->missing_class != record.missing_class);
  const std::optional<Happening> news =
      old != nullptr && !state_.behind_api_server() ? WhatReportSays(*old, record) : std::nullopt;
  journal_.PutManifest(Cat("Pod/", key), manifest.json);
  journal_.PutPod(key, record);
  const Pod& pod = *state_.cluster().FindPod(key);
  if (old != nullptr) FollowUpdate(pod);
  if (news) journal_.AddHistory(pod, news->event, pod.assigned_node().text(), news->detail);
  if (was_unfinished && pod.finished()) lifecycle_.AfterFinishing(pod);
  if (reshaped) lifecycle_.Wake(pod);
  // It asked for other resources than the pod now wants.
  if (pod.shape->spec().resize() != fb::Resize::InProgress) journal_.DeleteEffect(state_.effects().ResizeOf(pod));

  // An API server echoes berth's own nominations, and late. So behind one, nominatedNodeName is taken only when the pod
  // is first seen, or is another scheduler's.
  const std::string& nominated = object.body.AsPod()->nominated_node_name;
  const bool heeded = old == nullptr || !state_.behind_api_server() || !pod.queue;
  if (!nominated.empty() && heeded && pod.pending() && !pod.deletion_time) {
    const cluster::Symbol node = state_.cluster().symbols().Intern(nominated);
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
void Intake::FollowUpdate(const Pod& pod) {
  if (pod.assumed != nullptr && pod.applied_node && pod.applied_node != pod.assumed->node) {
    lifecycle_.Release(pod, "released", Cat("the host bound it to ", pod.applied_node.text()));
  } else if (pod.assumed != nullptr && (pod.applied_node || pod.finished())) {
    lifecycle_.Confirm(pod);
  } else if (pod.assumed != nullptr && pod.bind_effect == 0 && pod.deletion_time) {
    lifecycle_.Release(pod, "released", "it is being deleted");
  }
  if (pod.bound_node && pod.applied_node && pod.bound_node != pod.applied_node) journal_.Delete(Family::kBindings, pod);
  if (pod.entry != nullptr && (pod.bound() || pod.finished())) journal_.Delete(Family::kQueue, pod);
  const state::OpenEffect* evict = state_.effects().Find(pod.evict_effect);
  if (evict != nullptr && evict->node != pod.assigned_node()) journal_.DeleteEffect(pod.evict_effect);
}

absl::Status Intake::SetPhase(const Pod& pod, PodPhase phase, std::string_view message, const PodHealth* health) {
  if (pod.finished()) return absl::OkStatus();
  if (!pod.may_be_running()) return absl::FailedPreconditionError(Cat("Pod ", pod.key, " has not been given a bind"));
  cluster::PodRecord record = pod;
  record.lost = false;
  if (health != nullptr) {
    BERTH_ASSIGN_OR_RETURN(record.trouble, TroubleOf(pod, *health));
    record.unready = !health->ready || phase != PodPhase::kRunning;
    record.health_reported = true;
  }
  // A host may repeat this for every pod on every pass.
  if (pod.bound() && phase == PodPhase::kRunning && pod.phase == fb::PodPhase::Running && message.empty() &&
      record == static_cast<const cluster::PodRecord&>(pod)) {
    return absl::OkStatus();
  }
  if (pod.bind_effect != 0) lifecycle_.Confirm(pod);
  record.phase = phase == PodPhase::kRunning     ? fb::PodPhase::Running
                 : phase == PodPhase::kSucceeded ? fb::PodPhase::Succeeded
                                                 : fb::PodPhase::Failed;
  record.start_time = record.start_time.value_or(state_.wall_seconds());
  record.message = state_.cluster().symbols().InternOptional(Abridged(message));
  record.reported = true;
  if (const std::optional<Happening> news = WhatReportSays(pod, record))
    journal_.AddHistory(pod, news->event, pod.assigned_node().text(), news->detail);
  if (record != static_cast<const cluster::PodRecord&>(pod)) journal_.PutPod(pod.key, record);
  if (pod.finished()) lifecycle_.AfterFinishing(pod);
  return absl::OkStatus();
}

void Intake::Requeue(const Pod& pod, std::string_view why) {
  const std::string node(pod.assigned_node().text());
  journal_.DeleteEffect(pod.evict_effect);
  SetResize(pod, fb::Resize::None);
  if (pod.bound_node) journal_.Delete(Family::kBindings, pod);
  // The digest stays, so the manifest that was last delivered is still no change.
  journal_.PutPod(pod.key, {.uid = pod.uid,
                            .shape = pod.shape,
                            .arrival = pod.arrival,
                            .digest = pod.digest,
                            .missing_class = pod.missing_class,
                            .creation_time = pod.creation_time,
                            .unready = state_.settings().readiness_reports,
                            .health_reported = state_.settings().readiness_reports});
  schema::Json manifest = StoredJson(Cat("Pod/", pod.key));
  manifest["spec"].Erase("nodeName");
  manifest.Erase("status");
  journal_.PutManifest(Cat("Pod/", pod.key), manifest.ToJson());
  journal_.AddHistory(pod, "requeued", node, why);
}

void Intake::SetResize(const Pod& pod, fb::Resize resize) {
  if (resize != fb::Resize::InProgress) journal_.DeleteEffect(state_.effects().ResizeOf(pod));
  if (pod.shape->spec().resize() == resize) return;
  const std::unique_ptr<fb::PodSpecT> spec(pod.shape->spec().UnPack());
  spec->resize = resize;
  if (resize == fb::Resize::None) {
    ForgetGrants(*spec);
    schema::Json manifest = StoredJson(Cat("Pod/", pod.key));
    if (EraseResize(manifest)) journal_.PutManifest(Cat("Pod/", pod.key), manifest.ToJson());
  }
  cluster::PodRecord record = pod;
  record.shape = MakeShape(state_.cluster(), builder_, MetadataOf(pod.shape->record()), *spec);
  journal_.PutPod(pod.key, record);
}

void Intake::ReadmitPod(const Pod& pod) {
  const fb::ObjectMetaT metadata = MetadataOf(pod.shape->record());
  const std::unique_ptr<fb::PodSpecT> spec(pod.shape->spec().UnPack());

  cluster::PodRecord record = pod;
  if (pod.missing_class) {
    AdmitShape(metadata, *spec, nullptr, record);
  } else {
    JoinGangOfOwner(state_.catalog(), metadata, *spec);
    const std::string missing = InheritFromGroup(state_.catalog(), metadata.namespace_name, *spec);
    record.missing_class = state_.cluster().symbols().InternOptional(missing);
    record.shape = MakeShape(state_.cluster(), builder_, metadata, *spec);
  }
  if (record == static_cast<const cluster::PodRecord&>(pod)) return;
  journal_.PutPod(pod.key, record);
  lifecycle_.Wake(pod);
}

std::vector<std::string> Intake::EndBatch() {
  from_visitor_ = false;
  cluster::Cluster::PodsByArrival pods;
  if (std::exchange(class_applied_, false)) {
    pods = state_.cluster().PodsWhere([](const Pod& pod) { return static_cast<bool>(pod.missing_class); });
  }
  for (const std::string& key : std::exchange(groups_reprioritised_, {})) {
    if (const cluster::Group* group = state_.cluster().FindGroup(key))
      pods.insert(group->members.begin(), group->members.end());
  }
  for (const std::string& uid : std::exchange(workloads_regrouped_, {})) {
    for (const Pod* pod : state_.cluster().PodsOwnedBy(uid)) pods.insert(pod);
  }
  for (const Pod* pod : pods) ReadmitPod(*pod);
  terminating_.clear();
  std::ranges::move(deletion_.TakeWarnings(), std::back_inserter(warnings_));
  return std::exchange(warnings_, {});
}

}  // namespace berth::intake
