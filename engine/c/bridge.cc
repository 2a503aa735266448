#include "engine/c/bridge.h"

#include <cstdlib>

namespace berth::c {

berth_code CodeOf(const absl::Status& status) {
  switch (status.code()) {
    case absl::StatusCode::kOk:
      return BERTH_OK;
    case absl::StatusCode::kInvalidArgument:
      return BERTH_INVALID;
    case absl::StatusCode::kNotFound:
      return BERTH_NOT_FOUND;
    case absl::StatusCode::kAborted:
      return BERTH_CONFLICT;
    case absl::StatusCode::kUnavailable:
      return BERTH_LOCKED;
    case absl::StatusCode::kResourceExhausted:
      return BERTH_NO_SPACE;
    case absl::StatusCode::kDataLoss:
      return BERTH_DAMAGED;
    case absl::StatusCode::kUnimplemented:
      return BERTH_TOO_NEW;
    case absl::StatusCode::kFailedPrecondition:
      return BERTH_UNSUITABLE;
    case absl::StatusCode::kAlreadyExists:
      return BERTH_EXISTS;
    case absl::StatusCode::kOutOfRange:
      return BERTH_TOO_OLD;
    default:
      return BERTH_INTERNAL;
  }
}

char* CopyOut(std::string_view text) {
  auto* copy = static_cast<char*>(std::malloc(text.size() + 1));
  if (copy != nullptr) copy[text.copy(copy, text.size())] = '\0';
  return copy;
}

absl::Status HandOver(std::string_view text, char** out) {
  if (out == nullptr) return absl::OkStatus();
  *out = CopyOut(text);
  return *out != nullptr ? absl::OkStatus() : absl::InternalError("out of memory");
}

ObjectRef RefOf(const char* kind, std::string_view name) {
  const size_t slash = name.find('/');
  if (slash == std::string_view::npos) return {kind, "", std::string(name)};
  return {kind, std::string(name.substr(0, slash)), std::string(name.substr(slash + 1))};
}

std::string PathOf(const ObjectRef& ref) {
  return ref.name.empty() || ref.namespace_name.empty() ? ref.name : Cat(ref.namespace_name, "/", ref.name);
}

absl::StatusOr<Outcome> OutcomeOf(int32_t outcome) {
  if (outcome == BERTH_OUTCOME_DONE) return Outcome::kDone;
  if (outcome == BERTH_OUTCOME_REFUSED) return Outcome::kRefused;
  if (outcome == BERTH_OUTCOME_SENT) return Outcome::kSent;
  return absl::InvalidArgumentError(Cat("outcome ", outcome, " is unknown"));
}

absl::StatusOr<Batch> Take(berth_batch& batch) {
  berth_batch taken = std::exchange(batch, {});
  if (taken.first_failure != BERTH_OK) return absl::InvalidArgumentError("an earlier call on this batch failed");
  return std::move(taken.changes);
}

Time TimeOf(const berth_time& time) {
  using std::chrono::nanoseconds;
  return {std::chrono::system_clock::time_point(nanoseconds(time.wall_ns)),
          std::chrono::steady_clock::time_point(nanoseconds(time.monotonic_ns))};
}

absl::Status CheckPresent(std::initializer_list<Required> arguments) {
  for (const Required& argument : arguments) {
    if (argument.pointer == nullptr) return absl::InvalidArgumentError(Cat("`", argument.name, "` is NULL"));
  }
  return absl::OkStatus();
}

absl::Status CheckSize(const void* given, size_t size, size_t first_size, size_t our_size, std::string_view type) {
  constexpr size_t kLargestSize = 4096;
  if (size < first_size || size > kLargestSize) {
    return absl::InvalidArgumentError(Cat("options.size is ", size, "; set it to sizeof(", type, ")"));
  }
  if (std::string_view(static_cast<const char*>(given), size).find_first_not_of('\0', our_size) != std::string::npos) {
    return absl::InvalidArgumentError("the options set a field that berth " BERTH_VERSION " does not have");
  }
  return absl::OkStatus();
}

absl::Status CheckFlags(uint64_t flags, uint64_t known) {
  return (flags & ~known) == 0 ? absl::OkStatus() : absl::InvalidArgumentError("the flags have an unknown bit");
}

}  // namespace berth::c

const char* berth_version() { return BERTH_VERSION; }
void berth_free(char* text) { std::free(text); }
