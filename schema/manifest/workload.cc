// Deployments and their kin, into the one shape that they share.
#include <algorithm>

#include "schema/base/cron_schedule.h"
#include "schema/base/spelling.h"
#include "schema/base/text.h"
#include "schema/labels.h"
#include "schema/manifest/bodies.h"

namespace berth::schema {
namespace {

bool SelectorMatches(const fb::LabelSelectorT& selector, const Labels& labels) {
  return SelectsBy(selector, [&](std::string_view key) {
    const std::string* value = FindLabel(labels, key);
    return value ? std::optional<std::string_view>(*value) : std::nullopt;
  });
}

void CompleteSelector(std::string_view kind, std::string_view api_version, const Value& spec, Mapper& mapper,
                      fb::WorkloadT& workload) {
  // A Job's selector is generated, together with the labels that it matches.
  if (kind == "Job") return;
  const bool plain_map = kind == "ReplicationController";
  const bool may_default = plain_map || api_version == "extensions/v1beta1" || api_version == "apps/v1beta1";
  if (plain_map || (may_default && !workload.selector)) {
    workload.selector = std::make_unique<fb::LabelSelectorT>();
    Labels& labels = workload.selector->match_labels = mapper.ReadLabels(spec["selector"]);
    if (labels.empty()) labels = mapper.ReadLabels(spec["template"]["metadata"]["labels"]);
  }
  const fb::LabelSelectorT* selector = workload.selector.get();
  if (!selector || (selector->match_labels.empty() && selector->match_expressions.empty())) {
    mapper.checker().Fail(spec, plain_map ? "selector" : "selector.matchLabels",
                          "is required, and must match the template's labels");
  } else if (!SelectorMatches(*selector, workload.pod_template->metadata->labels)) {
    mapper.checker().Fail(spec, "template.metadata.labels", "do not match spec.selector");
  }
}

void DefaultCounts(std::string_view kind, fb::WorkloadT& workload) {
  if (kind == "Job" || kind == "DaemonSet") {
    workload.replicas.reset();
  } else if (!workload.replicas) {
    workload.replicas = 1;
  }
  if (kind != "Job") return;
  if (!workload.completions && !workload.parallelism) workload.completions = 1;
  if (!workload.parallelism) workload.parallelism = 1;
}

void CheckRestartPolicy(std::string_view kind, const Value& pod_spec, Checker& checker) {
  const std::string_view policy = pod_spec["restartPolicy"].text;
  const bool always = policy.empty() || policy == "Always";
  if (always != (kind == "Job")) return;
  checker.Fail(pod_spec, "restartPolicy", Cat("must be ", always ? "Never or OnFailure" : "Always", " in a ", kind));
}

}  // namespace

void ReadWorkload(std::string_view kind, std::string_view api_version, const Value& manifest, Mapper& mapper,
                  fb::WorkloadT& workload) {
  Checker& checker = mapper.checker();
  const Value& spec = manifest["spec"];
  mapper.Read("Workload", manifest, workload, kind == "ReplicationController" ? &spec["selector"] : nullptr);
  if (!checker.ok()) return;

  fb::PodTemplateT& pod = *workload.pod_template;
  if (!pod.metadata) pod.metadata = std::make_unique<fb::ObjectMetaT>();
  CompletePodSpec(spec["template"], *pod.metadata, checker, *pod.spec);
  CheckRestartPolicy(kind, spec["template"]["spec"], checker);
  workload.template_json = JsonOf(spec["template"]);
  for (size_t i = 0; i < workload.volume_claim_templates.size(); ++i) {
    const Value& claim = spec["volumeClaimTemplates"].item(i);
    CompleteClaimTemplate(claim, checker, *workload.volume_claim_templates[i]);
    workload.claim_template_json.push_back(JsonOf(claim));
  }
  CompleteSelector(kind, api_version, spec, mapper, workload);
  DefaultCounts(kind, workload);
  if (kind == "Job") {
    ReadJobPolicy(manifest, checker, workload);
  } else {
    ReadRolloutPolicy(kind, api_version, spec, checker, workload);
  }
  if (checker.Forgives([&] { workload.gang = GangOfWorkload(manifest, workload, checker); })) workload.gang.reset();
  workload.needs_second_format |= workload.gang != nullptr;
  workload.has_failed = kind == "Job" && ConditionOf(manifest, "Failed") == "True";
  workload.finished = workload.has_failed || (kind == "Job" && ConditionOf(manifest, "Complete") == "True");
}

void ReadCronJob(const Value& manifest, Mapper& mapper, fb::CronJobT& cron_job) {
  Checker& checker = mapper.checker();
  const Value& spec = manifest["spec"];
  mapper.Read("CronJob", manifest, cron_job);
  checker.Require(manifest, "spec.schedule");
  checker.Require(manifest, "spec.jobTemplate.spec");
  for (const std::string_view count : {"successfulJobsHistoryLimit", "failedJobsHistoryLimit"})
    checker.Integer(spec[count], 0);
  checker.Integer(spec["startingDeadlineSeconds"], 0, INT64_MAX);
  if (!checker.ok()) return;
  const absl::StatusOr<CronSchedule> schedule = CronSchedule::Parse(cron_job.schedule);
  if (!schedule.ok()) checker.Fail(spec["schedule"], ToStd(schedule.status().message()));
  if (!spec["timeZone"].is_null() && (cron_job.time_zone.empty() || !FindTimeZone(cron_job.time_zone))) {
    checker.Fail(spec["timeZone"], Cat(Quote(cron_job.time_zone), " is not in this system's time zone database"));
  }
  fb::ObjectMetaT metadata;
  mapper.Read("ObjectMeta", spec["jobTemplate"]["metadata"], metadata);
  fb::WorkloadT job;
  ReadWorkload("Job", "batch/v1", spec["jobTemplate"], mapper, job);
  cron_job.job_template_json = JsonOf(spec["jobTemplate"]);
}

}  // namespace berth::schema
