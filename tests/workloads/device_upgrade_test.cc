// Release 0.1.0 kept the kinds of resource.k8s.io unread, and of a pod's claims only the names of the entries.
#include <unistd.h>

#include "schema/flat.h"
#include "storage/rocks/open.h"
#include "tests/workloads/devices.h"

namespace berth::test {
namespace {

// Takes out of a record what that release did not read, or did not write.
std::string AsReleased(Family family, std::string_view value) {
  flatbuffers::FlatBufferBuilder builder;
  if (family == Family::kPolicies) {
    const std::unique_ptr<fb::ObjectT> object(Verified<fb::Object>(value)->UnPack());
    object->body.Reset();
    builder.Finish(fb::Object::Pack(builder, object.get()));
  } else if (family == Family::kPods) {
    const fb::PodRecord& pod = *Verified<fb::PodRecord>(value);
    const std::unique_ptr<fb::PodSpecT> spec(pod.shape_nested_root()->spec()->UnPack());
    spec->device_claims.clear();
    flatbuffers::FlatBufferBuilder inner;
    const auto namespace_name = PutText(inner, "default");
    inner.Finish(fb::CreatePodShape(inner, namespace_name, 0, 0, 0, fb::PodSpec::Pack(inner, spec.get())));
    builder.ForceVectorAlignment(inner.GetSize(), 1, 8);
    const auto shape = builder.CreateVector(inner.GetBufferPointer(), inner.GetSize());
    builder.Finish(fb::CreatePodRecord(builder, PutText(builder, View(pod.uid())), shape, pod.arrival(), pod.digest()));
  } else {
    const fb::Header& header = *Verified<fb::Header>(value);
    const std::vector<uint64_t> counts(header.counts()->begin(), header.counts()->end());
    builder.Finish(fb::CreateHeader(builder, header.epoch(), false, header.sequence(), header.next_effect(),
                                    header.next_history(), header.first_history(), 0, 0, header.wall_ms(), 0,
                                    header.uid_seed(), builder.CreateVector(counts)));
  }
  return std::string(BytesOf(builder));
}

void RewriteAsReleased(const std::string& directory) {
  const auto store = storage::OpenStore({directory, storage::Mode::kMustExist}).value();
  RecordBatch batch;
  for (const Family family : {Family::kDefault, Family::kPolicies, Family::kPods}) {
    const auto rewrite = [&](std::string_view key, std::string_view value) {
      batch.Put(family, key, AsReleased(family, value));
      return absl::OkStatus();
    };
    ASSERT_TRUE(store->Scan(family, family == Family::kDefault ? "header" : "", rewrite).ok());
  }
  ASSERT_TRUE(store->Commit(batch).ok());
}

TEST(DeviceUpgrade, ClaimsThatWereOnlyStoredAreAllocatedAfterOne) {
  const std::string directory = Cat(testing::TempDir(), "berth-device-upgrade-", getpid());
  {
    const auto scheduler = Scheduler::Open({.directory = directory, .mode = OpenMode::kCreateIfMissing}).value();
    ASSERT_TRUE(scheduler
                    ->Apply(NodeYaml("n1") + ResourceYaml("DeviceClass", "any", "") + SliceYaml("n1", PlainDevices(2)) +
                            TemplateYaml("one") + PodAndClaim("named") +
                            PodYaml("name: made",
                                    PodSpecYaml("v1", ", resourceClaims: [{name: a, resourceClaimTemplateName: one}]")))
                    .ok());
    EXPECT_THAT(scheduler->Step().value().effects, IsEmpty());
    EXPECT_EQ(scheduler->info().format_version, 1);
  }
  RewriteAsReleased(directory);
  {
    const auto scheduler = Scheduler::Open({.directory = directory, .device_claims = true}).value();
    EXPECT_THAT(scheduler->Step().value().effects, IsEmpty());
    EXPECT_THAT(scheduler->GetPodStatus({"Pod", "", "named"}).value().message, HasSubstr("berth upgrade"));
    EXPECT_THAT(scheduler->Upgrade().value().invalid, IsEmpty());
    Names devices;
    const std::vector<Effect> binds = scheduler->Step().value().effects;
    for (const Effect& bind : binds) devices.push_back(bind.devices.at(0).name);
    EXPECT_THAT(devices, ElementsAre("d0", "d1"));
    EXPECT_THAT(scheduler->Check().value(), IsEmpty());
  }
  std::filesystem::remove_all(directory);
}

}  // namespace
}  // namespace berth::test
