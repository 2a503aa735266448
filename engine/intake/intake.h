// Objects coming in and changing: what an API server would do, and what that means for decisions made.
#pragma once

#include <set>
#include <string>

#include "berth/scheduler.h"
#include "engine/intake/admission.h"
#include "engine/intake/applied_sets.h"
#include "engine/intake/deletion.h"

namespace berth::intake {

class Intake {
 public:
  enum class Applied { kCreated, kUpdated, kUnchanged };

  // A visitor writes to another host's store, and so cannot know that a pod has stopped.
  Intake(state::Journal& journal, lifecycle::Lifecycle& lifecycle, bool visiting);

  Admission& admission() { return admission_; }
  const Admission& admission() const { return admission_; }
  Deletion& deletion() { return deletion_; }
  AppliedSets& sets() { return sets_; }

  void BeginBatch(const BatchContents& batch) { from_visitor_ = batch.from_visitor; }
  // The same name with a new UID replaces the object, as soon as that has gone.
  Applied Apply(schema::Manifest manifest);
  // Returns whether it is gone.
  bool Delete(const BatchContents::Delete& erase);
  // Admits again the pods that wait for a class, whose PodGroup gives them another priority, or whose workload
  // declares another gang. Returns the warnings.
  std::vector<std::string> EndBatch();

  absl::Status SetPhase(const Pod& pod, PodPhase phase, std::string_view message, const PodHealth* health);
  // In both, `by` has been filled in.
  absl::Status Cordon(std::string_view name, bool unschedulable, std::string_view by);
  absl::Status Taint(const BatchContents::Taint& change);

  // The pod, which is bound, has certainly stopped. It is pending again, under the same UID.
  void Requeue(const Pod& pod, std::string_view why);
  // With None, the pod counts by its spec again, and its status no longer speaks of a resize.
  void SetResize(const Pod& pod, fb::Resize resize);

  // The record that the pod would get, less the UID and place in the queue of a new one. May gut `object`.
  // With `pinned`, spec.nodeName is where the pod must go, and not where it is.
  cluster::PodRecord Admit(fb::ObjectT& object, const Pod* old = nullptr, bool pinned = false);

  // Derives a stored object's record again from its manifest, and keeps what berth has decided about it. Returns
  // whether the record changed.
  absl::StatusOr<bool> Reread(std::string_view key, std::string_view json);

 private:
  Applied ApplyPod(schema::Manifest& manifest);
  Applied ApplyOther(schema::Manifest& manifest);
  // The stored manifest; null if it cannot be read.
  schema::Json StoredJson(std::string_view key) const;
  void KeepStatus(schema::Manifest& manifest);
  void KeepOmitted(const StoredObject* old, bool names_uid, fb::ObjectT& object);
  void FollowUpdate(const Pod& pod);
  void AdmitShape(const fb::ObjectMetaT& metadata, fb::PodSpecT& spec, const Pod* old, cluster::PodRecord& record);
  void ReadmitPod(const Pod& pod);
  void KeepTroubles(const StoredObject* old, uint64_t digest, fb::NodeT& node) const;
  std::string NextUid();

  const state::State& state_;
  state::Journal& journal_;
  lifecycle::Lifecycle& lifecycle_;
  const bool visiting_;
  Admission admission_;
  Deletion deletion_;
  AppliedSets sets_{journal_, admission_, deletion_};
  flatbuffers::FlatBufferBuilder builder_;

  // Of the batch under way.
  std::vector<std::string> warnings_;
  std::set<ObjectRef> terminating_;
  bool from_visitor_ = false;
  bool class_applied_ = false;
  std::set<std::string> groups_reprioritised_;
  // By UID.
  std::set<std::string> workloads_regrouped_;
};

// InvalidArgument if the report does not suit the pod's containers.
absl::Status CheckHealth(const Pod& pod, const PodHealth& health);

// Refuses what an API server would in an update of a pod that has a node.
absl::Status CheckPodUpdates(const state::State& state, Intake& intake, const Proposal& proposal);

}  // namespace berth::intake
