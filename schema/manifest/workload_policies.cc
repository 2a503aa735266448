// How a workload is rolled out, and how a Job fails, succeeds and is cleared away. The first release read none of this,
// so in a stored object a part that is not valid counts as absent.
#include <absl/strings/numbers.h>

#include <algorithm>

#include "schema/base/index_ranges.h"
#include "schema/base/spelling.h"
#include "schema/manifest/bodies.h"

namespace berth::schema {
namespace {

constexpr size_t kMaxJobRules = 20;
constexpr int kMaxIndexesWithOwnBackoff = 100'000;

template <typename Policy, typename Read>
void ReadPart(Checker& checker, Policy& policy, Read read) {
  Policy before = policy;
  if (checker.Forgives(read)) policy = std::move(before);
}

template <typename Native>
std::unique_ptr<Native> UnlessDefault(Native policy) {
  const auto size_of = [](const Native& native) {
    flatbuffers::FlatBufferBuilder builder;
    builder.Finish(Native::TableType::Pack(builder, &native));
    return builder.GetSize();
  };
  return size_of(policy) == size_of(Native()) ? nullptr : std::make_unique<Native>(std::move(policy));
}

// Refuses a near miss of the space-separated `keys`, since the default that would take its place does something else.
const Value& Closed(const Value& from, std::string_view keys, Checker& checker) {
  for (const Value& member : checker.Mapping(from)) {
    if (IsOneOf(member.key, keys)) continue;
    const std::string hint = Suggestion(member.key, keys);
    hint.empty() ? checker.WarnUnknownField(member, "") : checker.NoteNearMiss(member, hint);
  }
  return checker.Mapping(from);
}

// Null if it is absent or is spelt as the default.
std::unique_ptr<fb::IntOrPercentT> ReadShare(const Value& from, std::string_view usual, int most_percent,
                                             Checker& checker) {
  if (from.is_null()) return nullptr;
  auto share = std::make_unique<fb::IntOrPercentT>();
  share->percent = from.is_string();
  if (!share->percent) {
    share->value = static_cast<int32_t>(checker.Integer(from, 0).value_or(0));
  } else if (!from.text.ends_with('%') ||
             !absl::SimpleAtoi(ToAbsl(from.text.substr(0, from.text.size() - 1)), &share->value) || share->value < 0) {
    checker.Fail(from, Cat(Quote(from.text), " must be a number without quotes, or a percentage such as 25%"));
  } else if (share->value > most_percent) {
    checker.Fail(from, Cat("must not be more than ", most_percent, "%"));
  }
  return from.text == usual ? nullptr : std::move(share);
}

void ReadRollingUpdate(std::string_view kind, const Value& from, Checker& checker, fb::RolloutPolicyT& policy) {
  if (kind == "StatefulSet") {
    Closed(from, "partition maxUnavailable", checker);
    policy.partition = static_cast<int32_t>(checker.Integer(from["partition"], 0).value_or(0));
    if (const Value& most = from["maxUnavailable"]; !most.is_null() && most.text != "1") {
      checker.Warn(most, "is ignored, as in Kubernetes 1.34: a StatefulSet replaces one pod at a time");
    }
    return;
  }
  const bool deployment = kind == "Deployment";
  Closed(from, "maxSurge maxUnavailable", checker);
  policy.max_surge = ReadShare(from["maxSurge"], deployment ? "25%" : "0", deployment ? INT32_MAX : 100, checker);
  policy.max_unavailable = ReadShare(from["maxUnavailable"], deployment ? "25%" : "1", 100, checker);
  const bool surges = policy.max_surge ? policy.max_surge->value > 0 : deployment;
  const bool stops = !policy.max_unavailable || policy.max_unavailable->value > 0;
  if (!surges && !stops) checker.Fail(from, "maxUnavailable", "must not be 0 when maxSurge is 0");
  if (surges && stops && !deployment) checker.Fail(from, "maxUnavailable", "must be 0 in a DaemonSet with a maxSurge");
}

void ReadExitCodes(const Value& from, const fb::PodSpecT& pod, Checker& checker, fb::FailureRuleT& rule) {
  Closed(from, "containerName operator values", checker);
  rule.container = checker.Text(from["containerName"]);
  if (!rule.container.empty() && std::ranges::count(pod.containers, rule.container, &fb::ContainerT::name) == 0 &&
      std::ranges::count(pod.init_containers, rule.container, &fb::ContainerT::name) == 0) {
    checker.Fail(from["containerName"], Cat(Quote(rule.container), " is not a container of the template"));
  }
  rule.not_in = checker.Choice(checker.Require(from, "operator"), "In NotIn") == "NotIn";
  for (const Value& value : checker.List(checker.Require(from, "values"))) {
    const auto code = static_cast<int32_t>(checker.Integer(value).value_or(0));
    if (code == 0 && !rule.not_in) checker.Fail(value, "must not be 0 with the operator In");
    if (!rule.exit_codes.empty() && code <= rule.exit_codes.back()) checker.Fail(value, "must be in rising order");
    rule.exit_codes.push_back(code);
  }
}

const Value& RulesOf(const Value& policy, Checker& checker) {
  const Value& rules = checker.List(Closed(policy, "rules", checker)["rules"]);
  if (rules.size > kMaxJobRules) checker.Fail(rules, Cat("must be at most ", kMaxJobRules));
  return rules;
}

void ReadFailurePolicy(const Value& spec, const fb::PodSpecT& pod, Checker& checker, fb::JobPolicyT& policy) {
  const Value& from = spec["podFailurePolicy"];
  const std::string_view replacement = checker.Choice(spec["podReplacementPolicy"], "TerminatingOrFailed Failed");
  policy.replaces_only_failed = replacement == "Failed" || !from.is_null();
  if (from.is_null()) return;
  if (replacement == "TerminatingOrFailed")
    checker.Fail(spec["podReplacementPolicy"], "must be Failed in a Job with a podFailurePolicy");
  if (pod.restart_policy != fb::RestartPolicy::Never) checker.Fail(from, "needs the restartPolicy Never");
  for (const Value& item : RulesOf(from, checker)) {
    Closed(item, "action onExitCodes onPodConditions", checker);
    fb::FailureRuleT& rule = *policy.failure_rules.emplace_back(std::make_unique<fb::FailureRuleT>());
    const std::string_view action = checker.Choice(checker.Require(item, "action"), "FailJob FailIndex Ignore Count");
    for (const fb::FailureAction known : fb::EnumValuesFailureAction()) {
      if (action == fb::EnumNameFailureAction(known)) rule.action = known;
    }
    if (action == "FailIndex" && !policy.backoff_limit_per_index)
      checker.Fail(item["action"], "FailIndex needs spec.backoffLimitPerIndex");
    if (!item["onExitCodes"].is_null()) ReadExitCodes(item["onExitCodes"], pod, checker, rule);
    for (const Value& pattern : checker.List(item["onPodConditions"])) {
      fb::LabelT& condition = *rule.conditions.emplace_back(std::make_unique<fb::LabelT>());
      condition.key = checker.Name(checker.Require(pattern, "type"), kLabelKey);
      condition.value = checker.Choice(pattern["status"], "True False Unknown");
      if (condition.value.empty()) condition.value = "True";
    }
    if (rule.exit_codes.empty() == rule.conditions.empty())
      checker.Fail(item, "must have either onExitCodes or onPodConditions");
  }
}

void ReadSuccessPolicy(const Value& from, int64_t indexes, Checker& checker, fb::JobPolicyT& policy) {
  if (from.is_null()) return;
  if (indexes < 0) return checker.Fail(from, "needs the completionMode Indexed");
  checker.Require(from, "rules");
  for (const Value& item : RulesOf(from, checker)) {
    Closed(item, "succeededIndexes succeededCount", checker);
    fb::SuccessRuleT& rule = *policy.success_rules.emplace_back(std::make_unique<fb::SuccessRuleT>());
    rule.indexes = checker.Text(item["succeededIndexes"]);
    const std::vector<IndexRange> ranges = ParseIndexRanges(rule.indexes);
    if (!rule.indexes.empty() && (ranges.empty() || ranges.back().last >= indexes)) {
      checker.Fail(item["succeededIndexes"], "must be rising indexes below spec.completions, such as \"1,3-5\"");
    }
    int64_t most = ranges.empty() ? indexes : 0;
    for (const auto& [first, last] : ranges) most += last - first + 1;
    if (const auto count = checker.Integer(item["succeededCount"], 0, most)) rule.count = static_cast<int32_t>(*count);
    if (rule.indexes.empty() && !rule.count) checker.Fail(item, "must have succeededIndexes or succeededCount");
  }
}

void ReadIndexLimits(const Value& spec, int64_t indexes, Checker& checker, fb::JobPolicyT& policy) {
  if (const auto limit = checker.Integer(spec["backoffLimitPerIndex"], 0)) {
    policy.backoff_limit_per_index = static_cast<int32_t>(*limit);
    if (indexes < 0) checker.Fail(spec["backoffLimitPerIndex"], "needs the completionMode Indexed");
    if (indexes > kMaxIndexesWithOwnBackoff && spec["maxFailedIndexes"].is_null())
      checker.Fail(spec, "maxFailedIndexes", Cat("is required with more than ", kMaxIndexesWithOwnBackoff, " indexes"));
  }
  if (!spec["maxFailedIndexes"].is_null() && !policy.backoff_limit_per_index) {
    checker.Fail(spec["maxFailedIndexes"], "needs spec.backoffLimitPerIndex");
  } else if (const auto most = checker.Integer(spec["maxFailedIndexes"], 0, indexes)) {
    policy.max_failed_indexes = static_cast<int32_t>(*most);
  }
}

}  // namespace

void ReadRolloutPolicy(std::string_view kind, std::string_view api_version, const Value& spec, Checker& checker,
                       fb::WorkloadT& workload) {
  fb::RolloutPolicyT policy;
  const auto read_count = [&](std::string_view key, int32_t fb::RolloutPolicyT::*field) {
    ReadPart(checker, policy,
             [&] { policy.*field = static_cast<int32_t>(checker.Integer(spec[key], 0).value_or(policy.*field)); });
  };
  read_count("minReadySeconds", &fb::RolloutPolicyT::min_ready_seconds);
  const bool deployment = kind == "Deployment";
  if (deployment || kind == "StatefulSet" || kind == "DaemonSet") {
    read_count("revisionHistoryLimit", &fb::RolloutPolicyT::revision_history_limit);
    const Value& strategy = Closed(spec[deployment ? "strategy" : "updateStrategy"], "type rollingUpdate", checker);
    const std::string_view type =
        checker.Choice(strategy["type"], deployment ? "RollingUpdate Recreate" : "RollingUpdate OnDelete");
    const bool oldest = api_version == "extensions/v1beta1" || api_version == "apps/v1beta1";
    workload.on_delete = type == "OnDelete" || (type.empty() && oldest && !deployment);
    policy.recreate = type == "Recreate";
    ReadPart(checker, policy, [&] {
      const Value& rolling = strategy["rollingUpdate"];
      if (!policy.recreate && !workload.on_delete) return ReadRollingUpdate(kind, rolling, checker, policy);
      if (!rolling.is_null() && !type.empty() && kind != "DaemonSet")
        checker.Fail(rolling, Cat("must not be given with the type ", type));
    });
  }
  if (deployment) {
    read_count("progressDeadlineSeconds", &fb::RolloutPolicyT::progress_deadline_seconds);
    if (policy.progress_deadline_seconds <= policy.min_ready_seconds && !checker.stored())
      checker.Fail(spec, "progressDeadlineSeconds", "must be more than minReadySeconds");
  }
  if (kind == "StatefulSet") {
    ReadPart(checker, policy, [&] {
      const Value& retention = Closed(spec["persistentVolumeClaimRetentionPolicy"], "whenScaled whenDeleted", checker);
      policy.deletes_claims_when_scaled = checker.Choice(retention["whenScaled"], "Retain Delete") == "Delete";
      policy.deletes_claims_when_deleted = checker.Choice(retention["whenDeleted"], "Retain Delete") == "Delete";
    });
  }
  workload.needs_second_format = workload.paused || policy.recreate || policy.max_surge || policy.max_unavailable ||
                                 policy.partition > 0 || policy.min_ready_seconds > 0 ||
                                 policy.deletes_claims_when_scaled || policy.deletes_claims_when_deleted;
  workload.rollout = UnlessDefault(std::move(policy));
}

void ReadJobPolicy(const Value& job, Checker& checker, fb::WorkloadT& workload) {
  const Value& spec = job["spec"];
  const bool indexed = workload.completion_mode == fb::CompletionMode::Indexed;
  const int64_t indexes = indexed ? workload.completions.value_or(1) : -1;
  fb::JobPolicyT policy;
  ReadPart(checker, policy,
           [&] { policy.active_deadline_seconds = checker.Integer(spec["activeDeadlineSeconds"], 0, INT64_MAX); });
  ReadPart(checker, policy, [&] {
    if (const auto seconds = checker.Integer(spec["ttlSecondsAfterFinished"], 0))
      policy.ttl_seconds_after_finished = static_cast<int32_t>(*seconds);
  });
  ReadPart(checker, policy, [&] { ReadIndexLimits(spec, indexes, checker, policy); });
  ReadPart(checker, policy, [&] { ReadFailurePolicy(spec, *workload.pod_template->spec, checker, policy); });
  ReadPart(checker, policy, [&] { ReadSuccessPolicy(spec["successPolicy"], indexes, checker, policy); });
  ReadPart(checker, policy, [&] {
    const std::string_view manager = checker.Text(spec["managedBy"]);
    if (manager.empty() || manager == "kubernetes.io/job-controller") return;
    policy.managed_by = manager;
    checker.Warn(spec["managedBy"], "names another controller, so berth makes no pods for this Job");
  });
  if (policy.backoff_limit_per_index) policy.failed_indexes = job["status"]["failedIndexes"].text;
  workload.job = UnlessDefault(std::move(policy));
  workload.needs_second_format = workload.job != nullptr;
}

}  // namespace berth::schema
