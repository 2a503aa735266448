#include "tools/output/columns.h"

#include <absl/strings/str_join.h>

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

// A status leaves out a count of zero.
std::string ZeroUnlessGiven(const Json& count) { return count.is_null() ? "0" : count.text(); }
std::string TrueOrFalse(const Json& flag) { return flag.AsBool() ? "True" : "False"; }
std::string NumberOfItems(const Json& list) { return std::to_string(list.items().size()); }

std::string ReadyOfReplicas(const Json& workload) {
  return ZeroUnlessGiven(AtPath(workload, "status.readyReplicas")) + "/" +
         OneUnlessGiven(AtPath(workload, "spec.replicas"));
}

std::string JobStatus(const Json& conditions) {
  for (const char* type : {"Complete", "Failed", "Suspended", "FailureTarget", "SuccessCriteriaMet"}) {
    for (const Json& condition : conditions.items()) {
      if (condition.At("type").text() == type && condition.At("status").text() == "True") return type;
    }
  }
  return "Running";
}

std::string JobCompletions(const Json& job) {
  const Json& completions = AtPath(job, "spec.completions");
  const int64_t parallelism = AtPath(job, "spec.parallelism").AsInt();
  return ZeroUnlessGiven(AtPath(job, "status.succeeded")) + "/" + OneUnlessGiven(completions) +
         (completions.is_null() && parallelism > 1 ? " of " + std::to_string(parallelism) : "");
}

// "pods: 2/10, requests.cpu: 1/4". kubectl shows the limits.* entries apart from the rest.
template <bool kLimits>
std::string QuotaUse(const Json& status) {
  std::string text;
  for (const auto& [name, hard] : status.At("hard").members()) {
    if (name.starts_with("limits.") != kLimits) continue;
    text += (text.empty() ? "" : ", ") + name + ": " + status.At("used").At(name).text() + "/" + hard.text();
  }
  return text;
}

// As kubectl shows it.
std::string ClaimState(const Json& claim) {
  std::vector<std::string> states;
  if (!AtPath(claim, "metadata.deletionTimestamp").is_null()) states.emplace_back("deleted");
  if (!AtPath(claim, "status.allocation").is_null()) states.emplace_back("allocated");
  if (!AtPath(claim, "status.reservedFor").items().empty()) states.emplace_back("reserved");
  return states.empty() ? "pending" : absl::StrJoin(states, ",");
}

constexpr size_t kMostInCell = 4;

std::string AllocatedDevices(const Json& results) {
  std::vector<std::string> devices;
  for (const Json& result : results.items())
    devices.push_back(result.At("pool").text() + "/" + result.At("device").text());
  return Enumerated(devices, kMostInCell);
}

std::string NamesOfItems(const Json& list) {
  std::vector<std::string> names;
  for (const Json& item : list.items()) names.push_back(item.At("name").text());
  return Enumerated(names, kMostInCell);
}

}  // namespace

std::string Column::ValueIn(const Json& manifest) const {
  const Json& value = path.empty() ? manifest : AtPath(manifest, path);
  return OrDash(format != nullptr ? format(value) : Flattened(value));
}

std::vector<Column> ColumnsOf(std::string_view kind) {
  static const std::vector<Column> replicated = {{"DESIRED", "spec.replicas", OneUnlessGiven},
                                                 {"CURRENT", "status.replicas", ZeroUnlessGiven},
                                                 {"READY", "status.readyReplicas", ZeroUnlessGiven}};
  static const std::map<std::string_view, std::vector<Column>> columns = {
      {"Deployment",
       {{"READY", "", ReadyOfReplicas},
        {"UP-TO-DATE", "status.updatedReplicas", ZeroUnlessGiven},
        {"AVAILABLE", "status.availableReplicas", ZeroUnlessGiven}}},
      {"ReplicaSet", replicated},
      {"ReplicationController", replicated},
      {"StatefulSet", {{"READY", "", ReadyOfReplicas}}},
      {"DaemonSet",
       {{"DESIRED", "status.desiredNumberScheduled", ZeroUnlessGiven},
        {"CURRENT", "status.currentNumberScheduled", ZeroUnlessGiven},
        {"READY", "status.numberReady", ZeroUnlessGiven},
        {"UP-TO-DATE", "status.updatedNumberScheduled", ZeroUnlessGiven},
        {"AVAILABLE", "status.numberAvailable", ZeroUnlessGiven},
        {"NODE SELECTOR", "spec.template.spec.nodeSelector"}}},
      {"Job", {{"STATUS", "status.conditions", JobStatus}, {"COMPLETIONS", "", JobCompletions}}},
      {"CronJob",
       {{"SCHEDULE", "spec.schedule"},
        {"TIMEZONE", "spec.timeZone"},
        {"SUSPEND", "spec.suspend", TrueOrFalse},
        {"ACTIVE", "status.active", NumberOfItems},
        {"LAST SCHEDULE", "status.lastScheduleTime"}}},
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
      {"ResourceQuota", {{"REQUEST", "status", QuotaUse<false>}, {"LIMIT", "status", QuotaUse<true>}}},
      {"DeviceClass", {{"SELECTORS", "spec.selectors", NumberOfItems}, {"SERVES", "spec.extendedResourceName"}}},
      {"ResourceSlice",
       {{"NODE", "spec.nodeName"},
        {"DRIVER", "spec.driver"},
        {"POOL", "spec.pool.name"},
        {"DEVICES", "spec.devices", NamesOfItems}}},
      {"ResourceClaim",
       {{"STATE", "", ClaimState},
        {"DEVICES", "status.allocation.devices.results", AllocatedDevices},
        {"RESERVED FOR", "status.reservedFor", NamesOfItems}}},
      {"ResourceClaimTemplate", {{"REQUESTS", "spec.spec.devices.requests", NamesOfItems}}},
      {"Service", {{"SELECTOR", "spec.selector"}}},
  };
  const auto found = columns.find(kind);
  return found == columns.end() ? std::vector<Column>() : found->second;
}

}  // namespace berth::cli
