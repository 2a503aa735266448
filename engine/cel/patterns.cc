#include "engine/cel/patterns.h"

#include "engine/cel/selector.h"
#include "engine/cel/unicode.h"
#include "schema/base/spelling.h"
#include "schema/base/text.h"

namespace berth::cel {
namespace {

constexpr int64_t kMaxPatternMemory = 1 << 20;
constexpr size_t kMaxPatternBytes = kMaxExpressionBytes;
constexpr int64_t kCostOfCompilingAnInstruction = 10;

RE2::Options PatternOptions() {
  RE2::Options options(RE2::Quiet);
  options.set_max_mem(kMaxPatternMemory);
  return options;
}

Value Matches(const Call& call) { return Value::Bool(call.pattern->Find(call[0].text(), 0, call.meter).has_value()); }

// A negative limit is none. As in Go, an empty match right after another match does not count.
Value FindAll(const Call& call) {
  const std::string_view text = call[0].text();
  const uint64_t limit = call.size() > 2 ? call[2].natural() : UINT64_MAX;
  Value::Items found;
  size_t previous_end = std::string_view::npos;
  for (size_t from = 0; from <= text.size() && found.size() < limit;) {
    const std::optional<std::string_view> match = call.pattern->Find(text, from, call.meter);
    if (!match) break;
    const size_t end = match->data() - text.data() + match->size();
    if (end != previous_end) found.push_back(Value::String(*match));
    previous_end = end;
    from = match->empty() ? NextCharacter(text, end) : end;
  }
  return Value::List(std::move(found));
}

}  // namespace

Pattern::Pattern(std::string_view text, Meter& meter)
    : compiled_(re2::StringPiece(text.data(), text.size() > kMaxPatternBytes ? 0 : text.size()), PatternOptions()) {
  if (text.size() > kMaxPatternBytes || compiled_.error_code() == RE2::ErrorPatternTooLarge) {
    error_ = "the regular expression is too large";
    meter.Charge(kMaxCost / 2);
  } else if (!compiled_.ok()) {
    error_ = Cat("error parsing regexp: ", schema::Quote(compiled_.error()));
  }
  meter.Charge(kCostOfCompilingAnInstruction * (std::ssize(text) + std::max(compiled_.ProgramSize(), 1)));
}

std::optional<std::string_view> Pattern::Find(std::string_view text, size_t from, Meter& meter) const {
  // At worst RE2 takes each instruction for each byte.
  if (!meter.Charge((1 + (text.size() - from) / 10) * (1 + compiled_.ProgramSize() / 10))) return std::nullopt;
  re2::StringPiece match;
  if (!compiled_.Match({text.data(), text.size()}, from, text.size(), RE2::UNANCHORED, &match, 1)) return std::nullopt;
  return std::string_view(match.data(), match.size());
}

void AddPatterns(Library& library) {
  library.Function("matches(string, string) bool", Matches, Cost::kPattern);
  library.Method("matches(string, string) bool", Matches, Cost::kPattern);
  library.Method(
      "find(string, string) string",
      [](const Call& call) { return Value::String(call.pattern->Find(call[0].text(), 0, call.meter).value_or("")); },
      Cost::kPattern);
  library.Method("findAll(string, string) list<string>", FindAll, Cost::kPattern);
  library.Method("findAll(string, string, int) list<string>", FindAll, Cost::kPattern);
}

}  // namespace berth::cel
