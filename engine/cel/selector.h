// Device selectors: expressions in the Common Expression Language, with Kubernetes' libraries.
// This is the only header that other folders need. docs/devices.md describes the language.
#pragma once

#include <absl/numeric/int128.h>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string_view>

#include "schema/base/status_macros.h"

namespace berth::cel {

inline constexpr size_t kMaxExpressionBytes = size_t{10} * 1024;
// How deep brackets, operators and calls may nest. It bounds the stack that parsing and evaluation use.
inline constexpr int kMaxDepth = 100;
// One unit is about one operation, one element of a list, or ten bytes of a string.
inline constexpr int64_t kMaxCost = 1'000'000;

// What a selector sees as `device`. It keeps copies of what it is given.
// A name without "domain/" belongs to the driver's domain.
class Device {
 public:
  Device(std::string_view driver, bool allow_multiple_allocations);
  Device(Device&&) noexcept;
  Device& operator=(Device&&) noexcept;
  ~Device();

  void AddInt(std::string_view name, int64_t value);
  void AddBool(std::string_view name, bool value);
  void AddString(std::string_view name, std::string_view value);
  // InvalidArgument, and nothing is added, if the text is not a semantic version.
  absl::Status AddVersion(std::string_view name, std::string_view text);

  // InvalidArgument, and nothing is added, if the text is not a quantity such as "80Gi".
  absl::Status AddCapacity(std::string_view name, std::string_view text);
  // For a quantity whose text was not kept.
  void AddCapacityMilli(std::string_view name, absl::int128 thousandths);

 private:
  friend class Selector;
  struct Fields;
  std::unique_ptr<Fields> fields_;
};

// A compiled expression. It is immutable, cheap to copy, and safe to use from several threads.
class Selector {
 public:
  // Parses the expression and checks its names, its types and the limits.
  // InvalidArgument: one line that starts with the place, as in `1:8: undefined field 'drivr'; did you mean driver?`.
  static absl::StatusOr<Selector> Compile(std::string_view expression);

  // The same device always gives the same answer. An error has the text that kube-scheduler puts after
  // "CEL runtime error: ", such as "no such key: profile".
  absl::StatusOr<bool> Matches(const Device& device) const;

 private:
  struct Program;
  explicit Selector(std::shared_ptr<const Program> program) : program_(std::move(program)) {}
  std::shared_ptr<const Program> program_;
};

// For validating a ResourceSlice: InvalidArgument unless the text is a version as semver.org 2.0.0 defines it.
absl::Status CheckVersion(std::string_view text);

}  // namespace berth::cel
