// A seeded, unreliable host: it changes the cluster at random, and delays, repeats, refuses and loses its answers.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "tests/crash/simulation/manifests.h"
#include "tests/crash/simulation/rig.h"

namespace berth::test {

class Host {
 public:
  // The seed also chooses the scheduler's options.
  explicit Host(const RigOptions& options);
  // For a story: default options, and only these objects beside kClasses.
  Host(const RigOptions& options, const std::string& site);

  void Apply(const std::string& manifests, std::set<std::string> ended = {});
  void Act(int actions);
  // Confirms everything at once, lets time pass, and changes nothing of its own accord. Checks that effects then end.
  void ComeToRest();

  Rig& rig() { return rig_; }
  const Options& options() const { return options_; }

 private:
  Options ChooseOptions();
  void ActOnce();

  void Delete(const ObjectRef& object, std::set<std::string> ended = {});
  // Null if there is none.
  const SeenPod* AnyPod();
  std::set<std::string> UidsOf(const std::vector<std::string>& names) const;
  std::string Edited(const SeenPod& pod, const char* part, const char* field, const std::string& value);

  void AddPod();
  void AddGang();
  void EndPod();
  void MovePod(const SeenPod& pod);
  void Visit();
  void ChangeNodes();
  void ChangeDevices();
  void ChangeStorage();
  void ChangePolicies();
  void SteerRollout();
  void ChangeCronJob();
  void CheckNoTimeRunsTwice();
  void ReportHealth();
  void Disrupt();
  void Fence();
  void Rebalance();
  void Resize();
  void EndPermitWait();
  void MoveClocks();
  void Answer();
  void AnswerInOneBatch();
  void Settle(const Effect& effect, Outcome outcome);

  Random random_;
  Manifests manifests_{random_};
  Options options_;
  bool has_outages_ = false;
  Rig rig_;
  // Offered, and not yet answered. They may have been withdrawn since.
  std::vector<Effect> inbox_;
  // Set while there is a CronJob: the UID of each Job that it has made, by its name, which says for what time.
  std::optional<std::map<std::string, std::string>> cron_runs_;
};

}  // namespace berth::test
