// Answers questions about the state, in the types that hosts see. It changes nothing.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "engine/controllers/gangs/gang_controller.h"
#include "engine/controllers/queues/queue_controller.h"
#include "engine/report/render.h"

namespace berth::report {

using cluster::Pod;

class Reporter {
 public:
  struct Parts {
    const state::State& state;
    const lifecycle::Lifecycle& lifecycle;
    intake::Intake& intake;
    preemption::Preemptor& preemptor;
    const controllers::Controllers& controllers;
    controllers::GangController& gangs;
    const queues::QueueController& queues;
    // This is a visitor that lacks some of the plugins or extenders with which the store's host decides.
    bool lacks_plugins;
  };

  explicit Reporter(const Parts& parts);

  absl::StatusOr<PodStatus> StatusOfPod(const ObjectRef& ref) const;
  // `selector` is the query's.
  std::vector<PodStatus> StatusOfPods(const Query& query, const fb::LabelSelectorT& selector) const;
  absl::StatusOr<RunnablePod> Resolve(const ObjectRef& ref, std::string_view uid, const ResolveOptions& options) const;
  absl::StatusOr<std::vector<Revision>> RevisionsOf(const ObjectRef& workload) const;
  absl::StatusOr<RolloutStatus> StatusOfRollout(const ObjectRef& workload) const;
  std::vector<NodeUsage> UsageOfNodes() const;
  std::vector<DeviceStatus> StatusOfDevices() const;
  std::vector<GroupStatus> StatusOfGroups() const;
  std::vector<QueueStatus> StatusOfQueues() const { return parts_.queues.StatusOfQueues(); }
  std::vector<Effect> OpenEffects() const;
  // Fills in those that are not counters.
  void FillGauges(Metrics& metrics) const;
  // What it knows of StoreInfo.
  StoreInfo Info() const;
  const state::Header& header() const { return state_.header(); }

  // What Render needs besides the stored records, for one object or for all that a query may find.
  absl::StatusOr<Listing> ListingOf(const ObjectRef& ref) const;
  Listing ListingOf(const Query& query) const;

  absl::StatusOr<Explanation> Explain(const ObjectRef& ref, const ExplainOptions& options) const;
  // For a pod or workload that is not stored. Tries one pod, alone.
  Explanation Explain(schema::Manifest manifest, const ExplainOptions& options) const;
  // For one that is. Of a workload's pods, only those count that arrived after `sequence`; nothing if there is none.
  std::optional<Explanation> ExplainPodOf(const ObjectRef& stored, uint64_t sequence,
                                          const ExplainOptions& options) const;

  // The `sequence` for ExplainPodOf once `manifest` has been applied: it leaves out the pods of another template.
  uint64_t SequenceBefore(const schema::Manifest& manifest) const;

  // What is wrong between records, or between them and what is counted in memory, each as a sentence.
  std::vector<std::string> BrokenInvariants() const;
  // Of every object and pod, in order.
  std::vector<std::string> ManifestKeys() const;

 private:
  PodStatus StatusOf(const Pod& pod) const;
  void AddDevices(const cluster::NodeInfo& node, NodeUsage& usage) const;
  void AddStatus(const StoredObject& object, Listing& listing) const;

  // messages.cc
  std::string MessageOf(const Pod& pod) const;
  std::string MessageApartFromQueues(const Pod& pod) const;
  std::optional<std::string> WhyNoNodeFits(const Pod& pod) const;

  // explain.cc
  Explanation Explain(const Pod& pod, const ExplainOptions& options) const;
  void ExplainAlone(const Pod& pod, const ExplainOptions& options, Explanation& explanation) const;

  const Parts parts_;
  const state::State& state_;
  // What MessageOf has worked out for shapes and for gangs while the state had this version. Nothing: it fits.
  mutable uint64_t messages_version_ = 0;
  mutable std::map<const cluster::Shape*, std::optional<std::string>> shape_messages_;
  mutable std::map<std::string, std::optional<std::string>> gang_messages_;
};

}  // namespace berth::report
