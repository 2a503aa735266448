// The engine and the reference model side by side: every change goes to both, and every answer is compared.
#pragma once

#include <functional>
#include <memory>

#include "berth/scheduler.h"
#include "tests/model/reference/reference.h"

namespace berth::model {

// How often each kind of answer was compared.
using Coverage = std::map<std::string, int>;

// Throws std::runtime_error at the first difference.
class Comparison {
 public:
  // Without a directory the engine is in memory, and cannot restart.
  Comparison(const Configuration& configuration, std::string directory, Coverage& coverage);

  // Whoever changes this tells the engine the same through the calls below, and then calls Commit.
  World& world() { return world_; }
  void Apply(const std::string& manifest);
  void Delete(const ObjectRef& object);
  void Settle(const Effect& effect, Outcome outcome);
  void Commit();

  void Restart();
  void Wait(std::chrono::seconds time);
  std::vector<Effect> OpenEffects() const;
  // Which nominations a refusal ends or begins is not the model's business.
  void AdoptNominations();

  void Step(size_t max_attempts);
  // Steps until nothing is due, and then no pending pod may have anywhere to go.
  void ComeToRest();
  void ExplainStored(const std::string& key);
  void ExplainNew(const Pod& pod);

  // The changes and decisions so far, one a line.
  const Names& transcript() const { return transcript_; }

 private:
  using Statuses = std::map<std::string, PodStatus>;

  // Bounds on a pod's place among those of its priority, in calls of ReadStatuses. kube-scheduler moves a pod to the
  // back at each failed attempt; berth does so at least at the first.
  struct Place {
    int earliest;
    int latest;
    int attempts = 0;
    Time last_attempt;
  };

  void ReadStatuses();
  void RequireNoneOvertaken(const Statuses& before, const std::string& key);
  std::unique_ptr<Scheduler> Open(const std::string& directory);
  bool StepOnce();
  void FollowAttempt(Pod& pod, const PodStatus& status);
  void CompareState();
  void Compare(const Explanation& explanation, const Pod& pod);

  World world_;
  std::string directory_;
  Coverage& coverage_;
  Time now_;
  std::unique_ptr<Scheduler> engine_;
  // Gets the same changes, but never restarts or explains, and makes many attempts in one step.
  std::unique_ptr<Scheduler> twin_;
  Statuses statuses_;
  // By UID.
  std::map<std::string, Place> places_;
  int readings_ = 0;
  std::vector<std::function<void(Batch&)>> changes_;
  Names transcript_;
};

}  // namespace berth::model
