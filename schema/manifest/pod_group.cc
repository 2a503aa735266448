// Every PodGroup dialect, into one tree of groups.
#include <algorithm>

#include "schema/base/limits.h"
#include "schema/base/spelling.h"
#include "schema/base/text.h"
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
  group.root->min_member = checker.Integer(spec["minMember"], 0).value_or(0);
  group.min_resources = mapper.ReadAmounts(spec["minResources"]);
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

bool DisruptsTogether(const Value& mode, Checker& checker) {
  if (mode.is_string()) return checker.Choice(mode, "Pod PodGroup") == "PodGroup";
  if (checker.Is(mode, Value::Type::kObject) && mode["all"].is_null() == mode["single"].is_null()) {
    checker.Fail(mode, "must have either single: {} or all: {}");
  }
  return !mode["all"].is_null();
}

void ReadKubernetesGroup(const Value& manifest, Checker& checker, fb::PodGroupT& group) {
  const Value& spec = GroupFields(
      manifest["spec"],
      "schedulingPolicy schedulingConstraints disruptionMode priorityClassName priority preemptionPolicy", checker);
  const Value& policy = GroupFields(checker.Require(manifest, "spec.schedulingPolicy"), "gang basic", checker);
  if (policy["gang"].is_null() == policy["basic"].is_null()) checker.Fail(policy, "must have either gang or basic: {}");
  if (!policy["gang"].is_null()) {
    const Value& gang = GroupFields(policy["gang"], "minCount", checker);
    group.root->min_member = checker.Integer(checker.Require(gang, "minCount"), 1).value_or(0);
  }
  const Value& topology = checker.List(GroupFields(spec["schedulingConstraints"], "topology", checker)["topology"]);
  if (topology.size > 1) checker.Fail(topology, "can have only one entry");
  if (topology.size == 1) group.topology_key = checker.Name(checker.Require(topology.item(0), "key"), kLabelKey);
  group.disrupt_together = DisruptsTogether(spec["disruptionMode"], checker);
  group.priority_class_name = checker.Name(spec["priorityClassName"], kDnsSubdomain);
  if (const auto priority = checker.Integer(spec["priority"])) group.priority = static_cast<int32_t>(*priority);
  const std::string_view preemption = checker.Choice(spec["preemptionPolicy"], "PreemptLowerPriority Never");
  if (!preemption.empty()) {
    group.preemption_policy =
        preemption == "Never" ? fb::PreemptionPolicy::Never : fb::PreemptionPolicy::PreemptLowerPriority;
  }
}

}  // namespace

void ReadPodGroup(std::string_view api_group, const Value& manifest, Mapper& mapper, fb::PodGroupT& group) {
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
    ReadKubernetesGroup(manifest, checker, group);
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
