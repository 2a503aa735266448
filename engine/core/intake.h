// Objects coming in, changing and going: what an API server would do, and what that means for decisions made.
#pragma once

#include <string>

#include "engine/core/lifecycle.h"
#include "schema/manifest/manifest.h"

namespace berth::core {

class Intake {
 public:
  enum class Applied { kCreated, kUpdated, kUnchanged };

  Intake(State& state, Journal& journal, Lifecycle& lifecycle)
      : state_(state), journal_(journal), lifecycle_(lifecycle) {}

  // The same name with a new UID is a delete and an add.
  Applied Apply(schema::Manifest manifest);
  // Returns whether there was such an object.
  bool Delete(std::string_view kind, std::string_view namespace_name, std::string_view name);
  // Nothing if there is no such object.
  std::optional<std::string_view> UidOf(std::string_view kind, std::string_view namespace_name,
                                        std::string_view name) const;

  // The record that a new pod would get, with neither UID nor place in the queue. Takes what it needs from `object`.
  cluster::PodRecord Admit(fb::ObjectT& object, const Pod* old = nullptr);
  // Admits again the pods that wait for a class, or whose PodGroup may give them another priority.
  void Readmit();
  // Warns if a deleted object has left pods behind.
  void CheckForLeftovers(const ObjectRef& deleted);
  std::vector<std::string> TakeWarnings() { return std::exchange(warnings_, {}); }

 private:
  Applied ApplyPod(schema::Manifest& manifest);
  Applied ApplyOther(schema::Manifest& manifest);
  void KeepOmitted(const StoredObject* old, fb::ObjectT& object);
  void FollowUpdate(Pod& pod);
  void MakeEphemeralClaims(const Pod& pod, const std::string& json);
  void DeleteNode(NodeInfo& node);
  void AdmitSpec(std::string_view namespace_name, fb::PodSpecT& spec, cluster::PodRecord& record);
  void ReadmitPod(Pod& pod);
  std::string NextUid();

  State& state_;
  Journal& journal_;
  Lifecycle& lifecycle_;
  flatbuffers::FlatBufferBuilder builder_;
  std::vector<std::string> warnings_;
  bool class_applied_ = false;
  std::set<std::string> groups_applied_;
};

}  // namespace berth::core
