// The record reader, behind the store's checksums. The input is a list of edits to a sample store's records: the
// result must be refused as damaged, or be a store that berth can work with.
#include <string>
#include <vector>

#include "engine/runtime/runtime.h"
#include "storage/rocks/open.h"
#include "tests/format/sample.h"
#include "tests/fuzz/fuzz.h"

namespace berth::fuzz {
namespace {

struct Record {
  Family family;
  std::string key;
  std::string value;
};

std::vector<Record> RecordsOf(const storage::Store& store) {
  std::vector<Record> records;
  for (size_t index = 0; index < kFamilyCount; ++index) {
    const auto family = static_cast<Family>(index);
    const absl::Status status = store.Scan(family, "", [&](std::string_view key, std::string_view value) {
      records.push_back({family, std::string(key), std::string(value)});
      return absl::OkStatus();
    });
    Expect(status.ok(), "the sample can be read");
  }
  return records;
}

std::vector<Record> ReadSample(const std::string& folder) {
  const auto store = storage::OpenStore({Cat(BERTH_FORMAT_DIR "/", folder, "/store"), storage::Mode::kReadOnly});
  Expect(store.ok(), "the sample opens");
  return RecordsOf(**store);
}

// Null if the store refuses a key.
std::unique_ptr<storage::Store> StoreOf(const std::vector<Record>& records) {
  RecordBatch batch;
  for (const auto& [family, key, value] : records) batch.Put(family, key, value);
  std::unique_ptr<storage::Store> store = storage::OpenMemoryStore();
  return store->Commit(batch).ok() ? std::move(store) : nullptr;
}

// With the records that only format 2 has: a deprovision, a terminating volume, and a claim that has a successor.
std::vector<Record> MakeSecondSample() {
  std::unique_ptr<storage::Store> store = StoreOf(ReadSample("release-0.1"));
  const storage::Store& kept = *store;
  Options options = test::SampleOptions("sample", OpenMode::kMustExist);
  options.if_foreign = IfForeign::kTakeOver;
  options.deprovision_effects = true;
  const auto scheduler = Runtime::Recover(options, std::move(store));
  Batch batch;
  batch.Delete({"Pod", "", "db"});
  batch.Delete({"pvc", "", "kept"});
  batch.Delete({"pv", "", "bronze-2"});
  batch
      .Apply(
          "{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: promised, uid: new}, spec: {"
          "accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}")
      .IgnoreError();
  Expect(scheduler.ok() && (*scheduler)->Commit(std::move(batch)).ok() && kept.format_version() == 2,
         "the second sample is made");
  return RecordsOf(kept);
}

// An edit is four bytes: the record, the place in it (two, of which the top three bits say what to do), and a byte.
void Edit(const uint8_t* edit, std::vector<Record>& records) {
  Record& record = records[edit[0] % records.size()];
  const size_t place = (edit[1] & 0x1f) << 8 | edit[2];
  switch (edit[1] >> 5) {
    case 0:
      record.key[place % record.key.size()] = static_cast<char>(edit[3]);
      break;
    case 1:
      record.value = records[edit[3] % records.size()].value;
      break;
    case 2:
      record.value.resize(place % record.value.size() + 1);
      break;
    default:
      record.value[place % record.value.size()] = static_cast<char>(edit[3]);
  }
}

// Any call may fail, and none may crash.
void Use(Scheduler& scheduler, Time now) {
  scheduler.Check().IgnoreError();
  scheduler.History().IgnoreError();
  scheduler.ListGroupStatus().IgnoreError();
  scheduler.ListNodeUsage().IgnoreError();
  const std::vector<Object> objects = scheduler.List({}).value_or(std::vector<Object>());
  for (const PodStatus& pod : scheduler.ListPodStatus().value_or(std::vector<PodStatus>())) {
    scheduler.Explain(pod.pod).IgnoreError();
  }
  for (const Outcome outcome : {Outcome::kRefused, Outcome::kDone}) {
    for (const Effect& effect : scheduler.Step(now, 100).value_or(StepResult()).effects) {
      scheduler.Settle(effect.id, effect.id % 2 == 0 ? outcome : Outcome::kDone).IgnoreError();
    }
    now.monotonic += std::chrono::hours(1);
  }
  scheduler.Upgrade().IgnoreError();
  scheduler.Drain("roomy", {.force = true}).IgnoreError();
  for (const Object& object : objects) scheduler.Delete(object.ref).IgnoreError();
}

}  // namespace
}  // namespace berth::fuzz

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace berth;
  static const std::vector<fuzz::Record> kSamples[] = {fuzz::ReadSample("format-1"), fuzz::MakeSecondSample()};
  std::vector<fuzz::Record> records = kSamples[size % 2];
  for (size_t at = 0; at + 4 <= size; at += 4) fuzz::Edit(data + at, records);

  std::unique_ptr<storage::Store> store = fuzz::StoreOf(records);
  if (store == nullptr) return 0;
  Options options = test::SampleOptions("sample", OpenMode::kMustExist);
  // An edit may rename its host.
  options.if_foreign = IfForeign::kVisit;
  auto scheduler = Runtime::Recover(options, std::move(store));
  if (!scheduler.ok()) {
    // The second is for a stored configuration that no longer reads.
    fuzz::Expect(absl::IsDataLoss(scheduler.status()) || absl::IsInvalidArgument(scheduler.status()),
                 "a bad record is damage");
    return 0;
  }
  fuzz::Use(**scheduler, options.clock());
  return 0;
}
