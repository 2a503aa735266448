// An Extender that calls a berth_extender.
#include <deque>

#include "engine/c/bridge.h"
#include "engine/c/effects.h"
#include "engine/c/extending.h"
#include "engine/c/views.h"

namespace berth::c {
namespace {

absl::StatusOr<Extender::Rejections> FilterBy(const berth_extender& extender, const PodView& pod,
                                              std::span<const NodeView> nodes) {
  const berth_pod_view view = ToC(pod);
  berth_reply reply;
  BERTH_RETURN_IF_ERROR(
      reply.StatusOf(extender.filter(extender.context, &view, AllToC(nodes).data(), nodes.size(), &reply)));
  Extender::Rejections rejections;
  for (auto& [index, verdict] : reply.rejections) {
    if (index >= nodes.size()) return absl::InvalidArgumentError(Cat("it rejected node ", index, " of ", nodes.size()));
    rejections.emplace(nodes[index].name(), std::move(verdict));
  }
  return rejections;
}

absl::StatusOr<std::map<std::string, int64_t>> PrioritizeBy(const berth_extender& extender, const PodView& pod,
                                                            std::span<const NodeView> nodes) {
  const berth_pod_view view = ToC(pod);
  std::vector<int64_t> scores(nodes.size());
  berth_reply reply;
  BERTH_RETURN_IF_ERROR(reply.StatusOf(
      extender.prioritize(extender.context, &view, AllToC(nodes).data(), scores.data(), nodes.size(), &reply)));
  std::map<std::string, int64_t> by_node;
  for (size_t i = 0; i < nodes.size(); ++i) by_node.emplace(nodes[i].name(), scores[i]);
  return by_node;
}

absl::Status PreemptBy(const berth_extender& extender, const PodView& pod, Extender::Victims& victims) {
  std::deque<std::vector<berth_pod_view>> views;
  std::deque<std::vector<int32_t>> spared;
  std::vector<berth_candidate> candidates;
  for (const auto& [node, pods] : victims) {
    const auto violations = victims.budget_violations.find(node);
    candidates.push_back({.node = node.c_str(),
                          .victims = views.emplace_back(AllToC<PodView>(pods)).data(),
                          .spared = spared.emplace_back(pods.size()).data(),
                          .victim_count = pods.size(),
                          .budget_violations = violations != victims.budget_violations.end() ? violations->second : 0});
  }
  const berth_pod_view view = ToC(pod);
  berth_reply reply;
  BERTH_RETURN_IF_ERROR(
      reply.StatusOf(extender.preempt(extender.context, &view, candidates.data(), candidates.size(), &reply)));
  Extender::Victims kept;
  kept.budget_violations = victims.budget_violations;
  for (size_t i = 0; i < candidates.size(); ++i) {
    if (candidates[i].dropped != 0) continue;
    std::vector<PodView>& pods = kept[candidates[i].node];
    for (size_t j = 0; j < views[i].size(); ++j) {
      if (spared[i][j] == 0) pods.push_back(FromC(&views[i][j]));
    }
  }
  victims = std::move(kept);
  return absl::OkStatus();
}

Outcome BindBy(const berth_extender& extender, const Effect& effect, std::string& reason) {
  const berth_effects effects({effect});
  berth_reply reply;
  const int32_t outcome = extender.bind(extender.context, effects.At(0), &reply);
  reason = std::move(reply.reason);
  return OutcomeOf(outcome).value_or(Outcome::kSent);
}

}  // namespace

absl::StatusOr<Extender> ExtenderOf(const berth_extender* callers) {
  BERTH_RETURN_IF_ERROR(CheckPresent({{"extender", callers}}));
  constexpr size_t kFirstSize = offsetof(berth_extender, bind) + sizeof(void*);
  BERTH_ASSIGN_OR_RETURN(const berth_extender given, CopyIn(callers, kFirstSize, "berth_extender"));
  Extender extender{
      .name = TextOr(given.name), .weight = given.weight != 0 ? given.weight : 1, .ignorable = given.ignorable != 0};
  BERTH_ASSIGN_OR_RETURN(const auto resources,
                         SpanOf("extender.managed_resources", given.managed_resources, given.managed_resource_count));
  for (const berth_managed_resource& resource : resources) {
    BERTH_RETURN_IF_ERROR(CheckPresent({{"managed_resource.name", resource.name}}));
    extender.managed_resources[resource.name] = resource.ignored_by_scheduler != 0;
  }
  if (given.filter != nullptr) extender.filter = std::bind_front(FilterBy, given);
  if (given.prioritize != nullptr) extender.prioritize = std::bind_front(PrioritizeBy, given);
  if (given.preempt != nullptr) extender.preempt = std::bind_front(PreemptBy, given);
  if (given.bind != nullptr) extender.bind = std::bind_front(BindBy, given);
  return extender;
}

}  // namespace berth::c
