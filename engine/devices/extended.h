// A pod's requests for extended resources, as the requests of the claim that berth makes for those that a class serves.
#pragma once

#include "engine/devices/device_cache.h"

namespace berth::devices {

struct ExtendedRequest {
  // "container-0-request-1", as in Kubernetes.
  std::string name;
  std::string_view resource;
  const DeviceClass* device_class = nullptr;
  int64_t count = 0;
  // That which asked for it, and the init containers that use its devices before that one starts.
  std::vector<std::string_view> containers;
};

// Of every resource that a class serves. An init container needs devices of its own only where the others have too few.
std::vector<ExtendedRequest> ExtendedRequestsOf(const DeviceCache& cache, const fb::PodSpec& spec);

}  // namespace berth::devices
