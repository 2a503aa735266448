#include "engine/queue/scheduling_queue.h"

namespace berth::queue {

cluster::Events SchedulingQueue::EventsAwaitedBy(const Pod& pod) const {
  const cluster::Events events = pod.entry->wake_on;
  if (pod.asks_for_room || short_of_room_.contains(pod)) return events & ~(cluster::kNodeChanged | cluster::kRoomFreed);
  return short_of_seats_.contains(pod) ? events & cluster::kGroupChanged : events;
}

bool SchedulingQueue::ByBackoffEnd::operator()(const Pod* a, const Pod* b) const {
  return std::tie(a->entry->backoff_until_ms, a->arrival) < std::tie(b->entry->backoff_until_ms, b->arrival);
}

void SchedulingQueue::Insert(Pod& pod, std::optional<Need> need) {
  pod.queue = pod.entry ? pod.entry->queue : fb::QueueName::Active;
  const bool shared = pod.share != 0;
  // It has left the team's queue in which it was parked.
  if (!shared && pod.queue == fb::QueueName::Unschedulable && pod.entry->share_wait != fb::ShareWait::None)
    pod.queue = fb::QueueName::Active;
  if (pod.queue == fb::QueueName::Unschedulable) {
    pod.asks_for_room = shared && need && pod.group == nullptr;
    if (need && !pod.asks_for_room)
      (pod.group != nullptr ? short_of_seats_ : short_of_room_).Insert(pod, *std::move(need));
    unschedulable_[EventsAwaitedBy(pod)].insert(&pod);
  } else if (pod.queue == fb::QueueName::Backoff && pod.entry->backoff_until_ms > now_ms_) {
    backoff_.insert(&pod);
    if (!pod.entry->serves_backoff && !shared) early_->Insert(pod);
  } else {
    pod.queue = fb::QueueName::Active;
    shared ? void(++shared_active_) : active_->Insert(pod);
  }
  if (shared) shared_->Insert(pod);
}

void SchedulingQueue::InsertGated(Pod& pod) {
  pod.gated = true;
  ++gated_;
}

void SchedulingQueue::Remove(Pod& pod) {
  gated_ -= std::exchange(pod.gated, false) ? 1 : 0;
  const bool shared = pod.share != 0;
  if (shared && pod.queue) shared_->Erase(pod);
  if (pod.queue == fb::QueueName::Active) {
    shared ? void(--shared_active_) : active_->Erase(pod);
  } else if (pod.queue == fb::QueueName::Backoff) {
    backoff_.erase(&pod);
    if (!pod.entry->serves_backoff && !shared) early_->Erase(pod);
  } else if (pod.queue == fb::QueueName::Unschedulable) {
    const auto waiting = unschedulable_.find(EventsAwaitedBy(pod));
    (pod.group != nullptr ? short_of_seats_ : short_of_room_).Erase(pod);
    waiting->second.erase(&pod);
    if (waiting->second.empty()) unschedulable_.erase(waiting);
  }
  pod.asks_for_room = false;
  pod.queue.reset();
}

void SchedulingQueue::AdvanceTo(int64_t now_ms) {
  now_ms_ = now_ms;
  while (!backoff_.empty() && (*backoff_.begin())->entry->backoff_until_ms <= now_ms) {
    Pod& pod = **backoff_.begin();
    Remove(pod);
    Insert(pod);
  }
}

const Pod* SchedulingQueue::Next() const {
  const Pod* active = active_->First();
  return active != nullptr ? active : early_->First();
}

std::optional<int64_t> SchedulingQueue::NextBackoffEnd() const {
  return backoff_.empty() ? std::nullopt : std::optional((*backoff_.begin())->entry->backoff_until_ms);
}

std::vector<const Pod*> SchedulingQueue::WaitingFor(cluster::Events events) const {
  std::vector<const Pod*> pods;
  for (const auto& [wake_on, waiting] : unschedulable_) {
    if (((wake_on | cluster::kSettingsChanged) & events) == 0) continue;
    const auto merged = pods.insert(pods.end(), waiting.begin(), waiting.end());
    std::inplace_merge(pods.begin(), merged, pods.end(), cluster::ByArrival());
  }
  return pods;
}

size_t SchedulingQueue::size(fb::QueueName queue) const {
  if (queue == fb::QueueName::Active) return active_->size() + shared_active_;
  if (queue == fb::QueueName::Backoff) return backoff_.size();
  size_t count = 0;
  for (const auto& [wake_on, waiting] : unschedulable_) count += waiting.size();
  return count;
}

int64_t BackoffMs(uint32_t attempts, int64_t initial_ms, int64_t max_ms) {
  int64_t backoff_ms = initial_ms;
  for (uint32_t i = 1; i < attempts && backoff_ms > 0 && backoff_ms < max_ms; ++i) backoff_ms *= 2;
  return std::min(backoff_ms, max_ms);
}

}  // namespace berth::queue
