// The manifests of a workload's pods and claims, as Kubernetes' controllers would write them.
#pragma once

#include <string>
#include <vector>

#include "engine/controllers/workloads/plan.h"
#include "schema/json/json.h"
#include "schema/manifest/manifest.h"

namespace berth::workloads {

class PodMaker {
 public:
  explicit PodMaker(const Workload& workload);

  // Empty if it is to be generated.
  std::string NameOf(const NewPod& pod) const;
  // An error if an API server would refuse it: for a name that has grown too long, say.
  absl::StatusOr<schema::Manifest> MakePod(const NewPod& pod);
  std::vector<schema::Manifest> MakeClaims(const NewPod& pod) const;

 private:
  void AddOrdinal(const NewPod& pod, schema::Json& manifest) const;
  void AddCompletionIndex(int64_t index, schema::Json& manifest) const;

  const Workload& workload_;
  // What all of its pods share.
  schema::Json prototype_;
  std::vector<schema::Json> claim_templates_;
  // The first of pods that differ only in their generated names, read once and packed.
  std::string replica_json_;
  flatbuffers::FlatBufferBuilder replica_;
};

}  // namespace berth::workloads
