// Keeps a scheduler's objects equal to a folder of manifests.
#pragma once

#include <berth/scheduler.h>

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

class Folder {
 public:
  // `inventory` is a file that lists the objects which came from the folder, as opposed to those that berth made.
  Folder(std::filesystem::path folder, std::filesystem::path inventory);

  // Applies the folder if it has changed, and removes what is no longer in it. A bad file changes nothing.
  void Sync(berth::Scheduler& scheduler);

 private:
  using Files = std::map<std::string, std::string>;

  absl::Status Apply(berth::Scheduler& scheduler, const Files& files);
  void Prune(berth::Scheduler& scheduler);
  void SaveInventory() const;

  std::filesystem::path folder_;
  std::filesystem::path inventory_;
  std::optional<Files> last_read_;
  std::vector<berth::ObjectRef> owned_;
  // Unset until the folder has been read without error.
  std::optional<std::vector<berth::ObjectRef>> wanted_;
};
