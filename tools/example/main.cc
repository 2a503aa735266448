// A single-node orchestrator: it watches a folder of manifests, and runs their pods' containers.
// Kill it whenever you like. Its pods go on running, and the next run takes them over.
#include <absl/strings/numbers.h>
#include <berth/objects.h>
#include <berth/scheduler.h>
#include <unistd.h>

#include <iostream>
#include <thread>

#include "disk_space.h"
#include "folder.h"
#include "pods.h"

namespace {

constexpr char kNode[] = "local";
constexpr std::chrono::seconds kBackupInterval{10};
constexpr char kUsage[] = R"(usage: berth-example [OPTION]... MANIFEST_FOLDER STATE_FOLDER
  --init           make the store; for the first run
  --plain          run plain processes, even where runc could run containers
  --backup FOLDER  keep a backup there for a standby, at most 10 s old
  --min-free MIB   place no pod while the disk of STATE_FOLDER has less free
)";

struct Arguments {
  bool init = false;
  bool plain = false;
  std::string backup;
  uint64_t min_free_mib = 0;
  std::vector<std::filesystem::path> folders;
};

std::optional<Arguments> ParseArguments(const std::vector<std::string>& words) {
  Arguments arguments;
  for (size_t i = 0; i < words.size(); ++i) {
    const bool has_value = i + 1 < words.size();
    if (words[i] == "--init") {
      arguments.init = true;
    } else if (words[i] == "--plain") {
      arguments.plain = true;
    } else if (words[i] == "--backup" && has_value) {
      arguments.backup = words[++i];
    } else if (words[i] == "--min-free" && has_value) {
      if (!absl::SimpleAtoi(words[++i], &arguments.min_free_mib)) return std::nullopt;
    } else if (words[i].empty() || words[i].starts_with('-')) {
      return std::nullopt;
    } else {
      arguments.folders.emplace_back(words[i]);
    }
  }
  return arguments.folders.size() == 2 ? std::optional(arguments) : std::nullopt;
}

void RegisterThisMachine(berth::Scheduler& scheduler) {
  const std::string node = ToJson(berth::Node{
      .metadata = {.name = kNode, .labels = {{"kubernetes.io/hostname", kNode}, {"kubernetes.io/os", "linux"}}},
      .allocatable = {{"cpu", std::to_string(std::thread::hardware_concurrency())},
                      {"memory", std::to_string(int64_t{sysconf(_SC_PHYS_PAGES)} * sysconf(_SC_PAGESIZE))},
                      {"pods", "110"}}});
  // A patch keeps the labels that an operator has added.
  const absl::Status patched = scheduler.Patch({"Node", "", kNode}, node);
  Check(absl::IsNotFound(patched) ? scheduler.Apply(node) : patched);
}

// [excerpt begin]
// Decides, and carries out the decisions. Each is on disk before we see it, and stays open, even through a crash,
// until we settle it. So doing one twice must be harmless.
void Orchestrate(berth::Scheduler& scheduler, const Runtime& runtime, Pods& pods, Waits& waits) {
  Check(scheduler.Step());
  waits.UntilReadable(Check(scheduler.Descriptor()));
  berth::Batch answers;
  for (const berth::Effect& effect : Check(scheduler.OpenEffects())) {
    if (effect.type == berth::EffectType::kBind && effect.node == kNode) {
      answers.Settle(effect.id, berth::Outcome::kDone);  // As a kubelet does, we run whatever is bound here.
    } else if (effect.type == berth::EffectType::kEvict) {
      if (pods[effect.uid].Stop(waits)) answers.Settle(effect.id, berth::Outcome::kDone);
    } else {
      answers.Settle(effect.id, berth::Outcome::kRefused, "this host only runs containers, on its own node");
    }
  }
  Check(scheduler.Commit(std::move(answers)));

  berth::Batch reports;
  const std::vector<berth::PodStatus> ours = Check(scheduler.ListPodStatus({.node = kNode}));
  for (const berth::PodStatus& pod : ours) {
    if (pod.state == berth::PodState::kBound) pods[pod.uid].Tend(scheduler, runtime, pod, reports, waits);
  }
  pods.KeepOnly(ours, waits);
  Check(scheduler.Commit(std::move(reports)));
}
// [excerpt end]

class Standby {
 public:
  explicit Standby(std::string folder) : folder_(std::move(folder)) {}

  void Update(const berth::Scheduler& scheduler, Waits& waits) {
    const uint64_t commit = scheduler.info().commit_number;
    if (folder_.empty() || commit == copied_ || !waits.Reached(next_)) return;
    next_ = Clock::now() + kBackupInterval;
    // A standby that is out of reach must not stop the primary.
    if (const absl::Status status = scheduler.Backup(folder_, {.replace = true}); status.ok()) {
      copied_ = commit;
    } else {
      std::cerr << "no backup: " << status.message() << '\n';
      waits.Until(next_);
    }
  }

 private:
  std::string folder_;
  uint64_t copied_ = 0;
  Clock::time_point next_;
};

[[noreturn]] void Serve(const Arguments& arguments) {
  if (arguments.init) create_directory(arguments.folders[1]);
  const std::filesystem::path state = weakly_canonical(absolute(arguments.folders[1]));
  berth::Options options;
  options.directory = state / "store";
  // Only installation makes the store. Later, a missing one may be on a disk that did not mount.
  options.mode = arguments.init ? berth::OpenMode::kCreateIfMissing : berth::OpenMode::kMustExist;
  options.host = "berth-example";
  options.readiness_reports = true;
  options.serve_operators = true;
  options.log = [](berth::LogLevel, std::string_view message) { std::cerr << message << '\n'; };
  const auto disk = std::make_shared<DiskSpace>(state, arguments.min_free_mib);
  if (arguments.min_free_mib > 0) options.plugins.push_back(disk);
  const std::unique_ptr<berth::Scheduler> scheduler = Check(berth::Scheduler::Open(options));
  if (scheduler->info().needs_upgrade) Check(scheduler->Upgrade());
  RegisterThisMachine(*scheduler);

  const Runtime runtime(state, arguments.plain);
  std::cout << (runtime.uses_runc() ? "running containers with runc\n" : "running containers as plain processes\n");
  Pods pods(state / "pods");
  Folder folder(arguments.folders[0]);
  Standby standby(arguments.backup);
  while (true) {
    Waits waits;
    folder.Deliver(*scheduler, waits);
    disk->Measure(*scheduler, waits);
    Orchestrate(*scheduler, runtime, pods, waits);
    standby.Update(*scheduler, waits);
    waits.Sleep();
  }
}

}  // namespace

int main(int argc, char** argv) try {
  const std::optional<Arguments> arguments = ParseArguments({argv + 1, argv + argc});
  if (!arguments) {
    std::cerr << kUsage;
    return 2;
  }
  std::cout << std::unitbuf;
  Serve(*arguments);
} catch (const std::exception& error) {
  std::cerr << "berth-example: " << error.what() << '\n';
  return 1;
}
