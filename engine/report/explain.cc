// Runs the code that schedules on one pod, reports what it finds for each node, and changes nothing.
#include "engine/controllers/workloads/keeper.h"
#include "engine/lifecycle/decision.h"
#include "engine/report/reporter.h"
#include "schema/base/status_macros.h"

namespace berth::report {
namespace {

using cluster::NodeInfo;
using state::RefOf;

std::optional<Explanation::Preemption> Report(const NodeInfo& node, const std::vector<const Pod*>& victims) {
  if (victims.empty()) return std::nullopt;
  Explanation::Preemption preemption{std::string(node.name.text())};
  for (const Pod* victim : victims) preemption.victims.push_back(RefOf(*victim));
  return preemption;
}

std::vector<std::string> ReasonsAgainst(framework::Attempt& attempt, const NodeInfo& node, bool all) {
  std::vector<std::string> reasons;
  std::vector<framework::Status> statuses = {attempt.StatusOf(node)};
  if (all) attempt.Check(node, &statuses);
  for (const framework::Status& status : statuses) {
    std::vector<std::string> said = attempt.Reasons(status);
    if (std::string more = attempt.Explain(status, node); !more.empty()) said.push_back(std::move(more));
    for (std::string& reason : said) {
      if (std::ranges::count(reasons, reason) == 0) reasons.push_back(std::move(reason));
    }
  }
  return reasons;
}

// Makes a workload into one of its pods.
void TurnIntoPod(const state::State& state, fb::ObjectT& object) {
  fb::WorkloadT* workload = object.body.AsWorkload();
  const std::unique_ptr<fb::PodTemplateT> pod_template = std::move(workload->pod_template);
  fb::ObjectMetaT& metadata = *object.metadata;
  metadata.labels = std::move(pod_template->metadata->labels);
  metadata.annotations = std::move(pod_template->metadata->annotations);
  metadata.owner_references.clear();
  fb::OwnerReferenceT& owner = *metadata.owner_references.emplace_back(std::make_unique<fb::OwnerReferenceT>());
  owner.kind = object.kind;
  owner.name = metadata.name;
  owner.controller = true;
  fb::PodT pod;
  pod.spec = std::move(pod_template->spec);
  // A StatefulSet's first pod has its claims, if they have been made.
  for (const auto& model : workload->volume_claim_templates) {
    const std::string claim = Cat(model->metadata->name, "-", metadata.name, "-", workload->first_ordinal);
    if (state.volumes().FindClaim(Cat(metadata.namespace_name, "/", claim)) == nullptr) continue;
    fb::VolumeT& volume = *pod.spec->volumes.emplace_back(std::make_unique<fb::VolumeT>());
    volume.name = model->metadata->name;
    volume.claim_name = claim;
  }
  object.body.Set(std::move(pod));
}

}  // namespace

void Reporter::ExplainAlone(const Pod& pod, const ExplainOptions& options, Explanation& explanation) const {
  framework::Attempt attempt(state_.framework(), pod);
  const lifecycle::Decision decision = lifecycle::Decide(state_, parts_.preemptor, attempt);
  if (decision.node != nullptr) explanation.node = decision.node->name.text();
  explanation.message = decision.message;
  if (decision.nomination) explanation.preemption = Report(*decision.nomination->node, decision.nomination->victims);
  if (decision.error) return;

  const cluster::NodeSet feasible = attempt.Feasible();
  const std::vector<const NodeInfo*> nodes = state_.cluster().nodes().SortedByName();
  for (const NodeInfo* node : nodes) {
    Explanation::Node& entry = explanation.nodes.emplace_back();
    entry.name = node->name.text();
    entry.feasible = feasible.contains(node->slot);
    if (!entry.feasible) {
      entry.reasons = ReasonsAgainst(attempt, *node, options.all_reasons);
      continue;
    }
    const cluster::Reservation reservation = attempt.ReservationOn(*node);
    entry.volumes = state::VolumesOf(reservation);
    entry.devices = state::NewDevicesOf(reservation);
  }
  attempt.ScoreByPlugin(feasible, [&](std::string_view plugin, const framework::Scores& scores) {
    for (size_t i = 0; i < nodes.size(); ++i) {
      Explanation::Node& entry = explanation.nodes[i];
      if (!entry.feasible) continue;
      entry.scores.push_back({std::string(plugin), scores.Total(nodes[i]->slot)});
      entry.score += entry.scores.back().score;
    }
  });
}

Explanation Reporter::Explain(const Pod& pod, const ExplainOptions& options) const {
  Explanation explanation{RefOf(pod)};
  explanation.message = pod.pending() || state_.framework().ProfileOf(*pod.shape) == nullptr ? state_.GateOn(pod) : "";
  if (!explanation.message.empty()) return explanation;
  if (const std::optional<framework::Rejection> hold = state_.framework().PreEnqueue(pod)) {
    explanation.message = hold->message;
    return explanation;
  }

  const cluster::Slot sample_start = state_.framework().sample_start;
  {
    cluster::Trial trial(state_.cluster());
    if (pod.node != nullptr) trial.Unplace(pod);
    ExplainAlone(pod, options, explanation);
  }
  if (const std::optional<gang::Gang> gang = pod.queue ? parts_.gangs.GangOf(pod) : std::nullopt) {
    const std::string obstacle = gang->Obstacle();
    const gang::Plan plan = obstacle.empty() ? parts_.gangs.Plan(*gang) : gang::Plan{.message = obstacle};
    const auto seat = std::ranges::find(plan.seats, &pod, &gang::Seat::pod);
    const bool placed = plan.kind == gang::Plan::Kind::kPlace;
    explanation.node = placed && seat != plan.seats.end() ? seat->node->name.text() : "";
    explanation.message =
        placed && seat == plan.seats.end() ? gang->Title() + " fits, with no room left for this member" : plan.message;
    explanation.preemption = seat == plan.seats.end() ? std::nullopt : Report(*seat->node, plan.victims);
  }
  if (state_.shares() != nullptr && pod.pending()) {
    const queues::QueueController::Ruling ruling = parts_.queues.Rule(parts_.queues.ApplicantOf(pod));
    if (ruling.kind != queues::QueueController::Ruling::kProceed) {
      const auto seat = std::ranges::find(ruling.claim.seats, &pod, &gang::Seat::pod);
      explanation.node.clear();
      explanation.message = ruling.message;
      explanation.preemption =
          seat == ruling.claim.seats.end() ? std::nullopt : Report(*seat->node, ruling.claim.victims);
    }
  }
  state_.framework().sample_start = sample_start;
  return explanation;
}

absl::StatusOr<Explanation> Reporter::Explain(const ObjectRef& ref, const ExplainOptions& options) const {
  BERTH_ASSIGN_OR_RETURN(const Pod* pod, parts_.intake.admission().FindPod(ref));
  return Explain(*pod, options);
}

Explanation Reporter::Explain(schema::Manifest manifest, const ExplainOptions& options) const {
  fb::ObjectT& object = *manifest.object;
  // Where a pod is now does not confine it, but the node that a template names does.
  const bool pinned = object.body.type == fb::Body::Workload;
  const std::string ordinal = pinned ? Cat("-", object.body.AsWorkload()->first_ordinal) : "";
  if (pinned) TurnIntoPod(state_, object);
  const fb::ObjectMetaT& metadata = *object.metadata;
  Pod pod{parts_.intake.Admit(object, nullptr, pinned)};
  pod.key = Cat(metadata.namespace_name, "/", metadata.name.empty() ? metadata.generate_name : metadata.name);
  if (object.kind == "StatefulSet" && state_.cluster().FindPod(pod.key + ordinal) != nullptr) pod.key += ordinal;
  pod.uid = metadata.uid;
  // It stands in for a stored pod of its name.
  cluster::Trial trial(state_.cluster());
  if (const Pod* stored = state_.cluster().FindPod(pod.key)) {
    if (stored->node != nullptr) trial.Unplace(*stored);
    if (stored->nominated != nullptr) trial.LiftNomination(*stored);
  }
  const cluster::Manifests::StandIn stand_in(state_.cluster().manifests(), Cat("Pod/", pod.key), manifest.json);
  Explanation explanation = Explain(pod, options);
  if (!metadata.name.empty()) explanation.pod.name = metadata.name;
  return explanation;
}

uint64_t Reporter::SequenceBefore(const schema::Manifest& manifest) const {
  const StoredObject* stored = state_.catalog().Find(ManifestKeyOf(berth::RefOf(manifest)));
  const fb::WorkloadT* given = manifest.object->body.AsWorkload();
  const bool same = stored != nullptr && given != nullptr &&
                    View(stored->body<fb::Workload>().template_json()) == given->template_json;
  return same ? 0 : state_.header().sequence;
}

std::optional<Explanation> Reporter::ExplainPodOf(const ObjectRef& stored, uint64_t sequence,
                                                  const ExplainOptions& options) const {
  const std::string key = ManifestKeyOf(stored);
  const Pod* pod = stored.kind == "Pod" ? state_.cluster().FindPod(SplitKey(key).second) : nullptr;
  if (const StoredObject* workload = state_.catalog().Find(key)) {
    for (const Pod* owned : state_.cluster().PodsOwnedBy(workload->uid())) {
      if (owned->arrival > sequence && (pod == nullptr || (owned->pending() && !pod->pending()))) pod = owned;
    }
  }
  if (pod != nullptr) return Explain(*pod, options);
  std::optional<std::string> refusal = state_.notes().Find(workloads::kRefusals, key);
  if (!refusal) return std::nullopt;
  Explanation explanation{{"Pod", stored.namespace_name, stored.name}};
  explanation.message = *std::move(refusal);
  return explanation;
}

}  // namespace berth::report
