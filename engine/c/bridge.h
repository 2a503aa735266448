// What every function of the C API shares: checking arguments, and handing over errors and text.
#pragma once

#include <algorithm>
#include <cstring>
#include <exception>
#include <initializer_list>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "berth/berth.h"
#include "berth/scheduler.h"
#include "schema/base/status_macros.h"
#include "schema/base/text.h"

struct berth_scheduler {
  std::unique_ptr<berth::Scheduler> scheduler;
  std::function<berth::Time()> clock;
};

struct berth_batch {
  berth::Batch changes;
  berth_code first_failure = BERTH_OK;
};

namespace berth::c {

berth_code CodeOf(const absl::Status& status);
// For berth_free. Null if there is no memory.
char* CopyOut(std::string_view text);
// `out` may be null.
absl::Status HandOver(std::string_view text, char** out);

inline std::string TextOr(const char* text, const char* otherwise = "") { return text != nullptr ? text : otherwise; }
// From "name" or "namespace/name", and back.
ObjectRef RefOf(const char* kind, std::string_view name);
std::string PathOf(const ObjectRef& ref);

absl::StatusOr<Outcome> OutcomeOf(int32_t outcome);
// Empties the batch. InvalidArgument if a call on it has failed.
absl::StatusOr<Batch> Take(berth_batch& batch);

Time TimeOf(const berth_time& time);

// So that a failed call leaves nothing to free.
template <typename Pointee>
void Clear(Pointee** out) {
  if (out != nullptr) *out = nullptr;
}

struct Required {
  const char* name;
  const void* pointer;
};
absl::Status CheckPresent(std::initializer_list<Required> arguments);
// A caller's struct of `size` bytes may be as short as in the first release, or longer than ours if the rest is zero.
absl::Status CheckSize(const void* given, size_t size, size_t first_size, size_t our_size, std::string_view type);

// A copy of a caller's struct, with zero in the fields that its release did not have.
template <typename Sized>
absl::StatusOr<Sized> CopyIn(const Sized* given, size_t first_size, std::string_view type) {
  BERTH_RETURN_IF_ERROR(CheckSize(given, given->size, first_size, sizeof(Sized), type));
  Sized copy = {};
  std::memcpy(&copy, given, std::min(given->size, sizeof copy));
  return copy;
}

// An empty array may be null.
template <typename Item>
absl::StatusOr<std::span<const Item>> SpanOf(const char* name, const Item* items, size_t count) {
  if (count > 0) BERTH_RETURN_IF_ERROR(CheckPresent({{name, items}}));
  return std::span(items, count);
}

absl::Status CheckFlags(uint64_t flags, uint64_t known);

// Runs `body` if every argument is there. No exception may reach a caller in C.
template <typename Body>
berth_code Call(std::initializer_list<Required> arguments, char** error, Body body) noexcept {
  Clear(error);
  try {
    absl::Status status = CheckPresent(arguments);
    if (status.ok()) status = body();
    if (!status.ok() && error != nullptr) *error = CopyOut(ToStd(status.message()));
    return CodeOf(status);
  } catch (const std::exception& exception) {
    if (error != nullptr) *error = CopyOut(exception.what());
    return BERTH_INTERNAL;
  }
}

// The same for a call that adds to a batch, which remembers a failure.
template <typename Body>
berth_code Add(berth_batch* batch, std::initializer_list<Required> arguments, char** error, Body body) noexcept {
  const berth_code code = Call({{"batch", batch}}, error, [&] {
    BERTH_RETURN_IF_ERROR(CheckPresent(arguments));
    return body(batch->changes);
  });
  if (batch != nullptr && batch->first_failure == BERTH_OK) batch->first_failure = code;
  return code;
}

}  // namespace berth::c
