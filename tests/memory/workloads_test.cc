// One change to a workload costs the same however many pods it has. Allocations stand in for time, as they do not vary.
#include <gtest/gtest.h>

#include "tests/crash/site.h"
#include "tests/memory/failing_allocator.h"

namespace berth::test {
namespace {

class LargeWorkload {
 public:
  // With a node for each pod. If `dumped`, they are running already, and are those of a ReplicaSet.
  LargeWorkload(std::string kind, int replicas, bool dumped) : kind_(std::move(kind)), replicas_(replicas) {
    std::string site = Manifest(kind_, "name: web, uid: web", "old");
    if (dumped) site += Manifest("ReplicaSet", "name: web-x, uid: web-x, " + Owner("Deployment", "web"), "old");
    for (int i = 0; i < replicas; ++i) {
      site += NodeOf(Cat("n", i), 1);
      if (!dumped) continue;
      site +=
          Cat("--- {apiVersion: v1, kind: Pod, metadata: {name: web-x-", i, ", labels: {app: web}, ",
              Owner("ReplicaSet", "web-x"), "}, spec: {nodeName: n", i, ", containers: [{name: c, image: old}]}}\n");
    }
    Must(scheduler_->Apply(site));
    while (SettleOne()) {
    }
  }

  Scheduler* operator->() { return scheduler_.get(); }
  void Update() { Must(scheduler_->Apply(Manifest(kind_, "name: web, uid: web", "new"))); }

  // False if there was no effect.
  bool SettleOne() {
    for (const Effect& effect : Must(scheduler_->Step()).effects) open_.push_back(effect.id);
    if (open_.empty()) return false;
    Must(scheduler_->Settle(open_.back(), Outcome::kDone));
    open_.pop_back();
    return true;
  }

 private:
  static std::string Owner(const char* kind, const char* name) {
    return Cat("ownerReferences: [{apiVersion: apps/v1, kind: ", kind, ", name: ", name, ", uid: ", name,
               ", controller: true}]");
  }

  std::string Manifest(const std::string& kind, const std::string& metadata, const char* image) const {
    return Cat("--- {apiVersion: apps/v1, kind: ", kind, ", metadata: {", metadata, "}, spec: {replicas: ", replicas_,
               kind == "Deployment" ? ", strategy: {rollingUpdate: {maxSurge: 0, maxUnavailable: 1}}" : "",
               ", selector: {matchLabels: {app: web}}, template: {metadata: {labels: {app: web}}, ",
               "spec: {containers: [{name: c, image: ", image, "}]}}}}\n");
  }

  const std::string kind_;
  const int replicas_;
  const std::unique_ptr<Scheduler> scheduler_ = Must(Scheduler::Open({.mode = OpenMode::kInMemory}));
  std::vector<EffectId> open_;
};

template <typename Work>
int64_t AllocationsOf(Work work) {
  Trials() = {.counting = true, .stride = INT64_MAX};
  work();
  return std::exchange(Trials(), {}).allocations;
}

// The larger has so many more pods that one allocation for each would show.
template <typename Measure>
void ExpectNoGrowth(Measure measure) {
  const int64_t small = measure(10);
  EXPECT_GT(small, 0);
  EXPECT_LT(measure(110), small + 100);
}

TEST(WorkloadCost, OfScalingByOneDoesNotGrow) {
  for (const char* kind : {"Deployment", "StatefulSet"}) {
    SCOPED_TRACE(kind);
    ExpectNoGrowth([&](int replicas) {
      LargeWorkload web(kind, replicas, /*dumped=*/false);
      return AllocationsOf([&] {
        Must(web->Scale({kind, "", "web"}, replicas - 1));
        EXPECT_TRUE(web.SettleOne());
      });
    });
  }
}

TEST(WorkloadCost, OfReplacingAnAdoptedPodDoesNotGrow) {
  ExpectNoGrowth([](int replicas) {
    LargeWorkload web("Deployment", replicas, /*dumped=*/true);
    web.Update();
    for (int i = 0; i < 2; ++i) web.SettleOne();
    return AllocationsOf([&] { EXPECT_TRUE(web.SettleOne() && web.SettleOne()); });
  });
}

TEST(WorkloadCost, OfLosingAPodAfterDeletionDoesNotGrow) {
  ExpectNoGrowth([](int replicas) {
    LargeWorkload web("Deployment", replicas, /*dumped=*/true);
    Must(web->Delete({"Deployment", "", "web"}));
    web.SettleOne();
    return AllocationsOf([&] { EXPECT_TRUE(web.SettleOne()); });
  });
}

}  // namespace
}  // namespace berth::test
