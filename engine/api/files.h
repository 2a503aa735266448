// Reads manifests and configurations from files.
#pragma once

#include <absl/status/statusor.h>

#include <string>

namespace berth {

// All that can be read from an open file, up to 1 GiB. `name` is for errors, which are InvalidArgument.
absl::StatusOr<std::string> ReadAll(int file, const std::string& name);
absl::StatusOr<std::string> ReadFile(const std::string& path);

}  // namespace berth
