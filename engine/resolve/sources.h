// The objects that one pod refers to, each read once, and what has been found wrong with those references.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "berth/runnable.h"
#include "engine/state/state.h"
#include "schema/json/json.h"

namespace berth::resolve {

using schema::Json;
using Values = std::map<std::string, std::string>;

// Of a pod's variables, arguments and files together. References can multiply a small manifest many times over.
inline constexpr size_t kMaxResolvedBytes = 32 << 20;

class Sources {
 public:
  // A variable cannot come from a ConfigMap's `binaryData`.
  enum class Use { kVariables, kFiles };

  Sources(const state::State& state, const cluster::Pod& pod, const ResolveOptions& options);

  const state::State& state() const { return state_; }
  const cluster::Pod& pod() const { return pod_; }
  const ResolveOptions& options() const { return options_; }
  const Json& manifest() const { return *manifest_; }

  // A JSON null if there is no such object.
  const Json& Read(std::string_view kind, std::string_view namespace_name, std::string_view name);
  // Of a ConfigMap or Secret in the pod's namespace. Null if it is missing, which is a problem unless `optional`.
  const Values* ValuesOf(std::string_view kind, const std::string& name, bool optional, Use use);
  // The same for one of its keys.
  const std::string* ValueOf(std::string_view kind, const std::string& name, const std::string& key, bool optional,
                             Use use);

  // Says that the pod cannot start.
  void AddProblem(std::string problem);
  // Counts towards kMaxResolvedBytes. False, with a problem, once that is passed.
  bool Spend(size_t bytes);
  size_t bytes_left() const { return bytes_left_; }
  absl::Status status() const;

 private:
  std::string NameOf(std::string_view kind, std::string_view name) const;
  void Decode(std::string_view owner, const Json& encoded, Values& values);

  const state::State& state_;
  const cluster::Pod& pod_;
  const ResolveOptions& options_;
  // By manifest key.
  std::map<std::string, Json> manifests_;
  std::map<std::pair<std::string, Use>, Values> values_;
  absl::Status read_failure_;
  // In the order in which they were found, each once.
  std::vector<std::string> problems_;
  std::set<std::string> known_problems_;
  size_t bytes_left_ = kMaxResolvedBytes;
  const Json* manifest_ = nullptr;
};

}  // namespace berth::resolve
