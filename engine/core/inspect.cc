#include "engine/core/inspect.h"

#include "engine/gang/gang.h"

namespace berth::core {
namespace {

PodState StateOf(const Pod& pod) {
  if (pod.finished()) return pod.phase == fb::PodPhase::Succeeded ? PodState::kSucceeded : PodState::kFailed;
  if (pod.assumed != nullptr) return pod.assumed->waits.empty() ? PodState::kAssumed : PodState::kWaitingAtPermit;
  if (pod.bound()) return pod.terminating() ? PodState::kTerminating : PodState::kBound;
  if (!pod.queue) return PodState::kGated;
  if (pod.queue == fb::QueueName::Active) return PodState::kActive;
  return pod.queue == fb::QueueName::Backoff ? PodState::kBackoff : PodState::kUnschedulable;
}

// What an assumed pod's bind is waiting for.
std::string WaitOf(const State& state, const Pod& pod) {
  if (!pod.assumed->waits.empty())
    return Cat("waiting for plugin \"", pod.assumed->waits.front().plugin, "\" at Permit");
  for (const cluster::VolumeMatch& match : pod.assumed->volumes) {
    if (state.effects.ProvisionOf(Cat(pod.namespace_name(), "/", match.claim)) != 0) {
      return Cat("waiting for a volume to be provisioned for claim \"", match.claim, "\"");
    }
  }
  return pod.group != nullptr ? "waiting for the rest of its pod group" : "waiting for its volumes";
}

void AddGroupStatus(const cluster::Group& group, const ObjectRef& ref, const fb::GroupSpec& spec,
                    const std::string& path, std::vector<GroupStatus>& statuses) {
  const gang::Census census(group, path);
  GroupStatus status{ref,           path,         spec.min_member(), census.members,
                     census.placed, census.bound, census.succeeded,  census.failed};
  for (const Pod* pod : group.members) {
    if (pod->queue && pod->entry != nullptr && SubgroupOf(*pod) == path && census.placed < spec.min_member()) {
      status.message = pod->entry->message;
      break;
    }
  }
  statuses.push_back(std::move(status));
  for (const fb::GroupSpec* child : Each(spec.sub_groups())) {
    AddGroupStatus(group, ref, *child, Cat(path, path.empty() ? "" : ".", View(child->name())), statuses);
  }
}

void CheckPod(const State& state, const Pod& pod, std::vector<std::string>& faults) {
  const auto check = [&](bool holds, std::string_view fault) {
    if (!holds) faults.push_back(Cat("Pod ", pod.key, " ", fault));
  };
  check(pod.nominated == nullptr || pod.pending(), "is nominated, and is not pending");
  check(pod.entry == nullptr || pod.pending() || pod.assumed != nullptr, "has a queue entry, and is not pending");
  check(pod.arrival <= state.header.sequence, "arrived later than the last commit");
  check(pod.evict_effect == 0 || pod.assigned_node(), "is being evicted from no node");
  if (pod.assumed == nullptr) return;
  check(!pod.bound() && !pod.finished(), "is assumed, and also bound or finished");
  check(state.cluster.nodes().Find(pod.assumed->node.text()) != nullptr, "is assumed on a node that is not there");
  if (const OpenEffect* bind = state.effects.Find(pod.bind_effect)) {
    check(bind->node == pod.assumed->node, "has a bind to another node than it is assumed on");
  } else {
    check(!pod.assumed->waits.empty() || !pod.assumed->volumes.empty() || pod.group != nullptr,
          "is assumed, has no bind, and waits for nothing");
  }
  for (const cluster::VolumeMatch& match : pod.assumed->volumes) {
    const std::string claim = Cat(pod.namespace_name(), "/", match.claim);
    check(state.volumes.FindClaim(claim) != nullptr, "was promised a volume for a claim that is not there");
    if (match.volume.empty()) continue;
    const volumes::Volume* volume = state.volumes.FindVolume(match.volume);
    check(volume != nullptr && state.volumes.PromisedTo(match.volume) == claim &&
              (volume->ClaimKey().empty() || volume->ClaimKey() == claim),
          Cat("was promised volume ", match.volume, ", which is missing or another's"));
  }
}

}  // namespace

PodStatus StatusOf(const State& state, const Pod& pod) {
  PodStatus status{RefOf(pod), pod.uid, StateOf(pod), std::string(pod.assigned_node().text())};
  if (pod.nominated != nullptr) status.nominated_node = pod.nominated->name.text();
  status.priority = pod.priority();
  if (const fb::Membership* membership = pod.shape->spec().group()) status.group = View(membership->path());
  if (pod.entry != nullptr) {
    status.attempts = static_cast<int>(std::min<uint32_t>(pod.entry->attempts, INT32_MAX));
    status.last_refusal = pod.entry->refusal;
    if (pod.queue) status.message = pod.entry->message;
  }
  if (status.state == PodState::kGated) status.message = state.GateOn(pod);
  if (pod.assumed != nullptr && pod.bind_effect == 0) status.message = WaitOf(state, pod);
  return status;
}

std::vector<NodeUsage> UsageOfNodes(const State& state) {
  const cluster::ResourceNames& names = state.cluster.names();
  std::vector<NodeUsage> usages;
  for (const NodeInfo* node : state.cluster.nodes().SortedByName()) {
    NodeUsage& usage = usages.emplace_back();
    usage.name = node->name.text();
    usage.unschedulable = state.cluster.nodes().unschedulable().contains(node->slot);
    for (const NodeInfo::Resource& resource : node->resources) {
      if (resource.name == names.scored_cpu || resource.name == names.scored_memory) continue;
      usage.resources[std::string(resource.name.text())] = {resource.allocatable,
                                                            cluster::Saturate(resource.requested)};
    }
  }
  return usages;
}

std::vector<GroupStatus> StatusOfGroup(State& state, const StoredObject& pod_group) {
  const auto& spec = pod_group.body<fb::PodGroup>();
  const cluster::Group* group =
      state.cluster.FindGroup(cluster::GroupKey(spec.dialect(), pod_group.namespace_name(), pod_group.name()));
  const cluster::Group empty{};
  const ObjectRef ref{std::string(View(pod_group->kind())), std::string(pod_group.namespace_name()),
                      std::string(pod_group.name())};
  std::vector<GroupStatus> statuses;
  AddGroupStatus(group != nullptr ? *group : empty, ref, OrEmpty(spec.root()), "", statuses);
  return statuses;
}

void FillGauges(const State& state, Metrics& metrics) {
  metrics.nodes = state.cluster.nodes().size();
  metrics.pods = state.cluster.pod_count();
  metrics.assumed_pods = state.counts[static_cast<size_t>(Family::kAssumed)];
  metrics.active_pods = state.queue.size(fb::QueueName::Active);
  metrics.backoff_pods = state.queue.size(fb::QueueName::Backoff);
  metrics.unschedulable_pods = state.queue.size(fb::QueueName::Unschedulable);
  metrics.gated_pods = state.queue.gated();
  metrics.open_effects = state.effects.all().size();
}

std::vector<std::string> BrokenInvariants(const State& state) {
  std::vector<std::string> faults;
  state.cluster.ForEachPod([&](const Pod& pod) { CheckPod(state, pod, faults); });
  for (const auto& [id, effect] : state.effects.all()) {
    if (id >= state.header.next_effect) faults.push_back(Cat("effect ", id, " is later than the last commit"));
  }
  for (const auto& [name, volume] : state.volumes.volumes()) {
    const auto claims = state.volumes.ClaimsNaming(name);
    if (std::ranges::count_if(claims, [&](const volumes::Claim* claim) { return state.volumes.IsBound(*claim); }) > 1) {
      faults.push_back(Cat("PersistentVolume ", name, " is bound to several claims"));
    }
  }
  std::ranges::sort(faults);
  return faults;
}

}  // namespace berth::core
