#include "tests/workloads/site.h"

#include <algorithm>
#include <cstdlib>
#include <stdexcept>

#include "schema/base/scalars.h"
#include "storage/rocks/open.h"

namespace berth::test {
namespace {

void Must(const absl::Status& status) {
  if (!status.ok()) throw std::runtime_error(status.ToString());
}

template <typename Value>
Value Must(absl::StatusOr<Value> result) {
  Must(result.status());
  return *std::move(result);
}

}  // namespace

std::string NodeYaml(std::string_view name, std::string_view labels, std::string_view taints) {
  return Cat("{apiVersion: v1, kind: Node, metadata: {name: ", name, ", labels: {", labels, "}}, spec: {taints: [",
             taints, "]}, status: {capacity: {cpu: 4, memory: 4Gi, pods: 110}}}\n---\n");
}

std::string PodSpecYaml(std::string_view image, std::string_view more, std::string_view cpu) {
  return Cat("{containers: [{name: main, image: ", image, ", resources: {requests: {cpu: ", cpu, "}}}]", more, "}");
}

std::string WorkloadYaml(std::string_view kind, std::string_view more, const std::string& pod_spec,
                         std::string_view status) {
  const bool plain = kind == "ReplicationController";
  return Cat(
      "{apiVersion: ",
      plain           ? "v1"
      : kind == "Job" ? "batch/v1"
                      : "apps/v1",
      ", kind: ", kind,
      ", metadata: {name: web, uid: web-uid}, spec: {selector: ", plain ? "{app: web}" : "{matchLabels: {app: web}}",
      ", template: {metadata: {labels: {app: web}}, spec: ", pod_spec, "}", more, "}, status: ", status, "}\n---\n");
}

std::string PodYaml(std::string_view metadata, const std::string& spec, std::string_view status) {
  return Cat("{apiVersion: v1, kind: Pod, metadata: {", metadata, "}, spec: ", spec, ", status: ", status, "}\n---\n");
}

std::string OwnedBy(std::string_view kind, std::string_view name) {
  return Cat(", ownerReferences: [{apiVersion: apps/v1, kind: ", kind, ", name: ", name, ", uid: ", name,
             "-uid, controller: true}]");
}

Site::Site(Store store, bool controllers, bool readiness) : store_(store), readiness_(readiness) {
  now_.wall += std::chrono::hours(480'000);
  if (store != Store::kMemory) {
    std::string path = testing::TempDir() + "berth-workloads-XXXXXX";
    if (mkdtemp(path.data()) == nullptr) throw std::runtime_error("cannot make " + path);
    root_ = path;
    directory_ = root_ / "store";
  }
  Reopen(controllers);
}

Site::~Site() {
  if (scheduler_ != nullptr) {
    const auto faults = scheduler_->Check();
    EXPECT_THAT(faults.value_or(Names{faults.status().ToString()}), IsEmpty());
  }
  scheduler_.reset();
  std::error_code ignored;
  if (!root_.empty()) std::filesystem::remove_all(root_, ignored);
}

void Site::Reopen(bool controllers) {
  scheduler_.reset();
  Options options;
  options.directory = directory_;
  options.mode = store_ == Store::kMemory ? OpenMode::kInMemory : OpenMode::kCreateIfMissing;
  options.workload_controllers = controllers;
  options.readiness_reports = readiness_;
  options.clock = [this] { return now_; };
  if (adjust_) adjust_(options);
  scheduler_ = Must(Scheduler::Open(std::move(options)));
}

void Site::Restore() {
  Must(scheduler_->Backup(root_ / "backup"));
  directory_ = root_ / "restored";
  Must(Scheduler::Restore(root_ / "backup", directory_));
  Reopen();
}

void Site::Changed() {
  if (store_ == Store::kDiskReopenedAlways) Reopen();
}

void Site::Apply(const std::string& manifests) {
  Must(scheduler_->Apply(manifests));
  Changed();
}

void Site::Delete(const std::string& kind, const std::string& name) {
  Must(scheduler_->Delete({kind, "", name}));
  Changed();
}

void Site::Scale(const std::string& kind, int replicas) {
  EXPECT_EQ(scheduler_->Scale({kind, "", "web"}, replicas), absl::OkStatus());
  Changed();
}

void Site::Report(const std::string& pod, std::string_view status) {
  Json manifest = Get("Pod", pod);
  manifest["status"] = Must(Json::Parse(status));
  Apply(manifest.ToJson());
}

void Site::Tell(const std::string& pod, const PodHealth& health, PodPhase phase) {
  Must(scheduler_->Report({"Pod", "", pod}, Must(scheduler_->GetPodStatus({"Pod", "", pod})).uid, phase, health));
  Changed();
}

void Site::SetWallClock(std::string_view time) {
  now_.wall = std::chrono::system_clock::from_time_t(Must(schema::ParseTimestamp(time)));
}

void Site::Settle(const Effect& effect, Outcome outcome) {
  transcript_.push_back(Cat(NameOf(effect.type), " ", effect.pod.name, " ", effect.node, " ", NameOf(effect.reason)));
  Must(scheduler_->Settle(effect.id, outcome));
  Changed();
}

std::vector<Effect> Site::Open(EffectType type) {
  Must(scheduler_->Step());
  Changed();
  std::vector<Effect> effects = Must(scheduler_->OpenEffects());
  std::erase_if(effects, [&](const Effect& effect) { return effect.type != type; });
  return effects;
}

void Site::Bind() {
  for (auto binds = Open(EffectType::kBind); !binds.empty(); binds = Open(EffectType::kBind)) {
    for (const Effect& bind : binds) Settle(bind);
  }
}

std::vector<Effect> Site::Run() {
  constexpr size_t kEndless = 1000;
  std::vector<Effect> evicted;
  while (evicted.size() < kEndless) {
    Bind();
    const std::vector<Effect> open = Open(EffectType::kEvict);
    if (open.empty()) return evicted;
    Settle(evicted.emplace_back(open.front()));
  }
  throw std::runtime_error("evictions never end");
}

Names Site::Pods(std::optional<PodState> state) {
  Names names;
  for (const PodStatus& pod : Must(scheduler_->ListPodStatus())) {
    if (state.value_or(pod.state) == pod.state) names.push_back(pod.pod.name);
  }
  std::ranges::sort(names);
  return names;
}

Names Site::Images(PodState state) {
  Names images = Pods(state);
  for (std::string& pod : images) pod = Get("Pod", pod).At("spec").At("containers").items().at(0).At("image").text();
  std::ranges::sort(images);
  return images;
}

Names Site::Nodes() {
  Names nodes = Pods(PodState::kBound);
  for (std::string& pod : nodes) pod = Get("Pod", pod).At("spec").At("nodeName").text();
  std::ranges::sort(nodes);
  return nodes;
}

Json Site::Get(const std::string& kind, const std::string& name) {
  return Must(Json::Parse(Must(scheduler_->Get({kind, "", name})).json));
}

std::string Site::ConditionOf(const std::string& kind, std::string_view type, const std::string& name) {
  const Json object = Get(kind, name);
  for (const Json& condition : object.At("status").At("conditions").items()) {
    if (condition.At("type").text() == type)
      return Cat(condition.At("status").text(), "/", condition.At("reason").text());
  }
  return {};
}

Names Site::NamesOf(const std::string& kind) {
  Names names;
  for (const Object& object : Must(scheduler_->List({kind}))) names.push_back(object.ref.name);
  return names;
}

std::string Site::Dump() {
  std::string dump;
  for (const Object& object : Must(scheduler_->List({}))) dump += object.json + "\n";
  return dump;
}

Names Site::TimerRecords() {
  scheduler_.reset();
  Names keys;
  const auto store = Must(storage::OpenStore({directory_, storage::Mode::kReadOnly}));
  Must(store->Scan(Family::kTimers, "", [&](std::string_view key, std::string_view) {
    keys.emplace_back(key);
    return absl::OkStatus();
  }));
  return keys;
}

}  // namespace berth::test
