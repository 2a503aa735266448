// The part of the lifecycle that is about pending pods: their place in the queue, and their nominations.
#include "engine/lifecycle/lifecycle.h"

namespace berth::lifecycle {
namespace {

// How long a pod prefers other nodes to one that refused it.
constexpr int64_t kAvoidMs = 60'000;

// The pod's entry, or the one that it implicitly has, without what holds only until the next one is written.
cluster::QueueEntry EntryOf(const Pod& pod) {
  cluster::QueueEntry entry = pod.entry != nullptr ? *pod.entry : cluster::QueueEntry{.sequence = pod.arrival};
  entry.first_for_node = {};
  entry.seats_needed = 0;
  entry.share_wait = fb::ShareWait::None;
  return entry;
}

}  // namespace

cluster::QueueEntry Lifecycle::AfterAttempt(const Pod& pod, std::string message) {
  cluster::QueueEntry entry = EntryOf(pod);
  entry.message = std::move(message);
  entry.attempts += entry.attempts < UINT32_MAX ? 1 : 0;
  // Gangs keep their places, so that of two that want the same room the older gets it.
  if (pod.group == nullptr) entry.sequence = journal_.NextSequence();
  entry.backoff_until_ms = state_.header().retry_clock_ms + state_.BackoffMs(entry.attempts);
  return entry;
}

void Lifecycle::Park(const Pod& pod, std::string message, cluster::Events wake_on, int64_t delay_ms,
                     uint32_t seats_needed) {
  if (pod.entry == nullptr || pod.entry->message != message) journal_.AddHistory(pod, "unschedulable", {}, message);
  cluster::QueueEntry entry = AfterAttempt(pod, std::move(message));
  if (pod.entry != nullptr && pod.entry->first_for_node) {
    // The pods that were behind it have not been tried, so it stays ahead of them.
    entry.sequence = pod.entry->sequence;
    entry.backoff_until_ms = pod.entry->backoff_until_ms;
  }
  entry.queue = fb::QueueName::Unschedulable;
  entry.wake_on = wake_on;
  entry.seats_needed = seats_needed;
  if (pod.share != 0) {
    entry.share_wait = fb::ShareWait::Room;
    entry.waiting_since_ms = entry.waiting_since_ms.value_or(state_.header().hold_clock_ms);
  }
  entry.serves_backoff = delay_ms > 0;
  if (pod.group != nullptr) entry.backoff_until_ms = state_.header().retry_clock_ms + delay_ms;
  journal_.PutQueueEntry(pod, entry);
}

void Lifecycle::ParkUntried(const Pod& pod, std::string message, cluster::Events wake_on) {
  cluster::QueueEntry entry = EntryOf(pod);
  if (pod.queue == fb::QueueName::Unschedulable && entry.message == message && entry.wake_on == wake_on &&
      pod.entry->share_wait == fb::ShareWait::None) {
    return;
  }
  entry.queue = fb::QueueName::Unschedulable;
  entry.message = std::move(message);
  entry.wake_on = wake_on;
  journal_.PutQueueEntry(pod, entry);
}

void Lifecycle::ParkForQuota(const Pod& pod, std::string message, cluster::Events wake_on) {
  cluster::QueueEntry entry = EntryOf(pod);
  if (entry.message != message) journal_.AddHistory(pod, "unschedulable", {}, message);
  entry.queue = fb::QueueName::Unschedulable;
  entry.serves_backoff = false;
  entry.message = std::move(message);
  entry.wake_on = wake_on | (pod.group != nullptr ? cluster::kGroupChanged : 0);
  entry.share_wait = fb::ShareWait::Quota;
  entry.waiting_since_ms = entry.waiting_since_ms.value_or(state_.header().hold_clock_ms);
  journal_.PutQueueEntry(pod, entry);
}

void Lifecycle::WaitAnew(const Pod& pod) {
  cluster::QueueEntry entry = EntryOf(pod);
  entry.queue = fb::QueueName::Backoff;
  entry.waiting_since_ms.reset();
  journal_.PutQueueEntry(pod, entry);
}

void Lifecycle::BackOff(const Pod& pod, std::string message, std::string_view refused_node) {
  cluster::QueueEntry entry = AfterAttempt(pod, std::move(message));
  entry.queue = fb::QueueName::Backoff;
  entry.serves_backoff = true;
  // With no backoff configured, a pod that always fails would be tried for ever within one step.
  entry.backoff_until_ms = std::max(entry.backoff_until_ms, state_.header().retry_clock_ms + 1);
  if (!refused_node.empty()) {
    entry.refusal = entry.message;
    entry.refused_node = refused_node;
    entry.avoid_until_ms = state_.header().retry_clock_ms + kAvoidMs;
  }
  journal_.PutQueueEntry(pod, entry);
}

void Lifecycle::Wake(const Pod& pod, const Symbol& first_for_node) {
  if (pod.entry == nullptr || pod.entry->queue != fb::QueueName::Unschedulable) return;
  cluster::QueueEntry entry = EntryOf(pod);
  entry.first_for_node = first_for_node;
  entry.queue = fb::QueueName::Backoff;
  journal_.PutQueueEntry(pod, entry);
  ++metrics_.pods_woken;
}

void Lifecycle::Postpone(const Pod& pod, int64_t until_ms, std::string_view message_if_none) {
  cluster::QueueEntry entry = EntryOf(pod);
  if (entry.message.empty()) entry.message = message_if_none;
  entry.queue = fb::QueueName::Backoff;
  entry.serves_backoff = true;
  entry.backoff_until_ms = until_ms;
  journal_.PutQueueEntry(pod, entry);
}

void Lifecycle::SetAhead(const Pod& pod, bool ahead) {
  if ((pod.entry != nullptr && pod.entry->ahead) == ahead) return;
  cluster::QueueEntry entry = pod.entry != nullptr ? *pod.entry : EntryOf(pod);
  entry.ahead = ahead;
  journal_.PutQueueEntry(pod, entry);
}

// The pod's attempt saw through the reservations of less important nominees, and may have taken what one of them held.
void Lifecycle::ClearRivalNominations(const Pod& pod, const cluster::Reservation& reservation) {
  if (reservation.empty()) return;
  const cluster::Cluster::PodsByArrival& nominees = state_.cluster().reserving_nominees();
  for (const Pod* other : std::vector<const Pod*>(nominees.begin(), nominees.end())) {
    const bool clashes = std::ranges::any_of(reservation, [&](const cluster::Promise& promise) {
      return std::ranges::any_of(*other->nominated_reservation, [&](const cluster::Promise& held) {
        return promise.kind == held.kind && state_.cluster().ledger(held.kind).Clash(pod, promise, *other, held);
      });
    });
    if (!clashes) continue;
    journal_.ClearNomination(*other);
    if (other != &pod) Wake(*other);
  }
}

void Lifecycle::Nominate(const Seat& seat, fb::NominationCause cause) {
  const Pod& pod = *seat.pod;
  const NodeInfo& node = *seat.node;
  if (pod.nominated != &node)
    journal_.AddHistory(pod, "nominated", node.name.text(), fb::EnumNameNominationCause(cause));
  cluster::Reservation reservation = seat.reservation;
  if (cause != fb::NominationCause::Preemption && cause != fb::NominationCause::Reclaim) {
    // Like room, devices come free one at a time, and would each go to a lone pod.
    std::erase_if(reservation, [&](const cluster::Promise& promise) {
      return cause != fb::NominationCause::Starvation || promise.kind != fb::PromiseKind::Device;
    });
    return journal_.PutNomination(pod, node.name, cause, reservation);
  }

  std::erase_if(reservation, [](const cluster::Promise& promise) { return promise.target.empty(); });
  ClearRivalNominations(pod, reservation);
  journal_.PutNomination(pod, node.name, cause, reservation);
  std::vector<const Pod*> others = node.nominated;
  std::erase_if(others, [&](const Pod* other) {
    return DefendedPriority(*other) >= pod.priority() || (other->group != nullptr && other->group == pod.group);
  });
  std::ranges::sort(others, cluster::ByArrival());
  for (const Pod* other : others) {
    journal_.ClearNomination(*other);
    Wake(*other);
  }
}

}  // namespace berth::lifecycle
