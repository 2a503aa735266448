// The part of an attempt that asks extenders.
#include "engine/framework/attempt.h"

namespace berth::framework {

std::vector<NodeView> Attempt::Views(const NodeSet& nodes) const {
  std::vector<NodeView> views;
  for (const Slot slot : nodes) views.push_back(ViewOf(framework_.cluster, context_.nodes().at(slot)));
  return views;
}

void Attempt::RunExtenderFilters(NodeSet& feasible) {
  for (const Extender& extender : framework_.extenders) {
    if (feasible.empty()) return;
    if (!extender.filter || !framework_.Concerns(extender, *pod().shape)) continue;
    const absl::StatusOr<Extender::Rejections> rejections =
        Guard([&] { return extender.filter(ViewOf(framework_.cluster, pod()), Views(feasible)); },
              [](const std::string& cause) { return absl::UnknownError(cause); });
    if (!rejections.ok()) {
      if (extender.ignorable) continue;
      Fail(Cat("running extender \"", extender.name, "\": ", rejections.status().message()));
      feasible.Clear();
      return;
    }
    for (const auto& [name, verdict] : *rejections) {
      const NodeInfo* node = context_.nodes().Find(name);
      if (node == nullptr || !feasible.contains(node->slot) || verdict.code == berth::Verdict::Code::kOk) continue;
      feasible.Erase(node->slot);
      const bool resolvable = verdict.code == berth::Verdict::Code::kUnschedulable;
      extender_rejections_[node->slot] =
          context_.Say(resolvable ? Status::kUnschedulable : Status::kUnresolvable, verdict.reason);
    }
  }
}

bool Attempt::ScoreWith(const Extender& extender, const NodeSet& feasible, Scores& scores) {
  if (!extender.prioritize || !framework_.Concerns(extender, *pod().shape)) return false;
  const auto given = Guard([&] { return extender.prioritize(ViewOf(framework_.cluster, pod()), Views(feasible)); },
                           [](const std::string& cause) { return absl::UnknownError(cause); });
  if (!given.ok()) return false;
  scores.set_weight(static_cast<int32_t>(extender.weight));
  // kube-scheduler does not hold an extender to 0..10. This only keeps the totals within 32 bits, beside the plugins'.
  int64_t weights = 0;
  for (const Extender& each : framework_.extenders) weights += each.weight;
  const int64_t most = 100'000'000 / std::max<int64_t>(weights, 1);
  for (const auto& [name, score] : *given) {
    const NodeInfo* node = context_.nodes().Find(name);
    if (node != nullptr) scores.Add(node->slot, static_cast<int32_t>(std::clamp(score, -most, most)) * 10);
  }
  return true;
}

}  // namespace berth::framework
