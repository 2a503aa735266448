#include "tests/model/comparison.h"

#include <absl/strings/str_cat.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <stdexcept>

#include "tests/model/reference/manifests.h"
#include "tests/model/reference/matching.h"

namespace berth::model {
namespace {

using ::testing::PrintToString;

constexpr std::chrono::seconds kLongestBackoff{10};

void Require(bool holds, const std::string& complaint) {
  if (!holds) throw std::runtime_error(complaint);
}

template <typename Value>
void Same(const Value& engine, const Value& model, const std::string& subject, const char* what) {
  if (engine == model) return;
  Require(false,
          subject + ": " + what + "\n  engine: " + PrintToString(engine) + "\n  model:  " + PrintToString(model));
}

template <typename Value>
Value Must(absl::StatusOr<Value> result) {
  if (!result.ok()) throw std::runtime_error(result.status().ToString());
  return *std::move(result);
}

std::string KeyOf(const ObjectRef& ref) { return ref.namespace_name + "/" + ref.name; }

Labels ByClaim(const std::vector<Effect::Volume>& volumes) {
  Labels by_claim;
  for (const Effect::Volume& match : volumes) by_claim[match.claim] = match.volume;
  return by_claim;
}

std::map<std::string, PodStatus> StatusesOf(const Scheduler& scheduler) {
  std::map<std::string, PodStatus> statuses;
  for (PodStatus& status : Must(scheduler.ListPodStatus())) statuses[KeyOf(status.pod)] = std::move(status);
  return statuses;
}

uint64_t AttemptsOf(const Scheduler& scheduler) {
  const Metrics metrics = scheduler.metrics();
  return metrics.attempts_scheduled + metrics.attempts_unschedulable + metrics.attempts_error;
}

}  // namespace

Comparison::Comparison(const Configuration& configuration, std::string directory, Coverage& coverage)
    : world_{configuration}, directory_(std::move(directory)), coverage_(coverage) {
  now_.wall += std::chrono::hours(24 * 365 * 55);
  transcript_.push_back(Manifest(configuration));
  engine_ = Open(directory_);
  twin_ = Open("");
}

std::unique_ptr<Scheduler> Comparison::Open(const std::string& directory) {
  return Must(Scheduler::Open({.directory = directory,
                               .mode = directory.empty() ? OpenMode::kInMemory : OpenMode::kCreateIfMissing,
                               .configuration = Manifest(world_.configuration),
                               // The model is of kube-scheduler alone: no taint evicts, and a budget allows what
                               // its status says.
                               .workload_controllers = false,
                               .budget_controller = false,
                               .clock = [this] { return now_; }}));
}

void Comparison::Apply(const std::string& manifest) {
  transcript_.push_back(manifest);
  // A failure here fails the commit too.
  changes_.emplace_back([manifest](Batch& batch) { batch.Apply(manifest).IgnoreError(); });
}

void Comparison::Delete(const ObjectRef& object) {
  transcript_.push_back("delete " + object.kind + " " + KeyOf(object));
  changes_.emplace_back([object](Batch& batch) { batch.Delete(object); });
}

void Comparison::Settle(const Effect& effect, Outcome outcome) {
  transcript_.push_back(std::string(NameOf(effect.type)) + " " + KeyOf(effect.pod) +
                        (outcome == Outcome::kDone ? " done" : " refused"));
  changes_.emplace_back([id = effect.id, outcome](Batch& batch) { batch.Settle(id, outcome); });
}

void Comparison::Commit() {
  if (changes_.empty()) return;
  transcript_.emplace_back("commit");
  for (Scheduler* scheduler : {engine_.get(), twin_.get()}) {
    Batch batch;
    for (const auto& change : changes_) change(batch);
    Names warnings = batch.warnings();
    // A round may well change one object twice.
    std::erase_if(warnings, [](const std::string& warning) { return warning.ends_with("the last one counts"); });
    Same(warnings, {}, "batch", "warnings");
    Must(scheduler->Commit(std::move(batch)));
  }
  changes_.clear();
  std::erase_if(world_.claims,
                [&](const auto& entry) { return entry.second.deleting && !world_.IsMounted(entry.second); });
}

void Comparison::Restart() {
  if (directory_.empty()) return;
  transcript_.emplace_back("restart");
  engine_.reset();
  engine_ = Open(directory_);
  ++coverage_["restart"];
}

void Comparison::Wait(std::chrono::seconds time) {
  now_ = {now_.wall + time, now_.monotonic + time};
  Must(engine_->Step(now_, 0));
  Must(twin_->Step(now_, 0));
}

std::vector<Effect> Comparison::OpenEffects() const { return Must(engine_->OpenEffects()); }

void Comparison::AdoptNominations() {
  for (const auto& [key, status] : StatusesOf(*engine_)) {
    world_.pods.at(key).nominated = status.nominated_node;
  }
}

void Comparison::ReadStatuses() {
  statuses_ = StatusesOf(*engine_);
  ++readings_;
  for (const auto& [key, status] : statuses_) {
    Place& place = places_.try_emplace(status.uid, Place{readings_, readings_}).first->second;
    if (status.attempts == place.attempts) continue;
    if (place.attempts == 0) place.earliest = readings_;
    if (status.attempts < place.attempts) place.earliest = 0;
    place = {place.earliest, readings_, status.attempts, now_};
  }
}

// kube-scheduler wakes every pod that a change could help. So one that is asleep, has served its backoff and comes
// earlier in the queue must have nowhere to go.
void Comparison::RequireNoneOvertaken(const Statuses& before, const std::string& key) {
  const PodStatus& tried = before.at(key);
  for (const auto& [other_key, other] : before) {
    const Place& place = places_.at(other.uid);
    const bool earlier = other.priority != tried.priority ? other.priority > tried.priority
                                                          : place.latest < places_.at(tried.uid).earliest;
    if (other.state != PodState::kUnschedulable || !earlier || now_.wall - place.last_attempt.wall < kLongestBackoff)
      continue;
    const Decision decision = Decide(world_, world_.pods.at(other_key));
    const std::string subject = absl::StrCat(other_key, ", overtaken by ", key);
    Same({}, decision.best, subject, "nodes that fit");
    Same({}, decision.victims, subject, "nodes to preempt on");
    ++coverage_["passed over"];
  }
}

void Comparison::CompareState() {
  ReadStatuses();
  const Statuses twins = StatusesOf(*twin_);
  Same(statuses_.size(), world_.pods.size(), "cluster", "number of pods");
  std::map<std::string, Labels> effects;
  for (const auto& [key, pod] : world_.pods) {
    const PodStatus& status = statuses_.at(key);
    Same(status.node, pod.node, key, "node");
    Same(status.nominated_node, pod.nominated, key, "nominated node");
    const auto essence = [](const PodStatus& s) {
      return std::tuple(NameOf(s.state), s.node, s.nominated_node, s.attempts, s.message);
    };
    Same(essence(status), essence(twins.at(key)), key, "status, against that of an engine that was left alone");
    if (pod.assumed) {
      effects["bind " + key] = pod.promised;
    } else if (pod.evicting) {
      effects["evict " + key] = {};
    }
  }
  std::map<std::string, Labels> open;
  for (const Effect& effect : OpenEffects()) {
    open[std::string(NameOf(effect.type)) + " " + KeyOf(effect.pod)] = ByClaim(effect.volumes);
  }
  Same(open, effects, "cluster", "open effects");
}

void Comparison::FollowAttempt(Pod& pod, const PodStatus& status) {
  const Decision decision = Decide(world_, pod);
  if (!status.node.empty() || !decision.best.empty()) {
    transcript_.push_back("place " + pod.key() + " " + status.node);
    if (!decision.best.contains(status.node))
      Same({status.node, status.message}, decision.best, pod.key(), "placement");
    pod.promised = MatchVolumes(world_, pod, world_.nodes.at(status.node)).value();
    ++coverage_[status.node == pod.nominated ? "placed as nominated" : "placed"];
    if (!pod.promised.empty()) ++coverage_["placed with volumes"];
    pod.node = status.node;
    pod.assumed = true;
    pod.nominated.clear();
    return;
  }
  transcript_.push_back("fail " + pod.key() + " " + status.nominated_node + " " + status.message);
  // A message is of the moment. Spread does not count terminating pods, so marking a preemptor's victims can change it.
  const bool moved_on = !decision.victims.empty() && !SpreadOf(world_, pod, true).empty();
  if (!moved_on) Same(status.message, decision.message, pod.key(), "message");
  ++coverage_[decision.awaits_victims ? "awaits victims" : decision.victims.empty() ? "failed" : "preempted"];
  if (decision.victims.empty()) {
    if (!decision.awaits_victims) pod.nominated.clear();
    return;
  }
  if (!decision.victims.contains(status.nominated_node)) {
    Same({{status.nominated_node, {}}}, decision.victims, pod.key(), "node to preempt on");
  }
  pod.held = MatchVolumes(world_, pod, world_.nodes.at(status.nominated_node)).value();
  pod.nominated = status.nominated_node;
  for (auto& [key, other] : world_.pods) {
    if (other.nominated == pod.nominated && other.priority < pod.priority) other.nominated.clear();
    if (decision.victims.at(pod.nominated).contains(key) && !other.deleting) other.evicting = true;
  }
}

bool Comparison::StepOnce() {
  const uint64_t attempts = AttemptsOf(*engine_);
  Must(engine_->Step(now_, 1));
  if (AttemptsOf(*engine_) == attempts) return false;
  const Statuses before = statuses_;
  ReadStatuses();
  const auto tried = std::ranges::find_if(statuses_, [&](const auto& entry) {
    const PodStatus& old = before.at(entry.first);
    return entry.second.node != old.node || entry.second.attempts != old.attempts;
  });
  Require(tried != statuses_.end(), "an attempt was counted, and no pod shows it");
  for (const auto& [key, status] : before) {
    if (status.state != PodState::kActive) continue;
    Require(status.priority <= tried->second.priority, tried->first + " went before " + key);
  }
  if (!tried->second.node.empty()) RequireNoneOvertaken(before, tried->first);
  FollowAttempt(world_.pods.at(tried->first), tried->second);
  return true;
}

void Comparison::Step(size_t max_attempts) {
  CompareState();
  for (size_t i = 0; i < max_attempts && StepOnce(); ++i) {
  }
  Must(twin_->Step(now_, max_attempts));
  CompareState();
}

void Comparison::ComeToRest() {
  Wait(kLongestBackoff);
  Step(10'000);
  transcript_.emplace_back("rest");
  Require(!Must(engine_->Step(now_)).again_in, "the engine does not come to rest");
  for (const auto& [key, pod] : world_.pods) {
    if (!pod.pending()) continue;
    const Decision decision = Decide(world_, pod);
    const std::string subject = key + ", asleep since \"" + statuses_.at(key).message + "\"";
    Same({}, decision.best, subject, "nodes that fit");
    Same({}, decision.victims, subject, "nodes to preempt on");
    ++coverage_["asleep"];
  }
  Same(Must(engine_->Check()), {}, "store", "faults");
}

void Comparison::Compare(const Explanation& explanation, const Pod& pod) {
  transcript_.push_back("explain " + Manifest(pod));
  const Decision decision = Decide(world_, pod);
  Same(explanation.nodes.size(), world_.nodes.size(), pod.key(), "number of nodes");
  for (const Explanation::Node& node : explanation.nodes) {
    const std::string subject = pod.key() + " on " + node.name;
    const Names& reasons = decision.verdicts.at(node.name).reasons;
    Same<std::multiset<std::string>>({node.reasons.begin(), node.reasons.end()}, {reasons.begin(), reasons.end()},
                                     subject, "reasons");
    Same(node.feasible, reasons.empty(), subject, "feasible");
    for (const std::string& reason : reasons) ++coverage_[reason];
    if (!node.feasible) continue;
    Amounts scores;
    for (const auto& [plugin, score] : node.scores) {
      if (score == 0) continue;
      scores[plugin] = score;
      ++coverage_[plugin];
    }
    Same(scores, decision.scores.at(node.name), subject, "scores");
    Same(ByClaim(node.volumes), MatchVolumes(world_, pod, world_.nodes.at(node.name)).value(), subject, "volumes");
  }
  Same(explanation.message, decision.message, pod.key(), "message");
  if (!decision.best.contains(explanation.node) && !(decision.best.empty() && explanation.node.empty())) {
    Same({explanation.node}, decision.best, pod.key(), "node");
  }
  std::map<std::string, std::set<std::string>> victims;
  for (const ObjectRef& victim : explanation.preemption.value_or(Explanation::Preemption()).victims) {
    victims[explanation.preemption->node].insert(KeyOf(victim));
  }
  if (victims.empty() || !std::ranges::includes(decision.victims, victims)) {
    Same(victims, decision.victims, pod.key(), "victims");
  }
}

void Comparison::ExplainStored(const std::string& key) {
  Pod& pod = world_.pods.at(key);
  const std::string node = std::exchange(pod.node, {});
  const std::string node_name = std::exchange(pod.node_name, {});
  Compare(Must(engine_->Explain(ObjectRef{"Pod", pod.namespace_name, pod.name})), pod);
  pod.node_name = node_name;
  pod.node = node;
}

void Comparison::ExplainNew(const Pod& pod) {
  Batch batch;
  batch.Apply(Manifest(pod)).IgnoreError();
  Compare(Must(engine_->Explain(std::move(batch))).at(0), pod);
}

}  // namespace berth::model
