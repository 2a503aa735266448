#include "tools/output/columns.h"

#include <map>

#include "tools/output/wording.h"

namespace berth::cli {
namespace {

using schema::Json;

std::string ClaimRefText(const Json& reference) {
  return FullName(ObjectRef{{}, reference.At("namespace").text(), reference.At("name").text()});
}

// As kubectl shows it.
std::string PhaseOrTerminating(const Json& object) {
  return AtPath(object, "metadata.deletionTimestamp").is_null() ? AtPath(object, "status.phase").text() : "Terminating";
}

std::string OneUnlessGiven(const Json& count) { return count.is_null() ? "1" : count.text(); }

}  // namespace

std::string Column::ValueIn(const Json& manifest) const {
  const Json& value = path.empty() ? manifest : AtPath(manifest, path);
  return OrDash(format != nullptr ? format(value) : Flattened(value));
}

std::vector<Column> ColumnsOf(std::string_view kind) {
  static const std::vector<Column> replicated = {{"REPLICAS", "spec.replicas", OneUnlessGiven},
                                                 {"SELECTOR", "spec.selector.matchLabels"}};
  static const std::map<std::string_view, std::vector<Column>> columns = {
      {"Deployment", replicated},
      {"ReplicaSet", replicated},
      {"StatefulSet", replicated},
      {"DaemonSet", {{"SELECTOR", "spec.selector.matchLabels"}, {"NODES", "spec.template.spec.nodeSelector"}}},
      {"Job", {{"PARALLELISM", "spec.parallelism", OneUnlessGiven}, {"COMPLETIONS", "spec.completions"}}},
      {"PersistentVolume",
       {{"STATUS", "", PhaseOrTerminating},
        {"CAPACITY", "spec.capacity.storage"},
        {"CLASS", "spec.storageClassName"},
        {"CLAIM", "spec.claimRef", ClaimRefText},
        {"LOCATION", "", VolumeLocation}}},
      {"PersistentVolumeClaim",
       {{"STATUS", "", PhaseOrTerminating},
        {"REQUEST", "spec.resources.requests.storage"},
        {"CLASS", "spec.storageClassName"},
        {"VOLUME", "spec.volumeName"}}},
      {"StorageClass",
       {{"PROVISIONER", "provisioner"}, {"BINDING", "volumeBindingMode"}, {"RECLAIM", "reclaimPolicy"}}},
      {"PriorityClass", {{"VALUE", "value"}, {"DEFAULT", "globalDefault"}, {"PREEMPTION", "preemptionPolicy"}}},
      {"PodDisruptionBudget",
       {{"MIN AVAILABLE", "spec.minAvailable"},
        {"MAX UNAVAILABLE", "spec.maxUnavailable"},
        {"SELECTOR", "spec.selector.matchLabels"}}},
      {"Service", {{"SELECTOR", "spec.selector"}}},
  };
  const auto found = columns.find(kind);
  return found == columns.end() ? std::vector<Column>() : found->second;
}

}  // namespace berth::cli
