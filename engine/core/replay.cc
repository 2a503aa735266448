// Turns each record into state.
#include <absl/strings/numbers.h>

#include "engine/core/state.h"

namespace berth::core {
namespace {

template <typename Table>
const Table* RootOf(const RecordValue& value) {
  return value ? flatbuffers::GetRoot<Table>(value->data()) : nullptr;
}

std::optional<StoredObject> ObjectOf(const RecordValue& value) {
  return value ? std::optional(StoredObject(*value)) : std::nullopt;
}

std::vector<cluster::VolumeMatch> MatchesOf(const flatbuffers::Vector<flatbuffers::Offset<fb::VolumeMatch>>* matches) {
  std::vector<cluster::VolumeMatch> decoded;
  for (const fb::VolumeMatch* match : Each(matches)) {
    decoded.push_back({std::string(View(match->claim())), std::string(View(match->volume()))});
  }
  return decoded;
}

bool IsAboutStorage(fb::Body body) {
  return body == fb::Body::StorageClass || body == fb::Body::CsiNode || body == fb::Body::CsiDriver ||
         body == fb::Body::CsiStorageCapacity;
}

}  // namespace

void State::Replay(Family family, std::string_view key, RecordValue value) {
  bool existed = false;
  switch (family) {
    case Family::kDefault:
      if (key == kHeaderKey) ReplayHeader(*RootOf<fb::Header>(value));
      return;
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
      existed = ReplayBinding(*cluster.FindPod(key), RootOf<fb::Binding>(value));
      break;
    case Family::kAssumed:
      existed = ReplayAssumed(*cluster.FindPod(key), RootOf<fb::Assumed>(value));
      break;
    case Family::kNominated:
      existed = ReplayNomination(*cluster.FindPod(key), RootOf<fb::Nomination>(value));
      break;
    case Family::kQueue:
      existed = ReplayQueueEntry(*cluster.FindPod(key), RootOf<fb::QueueEntry>(value));
      break;
    case Family::kEffects:
      existed = ReplayEffect(key, RootOf<fb::Effect>(value));
      break;
    case Family::kTimers:
      existed = ReplayTimer(key, RootOf<fb::Timer>(value));
      break;
    case Family::kManifests:
    case Family::kHistory:
      return;
  }
  counts[static_cast<size_t>(family)] += (value ? 1 : 0) - (existed ? 1 : 0);
}

void State::ReplayHeader(const fb::Header& record) {
  header = {record.epoch(),
            record.paused(),
            record.sequence(),
            record.next_effect(),
            record.next_history(),
            record.first_history(),
            record.hold_clock_ms(),
            record.retry_clock_ms(),
            record.wall_ms(),
            record.uid_seed(),
            {Each(record.counts()).begin(), Each(record.counts()).end()}};
  framework.sample_start = record.sample_start();
}

bool State::ReplayObject(std::string_view key, RecordValue value) {
  const StoredObject* old = cluster.catalog().Find(key);
  std::optional<StoredObject> object = ObjectOf(value);
  if (old == nullptr && !object) return false;
  const StoredObject& either = object ? *object : *old;
  const fb::Body body = either->body_type();

  cluster::Group* group = nullptr;
  if (body == fb::Body::PodGroup) {
    const fb::Dialect dialect = either.body<fb::PodGroup>().dialect();
    const std::string group_key = cluster::GroupKey(dialect, either.namespace_name(), either.name());
    group = cluster.FindGroup(group_key);
    changes.groups.insert(group_key);
    if (dialect == fb::Dialect::Naglfar) changes.events |= cluster::kPoliciesChanged;
  } else if (body == fb::Body::Workload) {
    changes.workloads.emplace(key);
    if (old == nullptr || !object) changes.events |= cluster::kPoliciesChanged;
  } else if (body != fb::Body::NONE) {
    changes.events |= IsAboutStorage(body) ? cluster::kVolumesChanged : cluster::kPoliciesChanged;
  }

  // Naglfar's queue order reads the PodGroup.
  const cluster::Cluster::PodsByArrival none;
  for (Pod* member : group != nullptr ? group->members : none) queue.Remove(*member);
  cluster.SetObject(key, std::move(object));
  for (Pod* member : group != nullptr ? group->members : none) Enqueue(*member);
  return old != nullptr;
}

bool State::ReplayNode(std::string_view key, RecordValue value) {
  const bool existed = cluster.nodes().Find(key) != nullptr;
  bool layout_changed = true;
  if (value) {
    layout_changed = cluster.SetNode(StoredObject(*value));
  } else {
    cluster.RemoveNode(key);
  }
  if (!live) return existed;
  changes.events |= cluster::kNodeChanged | cluster::kAnyNodeChanged | (layout_changed ? cluster::kLayoutChanged : 0);
  changes.nodes.push_back(cluster.symbols().Intern(key));
  return existed;
}

bool State::ReplayVolume(std::string_view key, RecordValue value) {
  const bool existed = volumes.FindVolume(key) != nullptr;
  volumes.SetVolume(key, ObjectOf(value));
  if (!live) return existed;
  changes.events |= cluster::kVolumesChanged;
  if (const std::string_view claim = volumes.PromisedTo(key); !claim.empty()) changes.claims.emplace(claim);
  for (const volumes::Claim* claim : volumes.ClaimsNaming(key)) changes.claims.insert(claim->key);
  return existed;
}

bool State::ReplayClaim(std::string_view key, RecordValue value) {
  const bool existed = volumes.FindClaim(key) != nullptr;
  volumes.SetClaim(key, ObjectOf(value));
  if (!live) return existed;
  changes.events |= cluster::kVolumesChanged;
  changes.claims.emplace(key);
  return existed;
}

std::string State::GateOn(const Pod& pod) const {
  if (pod.deletion_time) return "it is being deleted";
  const framework::Profile* profile = framework.ProfileOf(*pod.shape);
  if (profile == nullptr) {
    const std::string_view name = View(pod.shape->spec().scheduler_name());
    return Cat("no profile has its schedulerName \"", name.empty() ? "default-scheduler" : name, "\"");
  }
  std::string gates;
  for (const fb::Named* gate : Each(profile->honors_gates ? pod.shape->spec().scheduling_gates() : nullptr)) {
    gates += Cat(gates.empty() ? "" : " ", View(gate->name()));
  }
  return gates.empty() ? gates : Cat("waiting for scheduling gates: [", gates, "]");
}

void State::Enqueue(Pod& pod) {
  if (live && pod.pending()) GateOn(pod).empty() ? queue.Insert(pod) : queue.InsertGated(pod);
}

void State::NoteRoomFreed(const Symbol& node, const cluster::ShapePtr& shape) {
  changes.events |= cluster::kRoomFreed | cluster::kAnyPodRemoved | cluster::kCountedPodChanged;
  changes.nodes.push_back(node);
  if (changes.shapes.empty() || changes.shapes.back() != shape) changes.shapes.push_back(shape);
}

void State::NotePlaced(const Pod& pod) {
  changes.events |= cluster::kAnyPodPlaced | cluster::kCountedPodChanged;
  if (changes.shapes.empty() || changes.shapes.back() != pod.shape) changes.shapes.push_back(pod.shape);
}

void State::NoteFamilyOf(const Pod& pod) {
  if (!live) return;
  if (pod.group != nullptr) changes.groups.insert(pod.group->key);
  if (const fb::OwnerReference* owner = pod.shape->record().owner()) {
    changes.workloads.insert(Cat(View(owner->kind()), "/", pod.namespace_name(), "/", View(owner->name())));
  }
}

// `edit` may change anything, since the pod is in no queue meanwhile.
template <typename Edit>
void State::EditPod(Pod& pod, Edit edit) {
  const Symbol old_node = pod.node != nullptr ? pod.node->name : Symbol();
  const cluster::ShapePtr old_shape = pod.shape;
  const bool was_terminating = pod.terminating();
  queue.Remove(pod);
  edit();
  cluster.Sync(pod);
  Enqueue(pod);

  const bool moved = old_node != (pod.node != nullptr ? pod.node->name : Symbol()) || old_shape != pod.shape;
  if (!live || (!moved && was_terminating == pod.terminating())) return;
  if (old_node && moved) NoteRoomFreed(old_node, old_shape);
  if (pod.node != nullptr) NotePlaced(pod);
  if (pod.group != nullptr) changes.groups.insert(pod.group->key);
}

bool State::ReplayPod(std::string_view key, const fb::PodRecord* record) {
  Pod* pod = cluster.FindPod(key);
  if (record == nullptr) {
    if (pod == nullptr) return false;
    NoteFamilyOf(*pod);
    if (pod->node != nullptr) NoteRoomFreed(pod->node->name, pod->shape);
    queue.Remove(*pod);
    cluster.RemovePod(*pod);
    return true;
  }
  cluster::PodRecord decoded{
      .uid = std::string(View(record->uid())),
      .shape = cluster.ObtainShape({reinterpret_cast<const char*>(record->shape()->data()), record->shape()->size()}),
      .arrival = record->arrival(),
      .digest = record->digest(),
      .applied_node = cluster.symbols().InternOptional(View(record->node())),
      .missing_class = cluster.symbols().InternOptional(View(record->missing_class())),
      .message = cluster.symbols().InternOptional(View(record->message())),
      .creation_time = record->creation_time(),
      .start_time = record->start_time(),
      .deletion_time = record->deletion_time(),
      .phase = record->phase(),
      .unready = record->unready()};
  if (pod == nullptr) {
    Pod& added = cluster.SetPod(key, std::move(decoded));
    Enqueue(added);
    if (live && added.node != nullptr) NotePlaced(added);
    NoteFamilyOf(added);
    return false;
  }
  // A host that writes each failure into the pod's status must not set off another attempt by that.
  pod->digest = decoded.digest;
  if (decoded == static_cast<const cluster::PodRecord&>(*pod)) return true;
  NoteFamilyOf(*pod);
  if (pod->nominated != nullptr && pod->shape != decoded.shape) NoteRoomFreed(pod->nominated->name, pod->shape);
  EditPod(*pod, [&] { cluster.SetPod(key, std::move(decoded)); });
  NoteFamilyOf(*pod);
  return true;
}

bool State::ReplayBinding(Pod& pod, const fb::Binding* record) {
  const bool existed = static_cast<bool>(pod.bound_node);
  EditPod(pod, [&] {
    pod.bound_node = cluster.symbols().InternOptional(View(OrEmpty(record).node()));
    pod.bound_time = OrEmpty(record).time();
  });
  NoteFamilyOf(pod);
  return existed;
}

bool State::ReplayAssumed(Pod& pod, const fb::Assumed* record) {
  const bool existed = pod.assumed != nullptr;
  if (existed) {
    volumes.Revert(pod.namespace_name(), pod.assumed->volumes);
    if (!pod.assumed->waits.empty()) deadlines.Set(Cat("permit/", pod.key), std::nullopt);
    for (const cluster::VolumeMatch& match : pod.assumed->volumes) {
      changes.events |= cluster::kVolumesChanged;
      changes.claims.insert(Cat(pod.namespace_name(), "/", match.claim));
    }
  }
  EditPod(pod, [&] {
    pod.assumed.reset();
    if (record == nullptr) return;
    pod.assumed = std::make_unique<cluster::Assumed>(
        cluster::Assumed{cluster.symbols().Intern(View(record->node())), MatchesOf(record->volumes())});
    for (const fb::PermitWait* wait : Each(record->waits())) {
      pod.assumed->waits.push_back({std::string(View(wait->plugin())), wait->deadline_ms()});
    }
  });
  if (record == nullptr) return existed;
  volumes.Assume(pod.namespace_name(), pod.assumed->volumes, pod.assumed->node);
  if (!pod.assumed->waits.empty()) {
    const auto first = std::ranges::min_element(pod.assumed->waits, {}, &cluster::Assumed::Wait::deadline_ms);
    deadlines.Set(Cat("permit/", pod.key), Timer{first->deadline_ms});
  }
  return existed;
}

bool State::ReplayNomination(Pod& pod, const fb::Nomination* record) {
  const bool existed = pod.nominated != nullptr;
  const Symbol node = cluster.symbols().InternOptional(View(OrEmpty(record).node()));
  if (existed && pod.nominated->name != node && pod.nominated != pod.node)
    NoteRoomFreed(pod.nominated->name, pod.shape);
  cluster.Nominate(pod, node);
  pod.nomination_cause = OrEmpty(record).cause();
  return existed;
}

bool State::ReplayQueueEntry(Pod& pod, const fb::QueueEntry* record) {
  const bool existed = pod.entry != nullptr;
  queue.Remove(pod);
  pod.entry.reset();
  if (record != nullptr) {
    pod.entry = std::make_unique<cluster::QueueEntry>(cluster::QueueEntry{
        record->queue(), record->errored(), record->ahead(), record->attempts(), record->wake_on(), record->sequence(),
        record->backoff_until_ms(), record->avoid_until_ms(), std::string(View(record->message())),
        std::string(View(record->refused_node())), std::string(View(record->refusal()))});
  }
  Enqueue(pod);
  return existed;
}

bool State::ReplayEffect(std::string_view key, const fb::Effect* record) {
  EffectId id = 0;
  if (!absl::SimpleAtoi(ToAbsl(key), &id)) return false;
  const OpenEffect* old = effects.Find(id);
  const bool existed = old != nullptr;
  if (!existed && record == nullptr) return false;
  const fb::EffectType type = existed ? old->type : record->type();
  Pod* pod = existed ? old->pod : cluster.FindPod(View(record->pod()));

  if (record == nullptr) {
    if (old->sent) deadlines.Set(Cat("ttl/", key), std::nullopt);
    if (old->claim) changes.claims.emplace(old->claim.text());
    effects.Remove(id);
  } else {
    const auto intern = [&](const flatbuffers::String* text) { return cluster.symbols().InternOptional(View(text)); };
    effects.Set(id,
                {type, record->reason(), record->sent(), !live, pod, intern(record->node()), intern(record->group()),
                 intern(record->claim()), intern(record->preemptor()), MatchesOf(record->volumes()), record->time()});
    if (type == fb::EffectType::Bind && record->sent() && settings.assumed_ttl_ms > 0) {
      deadlines.Set(Cat("ttl/", key), Timer{header.hold_clock_ms + settings.assumed_ttl_ms});
    }
  }
  if (type == fb::EffectType::Bind) pod->bind_effect = record != nullptr ? id : 0;
  if (type == fb::EffectType::Evict) {
    EditPod(*pod, [&] { pod->evict_effect = record != nullptr ? id : 0; });
    if (pod->node != nullptr) cluster.nodes().Restamp(*pod->node);
    NoteFamilyOf(*pod);
  }
  return existed;
}

bool State::ReplayTimer(std::string_view key, const fb::Timer* record) {
  const bool existed = timers.Find(key) != nullptr;
  timers.Set(key, record == nullptr ? std::optional<Timer>()
                                    : Timer{record->due_ms(), record->on_retry_clock(), record->count()});
  return existed;
}

const StoredObject* State::FindObject(Family family, std::string_view key) const {
  const auto object_of = [](const auto* holder) { return holder == nullptr ? nullptr : &holder->object; };
  if (family == Family::kNodes) return object_of(cluster.nodes().Find(key));
  if (family == Family::kPvs) return object_of(volumes.FindVolume(key));
  if (family == Family::kPvcs) return object_of(volumes.FindClaim(key));
  return cluster.catalog().Find(key);
}

}  // namespace berth::core
