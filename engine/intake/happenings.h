// Puts into words, for history, what the host's updates and reports have changed.
#pragma once

#include <optional>
#include <string>

#include "engine/cluster/catalog.h"
#include "engine/cluster/pod.h"

namespace berth::intake {

struct Happening {
  std::string_view event;
  std::string detail;
};

// For a workload or node. `old` is null if it is new. Nothing if that is not worth an entry.
std::optional<Happening> WhatUpdateDoes(const StoredObject* old, const fb::ObjectT& object);
std::optional<Happening> WhatReportSays(const cluster::PodRecord& before, const cluster::PodRecord& after);

}  // namespace berth::intake
