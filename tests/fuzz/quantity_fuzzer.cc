// Quantities, and the other one-line texts: times, durations and label selectors.
#include "schema/base/scalars.h"
#include "schema/base/text.h"
#include "schema/manifest/manifest.h"
#include "tests/fuzz/fuzz.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace berth::fuzz;
  using namespace berth::schema;
  const std::string_view text = AsText(data, size);
  const auto whole = ParseQuantity(text, false);
  const auto milli = ParseQuantity(text, true);
  if (milli.ok()) {
    Expect(whole.ok(), "what fits in thousandths fits in units");
    Expect(ParseQuantity(FormatAmount("cpu", milli->value), true).value().value == milli->value, "cpu reads back");
    const int64_t remainder = milli->value % 1000;
    Expect(milli->value < 0 || (whole->value == milli->value / 1000 + (remainder > 0) &&
                                whole->rounded_by == (1000 - remainder) % 1000),
           "units are thousandths rounded up");
  }
  if (whole.ok()) {
    Expect(ParseQuantity(FormatAmount("memory", whole->value), false).value().value == whole->value, "bytes read back");
  }
  for (const absl::Status& status : {whole.status(), milli.status(), ParseTimestamp(text).status(),
                                     ParseDurationMs(text).status(), ParseLabelSelector(text).status()}) {
    ExpectPrintable(berth::ToStd(status.message()));
  }
  return 0;
}
