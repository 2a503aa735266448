// The first release kept a queue unread, and in a namespace.
#include <unistd.h>

#include "schema/flat.h"
#include "storage/rocks/open.h"
#include "tests/format/release-0.1/story.h"
#include "tests/shares/teams.h"

namespace berth::test {
namespace {

constexpr const char* kKind = "Queue.scheduling.volcano.sh";

// Puts such a queue in the place of a ConfigMap, so that the header's count of records stays right.
void PlantQueue(const std::string& directory, const std::string& name, const std::string& spec) {
  ASSERT_TRUE(Scheduler::Open(ReleasedOptions(directory))
                  .value()
                  ->Apply("{apiVersion: v1, kind: ConfigMap, metadata: {name: stand-in}}")
                  .ok());
  fb::ObjectT object;
  object.kind = kKind;
  object.metadata = std::make_unique<fb::ObjectMetaT>();
  object.metadata->name = name;
  object.metadata->namespace_name = "default";
  object.metadata->uid = name + "-uid";
  flatbuffers::FlatBufferBuilder builder;
  builder.Finish(fb::Object::Pack(builder, &object));
  RecordBatch batch;
  for (const Family family : {Family::kPolicies, Family::kManifests})
    batch.Delete(family, "ConfigMap/default/stand-in");
  batch.Put(Family::kPolicies, Cat(kKind, "/default/", name), BytesOf(builder));
  batch.Put(Family::kManifests, Cat(kKind, "/default/", name),
            Json::Parse(Volcano(name, spec).substr(0, Volcano(name, spec).rfind("---"))).value().ToJson());
  ASSERT_TRUE(storage::OpenStore({directory, storage::Mode::kMustExist}).value()->Commit(batch).ok());
}

TEST(ReleasedQueues, ComeAliveWithAnUpgradeUnlessTheyAreInvalid) {
  const std::string copy = Cat(testing::TempDir(), "berth-released-queues-", getpid());
  std::filesystem::copy(BERTH_TESTS_DIR "/format/release-0.1/store", copy);
  PlantQueue(copy, "sound", "capability: {cpu: 1}");
  PlantQueue(copy, "faulty", "capability: {cpu: lots}");
  {
    const std::unique_ptr<Scheduler> scheduler = Scheduler::Open(ReleasedOptions(copy)).value();
    EXPECT_EQ(scheduler->Get({"queue", "default", "sound"}).value().uid, "sound-uid");
    EXPECT_THAT(scheduler->ListQueueStatus().value(), IsEmpty());
    EXPECT_EQ(scheduler->info().format_version, 1);
    EXPECT_THAT(scheduler->Upgrade().value().invalid, ElementsAre(HasSubstr("faulty")));
  }
  {
    const std::unique_ptr<Scheduler> scheduler = Scheduler::Open(ReleasedOptions(copy)).value();
    const std::vector<QueueStatus> queues = scheduler->ListQueueStatus().value();
    ASSERT_THAT(queues, SizeIs(1));
    EXPECT_EQ(queues[0].resources.at("cpu").limit, 1000);
    EXPECT_EQ(scheduler->Get({"queue", "", "sound"}).value().uid, "sound-uid");
    EXPECT_EQ(scheduler->info().format_version, 2);
    EXPECT_EQ(scheduler->Delete({"queue", "", "faulty"}), absl::OkStatus());
    EXPECT_THAT(scheduler->List({"queues"}).value(), SizeIs(1));
    EXPECT_THAT(scheduler->Check().value(), IsEmpty());
  }
  std::filesystem::remove_all(copy);
}

}  // namespace
}  // namespace berth::test
