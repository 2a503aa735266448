// Device selectors: the parser, the checker, and the evaluation of whatever they accept.
#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>

#include "engine/cel/selector.h"
#include "schema/base/text.h"
#include "tests/fuzz/fuzz.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace berth;
  using fuzz::Expect;
  const std::string_view text = fuzz::AsText(data, size);
  const absl::StatusOr<cel::Selector> selector = cel::Selector::Compile(text);
  if (!selector.ok()) {
    const std::string_view message = ToStd(selector.status().message());
    const std::vector<std::string> parts = absl::StrSplit(ToAbsl(message), ':');
    size_t line = 0;
    size_t column = 0;
    Expect(parts.size() >= 3 && absl::SimpleAtoi(parts[0], &line) && absl::SimpleAtoi(parts[1], &column),
           "a refusal gives a line and a column");
    Expect(line >= 1 && column >= 1 && line + column <= size + 2, "the place is in the expression");
    fuzz::ExpectPrintable(message);
    return 0;
  }
  cel::Device device("d", false);
  device.AddInt("i", 3);
  device.AddBool("b", true);
  device.AddString("s", "A100 ™ 80GB");
  Expect(device.AddVersion("v", "1.2.3-rc.1").ok() && device.AddCapacity("q", "80Gi").ok(), "the device is valid");
  const absl::StatusOr<bool> result = selector->Matches(device);
  Expect(result == selector->Matches(device), "the same device gives the same answer");
  Expect(IsValidUtf8(ToStd(result.status().message())), "an error is text");
  return 0;
}
