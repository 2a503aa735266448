// Any text is refused with a printable message, or gives a configuration that the engine can compute with.
#include "schema/base/text.h"
#include "schema/config/configuration.h"
#include "tests/fuzz/fuzz.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace berth::fuzz;
  const auto configuration = berth::schema::ReadConfiguration(AsText(data, size), "input");
  if (!configuration.ok()) {
    ExpectPrintable(berth::ToStd(configuration.status().message()));
    return 0;
  }
  Expect(!configuration->profiles.empty(), "there is a profile");
  Expect(configuration->initial_backoff_ms > 0 && configuration->initial_backoff_ms <= configuration->max_backoff_ms,
         "backoff grows");
  for (const auto& profile : configuration->profiles) {
    Expect(!profile.scheduler_name.empty() && !profile.fit.resources.empty(),
           "a profile has a name and resources to score");
    for (const auto& resource : profile.fit.resources) Expect(resource.weight > 0, "a weight can be divided by");
    for (size_t i = 1; i < profile.fit.shape.size(); ++i) {
      Expect(profile.fit.shape[i - 1].utilization < profile.fit.shape[i].utilization, "a shape rises");
    }
  }
  return 0;
}
