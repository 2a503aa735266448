#include "engine/framework/host_plugin.h"

namespace berth::framework {
namespace {

cluster::Events EventsFor(uint32_t dependencies) {
  if (dependencies == berth::Plugin::kEverything || dependencies == 0) return ~cluster::kHostPluginsWoken;
  cluster::Events events = 0;
  if ((dependencies & berth::Plugin::kNodes) != 0) events |= cluster::kAnyNodeChanged;
  if ((dependencies & berth::Plugin::kPods) != 0) events |= cluster::kAnyPodPlaced | cluster::kAnyPodRemoved;
  if ((dependencies & berth::Plugin::kVolumes) != 0) events |= cluster::kVolumesChanged;
  return events;
}

Verdict ScoreAll(PluginAttempt& attempt, std::span<const NodeView> nodes, std::vector<int64_t>& scores) {
  if (Verdict verdict = attempt.PreScore(nodes); verdict.code != Verdict::Code::kOk) return verdict;
  for (const NodeView& node : nodes) {
    const absl::StatusOr<int64_t> score = attempt.Score(node);
    if (!score.ok()) return Verdict::Error(std::string(score.status().message()));
    scores.push_back(*score);
  }
  if (Verdict verdict = attempt.NormalizeScores(scores); verdict.code != Verdict::Code::kOk) return verdict;
  for (const int64_t score : scores) {
    if (score < 0 || score > 100) return Verdict::Error(Cat("score ", score, " is not between 0 and 100"));
  }
  return {};
}

}  // namespace

std::string PluginError(std::string_view point, std::string_view plugin, std::string_view cause) {
  return Cat("running ", point, " plugin \"", plugin, "\": ", Abridged(cause));
}

HostPlugin::HostPlugin(std::shared_ptr<berth::Plugin> plugin, uint32_t index)
    : Plugin({plugin->name(), EventsFor(plugin->dependencies()) | cluster::HostPluginWoken(index), false, true, true}),
      plugin_(std::move(plugin)) {}

template <typename Call>
Status HostPlugin::Run(Context& context, std::string_view point, Call call) {
  Verdict verdict = GuardVerdict([&] {
    if (!thrown_.empty()) return Verdict::Error(thrown_);
    if (!views_) {
      views_.emplace(ViewOf(context.cluster, context.pod), ViewOf(context.cluster));
      attempt_ = plugin_->Begin(views_->first, views_->second);
    }
    return attempt_ == nullptr ? Verdict::Skip() : call(*attempt_);
  });
  switch (verdict.code) {
    case Verdict::Code::kOk:
      return {};
    case Verdict::Code::kSkip:
      return Status::Skip();
    case Verdict::Code::kUnschedulable:
      return context.Say(Status::kUnschedulable, std::move(verdict.reason));
    case Verdict::Code::kUnresolvable:
      return context.Say(Status::kUnresolvable, std::move(verdict.reason));
    case Verdict::Code::kWait:
      verdict.reason = "only Permit may wait";
      [[fallthrough]];
    default:
      return context.Say(Status::kError, PluginError(point, traits().name, verdict.reason));
  }
}

Status HostPlugin::PreFilter(Context& context) {
  std::optional<std::vector<std::string>> only_nodes;
  const Status status =
      Run(context, "PreFilter", [&](PluginAttempt& attempt) { return attempt.PreFilter(only_nodes); });
  if (status.ok() && only_nodes) {
    NodeSet named;
    for (const std::string& name : *only_nodes) {
      if (const NodeInfo* node = context.nodes().Find(name)) named.Insert(node->slot);
    }
    context.eligible &= named;
    context.narrowed_by.push_back(traits().name);
  }
  return status;
}

Status HostPlugin::Check(Context& context, const NodeInfo& node) {
  const Status status =
      Run(context, "Filter", [&](PluginAttempt& attempt) { return attempt.Filter(ViewOf(context.cluster, node)); });
  return status.code == Status::kSkip ? Status() : status;
}

void HostPlugin::PodMoved(Context& context, const cluster::Pod& pod, const NodeInfo& node, bool added) {
  if (attempt_ == nullptr) return;
  const PodView other = ViewOf(context.cluster, pod);
  const NodeView where = ViewOf(context.cluster, node);
  Guard([&] { added ? attempt_->AddPod(other, where) : attempt_->RemovePod(other, where); },
        [&](const std::string& cause) { thrown_ = Cat(added ? "AddPod: " : "RemovePod: ", cause); });
}

Status HostPlugin::PostFilter(Context& context, std::string& nominated_node) {
  return Run(context, "PostFilter", [&](PluginAttempt& attempt) { return attempt.PostFilter(nominated_node); });
}

Status HostPlugin::Score(Context& context, const NodeSet& feasible, Scores& scores) {
  std::vector<int64_t> given;
  const Status status = Run(context, "Score", [&](PluginAttempt& attempt) {
    std::vector<NodeView> nodes;
    for (const Slot slot : feasible) nodes.push_back(ViewOf(context.cluster, context.nodes().at(slot)));
    Verdict verdict = ScoreAll(attempt, nodes, given);
    if (verdict.code != Verdict::Code::kOk && verdict.code != Verdict::Code::kSkip)
      verdict.code = Verdict::Code::kError;
    return verdict;
  });
  if (!status.ok()) return status;
  size_t index = 0;
  for (const Slot slot : feasible) scores.Add(slot, static_cast<int32_t>(given[index++]));
  return {};
}

void HostPlugin::EndAttempt() {
  attempt_.reset();
  views_.reset();
  thrown_.clear();
}

}  // namespace berth::framework
