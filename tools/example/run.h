// One run of one container. It outlives the host, which finds it again by its folder.
//
// A small shell records its own pid there before the command, and the exit code after it. It also holds a named pipe
// open, so the pipe says whether it lives and wakes us when it ends, even if we are not its parent. The folder
// therefore always says what has happened, whenever we were killed, and a pid that has been reused is never mistaken
// for ours.
#pragma once

#include <filesystem>
#include <optional>

#include "process.h"
#include "waits.h"

class Run {
 public:
  // It is gone and has left no exit code, as after a power cut.
  static constexpr int kVanished = -1;
  static std::optional<int> ExitCodeIn(const std::filesystem::path& folder);

  explicit Run(std::filesystem::path folder);

  // Looks again. The three below say what this saw.
  void Refresh();
  bool running() const { return running_; }
  bool started() const { return running_ || exit_code_; }
  std::optional<int> exit_code() const { return exit_code_; }

  const std::filesystem::path& folder() const { return folder_; }
  Clock::time_point start_time() const { return start_time_; }

  // Only if it has not started.
  void Start(Command command, std::chrono::seconds grace_period);
  // Sends SIGTERM, and SIGKILL when called again after the grace period.
  void Stop(Waits& waits);
  void AwaitEnd(Waits& waits) const;

 private:
  std::filesystem::path folder_;
  // Open while it runs.
  std::optional<Descriptor> pipe_;
  std::optional<pid_t> child_;
  bool running_ = false;
  std::optional<int> exit_code_;
  Clock::time_point start_time_ = Clock::now();
  std::optional<Clock::time_point> kill_at_;
};
