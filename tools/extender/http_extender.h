#pragma once

#include <string_view>

#include "berth/plugin.h"

namespace berth::extender {

// For Options::connect_extender: callbacks that speak kube-scheduler's extender protocol. Makes no connection yet.
absl::StatusOr<Extender> ConnectHttpExtender(std::string_view entry_json);

}  // namespace berth::extender
