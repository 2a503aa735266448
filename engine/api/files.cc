#include "engine/api/files.h"

#include <absl/cleanup/cleanup.h>
#include <absl/strings/ascii.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>

#include "engine/api/batch_contents.h"
#include "schema/base/status_macros.h"
#include "schema/base/text.h"

namespace berth {
namespace {

namespace fs = std::filesystem;

constexpr size_t kMaxFileBytes = size_t{1} << 30;

absl::Status CannotRead(const std::string& name, int error) {
  return absl::InvalidArgumentError(Cat("cannot read ", name, ": ", std::generic_category().message(error)));
}

bool IsManifestFile(const fs::path& path) {
  const std::string extension = absl::AsciiStrToLower(path.extension().string());
  return extension == ".yaml" || extension == ".yml" || extension == ".json";
}

// In order of name, so that pods arrive in the same order on every file system. Hidden files, such as an editor's, are
// left out.
absl::StatusOr<std::vector<std::string>> ManifestFilesAt(const std::string& path, bool recursive) {
  std::error_code reported_when_read;
  if (!fs::is_directory(path, reported_when_read)) return std::vector{path};
  std::vector<std::string> files;
  std::error_code error;
  for (fs::recursive_directory_iterator entry(path, fs::directory_options::follow_directory_symlink, error), end;
       !error && entry != end; entry.increment(error)) {
    const bool hidden = entry->path().filename().string().starts_with('.');
    if (hidden || !recursive) entry.disable_recursion_pending();
    if (!hidden && IsManifestFile(entry->path()) && !entry->is_directory(reported_when_read))
      files.push_back(entry->path().string());
  }
  if (error) return CannotRead(path, error.value());
  if (files.empty()) {
    return absl::InvalidArgumentError(
        Cat(path, " holds no .yaml, .yml or .json file", recursive ? "" : "; -R reads its directories too"));
  }
  std::ranges::sort(files);
  return files;
}

absl::Status ApplyFiles(Batch& batch, const std::string& path, ApplyOptions options, bool recursive) {
  BERTH_ASSIGN_OR_RETURN(const std::vector<std::string> files, ManifestFilesAt(path, recursive));
  for (const std::string& file : files) {
    BERTH_ASSIGN_OR_RETURN(const std::string text, ReadFile(file));
    options.source = file;
    BERTH_RETURN_IF_ERROR(batch.Apply(text, options));
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::string> ReadAll(int file, const std::string& name) {
  const auto too_large = [&] { return absl::InvalidArgumentError(Cat(name, " is over the limit of 1 GiB; split it")); };
  struct stat about = {};
  if (fstat(file, &about) != 0) return CannotRead(name, errno);
  if (static_cast<size_t>(about.st_size) > kMaxFileBytes) return too_large();
  std::string text;
  text.reserve(about.st_size);
  std::vector<char> chunk(size_t{1} << 16);
  while (const ssize_t size = read(file, chunk.data(), chunk.size())) {
    if (size < 0 && errno == EINTR) continue;
    if (size < 0) return CannotRead(name, errno);
    if (text.size() + size > kMaxFileBytes) return too_large();
    text.append(chunk.data(), size);
  }
  return text;
}

absl::StatusOr<std::string> ReadFile(const std::string& path) {
  const int file = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (file < 0) return CannotRead(path, errno);
  const absl::Cleanup close_file = [file] { close(file); };
  return ReadAll(file, path);
}

absl::Status Batch::ApplyPath(const std::string& path, const ApplyOptions& options, bool recursive) {
  BatchContents& contents = BatchContents::Of(*this);
  // Half of a folder must never be committed, not even if memory runs out between two files.
  const absl::Status earlier = contents.first_error;
  contents.first_error.Update(absl::Status(absl::StatusCode::kInternal, ""));
  absl::Status status = ApplyFiles(*this, path, options, recursive);
  contents.first_error = earlier.ok() ? status : earlier;
  return status;
}

}  // namespace berth
