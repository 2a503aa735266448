#include "processes.h"

#include <absl/cleanup/cleanup.h>
#include <absl/strings/escaping.h>
#include <fcntl.h>
#include <spawn.h>
#include <sys/file.h>
#include <unistd.h>

#include <csignal>
#include <fstream>
#include <iostream>
#include <system_error>

namespace {

namespace fs = std::filesystem;

constexpr std::chrono::seconds kGracePeriod{5};
// The shell outlasts SIGTERM so that it can record the exit, and then takes any stragglers with it.
constexpr char kShell[] =
    R"(trap : TERM; cd "$0" && echo $$ >pid && { env -- "$@" >log 2>&1; echo $? >exit; }; kill -9 0)";

std::optional<int> ReadNumber(const fs::path& file) {
  int number = 0;
  return std::ifstream(file) >> number ? std::optional(number) : std::nullopt;
}

int OpenLock(const fs::path& folder) {
  const int lock = open((folder / "lock").c_str(), O_RDONLY | O_CREAT | O_CLOEXEC, 0600);
  if (lock < 0) throw std::system_error(errno, std::generic_category(), (folder / "lock").string());
  return lock;
}

std::vector<std::string> CommandLine(const fs::path& folder, const berth::Container& container) {
  std::vector<std::string> words = {"/bin/sh", "-c", kShell, folder.string()};
  for (const berth::EnvVar& variable : container.env) words.push_back(variable.name + "=" + variable.value);
  // There are no images here, so one stands for the program of that name.
  if (container.command.empty()) words.push_back(container.image);
  words.insert(words.end(), container.command.begin(), container.command.end());
  words.insert(words.end(), container.args.begin(), container.args.end());
  return words;
}

// In a session of its own, which inherits `lock`. Returns an errno.
int Spawn(std::vector<std::string> words, int lock) {
  std::vector<char*> argv;
  argv.reserve(words.size() + 1);
  for (std::string& word : words) argv.push_back(word.data());
  argv.push_back(nullptr);

  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID);
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_adddup2(&files, lock, lock);
  for (const int standard : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    posix_spawn_file_actions_addopen(&files, standard, "/dev/null", O_RDWR, 0);
  }
  const int error = posix_spawn(nullptr, argv[0], &files, &attributes, argv.data(), environ);
  posix_spawn_file_actions_destroy(&files);
  posix_spawnattr_destroy(&attributes);
  return error;
}

}  // namespace

Processes::Processes(const fs::path& directory) : directory_(fs::absolute(directory)) {
  fs::create_directories(directory_);
}

// A manifest may give its own UID, and that can be any text.
fs::path Processes::FolderOf(const std::string& uid) const { return directory_ / absl::WebSafeBase64Escape(uid); }

std::vector<std::string> Processes::Uids() const {
  std::vector<std::string> uids;
  for (const fs::directory_entry& folder : fs::directory_iterator(directory_)) {
    if (std::string uid; absl::WebSafeBase64Unescape(folder.path().filename().string(), &uid)) uids.push_back(uid);
  }
  return uids;
}

bool Processes::Running(const std::string& uid) const {
  if (!fs::exists(FolderOf(uid))) return false;
  const int lock = OpenLock(FolderOf(uid));
  const bool held = flock(lock, LOCK_EX | LOCK_NB) != 0;
  close(lock);
  return held;
}

bool Processes::Started(const std::string& uid) const { return Running(uid) || fs::exists(FolderOf(uid) / "pid"); }

bool Processes::HasLasted(const std::string& uid, std::chrono::seconds time) const {
  std::error_code not_yet_written;
  const fs::file_time_type start = fs::last_write_time(FolderOf(uid) / "pid", not_yet_written);
  // A clock that has been set back must not make every pod unready.
  return !not_yet_written && std::chrono::abs(fs::file_time_type::clock::now() - start) >= time;
}

void Processes::StartOnce(const berth::Pod& pod) {
  const fs::path folder = FolderOf(pod.metadata.uid);
  fs::create_directories(folder);
  const int lock = OpenLock(folder);
  const absl::Cleanup close_lock = [lock] { close(lock); };
  if (flock(lock, LOCK_EX | LOCK_NB) != 0 || fs::exists(folder / "pid")) return;

  if (const int error = Spawn(CommandLine(folder, pod.spec.containers.at(0)), lock); error != 0) {
    // The pod has failed, as it does for a command that cannot be found.
    std::ofstream(folder / "log") << std::generic_category().message(error) << '\n';
    std::ofstream(folder / "exit") << 126;
    std::ofstream(folder / "pid") << "";
    return;
  }
  std::cout << "started " << pod.metadata.name << " in " << folder.string() << '\n';
}

bool Processes::Stop(const std::string& uid) {
  if (!Running(uid)) return true;
  // A shell that has only just started has yet to write it.
  const std::optional<int> pid = ReadNumber(FolderOf(uid) / "pid");
  if (!pid) return false;
  const auto now = std::chrono::steady_clock::now();
  const auto [deadline, first] = kill_at_.try_emplace(uid, now + kGracePeriod);
  if (first || now >= deadline->second) killpg(*pid, first ? SIGTERM : SIGKILL);
  return false;
}

std::optional<int> Processes::ExitCode(const std::string& uid) const {
  if (Running(uid) || !fs::exists(FolderOf(uid) / "pid")) return std::nullopt;
  return ReadNumber(FolderOf(uid) / "exit").value_or(-1);
}

void Processes::Forget(const std::string& uid) {
  kill_at_.erase(uid);
  fs::remove_all(FolderOf(uid));
}
