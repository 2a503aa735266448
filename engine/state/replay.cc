// Turns each record into state, and notes what that changed.
#include <absl/strings/numbers.h>

#include "engine/state/needs.h"
#include "engine/state/state.h"
#include "schema/base/assertions.h"

namespace berth::state {
namespace {

template <typename Table>
const Table* RootOf(const RecordValue& value) {
  return value ? flatbuffers::GetRoot<Table>(value->data()) : nullptr;
}

std::optional<StoredObject> ObjectOf(const RecordValue& value) {
  return value ? std::optional(StoredObject(*value)) : std::nullopt;
}

cluster::Reservation ReservationOf(const flatbuffers::Vector<flatbuffers::Offset<fb::VolumeMatch>>* promises) {
  cluster::Reservation decoded;
  for (const fb::VolumeMatch* promise : Each(promises)) {
    const std::string_view target =
        promise->kind() == fb::PromiseKind::Device ? BytesOf(promise->devices()) : View(promise->volume());
    decoded.push_back({promise->kind(), std::string(View(promise->claim())), std::string(target)});
  }
  return decoded;
}

// The ledger of devices says whom a change to one of these may help.
bool IsAboutDevices(fb::Body body) { return body >= fb::Body::DeviceClass && body <= fb::Body::DeviceTaintRule; }

Deadline PermitDeadlineOf(const Pod& pod) {
  return {std::ranges::min_element(pod.assumed->waits, {}, &cluster::Assumed::Wait::deadline_ms)->deadline_ms, 0,
          pod.key};
}

// The priority at which the group's lower members are defended, if there are any: see DefendedPriority.
std::optional<int32_t> RaisedPriorityOf(const cluster::Group* group) {
  if (group == nullptr || group->unbound == 0 || group->priorities.size() < 2) return std::nullopt;
  return group->priorities.rbegin()->first;
}

}  // namespace

bool State::Replay(Family family, std::string_view key, RecordValue value, const Pod* pod) {
  BERTH_ASSERT(!cluster_.in_trial(), "every trial is rolled back before a record is written");
  ++version_;
  // What one preemption writes can only spend budgets.
  const bool only_spends =
      family == Family::kQueue || family == Family::kNominated || (family == Family::kEffects && value);
  cluster_.budgets_version_ += only_spends ? 0 : 1;
  bool existed = false;
  switch (family) {
    case Family::kDefault:
      if (key == kHeaderKey) ReplayHeader(*RootOf<fb::Header>(value));
      return false;
    case Family::kPolicies:
    case Family::kWorkloads:
    case Family::kPodGroups:
      existed = ReplayObject(key, value);
      break;
    case Family::kNodes:
      existed = ReplayNode(key, value);
      break;
    case Family::kPvs:
      existed = ReplayVolume(key, value);
      break;
    case Family::kPvcs:
      existed = ReplayClaim(key, value);
      break;
    case Family::kPods:
      existed = ReplayPod(key, RootOf<fb::PodRecord>(value));
      break;
    case Family::kBindings:
      existed = ReplayBinding(PodToEdit(key, pod), RootOf<fb::Binding>(value));
      break;
    case Family::kAssumed:
      existed = ReplayAssumed(PodToEdit(key, pod), RootOf<fb::Assumed>(value));
      break;
    case Family::kNominated:
      existed = ReplayNomination(PodToEdit(key, pod), RootOf<fb::Nomination>(value));
      break;
    case Family::kQueue:
      existed = ReplayQueueEntry(PodToEdit(key, pod), RootOf<fb::QueueEntry>(value));
      break;
    case Family::kEffects:
      existed = ReplayEffect(key, RootOf<fb::Effect>(value), pod);
      break;
    case Family::kTimers:
      existed = ReplayTimer(key, RootOf<fb::Timer>(value));
      break;
    case Family::kManifests:
    case Family::kHistory:
      return false;
  }
  if (devices_.inventory().has_gains()) NoteDevicesGained();
  counts_[static_cast<size_t>(family)] += (value ? 1 : 0) - (existed ? 1 : 0);
  return existed;
}

void State::GoLive() {
  live_ = true;
  std::vector<const Pod*> pending;
  cluster_.ForEachPod([&](const Pod& pod) {
    if (pod.pending()) pending.push_back(&pod);
  });
  std::ranges::sort(pending, cluster::ByArrival());
  for (const Pod* pod : pending) Enqueue(cluster::Cluster::Edit(*pod));
  RebuildShares();
  changes_ = {};
}

Pod& State::PodToEdit(std::string_view key, const Pod* known) {
  const Pod* pod = known != nullptr ? known : cluster_.FindPod(key);
  BERTH_ASSERT(pod != nullptr, "a record or effect names a pod that exists");
  return cluster::Cluster::Edit(*pod);
}

// A record about a pod mostly names the node that the pod is on already.
Symbol State::NodeName(const flatbuffers::String* name, const Pod* pod) {
  if (pod != nullptr && pod->assigned_node().text() == View(name)) return pod->assigned_node();
  return cluster_.symbols().InternOptional(View(name));
}

void State::ReplayHeader(const fb::Header& record) {
  header_ = {record.epoch(),
             record.paused(),
             record.sequence(),
             record.next_effect(),
             record.next_history(),
             record.first_history(),
             record.hold_clock_ms(),
             record.retry_clock_ms(),
             record.wall_ms(),
             record.uid_seed(),
             {Each(record.counts()).begin(), Each(record.counts()).end()},
             record.reader(),
             record.boot(),
             record.monotonic_ms(),
             record.commit(),
             record.feed_since(),
             record.next_feed()};
  framework_.sample_start = record.sample_start();
  // The count may be damaged, so the room that is reserved for it is capped.
  if (const auto pods = static_cast<size_t>(Family::kPods); !live_ && pods < header_.counts.size()) {
    cluster_.ReservePods(std::min<uint64_t>(header_.counts[pods], 1 << 20));
  }
}

void State::NoteObject(std::string_view kind, std::string_view path) {
  if (live_) changes_.objects.insert(Cat(kind, "/", path));
}

bool State::ReplayObject(std::string_view key, RecordValue value) {
  const StoredObject* old = catalog().Find(key);
  std::optional<StoredObject> object = ObjectOf(value);
  if (old == nullptr && !object) return false;
  const StoredObject& either = object ? *object : *old;
  const fb::Body body = either->body_type();
  if (live_) changes_.objects.emplace(key);
  second_format_objects_ += (object && NeedsSecondFormat(*object) ? 1 : 0) - (old && NeedsSecondFormat(*old) ? 1 : 0);

  const cluster::Group* group = nullptr;
  if (body == fb::Body::PodGroup) {
    const fb::Dialect dialect = either.body<fb::PodGroup>().dialect();
    const std::string group_key = cluster::GroupKey(dialect, either.namespace_name(), either.name());
    group = cluster_.FindGroup(group_key);
    if (live_) changes_.groups.insert(group_key);
    if (dialect == fb::Dialect::Naglfar) changes_.wake.events |= cluster::kPoliciesChanged;
  }
  // Default spread reads a workload's selector, which cannot change.
  const bool inert = body == fb::Body::NONE || body == fb::Body::Queue || IsAboutDevices(body) ||
                     body == fb::Body::PodGroup || body == fb::Body::CronJob || body == fb::Body::ResourceQuota ||
                     body == fb::Body::VolumeAttachment;
  const bool is_policy = body == fb::Body::Workload ? old == nullptr || !object : !inert;

  // Naglfar's queue order reads the PodGroup, and a PodGroup or a workload may name its pods' queue.
  std::vector<const Pod*> members = live_ ? NoteForShares(old, object ? &*object : nullptr) : std::vector<const Pod*>();
  if (group != nullptr) members.assign(group->members.begin(), group->members.end());
  for (const Pod* member : members) queue_.Remove(cluster::Cluster::Edit(*member));
  const cluster::Events of_ledgers = cluster_.SetObject(key, std::move(object));
  for (const Pod* member : members) {
    if (shares_ != nullptr) shares_->accounts().Doubt(*member);
    Enqueue(cluster::Cluster::Edit(*member));
  }
  if (body == fb::Body::DeviceClass) {
    // Waiting pods are indexed by the room that they need, which leaves out what a class serves.
    for (const Pod* pod : queue_.WaitingFor(cluster::kEveryEvent)) {
      queue_.Remove(cluster::Cluster::Edit(*pod));
      Enqueue(cluster::Cluster::Edit(*pod));
    }
  }
  changes_.wake.events |= of_ledgers != 0 ? of_ledgers : is_policy ? cluster::kPoliciesChanged : 0;
  return old != nullptr;
}

bool State::ReplayNode(std::string_view key, RecordValue value) {
  const NodeInfo* old = cluster_.nodes().Find(key);
  const bool existed = old != nullptr;
  const bool was_down = existed && old->down;
  if (shares_ != nullptr && existed) CountNodeInShares(*old, -1);
  cluster::NodeChange change{.joins = true};
  if (value) {
    change = cluster_.SetNode(StoredObject(*value));
  } else {
    cluster_.RemoveNode(key);
  }
  const NodeInfo* node = cluster_.nodes().FindOrPlaceholder(key);
  if (value) devices_.inventory_.NodeChanged(*node, change);
  if (!live_) return existed;
  if (shares_ != nullptr && value) CountNodeInShares(*node, 1);
  if (node != nullptr && node->down != was_down) {
    // Their readiness goes with their node's.
    for (const Pod* pod : cluster::PodsOn(*node)) {
      NotePod(*pod);
      NoteOwners(*pod);
    }
  }
  NoteObject("Node/", key);
  NoteNodeChange(change);
  changes_.wake.nodes.push_back(cluster_.symbols().Intern(key));
  return existed;
}

void State::NoteNodeChange(const cluster::NodeChange& change) {
  const auto reads_own = [](const auto& profile) {
    return std::ranges::any_of(profile->filters, &framework::Plugin::ReadsOwnNodeLabels);
  };
  const bool labels_are_read = std::ranges::any_of(change.labels, [&](const Symbol& key) {
    return cluster_.IsNodeLabelRead(key) || std::ranges::any_of(framework_.profiles, reads_own);
  });
  cluster::Events& events = changes_.wake.events;
  events |= cluster::kAnyNodeChanged;
  if (change.joins || change.taints || labels_are_read) events |= cluster::kNodeChanged | cluster::kLayoutChanged;
  if (change.room) events |= cluster::kNodeChanged;
  if (!change.labels.empty() && !labels_are_read) events |= cluster::kOtherLabelsChanged;
}

bool State::ReplayVolume(std::string_view key, RecordValue value) {
  const bool existed = volumes_.FindVolume(key) != nullptr;
  volumes_.SetVolume(key, ObjectOf(value));
  NoteObject("PersistentVolume/", key);
  NotePromise(fb::PromiseKind::Volume, {}, key);
  return existed;
}

bool State::ReplayClaim(std::string_view key, RecordValue value) {
  const volumes::Claim* old = volumes_.FindClaim(key);
  const bool existed = old != nullptr;
  NotePromise(fb::PromiseKind::Volume, key, existed ? old->volume_name() : "");
  volumes_.SetClaim(key, ObjectOf(value));
  NoteObject("PersistentVolumeClaim", key);
  return existed;
}

void State::Enqueue(Pod& pod) {
  if (!live_) return;
  const bool waits = pod.pending() && GateOn(pod).empty();
  if (shares_ != nullptr || pod.share != shares::kSite) CountInShares(pod, waits);
  if (pod.pending()) waits ? queue_.Insert(pod, NeedOf(framework_, settings_, pod)) : queue_.InsertGated(pod);
}

// For a change that may end the pod's turn. If it does not, the next pod is only woken early.
void State::Dequeue(Pod& pod) {
  if (pod.queue && pod.entry != nullptr && pod.entry->first_for_node)
    changes_.wake.turns.push_back({pod.entry->first_for_node, pod.key});
  queue_.Remove(pod);
}

void State::NoteGroup(const Pod& pod) {
  if (pod.group == nullptr) return;
  if (const std::string_view path = SubgroupOf(pod); path.empty()) {
    changes_.groups.insert(pod.group->key);
  } else {
    changes_.subgroups[pod.group->key].emplace(path);
  }
}

void State::NoteRoomFreed(const Symbol& node, const cluster::ShapePtr& shape) {
  if (!live_) return;
  WakeCauses& wake = changes_.wake;
  wake.events |= cluster::kRoomFreed | cluster::kAnyPodRemoved | cluster::kCountedPodChanged;
  wake.nodes.push_back(node);
  if (shares_ != nullptr) NoteRoomForShares(node);
  if (wake.shapes.empty() || wake.shapes.back() != shape) wake.shapes.push_back(shape);
}

void State::NotePlaced(const Pod& pod) {
  WakeCauses& wake = changes_.wake;
  wake.events |= cluster::kAnyPodPlaced | cluster::kCountedPodChanged;
  if (wake.shapes.empty() || wake.shapes.back() != pod.shape) wake.shapes.push_back(pod.shape);
}

void State::NotePod(const Pod& pod, bool added) {
  if (!live_) return;
  std::vector<PodChange>& pods = changes_.pods;
  if (!added && !pods.empty() && pods.back().shape == pod.shape && pods.back().key == pod.key) return;
  pods.push_back({pod.key, pod.shape, added});
}

void State::NotePromise(fb::PromiseKind kind, std::string_view claim_key, std::string_view target) {
  if (!live_) return;
  // Past this many, finding out whom each could help costs more than looking at everyone once.
  constexpr size_t kMostPromises = 64;
  if (changes_.wake.promises.size() >= kMostPromises) {
    changes_.wake.events |= cluster_.ledger(kind).event();
    changes_.any_promise = true;
    return;
  }
  changes_.promises.push_back({kind, std::string(claim_key), std::string(target)});
  changes_.wake.promises.push_back(changes_.promises.back());
}

void State::NoteReleased(const Pod& pod, const cluster::Reservation& reservation) {
  for (const cluster::Promise& promise : reservation) {
    const cluster::Ledger& ledger = cluster_.ledger(promise.kind);
    const std::string claim_key = Cat(pod.namespace_name(), "/", promise.claim);
    NoteObject(ledger.claim_kind(), claim_key);
    if (promise.kind != fb::PromiseKind::Device) NotePromise(promise.kind, claim_key, promise.target);
  }
}

void State::NoteDevicesGained() {
  const devices::Inventory::Gains gains = devices_.inventory_.TakeGains();
  if (!live_) return;
  WakeCauses& wake = changes_.wake;
  wake.events |= (gains.anywhere ? cluster::kDevicesChanged : 0) | (gains.nodes.empty() ? 0 : cluster::kRoomFreed);
  wake.nodes.insert(wake.nodes.end(), gains.nodes.begin(), gains.nodes.end());
  for (const Symbol& node : gains.nodes) NoteRoomForShares(node);
}

// `edit` may place, nominate, bind or remove the pod, or move it to another group.
template <typename Edit>
void State::EditMember(const Pod& pod, Edit edit) {
  if (pod.group == nullptr) return edit();
  const std::optional<int32_t> before = RaisedPriorityOf(pod.group);
  const std::string group_key = pod.group->key;
  cluster::Cluster::CountInGroup(pod, -1);
  edit();
  const cluster::Group* group = cluster_.FindGroup(group_key);
  if (group == nullptr || RaisedPriorityOf(group) == before) return;
  // Its members can now be preempted by more pods, or by fewer.
  const bool lowered = RaisedPriorityOf(group) < before;
  for (const Pod* member : group->members) {
    const NodeInfo* node = member->node != nullptr ? member->node : member->nominated;
    if (node == nullptr) continue;
    cluster_.Restamp(*node);
    if (lowered && member->priority() < *before) NoteRoomFreed(node->name, member->shape);
  }
}

// `edit` may change anything, since the pod is in no queue meanwhile.
template <typename Edit>
void State::EditPod(Pod& pod, Edit edit) {
  const Symbol old_node = pod.node != nullptr ? pod.node->name : Symbol();
  const cluster::ShapePtr old_shape = pod.shape;
  const bool was_terminating = pod.terminating();
  NotePod(pod);
  Dequeue(pod);
  EditMember(pod, [&] {
    edit();
    cluster_.Sync(pod);
    cluster::Cluster::CountInGroup(pod, 1);
  });
  Enqueue(pod);
  if (!live_) return;

  if (pod.shape != old_shape) NotePod(pod);
  NoteGroup(pod);
  const bool moved = old_node != (pod.node != nullptr ? pod.node->name : Symbol()) || old_shape != pod.shape;
  if (old_node && moved) NoteRoomFreed(old_node, old_shape);
  if (pod.node != nullptr && (moved || was_terminating != pod.terminating())) NotePlaced(pod);
}

bool State::ReplayPod(std::string_view key, const fb::PodRecord* record) {
  const Pod* found = cluster_.FindPod(key);
  if (found == nullptr && record == nullptr) return false;
  if (record == nullptr) {
    Pod& pod = cluster::Cluster::Edit(*found);
    BERTH_ASSERT(pod.bind_effect == 0 && pod.evict_effect == 0, "a pod's effects are closed before it goes");
    NotePod(pod);
    NoteOwners(pod);
    if (pod.node != nullptr) NoteRoomFreed(pod.node->name, pod.shape);
    Dequeue(pod);
    if (shares_ != nullptr) shares_->Forget(pod);
    EditMember(pod, [&] { cluster_.RemovePod(pod); });
    return true;
  }
  cluster::PodRecord decoded{
      .uid = std::string(View(record->uid())),
      .shape = cluster_.ObtainShape({reinterpret_cast<const char*>(record->shape()->data()), record->shape()->size()}),
      .arrival = record->arrival(),
      .digest = record->digest(),
      .applied_node = cluster_.symbols().InternOptional(View(record->node())),
      .missing_class = cluster_.symbols().InternOptional(View(record->missing_class())),
      .message = cluster_.symbols().InternOptional(View(record->message())),
      .creation_time = record->creation_time(),
      .start_time = record->start_time(),
      .deletion_time = record->deletion_time(),
      .phase = record->phase(),
      .unready = record->unready(),
      .reported = record->reported(),
      .health_reported = record->health_reported(),
      .lost = record->lost(),
      .trouble = cluster::Trouble(record->trouble())};
  if (found == nullptr) {
    Pod& added = cluster_.AddPod(key, std::move(decoded));
    cluster::Cluster::CountInGroup(added, 1);
    Enqueue(added);
    if (live_ && added.node != nullptr) NotePlaced(added);
    NotePod(added, true);
    NoteOwners(added);
    return false;
  }
  Pod& pod = cluster::Cluster::Edit(*found);
  cluster_.manifests().ForgetAnnotations();
  // A host that writes each failure into the pod's status must not set off another attempt by that.
  pod.digest = decoded.digest;
  if (decoded == static_cast<const cluster::PodRecord&>(pod)) return true;
  NoteOwners(pod);
  if (pod.nominated != nullptr && pod.shape != decoded.shape) NoteRoomFreed(pod.nominated->name, pod.shape);
  EditPod(pod, [&] { cluster_.UpdatePod(pod, std::move(decoded)); });
  NoteOwners(pod);
  return true;
}

void State::NoteOwners(const Pod& pod) {
  if (!live_) return;
  NoteGroup(pod);
  if (const fb::OwnerReference* owner = pod.shape->record().owner()) {
    changes_.objects.insert(Cat(View(owner->kind()), "/", pod.namespace_name(), "/", View(owner->name())));
  }
}

bool State::ReplayBinding(Pod& pod, const fb::Binding* record) {
  const bool existed = static_cast<bool>(pod.bound_node);
  EditPod(pod, [&] {
    pod.bound_node = NodeName(OrEmpty(record).node(), &pod);
    pod.bound_time = OrEmpty(record).time();
  });
  NoteOwners(pod);
  return existed;
}

bool State::ReplayAssumed(Pod& pod, const fb::Assumed* record) {
  const bool existed = pod.assumed != nullptr;
  if (existed) {
    cluster_.Release(pod, pod.assumed->reservation);
    NoteReleased(pod, pod.assumed->reservation);
    if (!pod.assumed->waits.empty()) deadlines_.erase(PermitDeadlineOf(pod));
  }
  EditPod(pod, [&] {
    pod.assumed.reset();
    if (record == nullptr) return;
    cluster::Assumed assumed{cluster_.symbols().Intern(View(record->node())), ReservationOf(record->volumes())};
    for (const fb::PermitWait* wait : Each(record->waits())) {
      assumed.waits.push_back({std::string(View(wait->plugin())), wait->deadline_ms()});
    }
    pod.assumed = std::make_unique<cluster::Assumed>(std::move(assumed));
  });
  if (record == nullptr) return existed;
  cluster_.Hold(pod, pod.assumed->node, pod.assumed->reservation);
  if (!pod.assumed->waits.empty()) deadlines_.insert(PermitDeadlineOf(pod));
  return existed;
}

bool State::ReplayNomination(Pod& pod, const fb::Nomination* record) {
  const bool existed = pod.nominated != nullptr;
  const Symbol node = cluster_.symbols().InternOptional(View(OrEmpty(record).node()));
  if (existed && pod.nominated->name != node && pod.nominated != pod.node)
    NoteRoomFreed(pod.nominated->name, pod.shape);
  if (pod.nominated_reservation != nullptr) NoteReleased(pod, *pod.nominated_reservation);
  // Only a pod without a nomination is indexed by the room that it needs.
  queue_.Remove(pod);
  EditMember(pod, [&] {
    cluster_.Nominate(pod, node, ReservationOf(OrEmpty(record).reservation()));
    cluster::Cluster::CountInGroup(pod, 1);
  });
  pod.nomination_cause = OrEmpty(record).cause();
  Enqueue(pod);
  return existed;
}

bool State::ReplayQueueEntry(Pod& pod, const fb::QueueEntry* record) {
  const bool existed = pod.entry != nullptr;
  Dequeue(pod);
  pod.entry.reset();
  if (record != nullptr) {
    pod.entry = std::make_unique<cluster::QueueEntry>(cluster::QueueEntry{
        record->queue(), record->errored(), record->ahead(), record->attempts(), record->wake_on(), record->sequence(),
        record->backoff_until_ms(), record->avoid_until_ms(), std::string(View(record->message())),
        std::string(View(record->refused_node())), std::string(View(record->refusal())),
        cluster_.symbols().InternOptional(View(record->first_for_node())), record->seats_needed(), record->share_wait(),
        record->waiting_since_ms()});
  }
  Enqueue(pod);
  return existed;
}

bool State::ReplayEffect(std::string_view key, const fb::Effect* record, const Pod* named) {
  EffectId id = 0;
  if (!absl::SimpleAtoi(ToAbsl(key), &id)) return false;
  const OpenEffect* old = effects_.Find(id);
  const bool existed = old != nullptr;
  if (!existed && record == nullptr) return false;
  const fb::EffectType type = existed ? old->type : record->type();
  const bool needs_pod = type == fb::EffectType::Bind || type == fb::EffectType::Evict;
  const Pod* pod = existed                                 ? old->pod
                   : needs_pod || record->pod() != nullptr ? &PodToEdit(View(record->pod()), named)
                                                           : nullptr;
  if (existed && old->expires_ms) deadlines_.erase({*old->expires_ms, id, pod->key});

  if (record == nullptr) {
    if (old->claim) NoteObject("PersistentVolumeClaim", old->claim.text());
    if (old->volume) NoteObject("PersistentVolume/", old->volume.text());
    effects_.Remove(id);
  } else {
    const auto intern = [&](const flatbuffers::String* text) { return cluster_.symbols().InternOptional(View(text)); };
    std::optional<int64_t> expires_ms;
    if (type == fb::EffectType::Bind && record->sent() && settings_.assumed_ttl_ms > 0) {
      expires_ms = header_.hold_clock_ms + settings_.assumed_ttl_ms;
      deadlines_.insert({*expires_ms, id, pod->key});
    }
    effects_.Set(id, {type, record->reason(), record->sent(), !live_, pod, NodeName(record->node(), pod),
                      intern(record->group()), intern(record->claim()), intern(record->volume()),
                      intern(record->preemptor()), ReservationOf(record->volumes()), record->time(), expires_ms});
  }
  if (!needs_pod) return existed;
  Pod& edited = cluster::Cluster::Edit(*pod);
  if (type == fb::EffectType::Bind) {
    edited.bind_effect = record != nullptr ? id : 0;
  } else {
    EditPod(edited, [&] { edited.evict_effect = record != nullptr ? id : 0; });
    if (pod->node != nullptr) cluster_.Restamp(*pod->node);
    NoteOwners(*pod);
  }
  return existed;
}

bool State::ReplayTimer(std::string_view key, const fb::Timer* record) {
  const bool existed = timers_.FindByKey(key) != nullptr || notes_.FindByKey(key) != nullptr;
  std::optional<Due> due;
  std::optional<Note> note;
  if (record != nullptr) {
    const Clock clock = record->on_wall_clock()    ? Clock::kWall
                        : record->on_retry_clock() ? Clock::kRetry
                                                   : Clock::kHold;
    if (record->due_ms()) due = {clock, *record->due_ms()};
    note = {record->count(), std::string(View(record->text()))};
    if (due && note == Note()) note.reset();
  }
  timers_.Set(key, due);
  notes_.Set(key, std::move(note));
  return existed;
}

}  // namespace berth::state
