// Forks beside their parent, and waiting for the change feed.
#include <thread>

#include "tests/runtime/fixtures.h"

namespace berth::test {
namespace {

using testing::ElementsAre;
using testing::SizeIs;

// Its counts are plain, so the thread sanitizer tells if two threads call it at once.
struct Counting : Plugin {
  std::string name() const override { return "Counting"; }
  std::unique_ptr<PluginAttempt> Begin(const PodView&, const ClusterView&) override {
    ++attempts;
    return nullptr;
  }
  Verdict Reserve(const PodView&, std::string_view) override {
    ++acts;
    return {};
  }
  void PostBind(const PodView&, std::string_view) override { ++acts; }

  int attempts = 0;
  int acts = 0;
};

TEST(Fork, AsksTheHostsPluginsAndLetsNothingAct) {
  const auto plugin = std::make_shared<Counting>();
  int binds = 0;
  const auto bind = [&](const Effect&, std::string&) {
    ++binds;
    return Outcome::kDone;
  };
  const auto scheduler = WithOneNode({.plugins = {plugin}, .extenders = {{.name = "binder", .bind = bind}}});
  const auto fork = Must(scheduler->Fork());
  Must(fork->Apply(PodManifest("a")));
  const StepResult step = Must(fork->Step());
  Must(fork->Settle(step.effects.at(0).id, Outcome::kDone));
  EXPECT_THAT(step.not_called, ElementsAre("Counting", "binder"));
  EXPECT_EQ(std::tuple(plugin->attempts, plugin->acts, binds), std::tuple(1, 0, 0));
  EXPECT_THAT(Must(scheduler->ListPodStatus()), SizeIs(0));
  EXPECT_THAT(Must(fork->Check()), SizeIs(0));
  EXPECT_EQ(fork->Backup(testing::TempDir() + "never-made").code(), Code::kFailedPrecondition);
}

TEST(Fork, RunsBesideItsParentAndOutlivesIt) {
  const auto plugin = std::make_shared<Counting>();
  auto scheduler = WithOneNode({.plugins = {plugin}});
  Must(scheduler->Apply(PodManifest("gone") + "\n---\n" + PodManifest("kept")));
  const auto fork = Must(scheduler->Fork());
  const auto work = [](Scheduler& on, std::string_view prefix) {
    for (int i = 0; i < 20; ++i) {
      Must(on.Apply(PodManifest(Cat(prefix, i))));
      Must(on.Step());
    }
  };
  std::thread beside([&] { work(*fork, "fork-"); });
  work(*scheduler, "parent-");
  beside.join();
  scheduler.reset();
  EXPECT_EQ(plugin->attempts, 44);
  Must(fork->Delete(PodNamed("gone")));
  const std::vector<Object> pods = Must(Must(fork->Fork())->List({"Pod"}));
  ASSERT_THAT(pods, SizeIs(21));
  EXPECT_EQ(pods.back().ref.name, "kept");
}

TEST(Changes, WaitsForTheNextCommit) {
  const auto scheduler = WithOneNode();
  const uint64_t last = scheduler->info().commit_number;
  EXPECT_THAT(Must(scheduler->Changes(last, std::chrono::milliseconds(1))).changes, SizeIs(0));
  std::thread writer([&] { Must(scheduler->Apply(PodManifest("a"))); });
  EXPECT_THAT(Must(scheduler->Changes(last, std::chrono::milliseconds::max())).changes, SizeIs(1));
  writer.join();
}

}  // namespace
}  // namespace berth::test
