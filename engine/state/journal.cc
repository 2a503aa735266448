#include "engine/state/journal.h"

#include "schema/base/assertions.h"
#include "schema/kinds.h"

namespace berth::state {

absl::Status Journal::Load(Family family, std::string_view key, std::string_view value) {
  absl::Status status = verifier_.Check(state_, family, key, value);
  if (status.ok()) state_.Replay(family, key, value);
  return status;
}

void Journal::NumberCommitsFrom(uint64_t stored_commits) {
  if (Header& header = state_.header_; header.commit == 0) header.commit = header.feed_since = stored_commits;
}

void Journal::GoLive() {
  verifier_ = {};
  state_.GoLive();
}

// The feed follows the records, so that no change can forget it.
void Journal::Replay(Family family, std::string_view key, RecordValue value, const Pod* subject) {
  const bool existed = state_.Replay(family, key, value, subject);
  if (family == Family::kDefault || family >= Family::kEffects || (!existed && !value)) return;
  manifest_key_ = family >= Family::kPods    ? "Pod/"
                  : family == Family::kNodes ? "Node//"
                  : family == Family::kPvs   ? "PersistentVolume//"
                  : family == Family::kPvcs  ? "PersistentVolumeClaim/"
                                             : "";
  const std::string& manifest_key = manifest_key_ += key;
  if (family > Family::kPods || (existed && value)) return feed_.Note(manifest_key, Change::Type::kModified);
  // Pods that name a node are lost while it is not there.
  if (const NodeInfo* node = family == Family::kNodes ? state_.cluster().nodes().FindOrPlaceholder(key) : nullptr) {
    for (const Pod* pod : node->pods) NoteModified(*pod);
  }
  if (family != Family::kPods && IsSubjectOfHistory(manifest_key))
    value ? history_.SubjectAdded(manifest_key) : history_.SubjectDeleted(manifest_key);
  feed_.Note(manifest_key, value ? Change::Type::kAdded : Change::Type::kDeleted);
}

void Journal::Put(Family family, std::string_view key, std::string_view value, const Pod* pod) {
  batch_.Put(family, key, value);
  Replay(family, key, value, pod);
}

void Journal::PutManifest(std::string_view key, std::string_view json) {
  batch_.Put(Family::kManifests, key, json);
  feed_.Note(key, Change::Type::kModified);
}

template <typename Table>
void Journal::Put(Family family, std::string_view key, flatbuffers::Offset<Table> root, const Pod* pod) {
  builder_.Finish(root);
  Put(family, key, BytesOf(builder_), pod);
  builder_.Clear();
}

void Journal::Delete(Family family, std::string_view key) {
  batch_.Delete(family, key);
  // The caller's key may belong to the very thing that goes.
  Replay(family, batch_[batch_.size() - 1].key, std::nullopt);
}

void Journal::Delete(Family family, const Pod& pod) {
  batch_.Delete(family, pod.key);
  Replay(family, pod.key, std::nullopt, &pod);
}

bool Journal::PutObject(const fb::ObjectT& object) {
  const Family family = schema::FamilyOf(object.kind);
  const std::string key = schema::RecordKey(object.kind, object.metadata->namespace_name, object.metadata->name);
  builder_.Finish(fb::Object::Pack(builder_, &object));
  const StoredObject* old = state_.FindObject(family, key);
  const bool changed = old == nullptr || old->bytes() != BytesOf(builder_);
  if (changed) Put(family, key, BytesOf(builder_));
  builder_.Clear();
  return changed;
}

void Journal::PutPod(std::string_view key, const cluster::PodRecord& record) {
  const std::string& bytes = record.shape->bytes;
  builder_.ForceVectorAlignment(bytes.size(), 1, 8);
  const auto shape = builder_.CreateVector(reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size());
  const auto uid = PutText(builder_, record.uid);
  const auto node = PutText(builder_, record.applied_node.text());
  const auto missing_class = PutText(builder_, record.missing_class.text());
  const auto message = PutText(builder_, record.message.text());
  const std::unique_ptr<fb::PodTroubleT> native(record.trouble ? record.trouble->UnPack() : nullptr);
  const auto trouble = native ? fb::PodTrouble::Pack(builder_, native.get()) : 0;
  Put(Family::kPods, key,
      fb::CreatePodRecord(builder_, uid, shape, record.arrival, record.digest, node, record.phase, record.unready,
                          record.creation_time, record.start_time, record.deletion_time, missing_class, message,
                          record.reported, trouble, record.health_reported, record.lost));
}

void Journal::PutBinding(const Pod& pod, const Symbol& node) {
  Put(Family::kBindings, pod, fb::CreateBinding(builder_, PutText(builder_, node.text()), state_.wall_seconds()));
}

flatbuffers::Offset<flatbuffers::Vector<flatbuffers::Offset<fb::VolumeMatch>>> Journal::Encode(
    const cluster::Reservation& reservation) {
  if (reservation.empty()) return 0;
  std::vector<flatbuffers::Offset<fb::VolumeMatch>> encoded;
  for (const cluster::Promise& promise : reservation) {
    const auto claim = PutText(builder_, promise.claim);
    if (promise.kind != fb::PromiseKind::Device) {
      encoded.push_back(fb::CreateVolumeMatch(builder_, claim, PutText(builder_, promise.target), promise.kind));
      continue;
    }
    builder_.ForceVectorAlignment(promise.target.size(), 1, 8);
    const auto devices =
        builder_.CreateVector(reinterpret_cast<const uint8_t*>(promise.target.data()), promise.target.size());
    encoded.push_back(fb::CreateVolumeMatch(builder_, claim, 0, promise.kind, devices));
  }
  return builder_.CreateVector(encoded);
}

void Journal::PutAssumed(const Pod& pod, const cluster::Assumed& assumed) {
  std::vector<flatbuffers::Offset<fb::PermitWait>> waits;
  waits.reserve(assumed.waits.size());
  for (const cluster::Assumed::Wait& wait : assumed.waits) {
    waits.push_back(fb::CreatePermitWait(builder_, PutText(builder_, wait.plugin), wait.deadline_ms));
  }
  const auto node = PutText(builder_, assumed.node.text());
  const auto volumes = Encode(assumed.reservation);
  Put(Family::kAssumed, pod,
      fb::CreateAssumed(builder_, node, volumes, waits.empty() ? 0 : builder_.CreateVector(waits)));
}

void Journal::PutNomination(const Pod& pod, const Symbol& node, fb::NominationCause cause,
                            const cluster::Reservation& reservation) {
  const bool same_reservation =
      pod.nominated_reservation != nullptr ? *pod.nominated_reservation == reservation : reservation.empty();
  if (pod.nominated != nullptr && pod.nominated->name == node && pod.nomination_cause == cause && same_reservation)
    return;
  const auto name = PutText(builder_, node.text());
  Put(Family::kNominated, pod, fb::CreateNomination(builder_, name, cause, Encode(reservation)));
}

void Journal::PutQueueEntry(const Pod& pod, const cluster::QueueEntry& entry) {
  // A PodGroup's status says why its members wait.
  if (const StoredObject* group = pod.group != nullptr ? FindPodGroup(state_.catalog(), *pod.group) : nullptr)
    feed_.Note(ManifestKeyOf(*group), Change::Type::kModified);
  const auto message = PutText(builder_, entry.message);
  const auto refused_node = PutText(builder_, entry.refused_node);
  const auto refusal = PutText(builder_, entry.refusal);
  const auto first_for_node = PutText(builder_, entry.first_for_node.text());
  Put(Family::kQueue, pod,
      fb::CreateQueueEntry(builder_, entry.queue, entry.sequence, entry.attempts, entry.backoff_until_ms,
                           entry.serves_backoff, entry.wake_on, message, refused_node, refusal, entry.avoid_until_ms,
                           entry.ahead, first_for_node, entry.seats_needed, entry.share_wait, entry.waiting_since_ms));
}

void Journal::PutEffect(EffectId id, const OpenEffect& effect) {
  if (effect.type == fb::EffectType::Evict) NoteModified(*effect.pod);
  const auto pod = effect.pod == nullptr ? 0 : PutText(builder_, effect.pod->key);
  const auto uid = effect.pod == nullptr ? 0 : PutText(builder_, effect.pod->uid);
  const auto node = PutText(builder_, effect.node.text());
  const auto group = PutText(builder_, effect.group.text());
  const auto volumes = Encode(effect.reservation);
  const auto claim = PutText(builder_, effect.claim.text());
  const auto preemptor = PutText(builder_, effect.preemptor.text());
  const auto volume = PutText(builder_, effect.volume.text());
  Put(Family::kEffects, NumberKey(id),
      fb::CreateEffect(builder_, effect.type, pod, uid, node, group, volumes, claim, effect.reason, preemptor,
                       effect.sent, effect.time, volume),
      effect.pod);
}

void Journal::AddEffect(OpenEffect effect) {
  effect.time = state_.wall_seconds();
  if (effect.pod != nullptr && effect.pod->group != nullptr) {
    effect.group = state_.cluster().symbols().Intern(effect.pod->group->name);
  }
  PutEffect(state_.header_.next_effect++, effect);
}

void Journal::PutNoteAndTimer(std::string_view key, const Note* note, const Due* due) {
  if (note == nullptr && due == nullptr) return Delete(Family::kTimers, key);
  const auto text = note == nullptr ? 0 : PutText(builder_, note->text);
  const auto on = [&](Clock clock) { return due != nullptr && due->clock == clock; };
  Put(Family::kTimers, key,
      fb::CreateTimer(builder_, due != nullptr ? std::optional(due->ms) : std::nullopt, on(Clock::kRetry),
                      note != nullptr ? note->number : 0, text, on(Clock::kWall)));
}

void Journal::SetNote(std::string_view key, const std::optional<Note>& note) {
  const Note* old = state_.notes().FindByKey(key);
  if (old != nullptr ? note == *old : !note) return;
  PutNoteAndTimer(key, note ? &*note : nullptr, state_.timers().FindByKey(key));
}

void Journal::SetTimer(std::string_view key, std::optional<Due> due) {
  const Due* old = state_.timers().FindByKey(key);
  if (old != nullptr ? due == *old : !due) return;
  PutNoteAndTimer(key, state_.notes().FindByKey(key), due ? &*due : nullptr);
}

void Journal::AdvanceClocks(int64_t hold_ms, int64_t retry_ms, int64_t wall_ms, uint64_t boot, int64_t monotonic_ms) {
  Header& header = state_.header_;
  header.hold_clock_ms += hold_ms;
  header.retry_clock_ms += retry_ms;
  header.wall_ms = wall_ms;
  header.boot = boot;
  header.monotonic_ms = monotonic_ms;
  state_.queue_.AdvanceTo(header.retry_clock_ms);
}

void Journal::PutHeader(const Header& header) {
  state_.header_ = header;
  header_touched_ = true;
}

void Journal::PutSettings() { Put(Family::kDefault, kSettingsKey, EncodeSettings(state_.settings())); }

Changes Journal::TakeChanges() {
  if (state_.shares_are_stale_ || state_.devices_are_uncounted_) state_.RefreshShares();
  return std::exchange(state_.changes_, {.sequence_before = state_.header_.sequence});
}

void Journal::RevisitEverything() {
  state_.changes_.everything = true;
  // Controllers that have been turned on or off give each object another status.
  state_.ForEachObject([&](const StoredObject& object) { feed_.Note(ManifestKeyOf(object), Change::Type::kModified); });
  state_.changes_.wake.events |= cluster::kSettingsChanged;
}

RecordValue Journal::FindManifest(std::string_view key) {
  for (; indexed_ < batch_.size(); ++indexed_) {
    const RecordBatch::Record record = batch_[indexed_];
    if (record.family == Family::kManifests && record.value) manifests_[std::string(record.key)] = indexed_;
  }
  const auto found = manifests_.find(std::string(key));
  return found == manifests_.end() ? std::nullopt : batch_[found->second].value;
}

void Journal::ClearNomination(const Pod& pod) {
  if (pod.nominated != nullptr) Delete(Family::kNominated, pod);
}

void Journal::DeleteEffect(EffectId id) {
  const OpenEffect* effect = id != 0 ? state_.effects().Find(id) : nullptr;
  if (effect == nullptr) return;
  if (effect->type == fb::EffectType::Evict) NoteModified(*effect->pod);
  Delete(Family::kEffects, NumberKey(id));
}

void Journal::NoteModified(std::string_view manifest_key) {
  const auto [kind, path] = SplitKey(manifest_key);
  if (state_.UidOf(kind, SplitKey(path).first, SplitKey(path).second))
    feed_.Note(manifest_key, Change::Type::kModified);
}

// Behind an API server, workloads and nodes are looked after by others, who keep their own events.
bool Journal::IsSubjectOfHistory(std::string_view manifest_key) const {
  const std::string_view kind = SplitKey(manifest_key).first;
  return state_.settings().workload_controllers &&
         (kind == "Node" || kind == "CronJob" || schema::FamilyOf(kind) == Family::kWorkloads);
}

void Journal::AddHistory(const Pod& pod, std::string_view event, std::string_view node, std::string_view detail) {
  AddOwnedHistory(pod.namespace_name(), pod.shape->record().owner(), {}, {{}, pod.key, event, node, detail});
}

void Journal::AddHistory(const StoredObject& object, std::string_view event, std::string_view detail) {
  const std::string key = ManifestKeyOf(object);
  const auto [kind, path] = SplitKey(key);
  AddOwnedHistory(object.namespace_name(), ControllerOf(object), IsSubjectOfHistory(key) ? key : "",
                  {kind, path, event, {}, detail});
}

// The entry goes to the highest stored workload above it: a Job's pod to the Job's CronJob.
void Journal::AddOwnedHistory(std::string_view namespace_name, const fb::OwnerReference* owner, std::string subject,
                              HistoryWriter::Entry entry) {
  std::string controller;
  for (int level = 0; level < 2 && owner != nullptr; ++level) {
    std::string key = Cat(View(owner->kind()), "/", namespace_name, "/", View(owner->name()));
    if (level == 0) controller = key;
    const StoredObject* workload = IsSubjectOfHistory(key) ? state_.catalog().Find(key) : nullptr;
    if (workload == nullptr) break;
    subject = std::move(key);
    owner = ControllerOf(*workload);
  }
  if (controller != subject) entry.owner = controller;
  history_.Add(subject, entry);
}

const RecordBatch& Journal::Seal() {
  BERTH_ASSERT(!state_.cluster().in_trial(), "every trial is rolled back before a commit");
  history_.Seal();
  Header& header = state_.header_;
  const bool commits = !batch_.empty() || header_touched_;
  if (commits) {
    ++header.commit;
    feed_.Seal(header, batch_);
  }
  feed_.Clear();
  if (!commits) return batch_;
  Put(Family::kDefault, kHeaderKey,
      fb::CreateHeader(builder_, header.epoch, header.paused, header.sequence, header.next_effect, header.next_history,
                       header.first_history, header.hold_clock_ms, header.retry_clock_ms, header.wall_ms,
                       state_.framework().sample_start, header.uid_seed,
                       builder_.CreateVector(state_.counts_.data(), state_.counts_.size()), header.reader, header.boot,
                       header.monotonic_ms, header.commit, header.feed_since, header.next_feed));
  return batch_;
}

void Journal::Clear() {
  header_touched_ = false;
  manifests_.clear();
  indexed_ = 0;
  // One large commit must not cost its memory for ever.
  constexpr size_t kKeptBytes = 1 << 20;
  if (batch_.byte_size() > kKeptBytes) {
    std::destroy_at(&batch_);
    std::construct_at(&batch_);
  }
  batch_.Clear();
}

}  // namespace berth::state
