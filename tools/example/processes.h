// Runs pods as local processes that outlive us, and finds them again.
//
// A pod has a folder named by its UID. A small shell holds a lock on a file there for as long as the command runs, and
// records its own pid before the command and the exit code after it. So the folder always says what has happened,
// whenever we were killed, and a pid that has been reused is never mistaken for ours.
#pragma once

#include <berth/objects.h>

#include <chrono>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

class Processes {
 public:
  explicit Processes(const std::filesystem::path& directory);

  // Runs the first container's command, unless this UID has been started before.
  void StartOnce(const berth::Pod& pod);
  // Sends SIGTERM, and SIGKILL when called again after a grace period. True once nothing of the pod runs.
  bool Stop(const std::string& uid);

  bool Started(const std::string& uid) const;
  bool HasLasted(const std::string& uid, std::chrono::seconds time) const;
  // Unset until it has ended. -1 if it vanished without a code, as in a power cut.
  std::optional<int> ExitCode(const std::string& uid) const;

  std::vector<std::string> Uids() const;
  // Removes the folder of a pod that has stopped.
  void Forget(const std::string& uid);

 private:
  std::filesystem::path FolderOf(const std::string& uid) const;
  bool Running(const std::string& uid) const;

  std::filesystem::path directory_;
  std::map<std::string, std::chrono::steady_clock::time_point> kill_at_;
};
