#include "schema/manifest/rules.h"

#include <absl/strings/numbers.h>

#include <algorithm>
#include <set>
#include <unordered_set>

#include "schema/base/limits.h"
#include "schema/base/spelling.h"
#include "schema/base/text.h"

namespace berth::schema {
namespace {

// Finds each item that agrees with an earlier one in both fields, and calls `complain` with its first field.
template <typename Complain>
void FindDuplicates(std::initializer_list<const Value*> lists, std::string_view first_key, std::string_view second_key,
                    Complain complain) {
  size_t size = 0;
  for (const Value* list : lists) size += list->size;
  if (size < 2) return;
  std::set<std::pair<std::string_view, std::string_view>> seen;
  for (const Value* list : lists) {
    for (const Value& item : *list) {
      if (!seen.emplace(item[first_key].text, item[second_key].text).second) complain(item[first_key]);
    }
  }
}

void CheckUniqueNames(std::initializer_list<const Value*> lists, Checker& checker) {
  FindDuplicates(lists, "name", "name",
                 [&](const Value& name) { checker.Fail(name, Cat(Quote(name.text), " is used twice")); });
}

void CheckObjectMeta(const Value& metadata, Checker& checker) {
  checker.Name(metadata["namespace"], kDnsLabel);
  checker.Name(metadata["uid"], kPathSegment);
  const auto controllers = std::ranges::count_if(metadata["ownerReferences"],
                                                 [](const Value& owner) { return owner["controller"].is_true(); });
  if (controllers > 1) checker.Fail(metadata["ownerReferences"], "only one owner can be the controller");
  size_t bytes = 0;
  for (const Value& annotation : metadata["annotations"]) bytes += annotation.key.size() + annotation.text.size();
  if (bytes > kMaxAnnotationsBytes && !checker.stored()) {
    checker.Fail(metadata["annotations"], Cat("are larger than the limit of ", kMaxAnnotationsBytes >> 10, " KiB"));
  }
}

void CheckOwnerReference(const Value& owner, Checker& checker) {
  checker.Name(checker.Require(owner, "kind"), kKindName);
  checker.Name(checker.Require(owner, "name"), kPathSegment);
  checker.Name(owner["apiVersion"], kApiVersion);
  checker.Name(owner["uid"], kPathSegment);
}

void CheckRequirement(const Value& requirement, Checker& checker) {
  checker.Name(checker.Require(requirement, "key"), kLabelKey);
  const std::string_view op = checker.Require(requirement, "operator").text;
  const Value& values = requirement["values"];
  int64_t number = 0;
  if (op == "In" || op == "NotIn") {
    checker.Require(requirement, "values");
  } else if (op != "Gt" && op != "Lt") {
    if (values.size > 0) checker.Fail(values, Cat("must be empty when the operator is ", op));
  } else if (values.size != 1 || !absl::SimpleAtoi(ToAbsl(values.item(0).text), &number)) {
    checker.Fail(requirement, "values", Cat("must be one whole number, in quotes, when the operator is ", op));
  }
}

void CheckLabelSelector(const Value& selector, Checker& checker) {
  for (const Value& requirement : selector["matchExpressions"]) {
    checker.Choice(requirement["operator"], "In NotIn Exists DoesNotExist");
    for (const Value& value : requirement["values"]) checker.Name(value, kLabelValue);
  }
}

void CheckNodeSelectorTerm(const Value& term, Checker& checker) {
  for (const Value& requirement : term["matchFields"]) {
    checker.Choice(requirement["key"], "metadata.name");
    checker.Choice(requirement["operator"], "In NotIn");
    if (requirement["values"].size != 1) checker.Fail(requirement, "values", "must be exactly one node name");
  }
}

void CheckNodeSelector(const Value& selector, Checker& checker) { checker.Require(selector, "nodeSelectorTerms"); }

void CheckPreferredTerm(const Value& term, Checker& checker) {
  checker.Integer(checker.Require(term, "weight"), 1, 100);
}

void CheckWeightedPodTerm(const Value& term, Checker& checker) {
  CheckPreferredTerm(term, checker);
  checker.Require(term, "podAffinityTerm");
}

void CheckLabelKeys(const Value& parent, std::string_view field, Checker& checker) {
  for (const Value& key : parent[field]) {
    if (!kLabelKey.accepts(key.text)) checker.Fail(key, Cat(Quote(key.text), " is not ", kLabelKey.description));
    if (parent["labelSelector"].is_null()) checker.Fail(parent[field], "needs a labelSelector beside it");
  }
}

void CheckPodAffinityTerm(const Value& term, Checker& checker) {
  checker.Name(checker.Require(term, "topologyKey"), kLabelKey);
  for (const Value& name : term["namespaces"]) checker.Name(name, kDnsLabel);
  CheckLabelKeys(term, "matchLabelKeys", checker);
  CheckLabelKeys(term, "mismatchLabelKeys", checker);
  std::unordered_set<std::string_view> matched;
  for (const Value& key : term["matchLabelKeys"]) matched.insert(key.text);
  for (const Value& key : term["mismatchLabelKeys"]) {
    if (matched.contains(key.text)) checker.Fail(key, Cat(Quote(key.text), " is in matchLabelKeys too"));
  }
}

void CheckTaint(const Value& taint, Checker& checker) {
  checker.Name(checker.Require(taint, "key"), kLabelKey);
  checker.Name(taint["value"], kLabelValue);
  checker.Require(taint, "effect");
}

void CheckToleration(const Value& toleration, Checker& checker) {
  const bool exists = toleration["operator"].text == "Exists";
  if (checker.Name(toleration["key"], kLabelKey).empty() && !exists) {
    checker.Fail(toleration, "operator", "must be Exists when there is no key");
  }
  if (!checker.Name(toleration["value"], kLabelValue).empty() && exists) {
    checker.Fail(toleration["value"], "must be empty when the operator is Exists");
  }
}

void CheckSpreadConstraint(const Value& constraint, Checker& checker) {
  checker.Integer(checker.Require(constraint, "maxSkew"), 1);
  checker.Require(constraint, "topologyKey");
  const bool hard = checker.Require(constraint, "whenUnsatisfiable").text == "DoNotSchedule";
  if (checker.Integer(constraint["minDomains"], 1) && !hard) {
    checker.Fail(constraint["minDomains"], "needs whenUnsatisfiable: DoNotSchedule");
  }
}

void CheckContainerPort(const Value& port, Checker& checker) {
  checker.Integer(checker.Require(port, "containerPort"), 1, 65535);
  checker.Integer(port["hostPort"], 0, 65535);
}

void CheckResourceNames(const Value& amounts, Checker& checker) {
  constexpr std::string_view kStandard = "cpu memory ephemeral-storage";
  for (const Value& amount : amounts) {
    const std::string_view name = amount.key;
    if (name.find('/') == std::string_view::npos && !name.starts_with("hugepages-") && !IsOneOf(name, kStandard)) {
      const std::string hint = name == "gpu" ? "" : Suggestion(name, kStandard);
      checker.FailKey(amount, Cat("is not a standard resource",
                                  hint.empty() ? "; others need a domain, as in example.com/gpu" : hint));
    }
  }
}

void CheckResourceRequirements(const Value& resources, Checker& checker) {
  CheckResourceNames(resources["requests"], checker);
  CheckResourceNames(resources["limits"], checker);
}

void CheckContainer(const Value& container, Checker& checker) {
  checker.Name(checker.Require(container, "name"), kDnsLabel);
  checker.Require(container, "image");
}

void CheckClaimSpec(const Value& spec, Checker& checker) {
  const Value& modes = checker.Require(spec, "accessModes");
  if (modes.size > 1 && std::ranges::find(modes, "ReadWriteOncePod", &Value::text) != modes.end()) {
    checker.Fail(modes, "ReadWriteOncePod cannot go with another mode");
  }
  const Value& storage = checker.Require(spec, "resources.requests.storage");
  if (checker.Amount(storage, false).value_or(Quantity()).value == 0) checker.Fail(storage, "must be more than zero");
  checker.Name(spec["storageClassName"], kDnsSubdomain);
  checker.Name(spec["volumeName"], kPathSegment);
  if (!checker.stored()) checker.Name(spec["volumeAttributesClassName"], kDnsSubdomain);
}

void CheckClaimTemplate(const Value& claim, Checker& checker) { checker.Require(claim, "spec"); }

void CheckVolume(const Value& volume, Checker& checker) {
  checker.Name(checker.Require(volume, "name"), kDnsLabel);
  if (!volume["persistentVolumeClaim"].is_null()) {
    checker.Name(checker.Require(volume, "persistentVolumeClaim.claimName"), kPathSegment);
  }
  if (!volume["ephemeral"].is_null()) checker.Require(volume, "ephemeral.volumeClaimTemplate");
}

void CheckNamed(const Value& named, Checker& checker) { checker.Name(checker.Require(named, "name"), kLabelKey); }

void CheckPodSpec(const Value& spec, Checker& checker) {
  CheckUniqueNames({&checker.Require(spec, "containers"), &spec["initContainers"]}, checker);
  CheckUniqueNames({&spec["volumes"]}, checker);
  CheckUniqueNames({&spec["schedulingGates"]}, checker);
  for (const char* field : {"nodeName", "priorityClassName", "runtimeClassName"})
    checker.Name(spec[field], kDnsSubdomain);
  CheckResourceNames(spec["overhead"], checker);
  const Value& constraints = spec["topologySpreadConstraints"];
  for (const Value& constraint : constraints) CheckLabelKeys(constraint, "matchLabelKeys", checker);
  FindDuplicates({&constraints}, "topologyKey", "whenUnsatisfiable", [&](const Value& key) {
    checker.Fail(key, "an earlier constraint has the same topologyKey and whenUnsatisfiable");
  });
}

void CheckPod(const Value& pod, Checker& checker) {
  const Value& spec = checker.Require(pod, "spec");
  checker.Name(pod["status"]["nominatedNodeName"], kDnsSubdomain);
  if (spec["schedulingGates"].size > 0 && !spec["nodeName"].text.empty()) {
    checker.Fail(spec["nodeName"], "cannot be set while there are schedulingGates");
  }
}

void CheckNode(const Value& node, Checker& checker) {
  FindDuplicates({&node["spec"]["taints"]}, "key", "effect",
                 [&](const Value& key) { checker.Fail(key, "an earlier taint has the same key and effect"); });
}

void CheckContainerImage(const Value& image, Checker& checker) {
  checker.Integer(image["sizeBytes"], 0, std::numeric_limits<int64_t>::max());
}

void CheckClaimReference(const Value& reference, Checker& checker) {
  for (const char* field : {"namespace", "name", "uid"}) checker.Name(reference[field], kPathSegment);
}

void CheckPersistentVolume(const Value& volume, Checker& checker) {
  checker.Require(volume, "spec.accessModes");
  checker.Require(volume, "spec.capacity.storage");
  const Value& spec = volume["spec"];
  checker.Name(spec["storageClassName"], kDnsSubdomain);
  if (!spec["volumeAttributesClassName"].is_null() && !checker.stored()) {
    checker.Name(checker.Require(spec, "volumeAttributesClassName"), kDnsSubdomain);
  }
  if (!spec["nodeAffinity"].is_null()) checker.Require(spec, "nodeAffinity.required");
  if (!spec["local"].is_null() && spec["nodeAffinity"].is_null()) {
    checker.Fail(spec, "nodeAffinity", "is required for a local volume");
  }
  if (!spec["csi"].is_null()) {
    checker.Require(spec, "csi.driver");
    checker.Require(spec, "csi.volumeHandle");
  }
}

void CheckTopologyRequirement(const Value& requirement, Checker& checker) {
  checker.Name(checker.Require(requirement, "key"), kLabelKey);
  checker.Require(requirement, "values");
}

void CheckStorageClass(const Value& storage_class, Checker& checker) {
  checker.Require(storage_class, "provisioner");
  checker.Choice(storage_class["reclaimPolicy"], "Delete Retain");
}

void CheckCsiNodeDriver(const Value& driver, Checker& checker) {
  checker.Require(driver, "name");
  checker.Integer(driver["allocatable"]["count"], 0);
}

void CheckCsiStorageCapacity(const Value& capacity, Checker& checker) {
  checker.Name(checker.Require(capacity, "storageClassName"), kDnsSubdomain);
}

void CheckPriorityClass(const Value& priority_class, Checker& checker) {
  const std::string_view name = priority_class["metadata"]["name"].text;
  if (name == "system-cluster-critical" || name == "system-node-critical") {
    const std::string_view value = name == "system-node-critical" ? "2000001000" : "2000000000";
    if (priority_class["value"].text != value)
      checker.Fail(priority_class, "value", Cat("must be ", value, " in this class"));
    return;
  }
  if (name.starts_with("system-")) checker.Fail(priority_class, "metadata.name", "the prefix system- is reserved");
  checker.Integer(priority_class["value"], kMinInt32, 1'000'000'000);
}

void CheckRuntimeClass(const Value& runtime_class, Checker& checker) {
  CheckResourceNames(runtime_class["overhead"]["podFixed"], checker);
}

void CheckDisruptionBudget(const Value& budget, Checker& checker) {
  if (!budget["spec"]["minAvailable"].is_null() && !budget["spec"]["maxUnavailable"].is_null()) {
    checker.Fail(budget["spec"]["maxUnavailable"], "cannot be set beside minAvailable");
  }
  checker.Integer(budget["status"]["disruptionsAllowed"], 0);
}

void CheckWorkload(const Value& workload, Checker& checker) {
  const Value& spec = workload["spec"];
  checker.Require(workload, "spec.template.spec");
  for (const Value* count : {&spec["replicas"], &spec["parallelism"]}) {
    if (checker.Integer(*count, 0).value_or(0) > kMaxReplicas) {
      checker.Refuse(*count, Cat(count->text, " is more than the limit of ", kMaxReplicas));
    }
  }
  checker.Integer(spec["completions"], 0);
  checker.Integer(spec["backoffLimit"], 0);
  checker.Integer(spec["ordinals"]["start"], 0, kMaxInt32 - kMaxReplicas);
  checker.Integer(workload["status"]["succeeded"], 0);
  if (spec["completionMode"].text == "Indexed" && spec["completions"].is_null() && !spec["parallelism"].is_null()) {
    checker.Fail(spec, "completions", "is required when completionMode is Indexed");
  }
  for (const Value& claim : spec["volumeClaimTemplates"])
    checker.Name(checker.Require(claim, "metadata.name"), kDnsSubdomain);
}

constexpr TableRule kTableRules[] = {
    {"Affinity", nullptr, true},
    {"ClaimReference", CheckClaimReference},
    {"ClaimSpec", CheckClaimSpec, false, "limits", "volumeAttributesClassName"},
    {"ClaimTemplate", CheckClaimTemplate},
    {"Container", CheckContainer},
    {"ContainerImage", CheckContainerImage},
    {"ContainerPort", CheckContainerPort, true, "name"},
    {"CronJob", nullptr, false, "jobTemplate"},
    {"CsiDriver", nullptr, false, "", "preventPodSchedulingIfMissing"},
    {"CsiNodeDriver", CheckCsiNodeDriver},
    {"CsiStorageCapacity", CheckCsiStorageCapacity},
    {"LabelSelector", CheckLabelSelector, true},
    {"LimitRangeItem", nullptr, true},
    {"Named", CheckNamed},
    {"Node", CheckNode, false, "", "declaredFeatures"},
    {"NodeAffinity", nullptr, true},
    {"NodeSelector", CheckNodeSelector, true},
    {"NodeSelectorTerm", CheckNodeSelectorTerm, true},
    {"ObjectMeta", CheckObjectMeta},
    {"OwnerReference", CheckOwnerReference},
    {"PersistentVolume", CheckPersistentVolume, false, "", "volumeAttributesClassName"},
    {"PersistentVolumeClaim", CheckClaimTemplate},
    {"Pod", CheckPod},
    {"PodAffinity", nullptr, true},
    {"PodAffinityTerm", CheckPodAffinityTerm, true},
    {"PodDisruptionBudget", CheckDisruptionBudget, false, "", "unhealthyPodEvictionPolicy"},
    {"PodSpec", CheckPodSpec, false, "schedulingGroup"},
    {"PreferredSchedulingTerm", CheckPreferredTerm, true},
    {"PriorityClass", CheckPriorityClass},
    {"Requirement", CheckRequirement, true},
    {"ResourceQuota", nullptr, false, "scopes"},
    {"ResourceRequirements", CheckResourceRequirements, true, "claims"},
    {"RuntimeClass", CheckRuntimeClass},
    {"StorageClass", CheckStorageClass},
    {"Taint", CheckTaint, true, "timeAdded"},
    {"Toleration", CheckToleration, true, "tolerationSeconds"},
    {"TopologyRequirement", CheckTopologyRequirement, true},
    {"TopologySpreadConstraint", CheckSpreadConstraint, true},
    {"TopologyTerm", nullptr, true},
    {"Volume", CheckVolume, false, "awsElasticBlockStore gcePersistentDisk iscsi rbd"},
    {"WeightedPodAffinityTerm", CheckWeightedPodTerm, true},
    {"Workload", CheckWorkload, false,
     "strategy updateStrategy minReadySeconds progressDeadlineSeconds revisionHistoryLimit activeDeadlineSeconds "
     "persistentVolumeClaimRetentionPolicy ttlSecondsAfterFinished backoffLimitPerIndex maxFailedIndexes "
     "podFailurePolicy successPolicy podReplacementPolicy managedBy scheduling"},
};

}  // namespace

TableRule RuleFor(std::string_view table) {
  const auto* found = std::ranges::find(kTableRules, table, &TableRule::table);
  return found == std::end(kTableRules) ? TableRule{} : *found;
}

}  // namespace berth::schema
