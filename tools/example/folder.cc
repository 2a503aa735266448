#include "folder.h"

#include <algorithm>
#include <fstream>
#include <iomanip>
#include <iostream>
#include <iterator>

#include "check.h"

namespace {

namespace fs = std::filesystem;

// By path. Editors keep their scratch files hidden, or under other endings.
std::map<std::string, std::string> ReadFiles(const fs::path& folder) {
  std::map<std::string, std::string> files;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    const fs::path& path = entry.path();
    const bool manifest = path.extension() == ".yaml" || path.extension() == ".yml" || path.extension() == ".json";
    if (!manifest || path.filename().string().starts_with('.') || !entry.is_regular_file()) continue;
    std::ifstream file(path, std::ios::binary);
    // Passing over a file that cannot be read would stop its pods.
    if (!file && fs::exists(path)) throw std::runtime_error("cannot read " + path.string());
    files[path.string()].assign(std::istreambuf_iterator<char>(file), {});
  }
  return files;
}

bool Contains(const std::vector<berth::ObjectRef>& objects, const berth::ObjectRef& object) {
  return std::ranges::find(objects, object) != objects.end();
}

// True once it is gone. Delete would say that a pod has stopped already, so a pod that runs is evicted instead.
bool Remove(berth::Scheduler& scheduler, const berth::ObjectRef& object) {
  const absl::Status status = object.kind == "Pod" ? scheduler.Evict(object) : scheduler.Delete(object);
  if (absl::IsNotFound(status)) return true;
  // Try again later if a disruption budget protects the pod (Aborted), or the Namespace is not yet empty.
  if (!absl::IsAborted(status) && !absl::IsInvalidArgument(status)) Check(status);
  return false;
}

}  // namespace

Folder::Folder(fs::path folder, fs::path inventory) : folder_(std::move(folder)), inventory_(std::move(inventory)) {
  std::ifstream file(inventory_);
  berth::ObjectRef object;
  while (file >> std::quoted(object.kind) >> std::quoted(object.namespace_name) >> std::quoted(object.name)) {
    owned_.push_back(object);
  }
}

void Folder::Sync(berth::Scheduler& scheduler) {
  if (Files files = ReadFiles(folder_); files != last_read_) {
    const absl::Status status = Apply(scheduler, files);
    if (absl::IsInvalidArgument(status)) {
      std::cerr << status.message() << '\n';
    } else {
      Check(status);
    }
    last_read_ = std::move(files);
  }
  if (wanted_) Prune(scheduler);
}

absl::Status Folder::Apply(berth::Scheduler& scheduler, const Files& files) {
  berth::Batch batch;
  for (const auto& [path, text] : files) {
    if (absl::Status status = batch.Apply(text, {.source = path}); !status.ok()) return status;
  }

  std::vector<berth::ObjectRef> objects = batch.applied();
  if (std::ranges::any_of(objects, [](const berth::ObjectRef& object) { return object.name.empty(); })) {
    return absl::InvalidArgumentError("generateName would make a new object each time that the folder is read");
  }
  // The inventory goes first, so that a crash leaves no object that nobody would remove.
  for (const berth::ObjectRef& object : objects) {
    if (!Contains(owned_, object)) owned_.push_back(object);
  }
  SaveInventory();
  // A restart must not take back what `berth rollout undo` or `berth scale` did meanwhile, so files that were applied
  // before are left alone until one of them changes.
  const fs::path stamp = inventory_.string() + ".applied";
  size_t hash = scheduler.info().epoch;
  for (const auto& [path, text] : files) hash = hash * 31 + std::hash<std::string>()(text);
  size_t applied = 0;
  std::ifstream(stamp) >> applied;
  if (applied != hash ||
      !std::ranges::all_of(objects, [&](const auto& object) { return scheduler.Get(object).ok(); })) {
    fs::remove(stamp);
    const absl::StatusOr<berth::CommitResult> result = scheduler.Commit(std::move(batch));
    if (!result.ok()) return result.status();
    for (const std::string& warning : result->warnings) std::cerr << warning << '\n';
    std::ofstream(stamp) << hash;
  }
  wanted_ = std::move(objects);
  return absl::OkStatus();
}

void Folder::Prune(berth::Scheduler& scheduler) {
  const auto gone = [&](const berth::ObjectRef& object) {
    return !Contains(*wanted_, object) && Remove(scheduler, object);
  };
  if (std::erase_if(owned_, gone) > 0) SaveInventory();
}

void Folder::SaveInventory() const {
  const fs::path draft = inventory_.string() + ".new";
  std::ofstream file(draft);
  for (const berth::ObjectRef& object : owned_) {
    file << std::quoted(object.kind) << ' ' << std::quoted(object.namespace_name) << ' ' << std::quoted(object.name)
         << '\n';
  }
  if (!file.flush()) throw std::runtime_error("cannot write " + draft.string());
  fs::rename(draft, inventory_);
}
