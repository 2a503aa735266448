// The options that a store keeps, so that a visitor runs it as its host would.
#pragma once

#include <absl/status/statusor.h>

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace berth {

// The two records of the default family.
inline constexpr std::string_view kHeaderKey = "header";
inline constexpr std::string_view kSettingsKey = "settings";

// The in-memory form of fb::Settings.
struct Settings {
  bool operator==(const Settings&) const = default;

  std::string host;
  std::string configuration;
  std::vector<std::string> host_plugins;
  std::vector<std::string> host_extenders;
  bool admission = true;
  bool workload_controllers = true;
  bool volume_controller = true;
  bool budget_controller = true;
  bool deprovisions = false;
  bool readiness_reports = false;
  int64_t assumed_ttl_ms = 0;
  bool resizes = false;
  int64_t default_toleration_ms = 300'000;
  int64_t heartbeat_grace_ms = 50'000;
  bool device_claims = false;
};

std::string EncodeSettings(const Settings& settings);
// DataLoss if it is malformed.
absl::StatusOr<Settings> DecodeSettings(std::string_view value);

}  // namespace berth
