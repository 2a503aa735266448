// Child processes.
#pragma once

#include <absl/status/statusor.h>
#include <sys/types.h>

#include <map>
#include <string>
#include <vector>

struct Command {
  std::vector<std::string> argv;
  // Added to ours.
  std::map<std::string, std::string> env = {};
  // Empty: ours.
  std::string directory = {};
};

// Starts it in a session of its own, with /dev/null for its input and output. It gets the descriptor `inherited` too.
absl::StatusOr<pid_t> Spawn(const Command& command, int inherited = -1);
// Waits for it to end, and returns whether it exited with 0.
bool Reap(pid_t child);
bool Succeeds(const Command& command);
