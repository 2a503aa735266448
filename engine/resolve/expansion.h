// Kubernetes' $(VAR) references, in a container's variables, command and subPathExpr.
#pragma once

#include <absl/functional/function_ref.h>

#include <optional>
#include <string>
#include <string_view>

namespace berth::resolve {

// Gives a variable's value, or null if it has none.
using Lookup = absl::FunctionRef<const std::string*(const std::string& name)>;

// "$$" is one dollar sign. A reference to a variable that has no value stays as it is, and a value is not expanded
// again. Nothing if the result would be longer than `most_bytes`.
std::optional<std::string> Expand(std::string_view text, Lookup lookup, size_t most_bytes);

}  // namespace berth::resolve
