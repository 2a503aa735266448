// A keeper looks after one workload. It counts and indexes the workload's pods as they change, so that deciding what
// to do next does not mean looking at them all. It is only a cache: one made afresh decides the same.
#pragma once

#include <memory>
#include <set>
#include <unordered_map>
#include <unordered_set>

#include "engine/controllers/workloads/member.h"
#include "engine/controllers/workloads/ownership.h"
#include "engine/controllers/workloads/pod_maker.h"
#include "engine/controllers/workloads/revisions.h"

namespace berth::workloads {

using schema::Json;

// By the pod's key: 1 until it has been ready for minReadySeconds, and the timer for that.
inline constexpr state::NoteTable<int64_t> kWarmingUp{{"workload-warmup"}};
inline constexpr state::TimerKind kWarmupTimer{{"workload-warmup"}, Clock::kHold};
// By the pod's key: it is being moved. Its workload no longer counts it, and so replaces it while it still runs.
inline constexpr state::NoteTable<state::Flag> kSuperseded{{"workload-superseded"}};
// By the workload's key: why it could not make a pod when it last tried.
inline constexpr state::NoteTable<std::string> kRefusals{{"workload-refusal"}};

struct Plan {
  struct Retirement {
    const Pod* pod;
    fb::EvictReason reason;
  };

  size_t size() const { return retire.size() + create.size(); }

  std::vector<Retirement> retire;
  std::vector<NewPod> create;
  // Pending pods of a StatefulSet that lack a claim.
  std::vector<NewPod> needs_claims;
  // A finished Job's time to live is over.
  bool expired = false;
};

struct Tally {
  bool operator==(const Tally&) const = default;

  int64_t live = 0;
  int64_t bound = 0;
  int64_t ready = 0;
  int64_t available = 0;
  int64_t leaving = 0;
  // Those of `leaving` that go on serving until their replacements do.
  int64_t superseded = 0;
};

class Keeper {
 public:
  struct Setup {
    const State& state;
    Actions& actions;
    const StoredObject& object;
  };

  // With all of its pods counted. It must be used only while it suits its object.
  static std::unique_ptr<Keeper> Make(const Setup& setup);

  explicit Keeper(const Setup& setup);
  Keeper(const Keeper&) = delete;
  Keeper& operator=(const Keeper&) = delete;
  virtual ~Keeper() = default;

  // Whether `object`, which is stored under its key now, is still what it was made for.
  bool Suits(const StoredObject& object) const;
  // Comes to suit `object` if only its number of replicas has changed. Returns whether it has.
  bool FollowScaling(const StoredObject& object);
  // Looks again at a pod that is the workload's, or was.
  void Refresh(const std::string& pod_key);
  // Has the next review look at the pod, although it has not changed.
  void Touch(const std::string& pod_key) { touched_.insert(pod_key); }
  virtual void NodeChanged(std::string_view /*name*/) {}
  // The pod is about to go. `dismissed` if that is by the workload's own plan.
  virtual void BeforeRemoval(const Pod& /*pod*/, bool /*dismissed*/) {}

  // Changes nothing but notes and timers. Once the plan is carried out, the workload is to be reviewed again.
  Plan Review();
  // What Kubernetes' controller would write. May look at every pod.
  virtual Json Status() const = 0;

  const StoredObject& object() const { return object_; }
  const Household& household() const { return household_; }
  Notebook& notes() { return notes_; }
  const Tally& total() const { return total_; }
  std::string_view TemplateFor(int64_t revision) const;

 protected:
  // Fills in what is the kind's own.
  virtual void Describe(const Pod& /*pod*/, Member& /*member*/) const {}
  // `sign` is 1 to add it to the kind's indexes, and -1 to take it out; then `member.pod` may be gone.
  virtual void Count(const Member& member, int sign) = 0;
  // For each pod that has changed since the last review, oldest first.
  virtual void Notice(const Member& /*member*/, Plan& /*plan*/) {}
  virtual void Decide(Plan& plan) = 0;
  // `replicas` has changed. A member's pod may be gone.
  virtual void Rescaled() {}

  const fb::Workload& spec() const { return object_.body<fb::Workload>(); }
  const fb::RolloutPolicy& rollout() const { return OrEmpty(spec().rollout()); }
  int64_t replicas() const { return spec().replicas().value_or(1); }
  Tally TallyOf(int64_t revision) const;
  const Member* FindMember(const std::string& pod_key) const;
  void Forget(const std::string& pod_key);
  // For a StatefulSet or DaemonSet: notes the present template, and forgets those that nothing needs.
  void KeepHistory(int64_t also_needed = 0);

  const State& state_;
  Actions& actions_;
  const StoredObject& object_;
  const std::string key_;
  Notebook notes_;
  Household household_;
  Revisions revisions_;
  // Of the present template; 0 for a kind without revisions.
  const int64_t hash_;
  std::unordered_map<std::string, Member> members_;
  // Only the revisions that have pods which are not finished.
  std::map<int64_t, Tally> tallies_;
  // By arrival.
  std::map<uint64_t, const Pod*> finished_;

 private:
  void Enrol(const Pod& pod);
  void CountMember(const Member& member, int sign);
  void WatchWarmup(const Member& member);
  void BackOffFromFailures(Plan& plan);

  const std::string uid_;
  uint64_t digest_;
  const uint64_t unscaled_digest_;
  const std::string_view label_;
  const uint64_t revised_at_;
  const int64_t adopted_hash_;
  Tally total_;
  std::unordered_set<std::string> touched_;
};

std::unique_ptr<Keeper> MakeReplicaKeeper(const Keeper::Setup& setup);
std::unique_ptr<Keeper> MakeDeploymentKeeper(const Keeper::Setup& setup);
std::unique_ptr<Keeper> MakeStatefulSetKeeper(const Keeper::Setup& setup);
std::unique_ptr<Keeper> MakeDaemonSetKeeper(const Keeper::Setup& setup);
std::unique_ptr<Keeper> MakeJobKeeper(const Keeper::Setup& setup);

// A count as a status has it: left out if it is zero.
inline Json UnlessZero(int64_t count) { return count == 0 ? Json() : Json(count); }

// A number, or a percentage of `total`. If `share` is absent, `usual` takes its place.
struct Share {
  int64_t value;
  bool percent;
};
inline int64_t ShareOf(const fb::IntOrPercent* share, Share usual, int64_t total, bool round_up) {
  if (share != nullptr) usual = {share->value(), share->percent()};
  return usual.percent ? (usual.value * total + (round_up ? 99 : 0)) / 100 : usual.value;
}

template <typename Set, typename Value>
void SetMembership(Set& set, const Value& value, bool member) {
  if (member) {
    set.insert(value);
  } else {
    set.erase(value);
  }
}

}  // namespace berth::workloads
