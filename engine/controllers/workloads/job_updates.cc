// A Job runs once, so what it runs and how it is judged cannot change.
#include "engine/controllers/workloads/job.h"
#include "schema/base/spelling.h"

namespace berth::workloads {
namespace {

using schema::Json;

// An API server fills these in, so a dump has them and the manifest that it came from need not.
constexpr std::string_view kFilledIn =
    "apiVersion defaultMode divisor dnsPolicy imagePullPolicy protocol schedulerName serviceAccount "
    "terminationGracePeriodSeconds terminationMessagePath terminationMessagePolicy controller-uid job-name "
    "batch.kubernetes.io/controller-uid batch.kubernetes.io/job-name";

// The order of keys does not count, and neither does a member that is absent on one side and empty on the other.
bool IsSameTemplate(const Json& a, const Json& b) {
  const auto may_be_absent = [](const Json::Member& member) {
    return schema::IsOneOf(member.first, kFilledIn) || IsSameTemplate(member.second, Json());
  };
  const auto agrees_with_b = [&](const Json::Member& member) {
    const Json& other = b.At(member.first);
    return other.is_null() || member.second.is_null() ? may_be_absent(member) : IsSameTemplate(member.second, other);
  };
  return a.text() == b.text() && std::ranges::equal(a.items(), b.items(), IsSameTemplate) &&
         std::ranges::all_of(a.members(), agrees_with_b) &&
         std::ranges::all_of(b.members(), [&](const Json::Member& member) {
           return !a.At(member.first).is_null() || may_be_absent(member);
         });
}

// Until a suspended Job first starts, a queueing controller may still say where it is to run.
Json TemplateToCompare(std::string_view text, bool may_be_steered) {
  Json json = Json::Parse(text).value_or(Json());
  if (!may_be_steered) return json;
  json.Erase("metadata");
  for (const std::string_view field : {"nodeSelector", "tolerations", "schedulingGates"}) json["spec"].Erase(field);
  json["spec"]["affinity"].Erase("nodeAffinity");
  return json;
}

std::string_view ChangeInPolicy(const fb::JobPolicyT& old, const fb::JobPolicyT& policy) {
  const auto alike = [](const auto& a, const auto& b) { return intake::PackAlike(a.get(), b.get()); };
  if (old.backoff_limit_per_index != policy.backoff_limit_per_index) return "spec.backoffLimitPerIndex";
  if (old.managed_by != policy.managed_by) return "spec.managedBy";
  if (!std::ranges::equal(old.failure_rules, policy.failure_rules, alike)) return "spec.podFailurePolicy";
  return std::ranges::equal(old.success_rules, policy.success_rules, alike) ? "" : "spec.successPolicy";
}

std::string_view ChangeInJob(const State& state, const StoredObject& stored, const fb::WorkloadT& job) {
  const auto& old = stored.body<fb::Workload>();
  if (View(old.template_json()) != job.template_json) {
    const bool unstarted = old.suspend() && NoteReader(state, ManifestKeyOf(stored), stored.uid()).Get(kStartedAt) == 0;
    if (!IsSameTemplate(TemplateToCompare(View(old.template_json()), unstarted),
                        TemplateToCompare(job.template_json, unstarted))) {
      return "spec.template";
    }
  }
  if (old.completion_mode() != job.completion_mode) return "spec.completionMode";
  const bool elastic = job.completion_mode == fb::CompletionMode::Indexed && job.completions == job.parallelism &&
                       !OutcomeOf(state, stored);
  if (old.completions() != job.completions && !elastic) return "spec.completions";
  // A record of an earlier reader does not have the policy that its manifest gave.
  if (state.header().reader < state::kReaderVersion) return {};
  const std::unique_ptr<fb::JobPolicyT> old_policy(OrEmpty(old.job()).UnPack());
  return ChangeInPolicy(*old_policy, job.job != nullptr ? *job.job : fb::JobPolicyT());
}

}  // namespace

absl::Status CheckJobUpdates(const State& state, const intake::Proposal& proposal) {
  for (const schema::Manifest* manifest : proposal.updates) {
    if (manifest->object->kind != "Job") continue;
    const StoredObject& stored = *state.FindObject(ManifestKeyOf(RefOf(*manifest)));
    if (stored->digest() == manifest->object->digest) continue;
    const std::string_view field = ChangeInJob(state, stored, *manifest->object->body.AsWorkload());
    if (!field.empty()) return intake::CannotChange(*manifest, field, "in a Job; delete it first, or use another name");
  }
  return absl::OkStatus();
}

}  // namespace berth::workloads
