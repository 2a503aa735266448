// The manifests of a workload's pods and claims, as Kubernetes' controllers would write them.
#pragma once

#include <string>
#include <vector>

#include "engine/cluster/pod.h"
#include "schema/json/json.h"
#include "schema/manifest/manifest.h"

namespace berth::workloads {

inline constexpr std::string_view kCompletionIndex = "batch.kubernetes.io/job-completion-index";

struct NewPod {
  // The hash of its template; 0 for a kind without revisions.
  int64_t revision = 0;
  // A StatefulSet's ordinal, or an Indexed Job's index.
  std::optional<int64_t> index;
  // A DaemonSet's.
  std::string node;
  // A finished pod that goes as this one comes, after a backoff.
  const cluster::Pod* replaces = nullptr;
};

// For the pods of one template.
class PodMaker {
 public:
  PodMaker(const StoredObject& workload, int64_t revision, std::string_view template_json);

  // Empty if it is to be generated.
  std::string NameOf(const NewPod& pod) const;
  // An error if an API server would refuse it: for a name that has grown too long, say.
  absl::StatusOr<schema::Manifest> MakePod(const NewPod& pod);
  std::vector<schema::Manifest> MakeClaims(const NewPod& pod) const;

 private:
  void AddOrdinal(const NewPod& pod, schema::Json& manifest) const;
  void AddCompletionIndex(int64_t index, schema::Json& manifest) const;

  const StoredObject& workload_;
  std::string_view kind_;
  // What all of its pods share.
  schema::Json prototype_;
  std::vector<schema::Json> claim_templates_;
  // The first of pods that differ only in their generated names, read once and packed.
  std::string replica_json_;
  flatbuffers::FlatBufferBuilder replica_;
};

}  // namespace berth::workloads
