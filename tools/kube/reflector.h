// Lists and watches one kind.
#pragma once

#include <functional>
#include <stop_token>
#include <vector>

#include "tools/kube/api/resources.h"
#include "tools/kube/changes.h"
#include "tools/kube/context.h"

namespace berth::kube {

struct Observer {
  // Every object of the kind, oldest first. Comes first, and again whenever changes may have been missed.
  std::function<void(std::vector<Change>)> listed;
  std::function<void(Change)> changed;
};

// Returns only when stopped.
void Reflect(Context& context, const Resource& resource, const Observer& observer, const std::stop_token& stop);

}  // namespace berth::kube
