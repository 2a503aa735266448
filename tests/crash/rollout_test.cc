// Rollouts, a CronJob and rebalancing on RocksDB, with the power cut at each of their syncs in turn.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "tests/crash/site.h"

namespace berth::test {
namespace {

using namespace std::chrono_literals;

std::string RollingWorkloads(const std::string& image) {
  const auto workload = [&](const char* kind, const char* name, const char* spec) {
    return Cat("--- {apiVersion: apps/v1, kind: ", kind, ", metadata: {name: ", name, "}, spec: {", spec,
               ", selector: {matchLabels: {app: ", name, "}}, template: {metadata: {labels: {app: ", name,
               "}}, spec: {containers: [{name: c, image: ", image, "}]}}}}\n");
  };
  return workload("Deployment", "web", "replicas: 2, minReadySeconds: 5") +
         workload("StatefulSet", "db", "replicas: 2, updateStrategy: {rollingUpdate: {partition: 1}}") +
         workload("DaemonSet", "agent", "updateStrategy: {rollingUpdate: {maxSurge: 1, maxUnavailable: 0}}");
}

// Settles each round of effects in one commit, for that long.
void Serve(Site& site, std::chrono::seconds time) {
  for (site.Step(); time > 0s; site.Step()) {
    std::vector<EffectId> open;
    std::set<std::string> ended;
    for (const auto& [id, effect] : site.sight().effects) {
      open.push_back(id);
      if (effect.type == EffectType::kEvict) ended.insert(effect.uid);
    }
    const auto settle = [&](Scheduler& scheduler) -> absl::StatusOr<std::string> {
      Batch batch;
      for (const EffectId id : open) batch.Settle(id, Outcome::kDone);
      if (absl::Status status = scheduler.Commit(std::move(batch)).status(); !status.ok()) return status;
      return "ok";
    };
    if (open.empty()) {
      site.Pass(5s);
      time -= 5s;
    } else {
      Must(site.Do("settle", settle, ended));
    }
  }
}

TEST(PowerCut, AtEverySyncOfRolloutsAndACronJob) {
  int cut = 1;
  for (;; ++cut) {
    SCOPED_TRACE(Cat("cut at sync ", cut));
    Site site({.seed = static_cast<uint64_t>(cut), .medium = Medium::kFaultyDisk, .cut_at_sync = cut});
    site.SetWallClock(std::chrono::system_clock::time_point(500'000h - 15s));
    site.Apply(
        NodeOf("n1", 4) + RollingWorkloads("old") +
        "--- {apiVersion: batch/v1, kind: CronJob, metadata: {name: tick}, spec: {schedule: '@hourly', "
        "jobTemplate: {spec: {template: {spec: {restartPolicy: Never, containers: [{name: c, image: job}]}}}}}}");
    Serve(site, 15s);
    site.Apply(RollingWorkloads("new"));
    Serve(site, 25s);

    std::vector<std::string> pods;
    for (const Object& pod : Must(site.twin().List({"Pod"})))
      pods.push_back(pod.ref.name.substr(0, 2) + pod.json.substr(pod.json.find("\"image\":") + 9, 3));
    EXPECT_THAT(pods, testing::ElementsAre("agnew", "dbold", "dbnew", "tijob", "wenew", "wenew"));
    if (site.tally().crashes == 0) break;
  }
  RecordProperty("cuts", cut - 1);
  EXPECT_GT(cut, 10);
}

// The rig checks each eviction against the budget, and that no bound pod's name is given again without the host's word.
TEST(PowerCut, AtEverySyncOfRebalancing) {
  int cut = 1;
  for (;; ++cut) {
    SCOPED_TRACE(Cat("cut at sync ", cut));
    Site site({.seed = static_cast<uint64_t>(cut), .medium = Medium::kFaultyDisk, .cut_at_sync = cut});
    site.Apply(NodeOf("n1", 4) + RollingWorkloads("old") +
               "--- {apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: web}, spec: {minAvailable: 2, "
               "selector: {matchLabels: {app: web}}}}");
    Serve(site, 10s);
    site.Apply(NodeOf("n2", 4));
    const auto rebalance = [](Scheduler& scheduler) -> absl::StatusOr<std::string> {
      const absl::StatusOr<RebalanceResult> result = scheduler.Rebalance();
      return result.ok() ? absl::StatusOr<std::string>(Cat(result->moves.size())) : result.status();
    };
    EXPECT_EQ(Must(site.Do("rebalance", rebalance)), "2");
    Serve(site, 10s);

    std::vector<std::string> pods;
    for (const auto& [uid, pod] : site.sight().pods) pods.push_back(pod.pod.name.substr(0, 2) + pod.node);
    EXPECT_THAT(pods, testing::UnorderedElementsAre("agn1", "agn2", "dbn1", "dbn2", "wen1", "wen2"));
    if (site.tally().crashes == 0) break;
  }
  EXPECT_GT(cut, 10);
}

}  // namespace
}  // namespace berth::test
