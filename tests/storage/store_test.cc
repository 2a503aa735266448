// What every kind of store does.
#include "tests/storage/model.h"

namespace berth::storage {
namespace {

class AnyStore : public ::testing::TestWithParam<bool> {
 protected:
  Scratch scratch_;
  std::unique_ptr<Store> store_ = GetParam() ? OpenStore(scratch_.options()).value() : OpenMemoryStore();
};
INSTANTIATE_TEST_SUITE_P(, AnyStore, ::testing::Bool(), [](auto kind) { return kind.param ? "Disk" : "Memory"; });

TEST_P(AnyStore, FollowsTheModel) {
  std::mt19937 random(1);
  Contents model;
  for (uint64_t commit = 1; commit <= 60; ++commit) {
    const RecordBatch batch = RandomBatch(random);
    ASSERT_OK(store_->Commit(batch));
    model = After(model, batch);
    ASSERT_EQ(store_->commit_number(), commit);
    ASSERT_TRUE(ReadAll(*store_).value() == model);
    const auto known = model.find("pods/k0");
    ASSERT_EQ(store_->Get(Family::kPods, "k0").value(),
              known == model.end() ? std::nullopt : std::optional(known->second));
  }
  ASSERT_OK(Verify(*store_));
}

TEST_P(AnyStore, ScansAPrefixInByteOrderWithAlignedValues) {
  RecordBatch batch;
  for (const char* key : {"b/\xff", "a", "b/22", "c", "b/", "b/1"}) batch.Put(Family::kPods, key, key);
  ASSERT_OK(store_->Commit(batch));
  std::string seen;
  ASSERT_OK(store_->Scan(Family::kPods, "b/", [&](std::string_view key, std::string_view value) {
    EXPECT_EQ(reinterpret_cast<uintptr_t>(value.data()) % 8, 0);
    EXPECT_EQ(key, value);
    seen.append(key).append(" ");
    return absl::OkStatus();
  }));
  EXPECT_EQ(seen, "b/ b/1 b/22 b/\xff ");

  int calls = 0;
  const auto stop = [&](std::string_view, std::string_view) { return absl::AbortedError(std::to_string(++calls)); };
  EXPECT_EQ(store_->Scan(Family::kPods, "", stop), absl::AbortedError("1"));
}

TEST_P(AnyStore, KeepsItsOwnKeysToItself) {
  EXPECT_TRUE(absl::IsInvalidArgument(store_->Commit(One(Family::kDefault, ".commit", "x"))));
  EXPECT_TRUE(absl::IsInvalidArgument(store_->Commit(One(Family::kPods, "", "x"))));
  ASSERT_OK(store_->Commit(One(Family::kPods, ".dot", "")));
  EXPECT_EQ(store_->Get(Family::kDefault, ".commit").value(), std::nullopt);
  EXPECT_EQ(ReadAll(*store_).value(), (Contents{{"pods/.dot", ""}}));
}

TEST_P(AnyStore, AnEmptyBatchIsNoCommit) {
  ASSERT_OK(store_->Commit({}));
  EXPECT_EQ(store_->commit_number(), 0);
  EXPECT_EQ(store_->bytes_written(), 0);
}

TEST_P(AnyStore, CopiesItselfWithAmendments) {
  ASSERT_OK(store_->Commit(One(Family::kEffects, "open", "bind")));
  ASSERT_OK(store_->Commit(One(Family::kManifests, "large", std::string(5 << 20, 'x'))));
  RecordBatch amendments = One(Family::kDefault, "epoch", "2");
  amendments.Delete(Family::kEffects, "open");
  const Scratch target;
  ASSERT_OK(Copy(*store_, target / "new/copy", amendments));
  EXPECT_TRUE(absl::IsAlreadyExists(Copy(*store_, target / "new/copy", {})));

  const auto copy = OpenStore({.directory = target / "new/copy"}).value();
  EXPECT_TRUE(ReadAll(*copy).value() == After(ReadAll(*store_).value(), amendments));
  EXPECT_EQ(copy->commit_number(), 3);
  ASSERT_OK(copy->Commit(One(Family::kPods, "a", "b")));
}

}  // namespace
}  // namespace berth::storage
