// Memory runs out at each allocation of a short story in turn. The call must fail as Internal or do all of its work,
// the scheduler must close, and the store must hold one of the commits that the story makes when nothing fails.
#include <absl/cleanup/cleanup.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstdlib>

#include "engine/runtime/runtime.h"
#include "storage/rocks/open.h"
#include "tests/crash/simulation/manifests.h"
#include "tests/crash/site.h"
#include "tests/memory/failing_allocator.h"

namespace berth::test {
namespace {

// Outlives its scheduler. Its commits are whole, as those of a store on disk are: tests/storage fails their
// allocations.
class KeptStore final : public storage::Store {
 public:
  KeptStore(Store& kept, std::vector<std::string>& commits) : kept_(kept), commits_(commits) {}

  absl::Status Commit(const RecordBatch& batch) override {
    const absl::Cleanup count_again = [was = std::exchange(Trials().counting, false)] { Trials().counting = was; };
    std::string& bytes = commits_.emplace_back();
    for (size_t i = 0; i < batch.size(); ++i) bytes.append(batch[i].key).append(batch[i].value.value_or("deleted"));
    return kept_.Commit(batch);
  }
  absl::StatusOr<std::optional<std::string>> Get(Family family, std::string_view key) const override {
    return kept_.Get(family, key);
  }
  absl::Status Scan(Family family, std::string_view prefix, Visitor visitor) const override {
    return kept_.Scan(family, prefix, visitor);
  }
  absl::Status RaiseFormat(uint32_t version) override { return kept_.RaiseFormat(version); }
  absl::StatusOr<std::unique_ptr<storage::Snapshot>> TakeSnapshot() const override { return kept_.TakeSnapshot(); }
  uint32_t format_version() const override { return kept_.format_version(); }
  uint64_t commit_number() const override { return kept_.commit_number(); }
  uint64_t bytes_written() const override { return kept_.bytes_written(); }

 private:
  Store& kept_;
  std::vector<std::string>& commits_;
};

// What the story leaves behind, as far as it got.
struct Told {
  std::vector<std::string> commits;
  std::vector<std::string> answers;
};

class Story {
 public:
  // Without `expected` no allocation fails, and the store is opened again and checked after each call.
  explicit Story(const Told* expected) : expected_(expected) {}

  Told Tell() {
    Open();
    Apply(kClasses + NodeOf("n1", 2) + NodeOf("n2", 2) + R"(--- {"apiVersion": "apps/v1", "kind": "Deployment",
      "metadata": {"name": "web"}, "spec": {"replicas": 2, "selector": {"matchLabels": {"app": "web"}},
      "template": {"metadata": {"labels": {"app": "web"}}, "spec": {"containers": [{"name": "c", "image": "i",
      "ports": [{"containerPort": 80, "hostPort": 80}], "resources": {"requests": {"cpu": "2"}}}]}}}})");
    StepAndConfirm(EffectType::kBind);
    Apply(GroupOf("train", 2) + ClaimOf("data", "local") + VolumeOf("disk", "local") +
          PodOf("train-1", 2, Mounting("data") + "priorityClassName: high", In("train")) +
          PodOf("train-2", 2, "priorityClassName: high", In("train")));
    StepAndConfirm(EffectType::kEvict);
    Open();
    StepAndConfirm(EffectType::kBind);

    for (const Object& object : Call([&] { return scheduler_->List({}); })) Note(object.json);
    for (const PodStatus& pod : Call([&] { return scheduler_->ListPodStatus(); })) Note(Describe(pod));
    const ObjectRef member{"Pod", "", "train-1"};
    Note(ToJson(Call([&] { return scheduler_->Explain(member); })));
    Note(Cat(Call([&] { return scheduler_->Check(); }).size(), " faults"));
    if (Trials().has_failed) End("");
    return told_;
  }

 private:
  static Options Timeless() {
    return {.directory = "memory", .clock = [] { return Time{std::chrono::system_clock::from_time_t(1735689600)}; }};
  }

  template <typename Body>
  auto Call(Body body) -> typename decltype(body())::value_type {
    Trials().counting = expected_ != nullptr;
    auto result = [&]() noexcept { return body(); }();
    if (!result.ok()) scheduler_.reset();
    Trials().counting = false;
    if (!result.ok() && Trials().has_failed) End(absl::IsInternal(result.status()) ? "" : result.status().ToString());
    if (expected_ == nullptr) {
      const auto reopened = Must(Runtime::Recover(Timeless(), std::make_unique<KeptStore>(*store_, told_.commits)));
      EXPECT_THAT(Must(reopened->Check()), testing::IsEmpty());
    }
    return Must(std::move(result));
  }

  [[noreturn]] void End(const std::string& fault) const {
    const auto begins = [](const auto& whole, const auto& part) {
      return std::ranges::mismatch(part, whole).in1 == part.end();
    };
    if (!begins(expected_->commits, told_.commits)) EndCopy("another commit was made");
    EndCopy(begins(expected_->answers, told_.answers) ? fault : "another answer was given");
  }

  void Note(std::string answer) { told_.answers.push_back(std::move(answer)); }

  void Open() {
    scheduler_.reset();
    Options options = Timeless();
    auto store = std::make_unique<KeptStore>(*store_, told_.commits);
    // As Scheduler::Open does.
    scheduler_ = Call([&] { return Contain([&] { return Runtime::Recover(std::move(options), std::move(store)); }); });
  }

  void Apply(const std::string& manifests) {
    Call([&]() -> absl::StatusOr<bool> {
      BERTH_RETURN_IF_ERROR(scheduler_->Apply(manifests));
      return true;
    });
  }

  void StepAndConfirm(EffectType type) {
    const std::vector<Effect> effects = Call([&] { return scheduler_->Step(); }).effects;
    EXPECT_THAT(effects, testing::AllOf(testing::SizeIs(2), testing::Each(testing::Field(&Effect::type, type))));
    for (const Effect& effect : effects) {
      Note(ToJson(effect));
      Call([&] { return scheduler_->Settle(effect.id, Outcome::kDone); });
    }
  }

  const Told* expected_;
  Told told_;
  const std::unique_ptr<storage::Store> store_ = storage::OpenMemoryStore();
  std::unique_ptr<Scheduler> scheduler_;
};

// BERTH_STRIDE=1 tries every allocation.
int64_t Stride() {
  if (const char* given = std::getenv("BERTH_STRIDE")) return std::stoll(given);
#ifdef BERTH_SANITIZED
  return 97;
#else
  return 1;
#endif
}

class NoMemoryInTheEngine : public testing::TestWithParam<bool> {};
INSTANTIATE_TEST_SUITE_P(Lasting, NoMemoryInTheEngine, testing::Bool());

TEST_P(NoMemoryInTheEngine, IsAnErrorAndThenACleanClose) {
  const Told expected = Story(nullptr).Tell();
  Trials() = {.stride = Stride(), .lasting = GetParam()};
  EXPECT_EQ(Story(&expected).Tell().answers, expected.answers);
  EXPECT_THAT(Trials().faulty, testing::IsEmpty());
  EXPECT_GT(Trials().allocations, 1000);
  RecordProperty("tried", static_cast<int>(Trials().tried));
}

}  // namespace
}  // namespace berth::test
