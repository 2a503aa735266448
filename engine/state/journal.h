// The one way to change the state: each call encodes a record, adds it to the next commit, and replays it.
#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "engine/state/feed.h"
#include "engine/state/history.h"
#include "engine/state/verifier.h"

namespace berth::state {

class Journal {
 public:
  Journal(State& state, HistorySource history) : state_(state), history_(state.header_, batch_, std::move(history)) {}
  const State& state() const { return state_; }

  // Recovery: Load for every stored record, family by family, and then GoLive.
  absl::Status Load(Family family, std::string_view key, std::string_view value);
  // For a header that does not have the number of its commit, as none of format 1 does.
  void NumberCommitsFrom(uint64_t stored_commits);
  void GoLive();

  // Objects and pods.

  // Returns whether that changed the stored bytes.
  bool PutObject(const fb::ObjectT& object);
  // The record's shape must be one of the cluster's.
  void PutPod(std::string_view key, const cluster::PodRecord& record);
  void PutBinding(const Pod& pod, const Symbol& node);
  void PutAssumed(const Pod& pod, const cluster::Assumed& assumed);
  void PutNomination(const Pod& pod, const Symbol& node, fb::NominationCause cause,
                     const cluster::Reservation& reservation = {});
  void PutQueueEntry(const Pod& pod, const cluster::QueueEntry& entry);
  void PutManifest(std::string_view key, std::string_view json);
  // The latest that was put since Clear, which the store does not have yet.
  RecordValue FindManifest(std::string_view key);
  // A pod's other records must go before the pod does.
  void Delete(Family family, std::string_view key);
  // One of those other records.
  void Delete(Family family, const Pod& pod);
  // Does nothing if the pod has none.
  void ClearNomination(const Pod& pod);

  // Effects.

  // Gives it an id, the time and the pod's group.
  void AddEffect(OpenEffect effect);
  void PutEffect(EffectId id, const OpenEffect& effect);
  // Does nothing if it is not open.
  void DeleteEffect(EffectId id);
  // Those that have become offerable since the last call.
  std::vector<Effect> TakeOffers() { return state_.effects_.TakeOffers(state_.header_.epoch); }

  // Notes and timers, by "topic/subject". Nothing deletes one; what is so already writes no record.

  void SetNote(std::string_view key, const std::optional<Note>& note);
  void SetTimer(std::string_view key, std::optional<Due> due);

  // History and the change feed.

  // For an object that Get shows otherwise, although its records are as they were. Does nothing if there is none.
  void NoteModified(std::string_view manifest_key);
  // A workload or node, which has a history of its own.
  bool IsSubjectOfHistory(std::string_view manifest_key) const;
  void AddHistory(const Pod& pod, std::string_view event, std::string_view node, std::string_view detail = {});
  void AddHistory(const StoredObject& object, std::string_view event, std::string_view detail = {});

  // The header, which every commit writes.

  uint64_t NextSequence() { return ++state_.header_.sequence; }
  // Writes nothing by itself, so that an idle scheduler does not.
  void AdvanceClocks(int64_t hold_ms, int64_t retry_ms, int64_t wall_ms, uint64_t boot, int64_t monotonic_ms);
  // Makes the next commit happen, if only for the header.
  void PutHeader(const Header& header);
  void PutSettings();

  // Changes.

  // Before each call, attempt or timer.
  void BeginTurn() { state_.changes_.sequence_before = state_.header_.sequence; }
  bool has_changes() const { return !state_.changes_.empty(); }
  const Changes& changes() const { return state_.changes_; }
  Changes TakeChanges();
  WakeCauses TakeWakeCauses() { return std::exchange(state_.changes_.wake, {}); }
  // Have controllers look again at what has not changed itself.
  void Revisit(std::string manifest_key) { state_.changes_.objects.insert(std::move(manifest_key)); }
  void RevisitGroup(std::string_view group_key) { state_.changes_.groups.emplace(group_key); }
  void RevisitPod(const Pod& pod) {
    state_.NotePod(pod);
    state_.NoteOwners(pod);
  }
  void RevisitEverything();

  size_t byte_size() const { return batch_.byte_size(); }
  // Ends the commit, with the header. Empty if nothing has changed. Valid until Clear.
  const RecordBatch& Seal();
  void Clear();

 private:
  // `pod` is as for State::Replay.
  void Put(Family family, std::string_view key, std::string_view value, const Pod* pod = nullptr);
  template <typename Table>
  void Put(Family family, std::string_view key, flatbuffers::Offset<Table> root, const Pod* pod = nullptr);
  template <typename Table>
  void Put(Family family, const Pod& pod, flatbuffers::Offset<Table> root) {
    Put(family, pod.key, root, &pod);
  }
  void PutNoteAndTimer(std::string_view key, const Note* note, const Due* due);
  flatbuffers::Offset<flatbuffers::Vector<flatbuffers::Offset<fb::VolumeMatch>>> Encode(
      const cluster::Reservation& reservation);
  void Replay(Family family, std::string_view key, RecordValue value, const Pod* subject = nullptr);
  void NoteModified(const Pod& pod) { feed_.Note(Cat("Pod/", pod.key), Change::Type::kModified); }
  void AddOwnedHistory(std::string_view namespace_name, const fb::OwnerReference* owner, std::string subject,
                       HistoryWriter::Entry entry);

  State& state_;
  Verifier verifier_;
  RecordBatch batch_;
  // Where the manifests are among the first `indexed_` records of the batch.
  std::unordered_map<std::string, size_t> manifests_;
  size_t indexed_ = 0;
  flatbuffers::FlatBufferBuilder builder_;
  HistoryWriter history_;
  FeedWriter feed_;
  // Kept, so that naming the object of each record allocates nothing.
  std::string manifest_key_;
  bool header_touched_ = false;
};

}  // namespace berth::state
