#include "tools/cli/input.h"

#include <absl/cleanup/cleanup.h>
#include <absl/strings/ascii.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <filesystem>
#include <span>

#include "schema/base/status_macros.h"
#include "schema/base/text.h"
#include "schema/kinds.h"
#include "tools/cli/commands.h"
#include "tools/output/terminal.h"

namespace berth::cli {
namespace {

namespace fs = std::filesystem;

constexpr size_t kMaxInputBytes = size_t{1} << 30;
constexpr size_t kMaxWarningsShown = 20;
constexpr std::string_view kUsageMark = "berth/usage";

std::string SourceName(const std::string& path) { return path == "-" ? "standard input" : path; }

absl::Status InputTooLarge(const std::string& path) {
  return absl::InvalidArgumentError(Cat(SourceName(path), " is over the limit of 1 GiB; split it"));
}

bool IsManifestFile(const fs::path& path) {
  const std::string extension = absl::AsciiStrToLower(path.extension().string());
  return extension == ".yaml" || extension == ".yml" || extension == ".json";
}

// In order of name, so that pods arrive in the same order on every file system. Hidden files, such as an editor's, are
// left out.
absl::StatusOr<std::vector<std::string>> ManifestFilesIn(const std::string& directory, bool recursive) {
  std::vector<std::string> files;
  std::error_code error;
  for (fs::recursive_directory_iterator entry(directory, error), end; !error && entry != end; entry.increment(error)) {
    const bool hidden = entry->path().filename().string().starts_with('.');
    if (hidden || !recursive) entry.disable_recursion_pending();
    std::error_code reported_when_read;
    if (!hidden && IsManifestFile(entry->path()) && !entry->is_directory(reported_when_read)) {
      files.push_back(entry->path().string());
    }
  }
  if (error) return absl::ErrnoToStatus(error.value(), Cat("cannot read ", directory));
  if (files.empty()) {
    return absl::InvalidArgumentError(
        Cat(directory, " holds no .yaml, .yml or .json file", recursive ? "" : "; -R reads its directories too"));
  }
  std::ranges::sort(files);
  return files;
}

absl::StatusOr<std::vector<std::string>> ManifestFiles(const Arguments& arguments) {
  std::vector<std::string> files;
  for (const std::string& path : arguments.files) {
    std::error_code reported_when_read;
    if (path == "-" || !fs::is_directory(path, reported_when_read)) {
      files.push_back(path);
      continue;
    }
    BERTH_ASSIGN_OR_RETURN(const std::vector<std::string> found, ManifestFilesIn(path, arguments.recursive));
    files.insert(files.end(), found.begin(), found.end());
  }
  return files;
}

ObjectRef RefTo(std::string kind, const std::string& name, const Arguments& arguments) {
  const size_t slash = name.find('/');
  if (slash == std::string::npos) return {std::move(kind), arguments.namespace_name, name};
  return {std::move(kind), name.substr(0, slash), name.substr(slash + 1)};
}

// The names, less any mention of their kind.
std::vector<std::string> NamesOfKind(std::span<const std::string> words, std::string_view kind) {
  if (words.size() > 1 && NamesKind(words.front(), kind)) words = words.subspan(1);
  std::vector<std::string> names;
  for (const std::string& word : words) {
    const size_t slash = word.find('/');
    names.push_back(slash != std::string::npos && NamesKind(word.substr(0, slash), kind) ? word.substr(slash + 1)
                                                                                         : word);
  }
  return names;
}

}  // namespace

absl::Status UsageError(std::string_view message) {
  absl::Status status = absl::InvalidArgumentError(ToAbsl(message));
  status.SetPayload(ToAbsl(kUsageMark), {});
  return status;
}

bool IsUsageError(const absl::Status& status) { return status.GetPayload(ToAbsl(kUsageMark)).has_value(); }

absl::StatusOr<std::string> ReadInput(const std::string& path) {
  const auto failure = [&] { return absl::ErrnoToStatus(errno, Cat("cannot read ", SourceName(path))); };
  const int file = path == "-" ? dup(STDIN_FILENO) : open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (file < 0) return failure();
  const absl::Cleanup close_file = [file] { close(file); };

  struct stat about = {};
  if (fstat(file, &about) != 0) return failure();
  if (static_cast<size_t>(about.st_size) > kMaxInputBytes) return InputTooLarge(path);
  std::string text;
  text.reserve(about.st_size);
  std::array<char, 1 << 16> chunk;
  while (const ssize_t size = read(file, chunk.data(), chunk.size())) {
    if (size < 0) return failure();
    if (text.size() + size > kMaxInputBytes) return InputTooLarge(path);
    text.append(chunk.data(), size);
  }
  return text;
}

absl::StatusOr<Batch> ReadBatch(const Arguments& arguments) {
  BERTH_ASSIGN_OR_RETURN(const std::vector<std::string> files, ManifestFiles(arguments));
  Batch batch;
  ProgressLine progress;
  for (const std::string& file : files) {
    progress.Show("Reading " + file);
    BERTH_ASSIGN_OR_RETURN(const std::string text, ReadInput(file));
    if (text.empty() && files.size() > 1) Note(Cat("warning: ", SourceName(file), " is empty"));
    BERTH_RETURN_IF_ERROR(batch.Apply(text, {.source = SourceName(file),
                                             .default_namespace = arguments.namespace_name,
                                             .keep_secrets = arguments.keep_secrets,
                                             .validation = arguments.validation}));
  }
  progress.Clear();
  // Empty input usually means that the command which was to produce it has failed.
  if (!files.empty() && batch.empty() && batch.warnings().empty()) {
    return absl::InvalidArgumentError(Cat("no objects in ", SourceName(arguments.files.front())));
  }
  return batch;
}

void PrintWarnings(const std::vector<std::string>& warnings, const Arguments& arguments) {
  const size_t shown = arguments.wide() ? warnings.size() : std::min(warnings.size(), kMaxWarningsShown);
  for (size_t i = 0; i < shown; ++i) Note("warning: " + warnings[i]);
  if (shown < warnings.size()) Note(Cat("warning: and ", warnings.size() - shown, " more"));
}

absl::StatusOr<CommitResult> CommitAndWarn(Scheduler& scheduler, Batch batch, const Arguments& arguments) {
  BERTH_ASSIGN_OR_RETURN(CommitResult result, scheduler.Commit(std::move(batch)));
  PrintWarnings(result.warnings, arguments);
  return result;
}

bool NamesKind(std::string_view word, std::string_view canonical_kind) {
  return std::ranges::count(schema::ResolveKind(word, {}), canonical_kind) > 0;
}

absl::StatusOr<std::vector<ObjectRef>> NamedObjects(const Arguments& arguments) {
  const std::vector<std::string>& words = arguments.words;
  std::vector<ObjectRef> objects;
  if (!words.empty() && words.front().find('/') == std::string::npos) {
    for (size_t i = 1; i < words.size(); ++i) objects.push_back(RefTo(words.front(), words[i], arguments));
    return objects;
  }
  for (const std::string& word : words) {
    const size_t slash = word.find('/');
    if (slash == std::string::npos) return UsageError(Cat("\"", word, "\" needs its kind too, as in pod/", word));
    objects.push_back(RefTo(word.substr(0, slash), word.substr(slash + 1), arguments));
  }
  return objects;
}

std::vector<ObjectRef> NamedPods(const Arguments& arguments) {
  std::vector<ObjectRef> pods;
  for (const std::string& name : NamesOfKind(arguments.words, "Pod")) pods.push_back(RefTo("Pod", name, arguments));
  return pods;
}

std::vector<std::string> NamedNodes(const Arguments& arguments) { return NamesOfKind(arguments.words, "Node"); }

Query SelectionOf(const Arguments& arguments, std::string kind) {
  return {std::move(kind), arguments.all_namespaces ? "" : arguments.namespace_name, arguments.selector};
}

absl::Status ForEachOfKnownKind(const Scheduler& scheduler, const Query& query,
                                const std::function<absl::Status(Object)>& visit) {
  bool known = query.kind.empty() || !schema::ResolveKind(query.kind, {}).empty();
  BERTH_RETURN_IF_ERROR(scheduler.ForEach(query, [&](Object object) {
    known = true;
    return visit(std::move(object));
  }));
  if (known) return absl::OkStatus();
  // One object of the kind, in any namespace, is enough.
  absl::Status search = scheduler.ForEach({.kind = query.kind}, [](const Object&) { return absl::CancelledError(); });
  if (absl::IsCancelled(search)) return absl::OkStatus();
  BERTH_RETURN_IF_ERROR(search);
  return absl::NotFoundError(Cat("\"", query.kind, "\" is not a kind that berth knows or has stored"));
}

}  // namespace berth::cli
