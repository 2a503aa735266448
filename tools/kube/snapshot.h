// berth kube snapshot: copies a cluster into a local store.
#pragma once

#include <absl/functional/function_ref.h>
#include <absl/status/status.h>

#include <stop_token>
#include <string>

#include "tools/kube/mirror/context.h"

namespace berth::kube {

// Lists, once, every kind that berth interprets.
absl::Status CopyCluster(Context& context, const std::stop_token& stop);

// Has `fill` make a directory beside `directory`, and moves it there if that succeeds. AlreadyExists unless
// `directory` is missing or empty.
absl::Status MakeWhole(const std::string& directory, absl::FunctionRef<absl::Status(const std::string&)> fill);

}  // namespace berth::kube
