// The one way to change the state: each call encodes a record, adds it to the next commit, and replays it.
#pragma once

#include <string>
#include <vector>

#include "engine/core/state.h"

namespace berth::core {

class Journal {
 public:
  explicit Journal(State& state) : state_(state) {}

  // Returns whether that changed the stored bytes.
  bool PutObject(const fb::ObjectT& object);
  // The record's shape must be one of the cluster's.
  void PutPod(std::string_view key, const cluster::PodRecord& record);
  void PutBinding(const Pod& pod, const Symbol& node);
  void PutAssumed(const Pod& pod, const cluster::Assumed& assumed);
  void PutNomination(const Pod& pod, const Symbol& node, fb::NominationCause cause);
  void PutQueueEntry(const Pod& pod, const cluster::QueueEntry& entry);
  void PutEffect(EffectId id, const OpenEffect& effect);
  // Gives it an id, the time and the pod's group.
  void AddEffect(OpenEffect effect);
  void PutTimer(std::string_view key, const Timer& timer);
  void PutSettings(const Settings& settings);
  void PutManifest(std::string_view key, std::string_view json) { batch_.Put(Family::kManifests, key, json); }
  // The latest that was put since Clear, which the store does not have yet.
  RecordValue FindManifest(std::string_view key);

  // A pod's other records must go before the pod does.
  void Delete(Family family, std::string_view key);
  // Each does nothing if there is no such record.
  void ClearNomination(const Pod& pod);
  void DeleteEffect(EffectId id);
  void DeleteTimer(std::string_view key);

  void AddHistory(std::string_view pod_key, std::string_view event, std::string_view node, std::string_view detail);
  void AddHistory(const Pod& pod, std::string_view event, std::string_view node, std::string_view detail = {}) {
    AddHistory(pod.key, event, node, detail);
  }
  // Makes the next commit happen, if only for the header.
  void TouchHeader() { header_touched_ = true; }

  size_t byte_size() const { return batch_.byte_size(); }
  // Ends the commit, with the header. Empty if nothing has changed. Valid until Clear.
  const RecordBatch& Seal();
  void Clear();

 private:
  template <typename Table>
  void Put(Family family, std::string_view key, flatbuffers::Offset<Table> root);
  flatbuffers::Offset<flatbuffers::Vector<flatbuffers::Offset<fb::VolumeMatch>>> Encode(
      const std::vector<cluster::VolumeMatch>& matches);
  void EndHistoryChunk();

  State& state_;
  RecordBatch batch_;
  // Where the manifests are among the first `indexed_` records of the batch.
  absl::flat_hash_map<std::string, size_t> manifests_;
  size_t indexed_ = 0;
  flatbuffers::FlatBufferBuilder builder_;
  flatbuffers::FlatBufferBuilder history_builder_;
  std::vector<flatbuffers::Offset<fb::HistoryEntry>> history_;
  bool header_touched_ = false;
};

}  // namespace berth::core
