// Plugins and extenders whose callbacks are in C.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "berth/berth.h"
#include "berth/plugin.h"

struct berth_reply {
  // What a callback meant by returning `code`.
  berth::Verdict VerdictOf(int32_t code);
  // The same where there is only success or failure.
  absl::Status StatusOf(int32_t code);

  std::string reason;
  int64_t timeout_ms = 0;
  std::vector<std::string> nodes;
  std::map<size_t, berth::Verdict> rejections;
  std::optional<absl::StatusOr<berth::Extender>> extender;
  // Something that the callback gave could not be copied.
  bool out_of_memory = false;
};

namespace berth::c {

absl::StatusOr<std::shared_ptr<Plugin>> PluginOf(const berth_plugin* callers);
absl::StatusOr<Extender> ExtenderOf(const berth_extender* callers);

}  // namespace berth::c
