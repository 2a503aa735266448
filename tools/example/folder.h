// Keeps the store equal to a folder of manifests. One that is empty, or has an empty or bad file, changes nothing.
#pragma once

#include <berth/scheduler.h>

#include <filesystem>

#include "waits.h"

class Folder {
 public:
  explicit Folder(const std::filesystem::path& path);

  void Deliver(berth::Scheduler& scheduler, Waits& waits);

 private:
  bool HasChanged();

  std::filesystem::path path_;
  Descriptor events_;
  // The folder may be missing, or be replaced by another.
  int parent_watch_;
  std::optional<Clock::time_point> deliver_at_ = Clock::now();
  std::string refusal_;
};
