// Reading a stored object again, with a reader that knows more than the one that stored it.
#include "engine/intake/intake.h"
#include "engine/intake/node_marks.h"
#include "schema/base/status_macros.h"
#include "schema/kinds.h"

namespace berth::intake {
namespace {

// What the record knows and the manifest does not.
void KeepDecisions(const StoredObject& stored, fb::ObjectT& fresh) {
  const std::unique_ptr<fb::ObjectT> old(stored->UnPack());
  fresh.digest = old->digest;
  fresh.metadata->uid = old->metadata->uid;
  fresh.metadata->creation_timestamp = old->metadata->creation_timestamp;
  fresh.metadata->deletion_timestamp = old->metadata->deletion_timestamp;
  if (fresh.body.type != old->body.type) return;
  if (fb::NodeT* node = fresh.body.AsNode()) {
    node->slot = old->body.AsNode()->slot;
    node->cordoned = old->body.AsNode()->cordoned;
    node->cordoned_by = old->body.AsNode()->cordoned_by;
    // Untaint leaves the manifest as it is.
    std::erase_if(node->taints, [&](const auto& taint) {
      return std::ranges::none_of(old->body.AsNode()->taints, [&](const auto& kept) {
        return kept->key == taint->key && kept->effect == taint->effect;
      });
    });
    KeepHeldTaints(stored.body<fb::Node>(), *node);
    node->unschedulable = old->body.AsNode()->unschedulable;
    node->troubles = old->body.AsNode()->troubles;
    node->evicting = old->body.AsNode()->evicting;
  } else if (fb::PersistentVolumeT* volume = fresh.body.AsPersistentVolume()) {
    volume->claim_ref = std::move(old->body.AsPersistentVolume()->claim_ref);
    volume->phase = old->body.AsPersistentVolume()->phase;
  } else if (fb::PersistentVolumeClaimT* claim = fresh.body.AsPersistentVolumeClaim()) {
    claim->spec->volume_name = old->body.AsPersistentVolumeClaim()->spec->volume_name;
    claim->spec->storage_class_name = old->body.AsPersistentVolumeClaim()->spec->storage_class_name;
    claim->phase = old->body.AsPersistentVolumeClaim()->phase;
  } else if (fb::ResourceClaimT* devices = fresh.body.AsResourceClaim()) {
    devices->allocation = std::move(old->body.AsResourceClaim()->allocation);
    devices->reserved_for = std::move(old->body.AsResourceClaim()->reserved_for);
    devices->own = old->body.AsResourceClaim()->own;
  } else if (fb::PodDisruptionBudgetT* budget = fresh.body.AsPodDisruptionBudget()) {
    budget->disruptions_allowed = old->body.AsPodDisruptionBudget()->disruptions_allowed;
    budget->disrupted_pods = old->body.AsPodDisruptionBudget()->disrupted_pods;
  }
}

}  // namespace

absl::StatusOr<bool> Intake::Reread(std::string_view key, std::string_view json) {
  const ObjectRef ref = RefOfManifestKey(key);
  if (!state_.UidOf(ref.kind, ref.namespace_name, ref.name)) {
    return absl::NotFoundError(Cat("the manifest of ", Describe(ref), " has no object"));
  }
  BERTH_ASSIGN_OR_RETURN(const schema::Manifest manifest, ReadStored(ref, json));
  fb::ObjectT& fresh = *manifest.object;
  const schema::Kind* kind = schema::FindKind(ref.kind);
  if (kind != nullptr && kind->body != fresh.body.type) {
    // It is invalid, and stays inert. Reading it as new input gives the reason.
    BERTH_RETURN_IF_ERROR(schema::ReadManifest(schema::Json::Parse(json).value_or(schema::Json()),
                                               {.source = "store", .default_namespace = ref.namespace_name})
                              .status());
  }
  if (ref.kind != "Pod") {
    fb::NodeT* node = fresh.body.AsNode();
    if (node != nullptr && state_.settings().workload_controllers) KeepTroubles(nullptr, 0, *node);
    KeepDecisions(*state_.FindObject(key), fresh);
    if (fresh.metadata->namespace_name != ref.namespace_name) {
      // A queue that the first release gave a namespace. One that has been applied since then is newer.
      const bool newer = state_.UidOf(ref.kind, "", ref.name).has_value();
      deletion_.Remove(ref);
      if (newer) return true;
      journal_.PutManifest(schema::ManifestKey(ref.kind, "", ref.name), json);
    }
    const bool changed = journal_.PutObject(fresh);
    // Its pods may have been read before it, or by a release that let a pod's own class outrank its group's.
    cluster::Cluster::PodsByArrival pods;
    if (const fb::WorkloadT* workload = fresh.body.AsWorkload(); workload != nullptr && workload->gang != nullptr)
      pods = state_.cluster().PodsOwnedBy(fresh.metadata->uid);
    if (const fb::PodGroupT* spec = fresh.body.AsPodGroup()) {
      if (const auto* group =
              state_.cluster().FindGroup(cluster::GroupKey(spec->dialect, ref.namespace_name, ref.name))) {
        for (const Pod* pod : group->members) {
          if (spec->dialect == fb::Dialect::Kai || pod->shape->spec().priority_class_name() != nullptr)
            pods.insert(pod);
        }
      }
    }
    for (const Pod* pod : pods) ReadmitPod(*pod);
    return changed;
  }
  const Pod& pod = *state_.cluster().FindPod(SplitKey(key).second);
  fb::PodSpecT& spec = *fresh.body.AsPod()->spec;
  spec.node_name.clear();
  cluster::PodRecord record = pod;
  AdmitShape(*fresh.metadata, spec, &pod, record);
  if (record.shape == pod.shape) return false;
  journal_.PutPod(pod.key, record);
  return true;
}

}  // namespace berth::intake
