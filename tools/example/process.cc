#include "process.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <system_error>

namespace {

std::vector<char*> PointersTo(std::vector<std::string>& words) {
  std::vector<char*> pointers;
  pointers.reserve(words.size() + 1);
  for (std::string& word : words) pointers.push_back(word.data());
  pointers.push_back(nullptr);
  return pointers;
}

std::vector<std::string> EnvironmentOf(const Command& command) {
  std::vector<std::string> pairs;
  for (char** ours = environ; *ours != nullptr; ++ours) {
    const std::string pair = *ours;
    if (!command.env.contains(pair.substr(0, pair.find('=')))) pairs.push_back(pair);
  }
  for (const auto& [name, value] : command.env) pairs.emplace_back(name).append("=").append(value);
  return pairs;
}

}  // namespace

absl::StatusOr<pid_t> Spawn(const Command& command, int inherited) {
  std::vector<std::string> argv = command.argv;
  std::vector<std::string> env = EnvironmentOf(command);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID);
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  if (inherited >= 0) posix_spawn_file_actions_adddup2(&files, inherited, inherited);
  for (const int standard : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    posix_spawn_file_actions_addopen(&files, standard, "/dev/null", O_RDWR, 0);
  }
  if (!command.directory.empty()) posix_spawn_file_actions_addchdir_np(&files, command.directory.c_str());
  pid_t child = 0;
  const int error =
      posix_spawnp(&child, argv.at(0).c_str(), &files, &attributes, PointersTo(argv).data(), PointersTo(env).data());
  posix_spawn_file_actions_destroy(&files);
  posix_spawnattr_destroy(&attributes);
  if (error != 0) return absl::InternalError(std::generic_category().message(error));
  return child;
}

bool Reap(pid_t child) {
  int status = 0;
  return waitpid(child, &status, 0) == child && status == 0;
}

bool Succeeds(const Command& command) {
  const absl::StatusOr<pid_t> child = Spawn(command);
  return child.ok() && Reap(*child);
}
