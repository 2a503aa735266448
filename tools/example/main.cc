// A single-node orchestrator: it watches a folder of manifests, and runs each pod as a local process.
// Kill it whenever you like. Its pods go on running, and the next run takes them over.
#include <berth/objects.h>
#include <berth/scheduler.h>
#include <sys/wait.h>
#include <unistd.h>

#include <fstream>
#include <iostream>
#include <map>
#include <set>
#include <thread>

#include "check.h"
#include "processes.h"

namespace {

constexpr char kNode[] = "local";
constexpr std::chrono::milliseconds kPollInterval{100};
// This host runs no probes. It takes a process that has lasted this long to be ready.
constexpr std::chrono::seconds kReadyAfter{1};

berth::Node ThisMachine() {
  return {.metadata = {.name = kNode, .labels = {{"kubernetes.io/hostname", kNode}, {"kubernetes.io/os", "linux"}}},
          .allocatable = {{"cpu", std::to_string(std::thread::hardware_concurrency())},
                          {"memory", std::to_string(int64_t{sysconf(_SC_PHYS_PAGES)} * sysconf(_SC_PAGESIZE))},
                          {"pods", "110"}}};
}

// Changes when any file in the folder does.
size_t FingerprintOf(const std::filesystem::path& folder) {
  size_t sum = 0;
  std::error_code reported_by_deliver;
  for (const auto& entry : std::filesystem::directory_iterator(folder, reported_by_deliver)) {
    if (!entry.is_regular_file(reported_by_deliver)) continue;
    std::ifstream file(entry.path(), std::ios::binary);
    sum += std::hash<std::string>()(entry.path().string() + std::string(std::istreambuf_iterator<char>(file), {}));
  }
  return sum;
}

// Keeps the store equal to a folder. One that is empty, or has a bad file, changes nothing.
class Folder {
 public:
  explicit Folder(std::filesystem::path path) : path_(std::move(path)) {}

  void Deliver(berth::Scheduler& scheduler) {
    const size_t files = FingerprintOf(path_);
    const uint64_t commit = scheduler.info().commit_number;
    // What was refused may be possible after a commit, as when a Job has finished.
    if (files == files_ && (refusal_.empty() || commit == commit_)) return;
    files_ = files;
    commit_ = commit;
    // A restart must not take back what `berth rollout undo` or `berth scale` did meanwhile.
    const absl::StatusOr<berth::CommitResult> result = scheduler.Deliver(path_, "folder", {.keep_edits = true});
    const std::string earlier = std::exchange(refusal_, std::string(result.status().message()));
    if (!absl::IsInvalidArgument(result.status())) {
      for (const std::string& warning : Check(result).warnings) std::cerr << warning << '\n';
    } else if (refusal_ != earlier) {
      std::cerr << refusal_ << '\n';
    }
  }

 private:
  std::filesystem::path path_;
  // Of the last delivery.
  std::optional<size_t> files_;
  uint64_t commit_ = 0;
  std::string refusal_;
};

// The store's pods, kept current from its change feed.
class Pods {
 public:
  const std::map<berth::ObjectRef, berth::PodStatus>& Now(const berth::Scheduler& scheduler) {
    const absl::StatusOr<berth::ChangeList> feed = commit_ ? scheduler.Changes(commit_) : absl::OutOfRangeError("");
    if (absl::IsOutOfRange(feed.status())) {
      commit_ = scheduler.info().commit_number;
      pods_.clear();
      for (const berth::PodStatus& pod : Check(scheduler.ListPodStatus())) pods_[pod.pod] = pod;
      return pods_;
    }
    commit_ = Check(feed).commit;
    for (const berth::Change& change : feed->changes) {
      if (change.object.kind != "Pod") continue;
      const absl::StatusOr<berth::PodStatus> pod = scheduler.GetPodStatus(change.object);
      pods_.erase(change.object);
      if (!absl::IsNotFound(pod.status())) pods_[change.object] = Check(pod);
    }
    return pods_;
  }

 private:
  std::optional<uint64_t> commit_;
  std::map<berth::ObjectRef, berth::PodStatus> pods_;
};

// [excerpt begin]
// Decides, and carries out the decisions. Each is on disk before we see it, and stays open, even through a crash,
// until we settle it. So doing one twice must be harmless.
void Orchestrate(berth::Scheduler& scheduler, Processes& processes) {
  Check(scheduler.Step());
  berth::Batch answers;
  for (const berth::Effect& effect : Check(scheduler.OpenEffects())) {
    if (effect.type == berth::EffectType::kBind && effect.node == kNode) {
      processes.StartOnce(Check(berth::ParsePod(Check(scheduler.Get(effect.pod)).json)));
      answers.Settle(effect.id, berth::Outcome::kDone);
    } else if (effect.type == berth::EffectType::kEvict) {
      if (processes.Stop(effect.uid)) answers.Settle(effect.id, berth::Outcome::kDone);
    } else {
      answers.Settle(effect.id, berth::Outcome::kRefused, "this host only runs local processes");
    }
  }
  Check(scheduler.Commit(std::move(answers)));
}
// [excerpt end]

void FollowBoundPod(berth::Scheduler& scheduler, Processes& processes, const berth::PodStatus& pod) {
  if (!processes.Started(pod.uid)) {
    // A pod that names its node needs no decision, and so has no bind.
    processes.StartOnce(Check(berth::ParsePod(Check(scheduler.Get(pod.pod)).json)));
  } else if (const std::optional<int> code = processes.ExitCode(pod.uid)) {
    const std::string result = *code < 0 ? "vanished" : "exited with " + std::to_string(*code);
    // A Job's podFailurePolicy may ask for the exit code.
    const std::string container = Check(berth::ParsePod(Check(scheduler.Get(pod.pod)).json)).spec.containers.at(0).name;
    Check(scheduler.Report(pod.pod, pod.uid, *code == 0 ? berth::PodPhase::kSucceeded : berth::PodPhase::kFailed,
                           {.containers = {{.name = container, .exit_code = *code < 0 ? std::nullopt : code}}},
                           result));
    std::cout << pod.pod.name << ' ' << result << '\n';
  } else {
    // Saying it again writes nothing.
    Check(scheduler.Report(pod.pod, pod.uid, berth::PodPhase::kRunning,
                           {.ready = processes.HasLasted(pod.uid, kReadyAfter)}));
  }
}

// Tells berth of exits, and stops whatever it no longer knows.
void Reconcile(berth::Scheduler& scheduler, Pods& pods, Processes& processes) {
  while (waitpid(-1, nullptr, WNOHANG) > 0) {
  }
  std::set<std::string> known;
  for (const auto& [ref, pod] : pods.Now(scheduler)) {
    known.insert(pod.uid);
    if (pod.state == berth::PodState::kBound && pod.node == kNode) FollowBoundPod(scheduler, processes, pod);
  }
  for (const std::string& uid : processes.Uids()) {
    if (!known.contains(uid) && processes.Stop(uid)) processes.Forget(uid);
  }
}

[[noreturn]] void Run(const std::filesystem::path& manifests, const std::filesystem::path& state, bool init) {
  if (init) std::filesystem::create_directory(state);
  berth::Options options;
  options.directory = state / "store";
  // Only installation makes the store. Later, a missing one may be on a disk that did not mount.
  options.mode = init ? berth::OpenMode::kCreateIfMissing : berth::OpenMode::kMustExist;
  options.host = "berth-example";
  options.readiness_reports = true;
  options.log = [](berth::LogLevel, std::string_view message) { std::cerr << message << '\n'; };
  const std::unique_ptr<berth::Scheduler> scheduler = Check(berth::Scheduler::Open(options));
  Check(scheduler->Apply(ToJson(ThisMachine())));

  Processes processes(state / "pods");
  Pods pods;
  Folder folder(manifests);
  while (true) {
    folder.Deliver(*scheduler);
    Orchestrate(*scheduler, processes);
    Reconcile(*scheduler, pods, processes);
    std::this_thread::sleep_for(kPollInterval);
  }
}

}  // namespace

int main(int argc, char** argv) try {
  const bool init = argc == 4 && std::string_view(argv[1]) == "--init";
  if (argc != 3 && !init) {
    std::cerr << "usage: berth-example [--init] MANIFEST_FOLDER STATE_FOLDER\n"
                 "--init makes the store, and is for the first run.\n";
    return 2;
  }
  std::cout << std::unitbuf;
  Run(argv[argc - 2], argv[argc - 1], init);
} catch (const std::exception& error) {
  std::cerr << "berth-example: " << error.what() << '\n';
  return 1;
}
