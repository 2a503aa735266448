// Runs expressions against one device.
#pragma once

#include <gmock/gmock.h>

#include <string>
#include <string_view>

#include "engine/cel/selector.h"

namespace berth::cel {

inline Device Gpu() {
  Device device("gpu.example.com", true);
  device.AddInt("index", 3);
  device.AddBool("ecc", true);
  device.AddString("model", "A100");
  device.AddString("gpu.example.com/product", "NVIDIA A100 80GB");
  device.AddInt("example.com/numa", -1);
  EXPECT_TRUE(device.AddVersion("driverVersion", "2.0.0-rc.10").ok());
  EXPECT_TRUE(device.AddCapacity("memory", "80Gi").ok());
  device.AddCapacityMilli("example.com/power", 72'500);
  return device;
}

// "true", "false", "error: ..." or "refused: ...".
inline std::string Outcome(std::string_view expression) {
  const absl::StatusOr<Selector> selector = Selector::Compile(expression);
  if (!selector.ok()) return "refused: " + std::string(selector.status().message());
  const absl::StatusOr<bool> matches = selector->Matches(Gpu());
  if (!matches.ok()) return "error: " + std::string(matches.status().message());
  return *matches ? "true" : "false";
}

// With `a` and `c` for the attributes and capacities in the driver's domain.
inline std::string OutcomeWithNames(const std::string& expression) {
  return Outcome("cel.bind(a, device.attributes[device.driver], cel.bind(c, device.capacity[device.driver],\n" +
                 expression + "\n))");
}

inline void ExpectTrue(std::initializer_list<const char*> expressions) {
  for (const char* expression : expressions) EXPECT_EQ(OutcomeWithNames(expression), "true") << expression;
}

inline void ExpectErrors(std::initializer_list<std::pair<const char*, std::string>> cases) {
  for (const auto& [expression, error] : cases) {
    EXPECT_EQ(OutcomeWithNames("dyn(" + std::string(expression) + ")"), "error: " + error) << expression;
  }
}

}  // namespace berth::cel
