// The bounded gang search against an exhaustive one. BERTH_SEEDS=N tries N instances.
#include <gtest/gtest.h>

#include <cstdlib>
#include <iostream>

#include "berth/scheduler.h"
#include "tests/gang/instance.h"

namespace berth::model {
namespace {

// Nodes by member.
void Schedule(const Instance& instance, Labels& placement) {
  const auto scheduler = Scheduler::Open({.mode = OpenMode::kInMemory});
  ASSERT_TRUE(scheduler.ok()) << scheduler.status();
  ASSERT_EQ((*scheduler)->Apply(instance.Manifests()), absl::OkStatus());
  const auto step = (*scheduler)->Step();
  ASSERT_TRUE(step.ok()) << step.status();
  for (const Effect& effect : step->effects) placement[effect.pod.name] = effect.node;
}

TEST(GangSearch, PlacesValidlyAndSeldomMisses) {
  const char* wanted = std::getenv("BERTH_SEEDS");
  const int instances = wanted == nullptr ? 1000 : std::stoi(wanted);
  int placeable = 0;
  int beyond_first_fit = 0;
  std::vector<int> missed;
  for (int seed = 0; seed < instances; ++seed) {
    const Instance instance(seed);
    Labels placement;
    ASSERT_NO_FATAL_FAILURE(Schedule(instance, placement)) << "seed " << seed;
    if (!placement.empty()) {
      ASSERT_TRUE(instance.Allows(placement)) << "seed " << seed << ": " << ::testing::PrintToString(placement) << "\n"
                                              << instance.Manifests();
    } else if (instance.HasPlacement()) {
      missed.push_back(seed);
    } else {
      continue;
    }
    ++placeable;
    beyond_first_fit += instance.YieldsToFirstFit() ? 0 : 1;
  }
  std::cout << instances << " instances, " << placeable << " placeable, " << beyond_first_fit << " beyond first fit, "
            << missed.size() << " missed\n";
  // Rates mean little in a run that was cut short.
  if (instances < 1000) return;
  EXPECT_LT(100 * std::ssize(missed), placeable) << "seeds " << ::testing::PrintToString(missed);
  // The instances must be neither hopeless nor easy.
  EXPECT_GT(4 * placeable, instances);
  EXPECT_GT(5 * beyond_first_fit, placeable);
}

}  // namespace
}  // namespace berth::model
