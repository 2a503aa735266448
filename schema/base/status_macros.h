#pragma once

#include <absl/status/status.h>
#include <absl/status/statusor.h>

#define BERTH_RETURN_IF_ERROR(expression)                                                  \
  do {                                                                                     \
    if (absl::Status berth_status = (expression); !berth_status.ok()) return berth_status; \
  } while (false)

#define BERTH_JOIN_EXPANDED(a, b) a##b
#define BERTH_JOIN(a, b) BERTH_JOIN_EXPANDED(a, b)

// NOLINTBEGIN(bugprone-macro-parentheses): `target` may be a declaration.
#define BERTH_ASSIGN_OR_RETURN(target, expression)                                                    \
  auto BERTH_JOIN(berth_result_, __LINE__) = (expression);                                            \
  if (!BERTH_JOIN(berth_result_, __LINE__).ok()) return BERTH_JOIN(berth_result_, __LINE__).status(); \
  target = *std::move(BERTH_JOIN(berth_result_, __LINE__))
// NOLINTEND(bugprone-macro-parentheses)
