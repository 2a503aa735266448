#include "schema/config/plugin_args.h"

#include <algorithm>
#include <set>

#include "schema/base/spelling.h"
#include "schema/base/text.h"

namespace berth::schema {
namespace {

const Value& OnlyArgs(const Value& args, std::string_view fields, Checker& checker) {
  return OnlyFields(args, Cat(fields, " apiVersion kind"), checker);
}

void ReadResourceWeights(const Value& from, int64_t most, Checker& checker, std::vector<Weighted>& resources) {
  if (checker.List(from).size > 0) resources.clear();
  for (const Value& resource : checker.List(from)) {
    OnlyFields(resource, "name weight", checker);
    resources.push_back({std::string(checker.Name(checker.Require(resource, "name"), kLabelKey)),
                         std::max<int64_t>(1, checker.Integer(resource["weight"], 0, most).value_or(0))});
  }
}

std::vector<FitArgs::Point> ReadShape(const Value& from, Checker& checker) {
  std::vector<FitArgs::Point> shape;
  for (const Value& point : checker.List(from)) {
    OnlyFields(point, "utilization score", checker);
    const int64_t utilization = checker.Integer(point["utilization"], 0, 100).value_or(0);
    if (!shape.empty() && utilization <= shape.back().utilization) {
      checker.Fail(point, "utilization", "must be above that of the point before");
    }
    shape.push_back({utilization, checker.Integer(point["score"], 0, 10).value_or(0)});
  }
  return shape;
}

void ReadFitArgs(const Value& args, Checker& checker, FitArgs& fit) {
  OnlyArgs(args, "scoringStrategy ignoredResources ignoredResourceGroups", checker);
  for (const Value& name : checker.List(args["ignoredResources"]))
    fit.ignored_resources.emplace_back(checker.Name(name, kLabelKey));
  for (const Value& group : checker.List(args["ignoredResourceGroups"])) {
    fit.ignored_resource_groups.emplace_back(checker.Name(group, kLabelKey));
    if (group.text.find('/') != std::string_view::npos) checker.Fail(group, "a group's name cannot contain '/'");
  }
  const Value& strategy = OnlyFields(args["scoringStrategy"], "type resources requestedToCapacityRatio", checker);
  if (strategy.is_null()) return;
  const std::string_view type =
      checker.Choice(checker.Require(strategy, "type"), "LeastAllocated MostAllocated RequestedToCapacityRatio");
  ReadResourceWeights(strategy["resources"], 100, checker, fit.resources);
  fit.shape = ReadShape(OnlyFields(strategy["requestedToCapacityRatio"], "shape", checker)["shape"], checker);
  if (type == "MostAllocated") fit.strategy = FitArgs::Strategy::kMostAllocated;
  if (type == "RequestedToCapacityRatio") {
    fit.strategy = FitArgs::Strategy::kRequestedToCapacityRatio;
    checker.Require(strategy, "requestedToCapacityRatio.shape");
  }
}

void ReadBalancedArgs(const Value& args, Checker& checker, ProfileConfiguration& profile) {
  const Value& resources = OnlyArgs(args, "resources", checker)["resources"];
  ReadResourceWeights(resources, 1, checker, profile.balanced_resources);
  std::set<std::string_view> names;
  for (const Value& resource : resources) {
    if (!names.insert(resource["name"].text).second) checker.Fail(resource, "name", "is listed twice");
  }
}

void ReadNodeAffinityArgs(const Value& args, Mapper& mapper, ProfileConfiguration& profile) {
  const Value& added = OnlyArgs(args, "addedAffinity", mapper.checker())["addedAffinity"];
  if (added.is_null()) return;
  mapper.Read("NodeAffinity", added, profile.added_affinity.emplace());
  for (const auto& term : profile.added_affinity->preferred) {
    if (!term->preference) term->preference = std::make_unique<fb::NodeSelectorTermT>();
  }
}

void ReadPodAffinityArgs(const Value& args, Checker& checker, ProfileConfiguration& profile) {
  OnlyArgs(args, "hardPodAffinityWeight ignorePreferredTermsOfExistingPods", checker);
  profile.hard_pod_affinity_weight = checker.Integer(args["hardPodAffinityWeight"], 0, 100).value_or(1);
  profile.ignore_preferred_terms_of_existing_pods =
      checker.Boolean(args["ignorePreferredTermsOfExistingPods"]).value_or(false);
}

void ReadSpreadArgs(const Value& args, Mapper& mapper, ProfileConfiguration& profile) {
  Checker& checker = mapper.checker();
  const Value& constraints =
      checker.List(OnlyArgs(args, "defaultingType defaultConstraints", checker)["defaultConstraints"]);
  if (checker.Choice(args["defaultingType"], "System List") != "List") {
    if (constraints.size > 0) checker.Fail(args, "defaultingType", "must be List when there are defaultConstraints");
    return;
  }
  profile.default_constraints.emplace();
  std::set<std::pair<std::string, fb::UnsatisfiableAction>> seen;
  for (const Value& from : constraints) {
    fb::TopologySpreadConstraintT& constraint = profile.default_constraints->emplace_back();
    mapper.Read("TopologySpreadConstraint", from, constraint);
    checker.Name(from["topologyKey"], kLabelKey);
    if (constraint.label_selector)
      checker.Fail(from["labelSelector"], "cannot be set: it comes from each pod's Services and owner");
    if (!seen.emplace(constraint.topology_key, constraint.when_unsatisfiable).second) {
      checker.Fail(from, "an earlier constraint has the same topologyKey and whenUnsatisfiable");
    }
  }
}

// berth looks at every node for victims, so these are only checked.
void CheckPreemptionArgs(const Value& args, Checker& checker) {
  OnlyArgs(args, "minCandidateNodesPercentage minCandidateNodesAbsolute", checker);
  const int64_t percentage = checker.Integer(args["minCandidateNodesPercentage"], 0, 100).value_or(10);
  if (checker.Integer(args["minCandidateNodesAbsolute"], 0).value_or(100) == 0 && percentage == 0) {
    checker.Fail(args, "minCandidateNodesPercentage and minCandidateNodesAbsolute cannot both be zero");
  }
}

void CheckVolumeBindingArgs(const Value& args, Checker& checker) {
  OnlyArgs(args, "bindTimeoutSeconds shape", checker);
  checker.Integer(args["bindTimeoutSeconds"], 0);
  if (!ReadShape(args["shape"], checker).empty())
    checker.Warn(args["shape"], "is ignored: berth does not score by storage capacity");
}

// These plugins' arguments differ from release to release, so one that berth has no use for is no error.
void WarnOfOtherArgs(const Value& args, std::string_view fields, Checker& checker) {
  for (const Value& member : checker.Mapping(args)) {
    if (IsOneOf(member.key, fields) || IsOneOf(member.key, "apiVersion kind kubeconfig kubeConfigPath kubeMaster"))
      continue;
    checker.WarnUnknownField(member, Suggestion(member.key, fields));
  }
}

void ReadNaglfarArgs(const Value& args, Checker& checker, GangArgs& gang) {
  WarnOfOtherArgs(args, "scheduleTimeout rescheduleDelayOffset", checker);
  gang.schedule_timeout_ms = checker.DurationMs(args["scheduleTimeout"]).value_or(gang.schedule_timeout_ms);
  gang.reschedule_delay_ms = checker.DurationMs(args["rescheduleDelayOffset"]).value_or(gang.reschedule_delay_ms);
}

void ReadCoschedulingArgs(const Value& args, Checker& checker, GangArgs& gang) {
  WarnOfOtherArgs(args, "permitWaitingTimeSeconds", checker);
  // Zero stands for the default there.
  if (const int64_t seconds = checker.Integer(args["permitWaitingTimeSeconds"], 0).value_or(0); seconds > 0)
    gang.schedule_timeout_ms = seconds * 1000;
}

}  // namespace

const Value& OnlyFields(const Value& mapping, std::string_view fields, Checker& checker) {
  for (const Value& member : checker.Mapping(mapping)) {
    if (!IsOneOf(member.key, fields)) checker.FailKey(member, Cat("unknown field", Suggestion(member.key, fields)));
  }
  return checker.Mapping(mapping);
}

void ReadPluginArgs(std::string_view plugin, const Value& args, Mapper& mapper, ProfileConfiguration& profile) {
  Checker& checker = mapper.checker();
  if (plugin == "NodeResourcesFit") ReadFitArgs(args, checker, profile.fit);
  if (plugin == "NodeResourcesBalancedAllocation") ReadBalancedArgs(args, checker, profile);
  if (plugin == "NodeAffinity") ReadNodeAffinityArgs(args, mapper, profile);
  if (plugin == "InterPodAffinity") ReadPodAffinityArgs(args, checker, profile);
  if (plugin == "PodTopologySpread") ReadSpreadArgs(args, mapper, profile);
  if (plugin == "DefaultPreemption") CheckPreemptionArgs(args, checker);
  if (plugin == "VolumeBinding") CheckVolumeBindingArgs(args, checker);
  if (plugin == "naglfar-scheduler") ReadNaglfarArgs(args, checker, profile.gang);
  if (plugin == "Coscheduling") ReadCoschedulingArgs(args, checker, profile.gang);
}

}  // namespace berth::schema
