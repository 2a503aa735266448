// The example is crash-only: when berth fails it exits, and whatever starts it again finds everything as it was.
#pragma once

#include <absl/status/statusor.h>

#include <cerrno>
#include <stdexcept>
#include <string>
#include <system_error>
#include <utility>

inline void Check(const absl::Status& status) {
  if (!status.ok()) throw std::runtime_error(std::string(status.message()));
}

template <typename Value>
Value Check(absl::StatusOr<Value> result) {
  Check(result.status());
  return *std::move(result);
}

// For the result of a system call.
inline int Check(int result, const std::string& what) {
  if (result < 0) throw std::system_error(errno, std::generic_category(), what);
  return result;
}
