// All that a controller can do. Each action takes effect at once, and is in the commit of the change that caused it.
#pragma once

#include "engine/intake/intake.h"

namespace berth::controllers {

class Actions {
 public:
  Actions(state::Journal& journal, lifecycle::Lifecycle& lifecycle, intake::Intake& intake)
      : journal_(journal), lifecycle_(lifecycle), intake_(intake) {}

  // Evict, nominate, release, wake and the other transitions.
  lifecycle::Lifecycle& pods() { return lifecycle_; }

  // Objects.

  void Apply(schema::Manifest manifest) { intake_.Apply(std::move(manifest)); }
  // It is terminating for as long as it is needed; a pod that may be running is evicted.
  void Delete(const ObjectRef& ref) { intake_.deletion().Request(ref, intake::Deletion::Manner::kEvictIt); }
  // At once, for an object whose finalizer has nothing more to wait for.
  void Remove(const ObjectRef& ref) { intake_.deletion().Remove(ref); }
  // Has `edit(fb::BodyUnion&)` write a decision into the record. References to the object are invalid afterwards.
  template <typename Edit>
  void Update(const StoredObject& stored, Edit edit) {
    const std::unique_ptr<fb::ObjectT> object(stored->UnPack());
    edit(object->body);
    journal_.PutObject(*object);
  }

  void Requeue(const cluster::Pod& pod, std::string_view why) { intake_.Requeue(pod, why); }
  void SetResize(const cluster::Pod& pod, fb::Resize resize) { intake_.SetResize(pod, resize); }

  // Effects other than binds and evictions.

  void Open(state::OpenEffect effect) { journal_.AddEffect(std::move(effect)); }
  // Does nothing for 0.
  void Close(EffectId id) { journal_.DeleteEffect(id); }

  // Notes and timers. What is so already writes nothing.

  template <typename Value>
  void PutNote(const state::NoteTable<Value>& table, std::string_view subject,
               const std::type_identity_t<Value>& value) {
    journal_.SetNote(table.KeyOf(subject), table.Encode(value));
  }
  void DeleteNote(const state::Topic& table, std::string_view subject) {
    journal_.SetNote(table.KeyOf(subject), std::nullopt);
  }
  // At least a millisecond from now, so that a step ends.
  void SetTimer(const state::TimerKind& kind, std::string_view subject, int64_t delay_ms) {
    const int64_t due_ms = journal_.state().Now(kind.clock) + std::max<int64_t>(delay_ms, 1);
    journal_.SetTimer(kind.KeyOf(subject), state::Due{kind.clock, due_ms});
  }
  void CancelTimer(const state::TimerKind& kind, std::string_view subject) {
    journal_.SetTimer(kind.KeyOf(subject), std::nullopt);
  }

  template <typename... Entry>
  void AddHistory(const Entry&... entry) {
    journal_.AddHistory(entry...);
  }
  // For the host whose batch set this off, if one did.
  void Warn(std::string warning) {
    if (warnings_ != nullptr) warnings_->push_back(std::move(warning));
  }
  // Tells the change feed that Controller::StatusOf may now say something else.
  void StatusChanged(std::string_view manifest_key) { journal_.NoteModified(manifest_key); }

  // Work that one change sets off is bounded, so that memory is. When there is no more room in this commit, stop, and
  // have a timer fire at the start of the next.
  bool has_room() const { return journal_.byte_size() - start_ < kBytesPerChange; }
  void ContinueInNextCommit(const state::TimerKind& kind, std::string_view subject) {
    journal_.SetTimer(kind.KeyOf(subject), state::kNextCommit);
  }

  // Has it come up in the next round of changes, although it has not changed.
  void Revisit(std::string manifest_key) { journal_.Revisit(std::move(manifest_key)); }
  void RevisitPod(const cluster::Pod& pod) { journal_.RevisitPod(pod); }
  void RevisitGroup(std::string_view group_key) { journal_.RevisitGroup(group_key); }
  // Wakes the pods that are waiting now for what has changed so far, and so not those that are parked afterwards.
  void WakeWaitingPods() { lifecycle_.WakeFor(journal_.TakeWakeCauses()); }

  // For the core, before controllers hear of a change. Unlike the start of a commit, that is the same in every run.
  void BeginChange() { start_ = journal_.byte_size(); }
  void CollectWarningsIn(std::vector<std::string>* warnings) { warnings_ = warnings; }

 private:
  static constexpr size_t kBytesPerChange = 4 << 20;

  state::Journal& journal_;
  lifecycle::Lifecycle& lifecycle_;
  intake::Intake& intake_;
  size_t start_ = 0;
  std::vector<std::string>* warnings_ = nullptr;
};

}  // namespace berth::controllers
