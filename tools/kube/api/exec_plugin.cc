#include "tools/kube/api/exec_plugin.h"

#include <absl/cleanup/cleanup.h>
#include <absl/time/clock.h>
#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <map>
#include <system_error>

#include "schema/base/scalars.h"
#include "schema/base/status_macros.h"
#include "schema/base/text.h"
#include "tools/kube/api/connection.h"

namespace berth::kube {
namespace {

using schema::Json;

constexpr std::chrono::minutes kLongestPluginRun(2);
constexpr size_t kLongestPluginOutput = 1 << 20;

// A later entry wins over an earlier one of the same name.
std::vector<std::string> EnvironmentOf(const ExecPlugin::Command& command) {
  Json info = Json::Object({{"kind", "ExecCredential"}, {"apiVersion", command.api_version}});
  info["spec"]["interactive"] = command.interactive;
  if (!command.cluster.is_null()) info["spec"]["cluster"] = command.cluster;

  std::map<std::string, std::string> by_name;
  const auto add = [&](const std::string& entry) { by_name[entry.substr(0, entry.find('='))] = entry; };
  for (char** entry = environ; *entry != nullptr; ++entry) add(*entry);
  for (const std::string& entry : command.environment) add(entry);
  add("KUBERNETES_EXEC_INFO=" + info.ToJson());
  std::vector<std::string> entries;
  entries.reserve(by_name.size());
  for (auto& [name, entry] : by_name) entries.push_back(std::move(entry));
  return entries;
}

std::vector<char*> PointersTo(const std::vector<std::string>& texts) {
  std::vector<char*> pointers(texts.size() + 1);
  for (size_t i = 0; i < texts.size(); ++i) pointers[i] = const_cast<char*>(texts[i].c_str());
  return pointers;
}

absl::StatusOr<pid_t> Spawn(const ExecPlugin::Command& command, int output) {
  const std::vector<std::string> environment = EnvironmentOf(command);
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_adddup2(&files, output, STDOUT_FILENO);
  if (!command.interactive) posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  // An agent that it leaves behind must not keep our connections open.
  posix_spawn_file_actions_addclosefrom_np(&files, STDERR_FILENO + 1);
  // berth's threads block or ignore several signals, and the program would inherit that.
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t signals;
  sigemptyset(&signals);
  posix_spawnattr_setsigmask(&attributes, &signals);
  sigfillset(&signals);
  posix_spawnattr_setsigdefault(&attributes, &signals);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);

  pid_t child = 0;
  const int error = posix_spawnp(&child, command.arguments.front().c_str(), &files, &attributes,
                                 PointersTo(command.arguments).data(), PointersTo(environment).data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&files);
  if (error == 0) return child;
  const bool hints = error == ENOENT && !command.install_hint.empty();
  return absl::UnavailableError(Cat(std::generic_category().message(error), hints ? ". " + command.install_hint : ""));
}

// What it prints, once it has exited with 0. Its standard error is berth's.
absl::StatusOr<std::string> OutputOf(const ExecPlugin::Command& command, const std::stop_token& stop) {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return absl::UnavailableError(std::generic_category().message(errno));
  const absl::Cleanup close_pipe = [&] { close(ends[0]); };
  const absl::StatusOr<pid_t> child = Spawn(command, ends[1]);
  close(ends[1]);
  BERTH_RETURN_IF_ERROR(child.status());

  const Instant deadline = command.interactive ? Instant::max() : Clock::now() + kLongestPluginRun;
  std::string output;
  pollfd readable = {.fd = ends[0], .events = POLLIN};
  int result = 0;
  bool exited = false;
  while (!stop.stop_requested() && Clock::now() < deadline && output.size() <= kLongestPluginOutput) {
    exited = exited || waitpid(*child, &result, WNOHANG) != 0;
    if (poll(&readable, 1, exited ? 0 : 10) > 0) {
      std::array<char, 4096> block{};
      const ssize_t size = read(ends[0], block.data(), block.size());
      if (size > 0) output.append(block.data(), size);
      // poll passes over a negative descriptor.
      if (size <= 0) readable.fd = -1;
    } else if (exited) {
      if (WIFSIGNALED(result)) return absl::UnavailableError(Cat("it was ended by signal ", WTERMSIG(result)));
      if (WEXITSTATUS(result) != 0) return absl::UnavailableError(Cat("it exited with ", WEXITSTATUS(result)));
      return output;
    }
  }
  if (!exited) {
    kill(*child, SIGKILL);
    waitpid(*child, nullptr, 0);
  }
  if (stop.stop_requested()) return absl::CancelledError("called off");
  return absl::UnavailableError(output.size() > kLongestPluginOutput ? "it printed more than 1 MiB"
                                                                     : "it did not finish within 2 minutes");
}

// No error quotes the output, which may hold a secret.
absl::StatusOr<Credential> RunPlugin(const ExecPlugin::Command& command, const std::stop_token& stop) {
  BERTH_ASSIGN_OR_RETURN(const std::string output, OutputOf(command, stop));
  const Json answer = Json::Parse(output).value_or(Json());
  if (answer.At("kind").text() != "ExecCredential" || answer.At("apiVersion").text() != command.api_version) {
    return absl::UnavailableError(Cat("it did not print an ExecCredential of ", command.api_version));
  }
  const Json& status = answer.At("status");
  Credential credential{.certificate = status.At("clientCertificateData").text(),
                        .key = status.At("clientKeyData").text()};
  if (const std::string& token = status.At("token").text(); !token.empty()) {
    BERTH_ASSIGN_OR_RETURN(credential.token, CleanToken(token, "its token"));
  }
  if (credential.certificate.empty() != credential.key.empty() ||
      (credential.token.empty() && credential.key.empty())) {
    return absl::UnavailableError("it must give a token, or both clientCertificateData and clientKeyData");
  }
  if (const std::string& expiry = status.At("expirationTimestamp").text(); !expiry.empty()) {
    BERTH_ASSIGN_OR_RETURN(credential.expires, schema::ParseTimestamp(expiry));
  }
  return credential;
}

}  // namespace

absl::StatusOr<std::shared_ptr<const Credential>> ExecPlugin::Get(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  if (!finished_.wait(lock, stop, [this] { return !running_; })) return absl::CancelledError("called off");
  if (credential_ != nullptr && absl::ToUnixSeconds(absl::Now()) < credential_->expires.value_or(INT64_MAX)) {
    return credential_;
  }
  if (Clock::now() < failure_until_) return failure_;

  running_ = true;
  lock.unlock();
  absl::StatusOr<Credential> fresh = RunPlugin(command_, stop);
  lock.lock();
  running_ = false;
  finished_.notify_all();
  if (fresh.ok()) return credential_ = std::make_shared<const Credential>(*std::move(fresh));
  if (absl::IsCancelled(fresh.status())) return fresh.status();
  failure_until_ = Clock::now() + std::chrono::seconds(1);
  return failure_ = absl::UnavailableError(
             Cat("no credential from ", command_.arguments.front(), ": ", fresh.status().message()));
}

void ExecPlugin::Discard(const std::shared_ptr<const Credential>& refused) {
  const std::lock_guard lock(mutex_);
  if (credential_ == refused) credential_ = nullptr;
}

}  // namespace berth::kube
