// Turns a container that berth has resolved into a command: for runc where that can run, or else a plain process.
//
// Nothing is pulled. Under runc a container's root is images/IMAGE in the state folder, if the image has been unpacked
// there. Otherwise it sees the machine's own programs, read-only, and its image stands for the program of that name.
// Containers share the machine's network.
#pragma once

#include <berth/runnable.h>

#include <filesystem>

#include "process.h"

// Any text as the name of a file.
std::string FileNameOf(std::string_view text);

class Runtime {
 public:
  Runtime(const std::filesystem::path& state, bool plain);

  bool uses_runc() const { return uses_runc_; }

  // Makes the container's volumes and whatever else it needs, in the folders of its pod and of this run.
  // FailedPrecondition: it has a volume that this host cannot mount, or a folder cannot be made.
  absl::StatusOr<Command> Prepare(const berth::RunnablePod& pod, const berth::RunnablePod::Container& container,
                                  const std::filesystem::path& pod_folder, const std::filesystem::path& run) const;
  // These go by what the run's folder holds, since an earlier host may have started it.
  static Command Exec(const std::filesystem::path& run, const std::vector<std::string>& argv);
  // Kills and forgets the container, if runc has left it behind.
  static void Remove(const std::filesystem::path& run);

 private:
  std::filesystem::path images_;
  bool uses_runc_ = true;
};
