// The answers of callbacks in C.
#include "engine/c/bridge.h"
#include "engine/c/extending.h"

namespace berth::c {
namespace {

static_assert(static_cast<int>(Verdict::Code::kSkip) == BERTH_VERDICT_SKIP &&
              static_cast<int>(Verdict::Code::kWait) == BERTH_VERDICT_WAIT &&
              static_cast<int>(Verdict::Code::kUnschedulable) == BERTH_VERDICT_UNSCHEDULABLE &&
              static_cast<int>(Verdict::Code::kUnresolvable) == BERTH_VERDICT_UNRESOLVABLE &&
              static_cast<int>(Verdict::Code::kError) == BERTH_VERDICT_ERROR);

Verdict MakeVerdict(int32_t code, std::string reason, int64_t timeout_ms) {
  if (code < BERTH_VERDICT_OK || code > BERTH_VERDICT_ERROR)
    return Verdict::Error(Cat("verdict ", code, " is unknown"));
  return {static_cast<Verdict::Code>(code), std::move(reason), std::chrono::milliseconds(timeout_ms)};
}

// An exception must not pass through the callback's frames.
template <typename Body>
void Record(berth_reply* reply, Body body) noexcept {
  try {
    body();
  } catch (const std::bad_alloc&) {
    reply->out_of_memory = true;
  }
}

}  // namespace
}  // namespace berth::c

using namespace berth::c;

berth::Verdict berth_reply::VerdictOf(int32_t code) {
  return out_of_memory ? berth::Verdict::Error("out of memory") : MakeVerdict(code, std::move(reason), timeout_ms);
}

absl::Status berth_reply::StatusOf(int32_t code) {
  const berth::Verdict verdict = VerdictOf(code);
  if (verdict.code == berth::Verdict::Code::kOk) return absl::OkStatus();
  return absl::InvalidArgumentError(verdict.reason.empty() ? "it failed, and gave no reason" : verdict.reason);
}

void berth_reply_reason(berth_reply* reply, const char* reason) {
  Record(reply, [&] { reply->reason = reason; });
}

void berth_reply_timeout(berth_reply* reply, int64_t timeout_ms) { reply->timeout_ms = timeout_ms; }

void berth_reply_node(berth_reply* reply, const char* node) {
  Record(reply, [&] { reply->nodes.emplace_back(node); });
}

void berth_reply_rejection(berth_reply* reply, size_t index, int32_t verdict, const char* reason) {
  Record(reply, [&] { reply->rejections[index] = MakeVerdict(verdict, TextOr(reason), 0); });
}

void berth_reply_extender(berth_reply* reply, const berth_extender* extender) {
  Record(reply, [&] { reply->extender = ExtenderOf(extender); });
}
