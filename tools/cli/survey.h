// The lists that `describe` searches. Each is read from the store once, however many objects are described.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "berth/scheduler.h"
#include "schema/json/json.h"
#include "tools/cli/lookup.h"

namespace berth::cli {

// The names of the claims that a pod mounts, with those of its ephemeral volumes.
std::vector<std::string> ClaimsOf(const schema::Json& pod);

class Survey {
 public:
  using Uids = std::set<std::string>;

  explicit Survey(const Scheduler& scheduler) : scheduler_(scheduler) {}

  const Scheduler& scheduler() const { return scheduler_; }

  // What these point to lasts as long as the Survey.
  absl::StatusOr<Lookup<Effect>*> Effects();
  absl::StatusOr<Lookup<NodeUsage>*> Nodes();
  absl::StatusOr<Lookup<DeviceStatus>*> Devices();
  absl::StatusOr<Lookup<GroupStatus>*> Groups();
  absl::StatusOr<Lookup<HistoryEntry>*> History();
  // An empty namespace means all.
  absl::StatusOr<Lookup<PodStatus>*> Pods(const std::string& namespace_name);

  // The volume that an open bind is about to give the claim, or else nothing.
  absl::StatusOr<std::string> VolumePromisedTo(const ObjectRef& claim);
  absl::StatusOr<Uids> PodsUsing(const ObjectRef& claim);
  // Directly, or through a ReplicaSet as in a cluster's dump.
  absl::StatusOr<Uids> PodsOwnedBy(const Object& workload);

 private:
  // What the manifests of one namespace's pods and ReplicaSets refer to.
  struct References {
    std::map<std::string, Uids> by_claim_name;
    std::map<std::string, Uids> by_owner_uid;
  };

  absl::StatusOr<References*> ReferencesIn(const std::string& namespace_name);

  const Scheduler& scheduler_;
  std::optional<Lookup<Effect>> effects_;
  std::optional<Lookup<NodeUsage>> nodes_;
  std::optional<Lookup<DeviceStatus>> devices_;
  std::optional<Lookup<GroupStatus>> groups_;
  std::optional<Lookup<HistoryEntry>> history_;
  std::map<std::string, std::optional<Lookup<PodStatus>>> pods_;
  std::map<std::string, std::optional<References>> references_;
  // By the claim's full name.
  std::optional<std::map<std::string, std::string>> promised_volumes_;
};

}  // namespace berth::cli
