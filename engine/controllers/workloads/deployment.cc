// ReplicaSets, ReplicationControllers and Deployments: a number of pods of each template, any as good as another.
#include <algorithm>

#include "engine/controllers/workloads/keeper.h"
#include "engine/controllers/workloads/replica_sets.h"
#include "schema/base/limits.h"

namespace berth::workloads {
namespace {

using controllers::Condition;

// While a rollout is under way: a score that rises with each step of it, and the timer of its deadline.
constexpr std::string_view kProgress = "progress";
// Lower than any score, so that the deadline starts again.
constexpr int64_t kNotTimed = 1;
// 1 while the new set is larger than `replicas`, and the timer after which it shrinks even if its pods have no nodes.
constexpr std::string_view kExcess = "excess";
constexpr int64_t kExcessMs = 1000;

class ReplicaKeeper : public Keeper {
 public:
  using Keeper::Keeper;

  Json Status() const override {
    Json status = Json::Object({{"replicas", total().live + total().superseded},
                                {"readyReplicas", UnlessZero(total().ready + total().superseded)},
                                {"availableReplicas", UnlessZero(Serving())}});
    return status;
  }

 protected:
  int64_t Serving() const { return total().available + total().superseded; }

  void Count(const Member& member, int sign) override {
    if (member.live()) order_.Count(member, sign);
  }

  void Decide(Plan& plan) override { Keep(hash_, replicas(), replicas(), fb::EvictReason::ScaledDown, plan); }

  void Keep(int64_t revision, int64_t least, int64_t most, fb::EvictReason reason, Plan& plan) {
    const int64_t live = TallyOf(revision).live;
    if (live > most) {
      for (const Pod* pod : order_.First(revision, live - most)) plan.retire.push_back({pod, reason});
    }
    if (live >= least) return;
    plan.create.resize(plan.create.size() + (least - live), {revision});
    auto finished = finished_.begin();
    for (auto pod = plan.create.begin(); pod != plan.create.end() && finished != finished_.end(); ++pod, ++finished) {
      pod->replaces = finished->second;
    }
  }

 private:
  ScaleDownOrder order_{/*heeds_crowding=*/true};
};

class DeploymentKeeper final : public ReplicaKeeper {
 public:
  using ReplicaKeeper::ReplicaKeeper;

  Json Status() const override {
    Json status = ReplicaKeeper::Status();
    int64_t wanted = 0;
    for (const RevisionNote& set : revisions_.all()) wanted += set.size;
    status["updatedReplicas"] = UnlessZero(TallyOf(hash_).live + TallyOf(hash_).superseded);
    status["unavailableReplicas"] = UnlessZero(std::max<int64_t>(wanted - Serving(), 0));
    const bool enough = Serving() >= replicas() - StrategyOf().max_unavailable;
    status["conditions"].Append(
        Condition("Available", enough, enough ? "MinimumReplicasAvailable" : "MinimumReplicasUnavailable",
                  enough ? "Deployment has minimum availability." : "Deployment does not have minimum availability."));
    if (HasDeadline()) status["conditions"].Append(Progressing());
    return status;
  }

 private:
  bool HasDeadline() const { return rollout().progress_deadline_seconds() != INT32_MAX; }

  Json Progressing() const {
    if (spec().paused()) {
      Json paused = Condition("Progressing", false, "DeploymentPaused", "Deployment is paused");
      paused["status"] = "Unknown";
      return paused;
    }
    const std::string set = Cat("ReplicaSet \"", object_.name(), "-", FormatHash(hash_), "\" ");
    const int64_t progress = notes_.Get(kProgress);
    if (progress == 0)
      return Condition("Progressing", true, "NewReplicaSetAvailable", set + "has successfully progressed.");
    return progress == kNotTimed || notes_.IsArmed(kProgress)
               ? Condition("Progressing", true, "ReplicaSetUpdated", set + "is progressing.")
               : Condition("Progressing", false, "ProgressDeadlineExceeded", set + "has timed out progressing.");
  }

  Strategy StrategyOf() const {
    Strategy strategy{
        .hash = hash_, .replicas = replicas(), .recreate = rollout().recreate(), .paused = spec().paused()};
    if (strategy.recreate) return strategy;
    constexpr Share kQuarter{25, true};
    strategy.max_surge =
        std::min<int64_t>(ShareOf(rollout().max_surge(), kQuarter, replicas(), true), schema::kMaxReplicas);
    const int64_t unavailable = ShareOf(rollout().max_unavailable(), kQuarter, replicas(), false);
    strategy.max_unavailable = std::min(unavailable == 0 && strategy.max_surge == 0 ? 1 : unavailable, replicas());
    return strategy;
  }

  void Decide(Plan& plan) override {
    Strategy strategy = StrategyOf();
    const RevisionNote* before = revisions_.Find(hash_);
    strategy.fills_excess = before == nullptr || notes_.Get(kExcess) == 0
                                ? IsBeingScaled()
                                : notes_.IsArmed(kExcess) && TallyOf(hash_).bound < before->size;
    const bool was_latest = IsLatest();
    AccountForPods(strategy);
    std::vector<ReplicaSet> sets;
    for (const RevisionNote& set : revisions_.all())
      sets.push_back({set, TallyOf(set.hash).available, tallies_.contains(set.hash)});
    Resize(strategy, sets);
    for (const ReplicaSet& set : sets) {
      RevisionNote& note = set.hash == hash_ ? revisions_.Promote(hash_) : *revisions_.Find(set.hash);
      note.size = set.size;
      note.desired_replicas = set.desired_replicas;
      note.max_replicas = set.max_replicas;
    }
    if (revisions_.Find(hash_) != nullptr) revisions_.Promote(hash_);
    GiveUpOnUnknownTemplates(strategy);
    WatchExcess(strategy);

    // A dump taken during a rollout has pods to spare. They stay until the Deployment is changed.
    const int64_t dumped = notes_.Get(kRevisedAt) == 0 ? household_.DumpedPods() : 0;
    for (const RevisionNote& set : revisions_.all()) {
      const bool replaced = set.hash != hash_ && !strategy.paused;
      Keep(set.hash, set.size, std::max(set.size, dumped),
           replaced ? fb::EvictReason::Replaced : fb::EvictReason::ScaledDown, plan);
    }
    revisions_.Prune([&](const RevisionNote& set) { return set.size > 0 || tallies_.contains(set.hash); });
    WatchProgress(!was_latest && IsLatest());
  }

  // Up, with several sets at work.
  bool IsBeingScaled() const {
    const std::vector<RevisionNote>& all = revisions_.all();
    return std::ranges::count_if(
               all, [&](const RevisionNote& set) { return set.size > 0 && set.desired_replicas < replicas(); }) > 1;
  }

  void WatchExcess(const Strategy& strategy) {
    const RevisionNote* latest = revisions_.Find(hash_);
    const bool excess = strategy.fills_excess && latest != nullptr && latest->size > strategy.replicas;
    if (excess == (notes_.Get(kExcess) != 0)) return;
    notes_.Set(kExcess, excess ? 1 : 0);
    excess ? notes_.Arm(kExcess, Clock::kHold, kExcessMs) : notes_.Disarm(kExcess);
  }

  bool IsLatest() const {
    const std::vector<RevisionNote>& all = revisions_.all();
    return !all.empty() && std::ranges::max(all, {}, &RevisionNote::number).hash == hash_;
  }

  // Pods that came with a dump, or that an earlier release made, get a set that is as large as they are many.
  void AccountForPods(const Strategy& strategy) {
    const auto size_to_pods = [&](RevisionNote& set) {
      set.size = TallyOf(set.hash).live;
      set.desired_replicas = strategy.replicas;
      set.max_replicas = strategy.replicas + strategy.max_surge;
    };
    if (const int64_t sized_at = notes_.Get(kRevisedAt) + 1; notes_.Get(kSizedAt) != sized_at) {
      std::ranges::for_each(revisions_.all(), size_to_pods);
      notes_.Set(kSizedAt, sized_at);
    }
    for (const auto& [hash, tally] : tallies_) {
      if (hash != hash_ && revisions_.Find(hash) == nullptr) size_to_pods(revisions_.Add(hash));
    }
    if (tallies_.contains(hash_) && revisions_.Find(hash_) == nullptr) size_to_pods(revisions_.Promote(hash_));
  }

  // Such a set cannot make pods, so the present template stands in for those that it lacks.
  void GiveUpOnUnknownTemplates(const Strategy& strategy) {
    int64_t lacking = 0;
    for (RevisionNote& set : revisions_.all()) {
      const int64_t live = TallyOf(set.hash).live;
      if (set.size > live && TemplateFor(set.hash).empty()) lacking += std::exchange(set.size, live) - live;
    }
    if (lacking == 0) return;
    RevisionNote& latest = revisions_.Promote(hash_);
    latest.size = std::min(latest.size + lacking, strategy.replicas);
    latest.desired_replicas = strategy.replicas;
    if (!strategy.paused) actions_.Revisit(key_);
  }

  void WatchProgress(bool began) {
    const Tally updated = TallyOf(hash_);
    const int64_t old = total().live - updated.live;
    const int64_t last = began ? kNotTimed : notes_.Get(kProgress);
    const bool complete = old == 0 && updated.available >= replicas();
    // Once a rollout is complete, neither scaling nor a lost pod starts the deadline again.
    if (complete || (last == 0 && old == 0) || spec().paused() || !HasDeadline()) {
      notes_.Disarm(kProgress);
      return notes_.Set(kProgress, spec().paused() ? kNotTimed : 0);
    }
    const int64_t score = INT32_MAX + updated.live + total().ready + total().available - old;
    notes_.Set(kProgress, score);
    if (score > last) notes_.Arm(kProgress, Clock::kHold, int64_t{1000} * rollout().progress_deadline_seconds());
  }
};

}  // namespace

std::unique_ptr<Keeper> MakeReplicaKeeper(const Keeper::Setup& setup) { return std::make_unique<ReplicaKeeper>(setup); }
std::unique_ptr<Keeper> MakeDeploymentKeeper(const Keeper::Setup& setup) {
  return std::make_unique<DeploymentKeeper>(setup);
}

}  // namespace berth::workloads
