// Why a pod waits, as things stand now. The message that its last attempt stored goes stale with each change that
// does not wake it, and writing it again would wear the disk for nothing. So it is worked out when someone asks.
#include "engine/lifecycle/decision.h"
#include "engine/report/reporter.h"

namespace berth::report {

std::optional<std::string> Reporter::WhyNoNodeFits(const Pod& pod) const {
  framework::Attempt attempt(state_.framework(), pod);
  if (const std::optional<cluster::NodeSet> domain = gang::DomainOf(state_.cluster(), pod)) attempt.ConfineTo(*domain);
  // Unlike a search for a node, this asks no extender.
  const framework::Diagnosis diagnosis = attempt.Diagnose();
  size_t rejected = 0;
  for (const auto& [status, nodes] : diagnosis.tally.counts()) rejected += nodes;
  if (rejected < state_.cluster().nodes().size() || !attempt.error().empty()) return std::nullopt;

  const bool consults =
      std::ranges::any_of(state_.framework().extenders, [](const Extender& e) { return !!e.preempt; });
  if (pod.nominated == nullptr && !consults)
    return lifecycle::DecideToPreempt(state_, parts_.preemptor, attempt, diagnosis).message;
  // What preemption did is a fact about that attempt.
  const size_t preemption = pod.entry->message.find(" preemption: ");
  return attempt.FitMessage(diagnosis) + (preemption == std::string::npos ? "" : pod.entry->message.substr(preemption));
}

std::string Reporter::MessageOf(const Pod& pod) const {
  if (pod.share == shares::kSite) return MessageApartFromQueues(pod);
  return parts_.queues.MessageOf(pod, [&] { return MessageApartFromQueues(pod); });
}

std::string Reporter::MessageApartFromQueues(const Pod& pod) const {
  const cluster::QueueEntry& entry = *pod.entry;
  const bool parked = entry.queue == fb::QueueName::Unschedulable;
  const bool failed_to_fit = entry.attempts > 0 && (parked || !entry.serves_backoff);
  const framework::Framework& framework = state_.framework();
  if (!failed_to_fit || parts_.lacks_plugins || framework.PreEnqueue(pod)) return entry.message;

  if (std::exchange(messages_version_, state_.version()) != state_.version()) {
    shape_messages_.clear();
    gang_messages_.clear();
  }
  const bool decides_alone = framework.extenders.empty() && framework.ProfileOf(*pod.shape)->hosts.empty();
  std::optional<std::string> message;
  const auto known =
      pod.group == nullptr ? gang_messages_.end() : gang_messages_.find(gang::Gang::KeyOf(*pod.group, SubgroupOf(pod)));
  if (known != gang_messages_.end()) {
    message = known->second;
  } else if (const std::optional<gang::Gang> gang = parts_.gangs.GangOf(pod)) {
    if (!framework.extenders.empty()) return entry.message;
    message = gang->Obstacle();
    if (message->empty()) message = parts_.gangs.Plan(*gang).message;
    if (message->empty()) message.reset();
    gang_messages_.emplace(gang->key(), message);
  } else if (decides_alone && pod.nominated == nullptr && state_.cluster().AreInterchangeable(*pod.shape)) {
    const auto [shared, added] = shape_messages_.try_emplace(pod.shape.get());
    if (added) shared->second = WhyNoNodeFits(pod);
    message = shared->second;
  } else {
    message = WhyNoNodeFits(pod);
  }
  // It passes the filters: so it is about to be placed, or else a later plugin or an extender turned it down.
  return message.value_or(decides_alone && !parked ? "" : entry.message);
}

}  // namespace berth::report
