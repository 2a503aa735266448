// Runs the code that schedules on one pod, reports what it finds for each node, and changes nothing.
#include "engine/core/core.h"
#include "engine/core/decision.h"

namespace berth::core {
namespace {

std::optional<Explanation::Preemption> Report(const NodeInfo& node, const std::vector<Pod*>& victims) {
  if (victims.empty()) return std::nullopt;
  Explanation::Preemption preemption{std::string(node.name.text())};
  for (const Pod* victim : victims) preemption.victims.push_back(RefOf(*victim));
  return preemption;
}

std::vector<std::string> ReasonsAgainst(framework::Attempt& attempt, NodeInfo& node, bool all) {
  std::vector<std::string> reasons = attempt.Reasons(attempt.Verdict(node));
  std::vector<framework::Status> statuses;
  if (all) attempt.Check(node, &statuses);
  for (const framework::Status& status : statuses) {
    for (std::string& reason : attempt.Reasons(status)) {
      if (std::ranges::count(reasons, reason) == 0) reasons.push_back(std::move(reason));
    }
  }
  return reasons;
}

// Makes a workload into one of its pods.
bool TurnIntoPod(fb::ObjectT& object) {
  fb::WorkloadT* workload = object.body.AsWorkload();
  if (workload == nullptr) return object.body.type == fb::Body::Pod;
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
  object.body.Set(std::move(pod));
  return true;
}

}  // namespace

void Core::ExplainAlone(Pod& pod, const ExplainOptions& options, Explanation& explanation) {
  framework::Attempt attempt(state_.framework, pod);
  const Decision decision = Decide(state_, preemptor_, attempt);
  if (decision.node != nullptr) explanation.node = decision.node->name.text();
  explanation.message = decision.message;
  if (decision.nomination) explanation.preemption = Report(*decision.nomination->node, decision.nomination->victims);
  if (decision.error) return;

  const cluster::NodeSet feasible = attempt.Feasible();
  const std::vector<NodeInfo*> nodes = state_.cluster.nodes().SortedByName();
  for (NodeInfo* node : nodes) {
    Explanation::Node& entry = explanation.nodes.emplace_back();
    entry.name = node->name.text();
    entry.feasible = feasible.contains(node->slot);
    if (!entry.feasible) {
      entry.reasons = ReasonsAgainst(attempt, *node, options.all_reasons);
      continue;
    }
    for (const cluster::VolumeMatch& match : attempt.VolumeMatches(*node)) {
      if (!match.volume.empty()) entry.volumes.push_back({match.claim, match.volume});
    }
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

Explanation Core::Explain(Pod& pod, const ExplainOptions& options) {
  Explanation explanation{RefOf(pod)};
  explanation.message = pod.pending() || state_.framework.ProfileOf(*pod.shape) == nullptr ? state_.GateOn(pod) : "";
  if (!explanation.message.empty()) return explanation;
  if (const std::optional<framework::Hold> hold = state_.framework.HoldOn(pod)) {
    explanation.message = hold->message;
    return explanation;
  }

  const cluster::Slot sample_start = state_.framework.sample_start;
  {
    cluster::Trial trial(state_.cluster);
    if (pod.node != nullptr) trial.Unplace(pod);
    ExplainAlone(pod, options, explanation);
  }
  if (const std::optional<gang::Gang> gang = pod.queue ? gangs_.GangOf(pod) : std::nullopt) {
    const std::string obstacle = gang->Obstacle();
    const gang::Plan plan = obstacle.empty() ? gangs_.Plan(*gang) : gang::Plan{.message = obstacle};
    const auto seat = std::ranges::find(plan.seats, &pod, &gang::Seat::pod);
    const bool placed = plan.kind == gang::Plan::Kind::kPlace;
    explanation.node = placed && seat != plan.seats.end() ? seat->node->name.text() : "";
    explanation.message =
        placed && seat == plan.seats.end() ? gang->Title() + " fits, with no room left for this member" : plan.message;
    explanation.preemption = seat == plan.seats.end() ? std::nullopt : Report(*seat->node, plan.victims);
  }
  state_.framework.sample_start = sample_start;
  return explanation;
}

absl::StatusOr<std::vector<Explanation>> Core::Explain(Batch::Contents batch, const ExplainOptions& options) {
  if (!batch.first_error.ok()) return batch.first_error;
  std::vector<Explanation> explanations;
  const auto read_manifest = state_.cluster.read_manifest;
  for (Batch::Contents::Change& change : batch.changes) {
    auto* apply = std::get_if<Batch::Contents::Apply>(&change);
    if (apply == nullptr || !TurnIntoPod(*apply->manifest.object)) continue;
    const fb::ObjectMetaT& metadata = *apply->manifest.object->metadata;
    Pod pod{intake_.Admit(*apply->manifest.object)};
    pod.key = Cat(metadata.namespace_name, "/", metadata.name.empty() ? metadata.generate_name : metadata.name);
    pod.uid = metadata.uid;
    // It stands in for a stored pod of its name.
    cluster::Trial trial(state_.cluster);
    if (Pod* stored = state_.cluster.FindPod(pod.key)) {
      if (stored->node != nullptr) trial.Unplace(*stored);
      if (stored->nominated != nullptr) trial.LiftNomination(*stored);
    }
    state_.cluster.read_manifest = [&](const std::string& key) -> absl::StatusOr<std::string> {
      if (key == Cat("Pod/", pod.key)) return apply->manifest.json;
      return read_manifest(key);
    };
    explanations.push_back(Explain(pod, options));
  }
  state_.cluster.read_manifest = read_manifest;
  return explanations;
}

}  // namespace berth::core
