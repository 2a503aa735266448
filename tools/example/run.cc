#include "run.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <csignal>
#include <fstream>

#include "runtime.h"

namespace {

// The shell outlasts SIGTERM so that it can record the exit, and then takes any stragglers with it.
constexpr char kShell[] =
    R"(trap : TERM; echo $$ >"$0/pid" && { (exec -- "$@") >"$0/log" 2>&1; echo $? >"$0/exit"; }; kill -9 0)";

std::optional<int> ReadNumber(const std::filesystem::path& file) {
  int number = 0;
  return std::ifstream(file) >> number ? std::optional(number) : std::nullopt;
}

int OpenPipe(const std::filesystem::path& folder, int access) {
  const std::filesystem::path pipe = folder / "alive";
  if (!exists(pipe)) Check(mkfifo(pipe.c_str(), 0600), pipe);
  return Check(open(pipe.c_str(), access | O_NONBLOCK | O_CLOEXEC), pipe);
}

}  // namespace

std::optional<int> Run::ExitCodeIn(const std::filesystem::path& folder) { return ReadNumber(folder / "exit"); }

Run::Run(std::filesystem::path folder) : folder_(std::move(folder)) {
  create_directories(folder_);
  pipe_.emplace(OpenPipe(folder_, O_RDONLY));
  Refresh();
  std::error_code not_started;
  const auto written = last_write_time(folder_ / "pid", not_started);
  // The wall clock may have been set back.
  if (!not_started) start_time_ -= abs(std::filesystem::file_time_type::clock::now() - written);
}

void Run::Refresh() {
  if (!pipe_) return;
  // An empty pipe is at its end if nobody has it open for writing.
  char bytes[256];
  running_ = read(pipe_->get(), bytes, sizeof bytes) != 0;
  if (running_) return;
  pipe_.reset();
  if (child_) Reap(*child_);
  if (!child_ && !exists(folder_ / "pid")) return;
  exit_code_ = ExitCodeIn(folder_).value_or(kVanished);
  if (exit_code_ != 0) Runtime::Remove(folder_);
}

void Run::Start(Command command, std::chrono::seconds grace_period) {
  std::ofstream(folder_ / "grace") << std::min<int64_t>(grace_period.count(), INT32_MAX);
  command.argv.insert(command.argv.begin(), {"/bin/bash", "--norc", "-c", kShell, folder_});
  pipe_.emplace(OpenPipe(folder_, O_RDONLY));
  const Descriptor writer(OpenPipe(folder_, O_WRONLY));
  const absl::StatusOr<pid_t> child = Spawn(command, writer.get());
  start_time_ = Clock::now();
  running_ = child.ok();
  if (running_) {
    child_ = *child;
    return;
  }
  // It has failed, as it does for a command that cannot be executed.
  exit_code_ = 126;
  std::ofstream(folder_ / "log") << child.status().message() << '\n';
  std::ofstream(folder_ / "exit") << *exit_code_;
  std::ofstream(folder_ / "pid") << "";
}

void Run::Stop(Waits& waits) {
  if (!running_) return;
  AwaitEnd(waits);
  const std::optional<int> pid = ReadNumber(folder_ / "pid");
  if (!pid) {
    // The shell has only just started.
    waits.Until(Clock::now() + std::chrono::milliseconds(10));
    return;
  }
  if (!kill_at_) {
    killpg(*pid, SIGTERM);
    kill_at_ = Clock::now() + std::chrono::seconds(ReadNumber(folder_ / "grace").value_or(0));
  }
  // That ends runc but not its container, which Refresh then removes.
  if (waits.Reached(*kill_at_)) killpg(*pid, SIGKILL);
}

void Run::AwaitEnd(Waits& waits) const {
  if (running_) waits.UntilReadable(pipe_->get());
}
