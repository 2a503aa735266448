// Every way to declare a gang, into one tree of groups; and the ways in which a pod joins one.
#include <absl/strings/numbers.h>

#include <algorithm>
#include <set>

#include "schema/base/limits.h"
#include "schema/base/spelling.h"
#include "schema/base/text.h"
#include "schema/kinds.h"
#include "schema/manifest/bodies.h"

namespace berth::schema {
namespace {

// The mapping, checked for near misses of `fields`. Other unknown fields pass, since the dialects gain fields often.
const Value& GroupFields(const Value& mapping, std::string_view fields, Checker& checker) {
  for (const Value& member : checker.Mapping(mapping)) {
    if (IsOneOf(member.key, fields)) continue;
    std::string hint = Suggestion(member.key, fields);
    if (hint.empty() &&
        IsOneOf(member.key, "minMember minCount minAvailable scheduleTimeout scheduleTimeoutSeconds subGroups")) {
      hint = Cat("; this kind of PodGroup has: ", fields);
    }
    if (!hint.empty()) checker.NoteNearMiss(member, hint);
  }
  return checker.Mapping(mapping);
}

// For fields that would change where or whether pods run.
void WarnIgnored(const Value& mapping, std::string_view fields, Checker& checker) {
  for (const Value& member : mapping) {
    if (!member.is_null() && IsOneOf(member.key, fields)) checker.Warn(member, "is not supported, and is ignored");
  }
}

void ReadNaglfarGroup(const Value& from, const std::string& path, const Value& reschedule_times, int depth,
                      Checker& checker, fb::GroupSpecT& group) {
  if (depth > kMaxGroupNesting) {
    return checker.Fail(from, Cat("groups are nested deeper than the limit of ", kMaxGroupNesting));
  }
  const Value& spec = GroupFields(from, "minMember exclusive scheduleTimeout subGroups", checker);
  group.min_member = checker.Integer(spec["minMember"], 0).value_or(0);
  group.exclusive = checker.Boolean(spec["exclusive"]);
  group.schedule_timeout_ms = checker.DurationMs(spec["scheduleTimeout"]);
  group.reschedule_time = checker.Timestamp(reschedule_times[path]);
  for (const Value& child : checker.Mapping(spec["subGroups"])) {
    if (child.key.empty() || !kLabelValue.accepts(child.key) || child.key.find('.') != std::string_view::npos) {
      return checker.FailKey(child, "a subgroup's name must be a label value without '.'");
    }
    fb::GroupSpecT& sub_group = *group.sub_groups.emplace_back(std::make_unique<fb::GroupSpecT>());
    sub_group.name = child.key;
    ReadNaglfarGroup(child, Cat(path, ".", child.key), reschedule_times, depth + 1, checker, sub_group);
  }
  std::ranges::sort(group.sub_groups, [](const auto& a, const auto& b) { return a->name < b->name; });
}

void ReadCoschedulingGroup(const Value& from, Mapper& mapper, fb::PodGroupT& group) {
  Checker& checker = mapper.checker();
  const Value& spec = GroupFields(from, "minMember minResources scheduleTimeoutSeconds", checker);
  group.root->min_member = checker.Integer(spec["minMember"], 0).value_or(0);
  group.min_resources = mapper.ReadAmounts(spec["minResources"]);
  if (const auto seconds = checker.Integer(spec["scheduleTimeoutSeconds"], 0))
    group.root->schedule_timeout_ms = *seconds * 1000;
}

void ReadVolcanoGroup(const Value& from, Mapper& mapper, fb::PodGroupT& group) {
  Checker& checker = mapper.checker();
  const Value& spec = GroupFields(from, "minMember minTaskMember minResources priorityClassName queue", checker);
  WarnIgnored(spec, "subGroupPolicy networkTopology", checker);
  group.queue = spec["queue"].text;
  group.root->min_member = checker.Integer(spec["minMember"], 0).value_or(0);
  group.min_resources = mapper.ReadAmounts(spec["minResources"]);
  // Volcano's controllers write these for ResourceQuotas. No node has them, and its scheduler skips them.
  std::erase_if(group.min_resources, [](const auto& amount) {
    return amount->name.starts_with("count/") || amount->name.starts_with("requests.") ||
           amount->name.starts_with("limits.");
  });
  group.priority_class_name = checker.Name(spec["priorityClassName"], kDnsSubdomain);
  int64_t sum = 0;
  for (const Value& role : checker.Mapping(spec["minTaskMember"])) {
    fb::RoleMinimumT& minimum = *group.role_minimums.emplace_back(std::make_unique<fb::RoleMinimumT>());
    minimum.role = role.key;
    minimum.min_member = checker.Integer(role, 0).value_or(0);
    sum += minimum.min_member;
  }
  std::ranges::sort(group.role_minimums, [](const auto& a, const auto& b) { return a->role < b->role; });
  if (sum > group.root->min_member) {
    checker.Warn(spec["minTaskMember"], "is ignored, as in Volcano, because its sum is above minMember");
    group.role_minimums.clear();
  }
}

// Pods join the subgroups that have no children, and the group needs the minimum of each. So those are roles.
void ReadKaiSubgroups(const Value& list, Checker& checker, fb::PodGroupT& group) {
  std::set<std::string_view> names;
  std::set<std::string_view> parents;
  for (const Value& entry : list) {
    const Value& name = checker.Require(GroupFields(entry, "name minMember parent minSubGroup", checker), "name");
    if (!names.insert(checker.Text(name)).second) checker.Fail(name, Cat(Quote(name.text), " is used twice"));
    parents.insert(checker.Text(entry["parent"]));
    WarnIgnored(entry, "minSubGroup topologyConstraint", checker);
  }
  int64_t sum = 0;
  for (const Value& entry : list) {
    if (const Value& parent = entry["parent"]; !parent.text.empty() && !names.contains(parent.text))
      checker.Fail(parent, Cat("there is no subgroup ", Quote(parent.text)));
    if (parents.contains(entry["name"].text)) continue;
    fb::RoleMinimumT& minimum = *group.role_minimums.emplace_back(std::make_unique<fb::RoleMinimumT>());
    minimum.role = entry["name"].text;
    minimum.min_member = checker.Integer(entry["minMember"], 0).value_or(1);
    sum += minimum.min_member;
  }
  std::ranges::sort(group.role_minimums, [](const auto& a, const auto& b) { return a->role < b->role; });
  if (!group.role_minimums.empty()) group.root->min_member = std::min(sum, kMaxInt32);
}

void ReadKaiGroup(const Value& manifest, Checker& checker, fb::PodGroupT& group) {
  const Value& spec =
      GroupFields(manifest["spec"],
                  "minMember minSubGroup queue priorityClassName preemptibility subGroups topologyConstraint", checker);
  group.root->min_member = checker.Integer(spec["minMember"], 0).value_or(1);
  group.queue = checker.Text(spec["queue"]);
  if (group.queue.empty()) group.queue = manifest["metadata"]["labels"]["kai.scheduler/queue"].text;
  group.priority_class_name = checker.Name(spec["priorityClassName"], kDnsSubdomain);
  if (const auto given = checker.Choice(spec["preemptibility"], "preemptible non-preemptible"); !given.empty())
    group.preemptible = given == "preemptible";
  const Value& topology =
      GroupFields(spec["topologyConstraint"], "topology requiredTopologyLevel preferredTopologyLevel", checker);
  group.topology_key = checker.Name(topology["requiredTopologyLevel"], kLabelKey);
  WarnIgnored(topology, "preferredTopologyLevel", checker);
  WarnIgnored(spec, "minSubGroup", checker);
  ReadKaiSubgroups(checker.List(spec["subGroups"]), checker, group);
}

bool DisruptsTogether(const Value& mode, Checker& checker) {
  if (mode.is_string()) return checker.Choice(mode, "Pod PodGroup") == "PodGroup";
  if (checker.Is(mode, Value::Type::kObject) && mode["all"].is_null() == mode["single"].is_null()) {
    checker.Fail(mode, "must have either single: {} or all: {}");
  }
  return !mode["all"].is_null();
}

// What a PodGroup's spec and a Job's spec.scheduling have in common. Only the latter has a `usual_minimum`.
void ReadKubernetesRules(const Value& spec, std::optional<int32_t> usual_minimum, Checker& checker,
                         fb::PodGroupT& group) {
  const Value& policy = GroupFields(spec["schedulingPolicy"], "gang basic", checker);
  if (!policy.is_null() && policy["gang"].is_null() == policy["basic"].is_null())
    checker.Fail(policy, "must have either gang or basic: {}");
  if (!policy["gang"].is_null()) {
    const Value& gang = GroupFields(policy["gang"], "minCount", checker);
    if (!usual_minimum) checker.Require(gang, "minCount");
    group.root->min_member = checker.Integer(gang["minCount"], 1).value_or(usual_minimum.value_or(0));
  }
  WarnIgnored(spec, "resourceClaims", checker);
  const Value& topology = checker.List(GroupFields(spec["schedulingConstraints"], "topology", checker)["topology"]);
  if (topology.size > 1) checker.Fail(topology, "can have only one entry");
  if (topology.size == 1) group.topology_key = checker.Name(checker.Require(topology.item(0), "key"), kLabelKey);
  group.disrupt_together = DisruptsTogether(spec["disruptionMode"], checker);
}

void ReadKubernetesGroup(const Value& manifest, Checker& checker, fb::PodGroupT& group) {
  const Value& spec = GroupFields(
      manifest["spec"],
      "schedulingPolicy schedulingConstraints disruptionMode priorityClassName priority preemptionPolicy", checker);
  checker.Require(manifest, "spec.schedulingPolicy");
  ReadKubernetesRules(spec, std::nullopt, checker, group);
  if (const Value& parent = spec["parentCompositePodGroupName"]; !parent.text.empty()) {
    group.unsupported = "spec.parentCompositePodGroupName";
    checker.Warn(parent, "is not supported, so the group's pods will wait");
  }
  group.priority_class_name = checker.Name(spec["priorityClassName"], kDnsSubdomain);
  if (const auto priority = checker.Integer(spec["priority"])) group.priority = static_cast<int32_t>(*priority);
  const std::string_view preemption = checker.Choice(spec["preemptionPolicy"], "PreemptLowerPriority Never");
  if (!preemption.empty()) {
    group.preemption_policy =
        preemption == "Never" ? fb::PreemptionPolicy::Never : fb::PreemptionPolicy::PreemptLowerPriority;
  }
}

std::unique_ptr<fb::PodGroupT> EmptyGroup(fb::Dialect dialect) {
  auto group = std::make_unique<fb::PodGroupT>();
  group->dialect = dialect;
  group->root = std::make_unique<fb::GroupSpecT>();
  return group;
}

// From a label or an annotation, which the originals pass over if it is not a number.
std::unique_ptr<fb::PodGroupT> ImpliedGroup(fb::Dialect dialect, const Value& minimum, Checker& checker) {
  if (minimum.is_null()) return nullptr;
  std::unique_ptr<fb::PodGroupT> group = EmptyGroup(dialect);
  if (absl::SimpleAtoi(ToAbsl(minimum.text), &group->root->min_member) && group->root->min_member >= 0) return group;
  checker.Warn(minimum, "is not a number of pods, so it declares no gang");
  return nullptr;
}

std::unique_ptr<fb::PodGroupT> ImpliedVolcanoGroup(const Value& annotations, Checker& checker) {
  auto group = ImpliedGroup(fb::Dialect::Volcano, annotations["scheduling.volcano.sh/group-min-member"], checker);
  if (group != nullptr) group->queue = annotations["scheduling.volcano.sh/queue-name"].text;
  return group;
}

}  // namespace

std::unique_ptr<fb::PodGroupT> GangOfWorkload(const Value& manifest, const fb::WorkloadT& workload, Checker& checker) {
  const Value& scheduling = manifest["spec"]["scheduling"];
  if (scheduling.is_null() || !workload.parallelism)
    return ImpliedVolcanoGroup(manifest["metadata"]["annotations"], checker);
  std::unique_ptr<fb::PodGroupT> group = EmptyGroup(fb::Dialect::Kubernetes);
  constexpr std::string_view kFields = "schedulingPolicy schedulingConstraints disruptionMode resourceClaims";
  for (const Value& member : checker.Mapping(scheduling)) {
    if (!IsOneOf(member.key, kFields)) checker.NoteNearMiss(member, Cat("; a Job's scheduling has: ", kFields));
  }
  ReadKubernetesRules(scheduling, std::min<int32_t>(*workload.parallelism, workload.completions.value_or(kMaxInt32)),
                      checker, *group);
  return group;
}

std::unique_ptr<fb::MembershipT> MembershipOf(const Value& from, const fb::ObjectMetaT& metadata, Checker& checker) {
  const Value& spec = from["spec"];
  const Value& labels = from["metadata"]["labels"];
  const Value& annotations = from["metadata"]["annotations"];
  WarnIgnored(annotations, "gpu-fraction gpu-memory kai.scheduler/topology volcano.sh/network-topology-mode", checker);
  if (!spec["schedulingGroup"].is_null()) checker.Require(spec, "schedulingGroup.podGroupName");

  auto by_labels =
      ImpliedGroup(fb::Dialect::SchedulerPluginsOld, labels["pod-group.scheduling.sigs.k8s.io/min-available"], checker);
  auto by_annotation = ImpliedVolcanoGroup(annotations, checker);
  std::string of_siblings;
  for (const auto& owner : metadata.owner_references) {
    if (by_annotation != nullptr && owner->controller) of_siblings = VolcanoGroupOf(owner->uid);
  }
  const std::pair<fb::Dialect, std::string_view> claims[] = {
      {fb::Dialect::Kubernetes, checker.Name(checker.Mapping(spec["schedulingGroup"])["podGroupName"], kDnsSubdomain)},
      {fb::Dialect::Naglfar, labels["naglfar/podgroup"].text},
      {fb::Dialect::Naglfar, annotations["naglfar/podgroup"].text},
      {fb::Dialect::SchedulerPlugins, labels["scheduling.x-k8s.io/pod-group"].text},
      {fb::Dialect::SchedulerPluginsOld, labels["pod-group.scheduling.sigs.k8s.io"].text},
      {fb::Dialect::Volcano, annotations["scheduling.k8s.io/group-name"].text},
      {fb::Dialect::Kai, annotations["pod-group-name"].text},
      {fb::Dialect::SchedulerPluginsOld, by_labels ? labels["pod-group.scheduling.sigs.k8s.io/name"].text : ""},
      {fb::Dialect::Volcano, of_siblings},
  };
  for (const auto& [dialect, path] : claims) {
    if (path.empty()) continue;
    auto membership = std::make_unique<fb::MembershipT>();
    membership->dialect = dialect;
    membership->path = Abridged(path);
    if (dialect == fb::Dialect::Volcano) {
      membership->role = annotations["volcano.sh/task-spec"].text;
      if (membership->role.empty()) membership->role = labels["volcano.sh/task-spec"].text;
      membership->implied = std::move(by_annotation);
    } else if (dialect == fb::Dialect::Kai) {
      membership->role = labels["kai.scheduler/subgroup-name"].text;
    } else if (dialect == fb::Dialect::SchedulerPluginsOld) {
      membership->implied = std::move(by_labels);
    }
    return membership;
  }
  return nullptr;
}

void ReadPodGroup(std::string_view api_version, const Value& manifest, Mapper& mapper, fb::PodGroupT& group) {
  const std::string_view api_group = ApiGroupOf(api_version);
  Checker& checker = mapper.checker();
  const Value& spec = GroupFields(manifest, "apiVersion kind metadata spec status", checker)["spec"];
  group.root = std::make_unique<fb::GroupSpecT>();
  group.root->name = manifest["metadata"]["name"].text;
  if (api_group == "naglfar.pingcap.com") {
    group.dialect = fb::Dialect::Naglfar;
    ReadNaglfarGroup(spec, group.root->name, checker.Mapping(manifest["status"]["rescheduleTimes"]), 1, checker,
                     *group.root);
  } else if (api_group == "scheduling.k8s.io") {
    group.dialect = fb::Dialect::Kubernetes;
    group.beta = api_version.find("alpha") == std::string_view::npos;
    ReadKubernetesGroup(manifest, checker, group);
  } else if (api_group == "scheduling.run.ai") {
    group.dialect = fb::Dialect::Kai;
    ReadKaiGroup(manifest, checker, group);
  } else if (api_group == "scheduling.x-k8s.io" || api_group == "scheduling.sigs.k8s.io") {
    group.dialect =
        api_group == "scheduling.x-k8s.io" ? fb::Dialect::SchedulerPlugins : fb::Dialect::SchedulerPluginsOld;
    ReadCoschedulingGroup(spec, mapper, group);
  } else {
    group.dialect = fb::Dialect::Volcano;
    ReadVolcanoGroup(spec, mapper, group);
  }
}

}  // namespace berth::schema
