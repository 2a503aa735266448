#include "engine/framework/attempt.h"

#include <absl/strings/str_join.h>

#include <map>

namespace berth::framework {
namespace {

// A backlog is mostly the replicas of a few workloads, in any order, so the verdicts of several shapes are kept.
NodeMemo<Status>& RecallVerdicts(std::vector<NodeMemo<Status>>& recent, uint64_t shape, size_t stride) {
  constexpr size_t kMostBytes = 1 << 20;
  constexpr size_t kMostShapes = 32;
  const size_t bytes_each = std::max<size_t>(stride, 1) * sizeof(std::pair<uint64_t, Status>);
  const size_t most = std::clamp<size_t>(kMostBytes / bytes_each, 1, kMostShapes);
  auto found = std::ranges::find(recent, shape, &NodeMemo<Status>::key);
  if (found == recent.end()) {
    recent.resize(std::min(recent.size() + 1, most));
    found = recent.end() - 1;
  }
  std::rotate(recent.begin(), found, found + 1);
  recent.front().Use(shape, stride);
  return recent.front();
}

}  // namespace

void Diagnosis::Tally::Add(const Status& status, int nodes) {
  if (last_ >= counts_.size() || counts_[last_].first != status) {
    // Only the first few texts are searched for a duplicate. A host's plugin may give every node its own, and a full
    // search would then be quadratic.
    const auto end = counts_.begin() + std::min<ptrdiff_t>(std::ssize(counts_), 64);
    const auto found = std::find_if(counts_.begin(), end, [&](const auto& entry) { return entry.first == status; });
    last_ = found != end ? found - counts_.begin() : counts_.size();
    if (last_ == counts_.size()) counts_.emplace_back(status, 0);
  }
  counts_[last_].second += nodes;
}

cluster::Events Diagnosis::Tally::wake_on() const {
  // Whatever today's nodes say, a new one may fit.
  cluster::Events events = cluster::kNodeChanged;
  for (const auto& [status, nodes] : counts_) {
    if (status.plugin != nullptr) {
      events |= status.plugin->traits().wake_on;
    } else if (status.text != 0) {
      // No plugin: an extender rejected the node, and any change may alter its answer.
      events = cluster::kEveryEvent;
    }
  }
  return events;
}

Attempt::Attempt(Framework& framework, const cluster::Pod& pod)
    : framework_(framework),
      profile_(*framework.ProfileOf(*pod.shape)),
      lifted_(framework.cluster),
      context_{framework.cluster, framework.volumes, pod, profile_, framework.cluster.nodes().all()} {
  framework.cluster.TrimCaches();
  if (!framework.cluster.reserving_nominees().empty()) lifted_.LiftReservations(&pod, pod.priority());
  PreFilter();
}

Attempt::~Attempt() {
  for (const std::unique_ptr<Plugin>& plugin : profile_.plugins) plugin->EndAttempt();
}

void Attempt::PreFilter() {
  for (Plugin* plugin : profile_.filters) {
    const size_t narrowings = context_.narrowed_by.size();
    Status status = plugin->PreFilter(context_);
    status.plugin = plugin;
    if (context_.narrowed_by.size() > narrowings) {
      if (narrowed_.plugin == nullptr || !plugin->traits().node_local) narrowed_.plugin = plugin;
    }
    if (status.ok()) {
      active_.push_back(plugin);
    } else if (status.code != Status::kSkip) {
      rejection_ = status;
      if (Failed(status) || status.code == Status::kUnresolvable) return;
      // Preemption may help, and its trials need this plugin's Filter.
      active_.push_back(plugin);
    }
  }
  if (context_.narrowed_by.empty()) return;
  std::vector<std::string> names(context_.narrowed_by.begin(), context_.narrowed_by.end());
  std::ranges::sort(names);
  const Plugin* plugin = narrowed_.plugin;
  narrowed_ =
      context_.Say(Status::kUnresolvable, Cat("node(s) didn't satisfy plugin(s) [", absl::StrJoin(names, " "), "]"));
  narrowed_.plugin = plugin;
}

bool Attempt::Failed(const Status& status) {
  if (status.code == Status::kError) Fail(context_.texts[status.text - 1]);
  return !error_.empty();
}

void Attempt::Fail(std::string_view error) {
  if (error_.empty()) error_ = Abridged(error);
}

bool Attempt::filters_are_node_local() const {
  return std::ranges::all_of(active_, [](const Plugin* plugin) { return plugin->traits().node_local; });
}

void Attempt::PodMoved(const cluster::Pod& pod, const NodeInfo& node, bool added) {
  for (Plugin* plugin : active_) plugin->PodMoved(context_, pod, node, added);
}

const NodeInfo* Attempt::FindNode() {
  if (const NodeInfo* nominated = pod().nominated;
      nominated != nullptr && nominated->exists() && StatusOf(*nominated).ok()) {
    NodeSet only;
    only.Insert(nominated->slot);
    RunExtenderFilters(only);
    if (!only.empty()) return nominated;
  }
  NodeSet feasible = Feasible(true);
  const NodeInfo* avoided = framework_.NodeAvoidedBy(pod());
  if (avoided != nullptr && feasible.HasSeveral()) feasible.Erase(avoided->slot);
  const NodeSet failing = framework_.failing_nodes(*pod().shape);
  if (feasible.Intersects(failing) && !(feasible - failing).empty()) feasible -= failing;
  return Best(feasible);
}

NodeSet Attempt::Feasible(bool sample) {
  if (!rejection_.ok() || !error_.empty()) return {};
  NodeSet nodes = context_.eligible;
  if (domain_) nodes &= *domain_;
  for (Plugin* plugin : active_) {
    if (Failed(plugin->Filter(context_, nodes))) return {};
  }
  if (const NodeSet& contested = framework_.cluster.nodes_with_nominations(); contested.Intersects(nodes)) {
    for (const Slot slot : (contested & nodes)) {
      if (!Check(context_.nodes().at(slot)).ok()) nodes.Erase(slot);
    }
  }
  if (sample && profile_.percentage_of_nodes_to_score) Sample(nodes);
  RunExtenderFilters(nodes);
  return error_.empty() ? nodes : NodeSet();
}

void Attempt::Sample(NodeSet& feasible) {
  size_t wanted = NodesToFind(context_.eligible.size(), *profile_.percentage_of_nodes_to_score);
  if (feasible.size() <= wanted) return;
  NodeSet sample;
  const size_t stride = context_.nodes().stride();
  Slot slot = framework_.sample_start % stride;
  for (; wanted > 0; slot = (slot + 1) % stride) {
    if (!feasible.contains(slot)) continue;
    sample.Insert(slot);
    --wanted;
  }
  framework_.sample_start = slot;
  feasible = std::move(sample);
}

Status Attempt::RunFilters(const NodeInfo& node, std::vector<Status>* every) {
  Status first;
  for (Plugin* plugin : active_) {
    Status status = plugin->Check(context_, node);
    if (status.ok()) continue;
    status.plugin = plugin;
    if (Failed(status) || every == nullptr) return status;
    every->push_back(status);
    if (first.ok()) first = status;
  }
  return first;
}

void Attempt::PlaceNominees(cluster::Trial& trial, const NodeInfo& node) const {
  for (const cluster::Pod* other : node.nominated) {
    if (other != &pod() && other->node == nullptr && DefendedPriority(*other) >= pod().priority())
      trial.Place(*other, node);
  }
}

Status Attempt::Check(const NodeInfo& node, std::vector<Status>* every) {
  if (!node.nominated.empty()) {
    // As in kube-scheduler, the pod must fit with the nominated pods on the node, and also without them, since they
    // may never come.
    cluster::Trial trial(framework_.cluster, this);
    PlaceNominees(trial, node);
    if (trial.mark() > 0) {
      if (const Status status = RunFilters(node, every); !status.ok()) return status;
    }
  }
  return RunFilters(node, every);
}

Status Attempt::StatusOf(const NodeInfo& node) {
  if (!rejection_.ok()) return rejection_;
  if (!context_.eligible.contains(node.slot)) return narrowed_;
  if (domain_ && !domain_->contains(node.slot)) return Status::Unresolvable(Reason::kOutsideGroupDomain);
  if (const auto found = extender_rejections_.find(node.slot); found != extender_rejections_.end())
    return found->second;
  return Check(node);
}

Diagnosis Attempt::Diagnose() {
  Diagnosis diagnosis;
  const cluster::NodeTable& nodes = context_.nodes();
  const bool reusable = node_local() && extender_rejections_.empty();
  NodeMemo<Status>& verdicts = RecallVerdicts(profile_.verdicts, pod().shape->id, nodes.stride());
  for (const Slot slot : nodes.all()) {
    const NodeInfo& node = nodes.at(slot);
    const Status& status = verdicts.Get(node, reusable && &node != pod().nominated, [&] { return StatusOf(node); });
    if (status.ok()) continue;
    diagnosis.tally.Add(status);
    if (status.code == Status::kUnschedulable) diagnosis.resolvable.Insert(slot);
    if (status.reasons == Status::Bit(Reason::kNoDevices)) diagnosis.short_of_devices.Insert(slot);
  }
  return diagnosis;
}

const NodeInfo* Attempt::PostFilter() {
  for (HostPlugin* plugin : profile_.post_filter) {
    std::string name;
    const Status status = plugin->PostFilter(context_, name);
    if (Failed(status) || status.code == Status::kUnresolvable) break;
    if (status.ok()) return context_.nodes().Find(name);
  }
  return nullptr;
}

const NodeInfo* Attempt::Best(const NodeSet& feasible) {
  if (feasible.empty()) return nullptr;
  if (!feasible.HasSeveral()) return &context_.nodes().at(*feasible.begin());
  Scores& scores = profile_.scores;
  scores.Reset(context_.nodes().stride());
  for (const auto& [plugin, weight] : profile_.scorers) {
    scores.set_weight(weight);
    if (Failed(plugin->Score(context_, feasible, scores))) return nullptr;
  }
  for (const Extender& extender : framework_.extenders) ScoreWith(extender, feasible, scores);
  return &context_.nodes().at(scores.Best(feasible));
}

void Attempt::ScoreByPlugin(const NodeSet& feasible, absl::FunctionRef<void(std::string_view, const Scores&)> visit) {
  if (feasible.empty()) return;
  Scores& scores = profile_.scores;
  for (const auto& [plugin, weight] : profile_.scorers) {
    scores.Reset(context_.nodes().stride());
    scores.set_weight(weight);
    if (plugin->Score(context_, feasible, scores).ok()) visit(plugin->traits().name, scores);
  }
  for (const Extender& extender : framework_.extenders) {
    scores.Reset(context_.nodes().stride());
    if (ScoreWith(extender, feasible, scores)) visit(extender.name, scores);
  }
}

std::vector<std::string> Attempt::Reasons(const Status& status) const {
  std::vector<std::string> reasons = ReasonTexts(status.reasons, *pod().shape);
  if (status.text != 0) reasons.push_back(context_.texts[status.text - 1]);
  return reasons;
}

std::string Attempt::Message(const Diagnosis::Tally& tally) const {
  std::map<std::string, int> nodes_by_reason;
  for (const auto& [status, nodes] : tally.counts()) {
    for (const std::string& reason : Reasons(status)) nodes_by_reason[reason] += nodes;
  }
  std::vector<std::string> parts;
  for (const auto& [reason, nodes] : nodes_by_reason) {
    if (nodes > 0) parts.push_back(Cat(nodes, " ", reason));
  }
  std::ranges::sort(parts);
  return Cat("0/", context_.nodes().size(), " nodes are available: ", absl::StrJoin(parts, ", "), ".");
}

std::string Attempt::FitMessage(const Diagnosis& diagnosis) const {
  if (context_.nodes().size() == 0) return "no nodes available to schedule pods";
  if (rejection_.ok()) return Message(diagnosis.tally);
  return Cat("0/", context_.nodes().size(), " nodes are available: ", absl::StrJoin(Reasons(rejection_), ", "), ".");
}

std::string Attempt::Reclaim(cluster::Reservation& idle) {
  std::string clause;
  for (Plugin* plugin : profile_.filters) clause += plugin->Reclaim(context_, idle);
  return clause;
}

std::string Attempt::Explain(const Status& status, const NodeInfo& node) {
  const auto plugin = std::ranges::find(active_, status.plugin);
  return plugin == active_.end() ? "" : (*plugin)->Explain(context_, node);
}

cluster::Reservation Attempt::ReservationOn(const NodeInfo& node, std::span<const cluster::Pod* const> victims) {
  cluster::Trial trial(framework_.cluster, this);
  if (device_claims() != nullptr) {
    for (const cluster::Pod* victim : victims) trial.Unplace(*victim);
  }
  cluster::Reservation reservation;
  for (Plugin* plugin : active_) plugin->Reserve(context_, node, reservation);
  return reservation;
}

}  // namespace berth::framework
