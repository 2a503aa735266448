#include "runtime.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>

#include <fstream>

#include "check.h"

namespace {

namespace fs = std::filesystem;
using Mount = berth::RunnablePod::Mount;

// What a container without an image of its own sees of the machine.
constexpr const char* kSystemPaths[] = {"/usr",
                                        "/bin",
                                        "/sbin",
                                        "/lib",
                                        "/lib64",
                                        "/etc/alternatives",
                                        "/etc/ld.so.cache",
                                        "/etc/hosts",
                                        "/etc/resolv.conf",
                                        "/etc/ssl/certs"};

// The OCI runtime specification's config.json.
constexpr char kConfig[] = R"({"ociVersion": "1.0.2", "hostname": %s, "root": {"path": %s, "readonly": %s},
"process": {"args": %s, "env": %s, "cwd": %s, "user": {"uid": 0, "gid": 0}, "noNewPrivileges": true,
  "capabilities": {"bounding": %s, "effective": %s, "permitted": %s}},
"mounts": [{"destination": "/proc", "type": "proc"}, {"destination": "/dev", "type": "tmpfs"},
  {"destination": "/tmp", "type": "tmpfs"}%s],
"linux": {"namespaces": [{"type": "pid"}, {"type": "mount"}, {"type": "ipc"}, {"type": "uts"}],
  "readonlyPaths": ["/proc/sys", "/proc/sysrq-trigger", "/proc/irq", "/proc/bus"], "maskedPaths": ["/proc/kcore"]}}
)";
constexpr char kCapabilities[] =
    R"(["CAP_CHOWN", "CAP_DAC_OVERRIDE", "CAP_FOWNER", "CAP_KILL", "CAP_NET_BIND_SERVICE", "CAP_SETGID", "CAP_SETUID"])";

std::string Quote(const std::string& text) {
  std::string json = "\"";
  for (const unsigned char byte : text) {
    json += byte < ' ' || byte == '"' || byte == '\\' ? absl::StrFormat("\\u%04x", byte) : std::string(1, byte);
  }
  return json + '"';
}

std::string QuoteAll(const std::vector<std::string>& texts) {
  return "[" + absl::StrJoin(texts, ", ", [](std::string* out, const std::string& text) { *out += Quote(text); }) + "]";
}

std::string BindMount(const std::string& source, const std::string& destination, bool read_only) {
  return absl::StrFormat(R"(, {"source": %s, "destination": %s, "type": "bind", "options": ["rbind", "%s"]})",
                         Quote(source), Quote(fs::path("/") / destination), read_only ? "ro" : "rw");
}

// The container's name is also its cgroup's, and so must be unique on the machine.
Command Runc(const fs::path& run, std::vector<std::string> words) {
  words.insert(words.begin(), {"runc", "--root", run / "runc"});
  words.push_back(absl::StrCat("berth-", absl::Hex(std::hash<std::string>()(run))));
  return {words};
}

// The path on this machine that is to be mounted. Files are written to `files`.
absl::StatusOr<fs::path> SourceOf(const Mount& mount, const fs::path& pod_folder, const fs::path& files) {
  if (!mount.source.empty()) {
    if (absl::StrContains(mount.source_json, "DirectoryOrCreate")) fs::create_directories(mount.source);
    return fs::path(mount.source);
  }
  if (mount.type == "emptyDir") {
    fs::path shared = pod_folder / "volumes" / FileNameOf(mount.volume) / mount.sub_path;
    if (!exists(shared)) create_directories(shared);
    return shared;
  }
  if (!mount.source_json.empty()) return absl::FailedPreconditionError("this host mounts no " + mount.type + " volume");
  remove_all(files);
  if (mount.files.empty()) create_directories(files);
  for (const berth::RunnablePod::File& file : mount.files) {
    const fs::path path = file.path.empty() ? files : files / file.path;
    create_directories(path.parent_path());
    if (!(std::ofstream(path, std::ios::binary) << file.content << std::flush))
      return absl::InternalError("cannot write " + path.string());
    permissions(path, static_cast<fs::perms>(file.mode));
  }
  return files;
}

}  // namespace

std::string FileNameOf(std::string_view text) {
  std::string name;
  for (const unsigned char byte : text) {
    name += absl::ascii_isalnum(byte) || byte == '-' ? std::string(1, byte) : absl::StrFormat("%%%02X", byte);
  }
  // A name has at most 255 bytes.
  return name.size() <= 200 ? name : absl::StrCat(name.substr(0, 200), "+", absl::Hex(std::hash<std::string>()(name)));
}

Runtime::Runtime(const fs::path& state, bool plain) : images_(state / "images"), uses_runc_(!plain) {
  if (plain) return;
  // runc may be missing, or lack the right to make namespaces. Only a try will tell.
  const fs::path trial = state / "trial";
  Remove(trial);
  uses_runc_ = Succeeds(Check(Prepare({}, {.argv = {"true"}}, trial, trial)));
  remove_all(trial);
}

absl::StatusOr<Command> Runtime::Prepare(const berth::RunnablePod& pod, const berth::RunnablePod::Container& container,
                                         const fs::path& pod_folder, const fs::path& run) const try {
  const fs::path image = images_ / fs::path(container.image).relative_path();
  const bool has_image = uses_runc_ && !container.image.empty() && is_directory(image);
  const fs::path root = run / "root";
  remove_all(root);
  remove(run / "config.json");
  create_directories(root);

  Command command = {container.argv, container.env, container.working_directory};
  if (container.uses_entrypoint) command.argv.insert(command.argv.begin(), container.image);
  command.env.try_emplace("HOSTNAME", pod.hostname);
  std::string mounts;
  for (const char* path : kSystemPaths) {
    if (!has_image && fs::exists(path)) mounts += BindMount(path, path, true);
  }
  // A mount must come after any that it lies in.
  std::map<std::string, const Mount*> by_path;
  for (const Mount& mount : container.mounts) by_path[mount.path] = &mount;
  for (const auto& [path, mount] : by_path) {
    const absl::StatusOr<fs::path> source = SourceOf(*mount, pod_folder, run / "files" / FileNameOf(path));
    if (!source.ok()) return source.status();
    mounts += BindMount(*source, path, mount->read_only);
    // A plain process cannot have mounts. It finds its volumes by name, in the folder that it starts in by default.
    const fs::path link = root / FileNameOf(mount->volume);
    if (!uses_runc_ && !is_symlink(link)) create_symlink(*source, link);
  }

  if (!uses_runc_) {
    if (command.directory.empty()) command.directory = root;
    return command;
  }
  command.env.try_emplace("PATH", "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin");
  std::vector<std::string> env;
  env.reserve(command.env.size());
  for (const auto& [name, value] : command.env) env.push_back(absl::StrCat(name, "=", value));
  std::ofstream(run / "config.json") << absl::StrFormat(kConfig, Quote(pod.hostname), Quote(has_image ? image : root),
                                                        has_image ? "true" : "false", QuoteAll(command.argv),
                                                        QuoteAll(env), Quote(fs::path("/") / command.directory),
                                                        kCapabilities, kCapabilities, kCapabilities, mounts);
  return Runc(run, {"run", "--bundle", run});
} catch (const fs::filesystem_error& error) {
  // A manifest can cause this, as with a name that is too long, and must not bring the host down.
  return absl::FailedPreconditionError(error.what());
}

Command Runtime::Exec(const fs::path& run, const std::vector<std::string>& argv) {
  Command command;
  if (exists(run / "config.json")) {
    command = Runc(run, {"exec"});
  } else {
    // A plain process's variables and folder are read back from the shell that started it.
    command.argv = {
        "/bin/bash", "--norc", "-c",
        R"(p=/proc/$(<"$0/pid"); cd "$p/cwd" && mapfile -d '' e <"$p/environ" && exec env -i -- "${e[@]}" "$@")", run};
  }
  command.argv.insert(command.argv.end(), argv.begin(), argv.end());
  return command;
}

void Runtime::Remove(const fs::path& run) {
  if (exists(run / "runc") && !fs::is_empty(run / "runc")) Succeeds(Runc(run, {"delete", "--force"}));
}
