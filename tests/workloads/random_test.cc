// Random histories of one workload.
#include <random>

#include "tests/workloads/site.h"

namespace berth::test {
namespace {

using namespace std::chrono_literals;

constexpr std::string_view kRandomKinds[] = {"Deployment", "StatefulSet", "DaemonSet", "Job"};

std::string RandomWorkload(std::string_view kind, uint32_t count, std::string_view image) {
  if (kind == "Job") {
    return WorkloadYaml(kind, Cat(", completions: 99, backoffLimit: 99, parallelism: ", count),
                        PodSpecYaml("last", ", restartPolicy: Never"));
  }
  const bool surges = count % 2 == 0;
  std::string more = Cat(", minReadySeconds: ", count % 3 == 0 ? 2 : 0);
  if (kind != "DaemonSet") more += Cat(", replicas: ", count);
  if (kind == "DaemonSet" && surges) more += ", updateStrategy: {rollingUpdate: {maxSurge: 1, maxUnavailable: 0}}";
  if (kind == "Deployment" && !surges) more += count == 1 ? ", paused: true" : ", strategy: {type: Recreate}";
  if (kind == "StatefulSet" && !surges) more += ", updateStrategy: {rollingUpdate: {partition: 1}}";
  return WorkloadYaml(kind, more, PodSpecYaml(image));
}

void MakeRandomChange(Site& site, std::string_view kind, std::mt19937& random) {
  const uint32_t action = random() % 10;
  const uint32_t choice = random();
  const Names bound = site.Pods(PodState::kBound);
  if (action == 0 && site->Get({std::string(kind), "", "web"}).ok() &&
      (kind == "Deployment" || kind == "StatefulSet")) {
    site.Scale(std::string(kind), static_cast<int>(choice % 5));
  } else if (action < 2) {
    site.Apply(RandomWorkload(kind, choice % 5, Cat("v", random() % 3)));
  } else if (action < 7) {
    const std::vector<Effect> open = site.Open(action < 5 ? EffectType::kBind : EffectType::kEvict);
    if (!open.empty()) site.Settle(open[choice % open.size()], random() % 4 == 0 ? Outcome::kRefused : Outcome::kDone);
  } else if (action == 7 && !bound.empty()) {
    site.Report(bound[choice % bound.size()], random() % 2 == 0 ? "{phase: Failed}" : "{phase: Succeeded}");
  } else if (action == 8 && choice % 4 == 0 && site->Get({std::string(kind), "", "web"}).ok()) {
    site.Delete(std::string(kind), "web");
  } else if (action == 8) {
    site.Apply(NodeYaml("n2", "", choice % 2 == 0 ? "" : "{key: k, effect: NoExecute}"));
  } else {
    // With a commit, since time that no commit has seen is lost in a restart.
    site.Wait(std::chrono::milliseconds(choice % 3000));
    site.Apply(NodeYaml("n1", Cat("tick: t", choice)));
  }
}

// Whatever has happened, the workload comes to what was last asked of it.
Names PlayRandomHistory(Site::Store store, uint32_t seed) {
  const std::string_view kind = kRandomKinds[seed % std::size(kRandomKinds)];
  SCOPED_TRACE(Cat(kind, ", seed ", seed));
  std::mt19937 random(seed);
  Site site(store);
  site.Apply(NodeYaml("n1") + NodeYaml("n2") + RandomWorkload(kind, 3, "v0"));
  for (int i = 0; i < 40; ++i) {
    MakeRandomChange(site, kind, random);
    if (store == Site::Store::kDisk && i % 2 == 0) site.Reopen();
  }
  site.Apply(NodeYaml("n2") + RandomWorkload(kind, 2, "last"));
  for (int i = 0; i < 3; ++i) {
    site.Wait(6min);
    site.Apply(NodeYaml("n1", Cat("tick: end", i)));
    site.Run();
  }
  EXPECT_THAT(site.Images(), ElementsAre("last", "last"));
  EXPECT_EQ(site.Pods().size(), 2 + site.Pods(PodState::kFailed).size() + site.Pods(PodState::kSucceeded).size());
  return site.transcript();
}

TEST(RandomHistory, Converges) {
  for (uint32_t seed = 0; seed < 200; ++seed) PlayRandomHistory(Site::Store::kMemory, seed);
}

TEST(RandomHistory, DecisionsAreTheSameAcrossRestarts) {
  for (uint32_t seed = 0; seed < 4; ++seed) {
    EXPECT_EQ(PlayRandomHistory(Site::Store::kDisk, seed), PlayRandomHistory(Site::Store::kMemory, seed));
  }
}

}  // namespace
}  // namespace berth::test
