// Holds the engine equal to the reference model over long random runs.
//
// BERTH_SEED=N runs that seed alone and prints its transcript. BERTH_SEEDS=N runs N of them.
#include <gtest/gtest.h>

#include <cstdlib>
#include <filesystem>
#include <iostream>

#include "tests/model/churn.h"

namespace berth::model {
namespace {

constexpr int kSeeds = 60;
constexpr int kRounds = 120;

int FromEnvironment(const char* name, int otherwise) {
  const char* value = std::getenv(name);
  return value == nullptr ? otherwise : std::stoi(value);
}

void RunSeed(int seed, Coverage& coverage, bool print) {
  Random random(seed);
  // Groups of nodes are stored another way from 32 on, and the node table grows by 64.
  const bool busy = seed % 5 == 1;
  const int nodes = busy ? random.Between(2, 4) : random.OneOf({1, 3, 3, 5, 5, 8, 8, 14, 31, 33, 63, 66});
  Generator generator(random, nodes + 2);
  std::string directory;
  if (seed % 4 == 0) {
    directory = ::testing::TempDir() + "berth-model-XXXXXX";
    ASSERT_NE(mkdtemp(directory.data()), nullptr);
  }
  {
    Comparison comparison(generator.MakeConfiguration(), directory, coverage);
    int round = 0;
    try {
      Churn churn(comparison, random, generator, nodes, busy ? 48 : 8);
      for (; round < kRounds; ++round) churn.Round();
    } catch (const std::exception& difference) {
      ADD_FAILURE() << "BERTH_SEED=" << seed << ", " << nodes << " nodes, round " << round << ": " << difference.what();
    }
    for (const std::string& line : print ? comparison.transcript() : Names()) std::cout << line << "\n";
  }
  if (!directory.empty()) std::filesystem::remove_all(directory);
}

TEST(Model, DecidesAsTheEngineDoes) {
  Coverage coverage;
  if (const int seed = FromEnvironment("BERTH_SEED", -1); seed >= 0) return RunSeed(seed, coverage, true);
  for (int seed = 0; seed < FromEnvironment("BERTH_SEEDS", kSeeds); ++seed) RunSeed(seed, coverage, false);
  for (const auto& [what, count] : coverage) RecordProperty(what, count);

  // Agreement means little unless the runs came upon each of these. A run that was cut short cannot.
  if (FromEnvironment("BERTH_SEEDS", kSeeds) < kSeeds) return;
  for (const char* what :
       {"placed", "placed as nominated", "placed with volumes", "failed", "preempted", "awaits victims", "asleep",
        "passed over", "restart", "TaintToleration", "NodeAffinity", "NodeResourcesFit", "PodTopologySpread",
        "InterPodAffinity", "NodeResourcesBalancedAllocation", "ImageLocality"}) {
    EXPECT_GE(coverage[what], 10) << what;
  }
  for (const char* reason : {"were unschedulable",  "is being deleted",
                             "untolerated taint",   "scheduler-enforced",
                             "Pod's node affinity", "[NodeAffinity]",
                             "free ports",          "Too many pods",
                             "Insufficient memory", "Insufficient example.com/gpu",
                             "no available disk",   "ReadWriteOncePod",
                             "max volume count",    "PersistentVolume's node affinity",
                             "volumes to bind",     "volume zone",
                             "not found",           "missing required label",
                             "match pod affinity",  "match pod anti-affinity",
                             "existing pods"}) {
    const auto mentions = [&](const auto& entry) { return entry.first.find(reason) != std::string::npos; };
    EXPECT_TRUE(std::ranges::any_of(coverage, mentions)) << reason;
  }
}

}  // namespace
}  // namespace berth::model
