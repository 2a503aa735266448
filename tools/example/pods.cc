#include "pods.h"

#include <absl/strings/numbers.h>

#include <iostream>

namespace {

using Role = ContainerSpec::Role;
using std::chrono::seconds;

// Without a probe, a container is ready once it has lasted this long. So a version that exits at once never is.
constexpr seconds kReadyAfter{1};
constexpr seconds kLongestBackoff{300};
// A run that lasts this long starts the backoff afresh.
constexpr seconds kHealthyRun{600};

std::vector<std::string> NamesIn(const std::filesystem::path& folder) {
  create_directories(folder);
  std::vector<std::string> names;
  for (const auto& entry : std::filesystem::directory_iterator(folder)) names.push_back(entry.path().filename());
  return names;
}

}  // namespace

Container::Container(const std::filesystem::path& folder) : folder_(folder) {
  for (const std::string& name : NamesIn(folder)) {
    if (int run = 0; absl::SimpleAtoi(name, &run)) restarts_ = std::max(restarts_, run);
  }
  adopted_ = run_.emplace(FolderOf(restarts_)).running();
}

bool Container::IsOver(const ContainerSpec& spec) const {
  const std::optional<int> code = run_->exit_code();
  return code && (spec.restart_policy == "Never" || (spec.restart_policy == "OnFailure" && code == 0));
}

void Container::PrepareRestart(Waits& waits) {
  if (!run_->exit_code()) return;
  probe_.reset();
  if (!restart_at_) {
    if (Clock::now() - run_->start_time() >= kHealthyRun) backoff_ = {};
    restart_at_ = Clock::now() + backoff_;
    backoff_ = std::clamp(2 * backoff_, seconds(1), kLongestBackoff);
  }
  if (!waits.Reached(*restart_at_)) return;
  // The run that has just ended is kept for its log.
  remove_all(FolderOf(restarts_ - 1));
  run_.emplace(FolderOf(++restarts_));
  restart_at_.reset();
  adopted_ = false;
}

bool Container::Ready(const ContainerSpec& spec, bool was_ready, Waits& waits) {
  if (!run_->running()) return false;
  if (!spec.readiness) return waits.Reached(run_->start_time() + kReadyAfter);
  if (!probe_) probe_.emplace(*spec.readiness, *run_, adopted_ && was_ready);
  return probe_->Ready(waits);
}

berth::PodHealth::Container Container::Report(const ContainerSpec& spec) const {
  berth::PodHealth::Container report{.name = spec.name, .restarts = restarts_};
  std::optional<int> code = run_->exit_code();
  if (!code && restarts_ > 0) code = Run::ExitCodeIn(FolderOf(restarts_ - 1));
  // A Job's podFailurePolicy may ask for the exit code.
  if (code != Run::kVanished) (IsOver(spec) ? report.exit_code : report.last_exit_code) = code;
  return report;
}

Pod::Pod(std::filesystem::path folder) : folder_(std::move(folder)) {
  for (const std::string& name : NamesIn(folder_ / "containers"))
    containers_.try_emplace(name, folder_ / "containers" / name);
}

Container& Pod::ContainerOf(const ContainerSpec& spec) {
  const std::string name = FileNameOf(spec.name);
  return containers_.try_emplace(name, folder_ / "containers" / name).first->second;
}

std::optional<std::pair<berth::PodPhase, std::string>> Pod::Result() {
  std::pair<berth::PodPhase, std::string> result = {berth::PodPhase::kSucceeded, "exited with 0"};
  for (const ContainerSpec& spec : specs_) {
    if (spec.role == Role::kSidecar) continue;
    Container& container = ContainerOf(spec);
    if (!container.IsOver(spec)) return std::nullopt;
    const int code = *container.run().exit_code();
    if (code == 0) continue;
    result = {berth::PodPhase::kFailed, code == Run::kVanished ? "vanished" : "exited with " + std::to_string(code)};
    if (spec.role == Role::kInit) break;
  }
  return result;
}

void Pod::Start(const berth::Scheduler& scheduler, const Runtime& runtime, const berth::PodStatus& status,
                const ContainerSpec& spec) {
  const auto wait_for = [&](const absl::Status& obstacle) {
    if (obstacles_.emplace(obstacle.message()).second)
      std::cerr << status.pod.name << " cannot start: " << obstacle.message() << '\n';
  };
  // Whatever is missing can only come with a commit, and that wakes us.
  const absl::StatusOr<berth::RunnablePod> pod =
      scheduler.Resolve(status.pod, status.uid, {.pod_ips = {"127.0.0.1"}, .host_ips = {"127.0.0.1"}});
  if (!pod.ok()) return wait_for(pod.status());
  Run& run = ContainerOf(spec).run();
  for (const auto& container : spec.role == Role::kMain ? pod->containers : pod->init_containers) {
    if (container.name != spec.name) continue;
    absl::StatusOr<Command> command = runtime.Prepare(*pod, container, folder_, run.folder());
    if (!command.ok()) return wait_for(command.status());
    run.Start(*std::move(command), pod->grace_period);
    std::cout << "started " << status.pod.name << '/' << spec.name << " in " << run.folder().string() << '\n';
    return;
  }
}

void Pod::Tend(const berth::Scheduler& scheduler, const Runtime& runtime, const berth::PodStatus& status,
               berth::Batch& reports, Waits& waits) {
  if (specs_.empty()) {
    // An operator may have deleted or replaced it since it was listed.
    const absl::StatusOr<berth::Object> object = scheduler.Get(status.pod);
    if (absl::IsNotFound(object.status()) || Check(object).uid != status.uid) return;
    specs_ = ReadContainers(object->json);
  }
  for (auto& [name, container] : containers_) container.run().Refresh();
  berth::PodHealth health{.ready = true};

  if (const auto result = Result()) {
    // Sidecars may be left.
    if (!Stop(waits)) return;
    health.ready = false;
    for (const ContainerSpec& spec : specs_) health.containers.push_back(ContainerOf(spec).Report(spec));
    reports.Report(status.pod, status.uid, result->first, health, result->second);
    std::cout << status.pod.name << ' ' << result->second << '\n';
    return;
  }

  bool may_start = true;
  bool has_begun = false;
  for (const ContainerSpec& spec : specs_) {
    Container& container = ContainerOf(spec);
    if (!container.IsOver(spec)) container.PrepareRestart(waits);
    if (may_start && !container.run().started()) {
      Start(scheduler, runtime, status, spec);
      // If it failed on the spot, there is no end to wait for.
      if (container.run().exit_code()) waits.Until(Clock::now());
    }
    container.run().AwaitEnd(waits);
    if (spec.role == Role::kInit) may_start &= container.run().exit_code() == 0;
    if (spec.role == Role::kSidecar) may_start &= container.run().started();
    if (spec.role != Role::kInit) health.ready &= container.Ready(spec, status.ready, waits);
    health.containers.push_back(container.Report(spec));
    has_begun |= (spec.role == Role::kMain && container.run().started()) || health.containers.back().restarts > 0;
  }
  // Saying it again writes nothing.
  if (has_begun) reports.Report(status.pod, status.uid, berth::PodPhase::kRunning, health);
}

bool Pod::Stop(Waits& waits) {
  bool stopped = true;
  for (auto& [name, container] : containers_) {
    container.run().Refresh();
    container.run().Stop(waits);
    stopped &= !container.run().running();
  }
  return stopped;
}

Pods::Pods(std::filesystem::path folder) : folder_(std::move(folder)) {
  for (const std::string& name : NamesIn(folder_)) pods_.try_emplace(name, folder_ / name);
  // It holds the values of Secrets.
  permissions(folder_, std::filesystem::perms::owner_all);
}

Pod& Pods::operator[](const std::string& uid) {
  const std::string name = FileNameOf(uid);
  return pods_.try_emplace(name, folder_ / name).first->second;
}

void Pods::KeepOnly(const std::vector<berth::PodStatus>& known, Waits& waits) {
  std::set<std::string> kept;
  for (const berth::PodStatus& pod : known) kept.insert(FileNameOf(pod.uid));
  for (auto pod = pods_.begin(); pod != pods_.end();) {
    if (kept.contains(pod->first) || !pod->second.Stop(waits)) {
      ++pod;
      continue;
    }
    remove_all(folder_ / pod->first);
    pod = pods_.erase(pod);
  }
}
