#include "engine/report/reporter.h"

#include "engine/controllers/devices/generated_claims.h"
#include "engine/controllers/workloads/rollout.h"
#include "engine/resolve/resolve.h"
#include "schema/base/status_macros.h"
#include "schema/kinds.h"
#include "schema/labels.h"

namespace berth::report {
namespace {

using cluster::NodeInfo;

PodState StateOf(const Pod& pod) {
  if (pod.finished()) return pod.phase == fb::PodPhase::Succeeded ? PodState::kSucceeded : PodState::kFailed;
  if (pod.assumed != nullptr) return pod.assumed->waits.empty() ? PodState::kAssumed : PodState::kWaitingAtPermit;
  if (pod.bound()) return pod.terminating() ? PodState::kTerminating : PodState::kBound;
  if (!pod.queue) return PodState::kGated;
  if (pod.queue == fb::QueueName::Active) return PodState::kActive;
  return pod.queue == fb::QueueName::Backoff ? PodState::kBackoff : PodState::kUnschedulable;
}

std::string_view ReasonOf(const Pod& pod) {
  if (!pod.queue) return Each(pod.shape->spec().scheduling_gates()).size() > 0 ? "SchedulingGated" : "Unschedulable";
  // A gang also serves a backoff after a failed fit.
  const bool failed = pod.entry->serves_backoff && pod.entry->queue == fb::QueueName::Backoff && pod.group == nullptr &&
                      pod.entry->attempts > 0 &&
                      (pod.nominated == nullptr || pod.nomination_cause != fb::NominationCause::Move);
  return failed ? "SchedulerError" : "Unschedulable";
}

// Whether its own record and its binding do not say how it stands.
bool NeedsStatus(const Pod& pod) {
  return !pod.finished() && (!pod.bound() || pod.evict_effect != 0 || cluster::IsLost(pod));
}

bool IsWhereAsked(const Pod& pod, const Query& query) {
  return (query.node.empty() || pod.assigned_node().text() == query.node) &&
         (query.namespace_name.empty() || pod.namespace_name() == query.namespace_name);
}

void CountContainers(const Pod& pod, PodStatus& status) {
  status.containers = static_cast<int>(Each(pod.shape->spec().containers()).size());
  for (const fb::Container* container : Each(pod.shape->spec().init_containers()))
    status.containers += container->restart_policy() == fb::RestartPolicy::Always ? 1 : 0;
  status.ready =
      pod.bound() && !pod.finished() && !pod.unready && pod.node != nullptr && !pod.node->down && !cluster::IsLost(pod);
  int64_t restarts = 0;
  for (const fb::ContainerStatus* container : Each(pod.trouble->containers())) restarts += container->restarts();
  status.restarts = static_cast<int>(std::min<int64_t>(restarts, INT32_MAX));
}

void AddClaimStatuses(const state::State& state, const Pod& pod, Listing& listing) {
  if (schema::Json status = controllers::ClaimStatusesOf(state, pod); !status.is_null())
    listing.statuses.emplace(Cat("Pod/", pod.key), std::move(status));
}

}  // namespace

Reporter::Reporter(const Parts& parts) : parts_(parts), state_(parts.state) {
  parts_.gangs.ExplainMembersBy([this](const Pod& pod) { return MessageOf(pod); });
}

PodStatus Reporter::StatusOf(const Pod& pod) const {
  PodStatus status{state::RefOf(pod), pod.uid, StateOf(pod), std::string(pod.assigned_node().text())};
  if (pod.nominated != nullptr) status.nominated_node = pod.nominated->name.text();
  status.priority = pod.priority();
  CountContainers(pod, status);
  if (const fb::Membership* membership = pod.shape->spec().group()) status.group = View(membership->path());
  if (pod.entry != nullptr) {
    status.attempts = static_cast<int>(std::min<uint32_t>(pod.entry->attempts, INT32_MAX));
    status.last_refusal = pod.entry->refusal;
    if (pod.queue) status.message = MessageOf(pod);
  }
  if (status.state == PodState::kGated) status.message = state_.GateOn(pod);
  if (pod.pending() && !status.message.empty()) status.reason = ReasonOf(pod);
  if (pod.assumed != nullptr && pod.bind_effect == 0) status.message = parts_.lifecycle.WaitOf(pod);
  if (pod.node == nullptr || !pod.bound()) return status;
  status.message = ResizeMessageOf(pod.shape->spec().resize());
  if (status.message.empty()) status.message = controllers::WhyDevicesAreMissing(state_, pod);
  if (pod.node->down)
    status.message =
        Cat("its node is ", (pod.node->spec().troubles() & schema::kUnreachable) != 0 ? "unreachable" : "not ready");
  status.lost = cluster::IsLost(pod);
  if (status.lost)
    status.message =
        Cat("its node ", pod.node->exists() ? "was replaced; " : "is gone; ", intake::kWhatToDoWithLostPods);
  return status;
}

absl::StatusOr<PodStatus> Reporter::StatusOfPod(const ObjectRef& ref) const {
  BERTH_ASSIGN_OR_RETURN(const Pod* pod, parts_.intake.admission().FindPod(ref));
  return StatusOf(*pod);
}

absl::StatusOr<RunnablePod> Reporter::Resolve(const ObjectRef& ref, std::string_view uid,
                                              const ResolveOptions& options) const {
  BERTH_ASSIGN_OR_RETURN(const Pod* pod, parts_.intake.admission().FindPod(ref, uid));
  return resolve::Resolve(state_, *pod, options);
}

std::vector<PodStatus> Reporter::StatusOfPods(const Query& query, const fb::LabelSelectorT& selector) const {
  std::vector<std::pair<std::string_view, const Pod*>> pods;
  state_.cluster().ForEachPod([&](const Pod& pod) {
    if (!IsWhereAsked(pod, query)) return;
    if (schema::Selects(selector, pod.shape->record().labels())) pods.emplace_back(pod.key, &pod);
  });
  std::ranges::sort(pods);
  std::vector<PodStatus> statuses;
  statuses.reserve(pods.size());
  for (const auto& [key, pod] : pods) statuses.push_back(StatusOf(*pod));
  return statuses;
}

absl::StatusOr<std::vector<Revision>> Reporter::RevisionsOf(const ObjectRef& workload) const {
  BERTH_ASSIGN_OR_RETURN(const ObjectRef found, parts_.intake.admission().Resolve(workload));
  return workloads::HistoryOf(state_, found);
}

absl::StatusOr<RolloutStatus> Reporter::StatusOfRollout(const ObjectRef& workload) const {
  BERTH_ASSIGN_OR_RETURN(const ObjectRef found, parts_.intake.admission().Resolve(workload));
  BERTH_ASSIGN_OR_RETURN(Listing listing, ListingOf(found));
  return workloads::JudgeRollout(state_, found, listing.statuses[ManifestKeyOf(found)]);
}

std::vector<NodeUsage> Reporter::UsageOfNodes() const {
  const cluster::ResourceNames& names = state_.cluster().names();
  std::vector<NodeUsage> usages;
  for (const NodeInfo* node : state_.cluster().nodes().SortedByName()) {
    NodeUsage& usage = usages.emplace_back();
    usage.name = node->name.text();
    AddDevices(*node, usage);
    usage.unschedulable = state_.cluster().nodes().unschedulable().contains(node->slot);
    for (const flatbuffers::String* holder : Each(node->spec().cordoned_by()))
      usage.cordoned_by.push_back(holder->str());
    usage.not_ready = (node->spec().troubles() & schema::kNotReady) != 0;
    usage.unreachable = (node->spec().troubles() & schema::kUnreachable) != 0;
    schema::ForEachTaint(node->spec(), [&](std::string_view key, std::string_view, fb::TaintEffect) {
      usage.fenced |= key == schema::kOutOfServiceTaint &&
                      ((node->spec().troubles() & schema::kFenced) != 0 || node->down || !node->spec().ready());
    });
    for (const NodeInfo::Resource& resource : node->resources) {
      if (resource.name == names.scored_cpu || resource.name == names.scored_memory) continue;
      if (resource.allocatable == 0 && state_.devices().ClassServing(resource.name.text()) != nullptr) continue;
      usage.overcommitted |= state_.cluster().Granted(*node, resource.name) > resource.allocatable;
      usage.resources[std::string(resource.name.text())] = {resource.allocatable,
                                                            cluster::Saturate(resource.requested)};
    }
  }
  return usages;
}

std::vector<GroupStatus> Reporter::StatusOfGroups() const {
  std::vector<GroupStatus> statuses;
  state_.catalog().ForEach("PodGroup.", [&](const StoredObject& object) {
    if (object->body_type() != fb::Body::PodGroup) return;
    std::ranges::move(parts_.gangs.StatusOfGroup(object), std::back_inserter(statuses));
  });
  std::ranges::move(parts_.gangs.StatusOfImpliedGroups(), std::back_inserter(statuses));
  return statuses;
}

std::vector<Effect> Reporter::OpenEffects() const {
  std::vector<Effect> effects;
  for (const auto& [id, effect] : state_.effects().all()) {
    if (effect.offerable()) effects.push_back(state_.effects().Describe(id, state_.header().epoch));
  }
  return effects;
}

void Reporter::FillGauges(Metrics& metrics) const {
  metrics.nodes = state_.cluster().nodes().size();
  metrics.down_nodes = state_.cluster().nodes().down_count();
  metrics.lost_pods = state_.cluster().lost_pods();
  metrics.pods = state_.cluster().pod_count();
  metrics.assumed_pods = state_.count(Family::kAssumed);
  metrics.active_pods = state_.queue().size(fb::QueueName::Active);
  metrics.backoff_pods = state_.queue().size(fb::QueueName::Backoff);
  metrics.unschedulable_pods = state_.queue().size(fb::QueueName::Unschedulable);
  metrics.gated_pods = state_.queue().gated();
  metrics.open_effects = state_.effects().all().size();
}

StoreInfo Reporter::Info() const {
  const state::Header& header = state_.header();
  return {.host = state_.settings().host,
          .epoch = header.epoch,
          .commit_number = header.commit,
          .paused = header.paused,
          .needs_upgrade = header.reader < state::kReaderVersion};
}

void Reporter::AddStatus(const StoredObject& object, Listing& listing) const {
  for (const auto& controller : parts_.controllers) {
    schema::Json status = controller->StatusOf(object);
    if (!status.is_null()) listing.statuses.emplace(ManifestKeyOf(object), std::move(status));
  }
}

absl::StatusOr<Listing> Reporter::ListingOf(const ObjectRef& ref) const {
  BERTH_ASSIGN_OR_RETURN(const ObjectRef found, parts_.intake.admission().Resolve(ref));
  Listing listing{{ManifestKeyOf(found)}};
  const std::string& key = listing.prefixes.front();
  if (found.kind == "Pod") AddClaimStatuses(state_, *state_.cluster().FindPod(SplitKey(key).second), listing);
  if (found.kind != "Pod") {
    AddStatus(*state_.FindObject(key), listing);
  } else if (const Pod* pod = state_.cluster().FindPod(SplitKey(key).second); NeedsStatus(*pod)) {
    listing.pods.emplace(key, StatusOf(*pod));
  }
  return listing;
}

Listing Reporter::ListingOf(const Query& query) const {
  std::vector<std::string> kinds;
  if (!query.kind.empty()) kinds = schema::ResolveKind(query.kind, state_.catalog().Kinds());
  Listing listing;
  if (!query.node.empty()) {
    if (!query.kind.empty() && std::ranges::count(kinds, "Pod") == 0) return listing;
    state_.cluster().ForEachPod([&](const Pod& pod) {
      if (!IsWhereAsked(pod, query)) return;
      const std::string& key = listing.keys.emplace_back(Cat("Pod/", pod.key));
      if (NeedsStatus(pod)) listing.pods.emplace(key, StatusOf(pod));
    });
    std::ranges::sort(listing.keys);
    return listing;
  }
  for (const std::string& kind : kinds) {
    const bool narrow = !query.namespace_name.empty() && schema::IsNamespaced(kind);
    listing.prefixes.push_back(narrow ? Cat(kind, "/", query.namespace_name, "/") : kind + "/");
  }
  if (query.kind.empty()) listing.prefixes.emplace_back();
  std::ranges::sort(listing.prefixes);

  const auto wants = [&](std::string_view kind) { return query.kind.empty() || std::ranges::count(kinds, kind) > 0; };
  const auto is_near = [&](std::string_view name) {
    return query.namespace_name.empty() || name.empty() || name == query.namespace_name;
  };
  const auto add_status = [&](const StoredObject& object) {
    if (is_near(object.namespace_name())) AddStatus(object, listing);
  };
  for (const std::string& prefix : listing.prefixes) state_.catalog().ForEach(prefix, add_status);
  if (wants("PersistentVolumeClaim")) {
    for (const auto& [key, claim] : state_.volumes().claims()) add_status(claim.object);
  }
  if (wants("Node")) {
    for (const cluster::Slot slot : state_.cluster().nodes().all())
      add_status(state_.cluster().nodes().at(slot).object);
  }
  if (wants("Pod") && !state_.devices().claims().empty()) {
    state_.cluster().ForEachPod([&](const Pod& pod) {
      if (is_near(pod.namespace_name())) AddClaimStatuses(state_, pod, listing);
    });
  }
  // On a large site at rest all pods are bound, and their records say all there is to say.
  Metrics gauges;
  FillGauges(gauges);
  const uint64_t unsettled = gauges.active_pods + gauges.backoff_pods + gauges.unschedulable_pods + gauges.gated_pods +
                             gauges.assumed_pods + gauges.open_effects + gauges.lost_pods;
  if (wants("Pod") && unsettled > 0) {
    state_.cluster().ForEachPod([&](const Pod& pod) {
      if (NeedsStatus(pod) && is_near(pod.namespace_name())) listing.pods.emplace(Cat("Pod/", pod.key), StatusOf(pod));
    });
  }
  return listing;
}

}  // namespace berth::report
