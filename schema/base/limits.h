// What the readers refuse. docs/manifests.md states these figures.
#pragma once

#include <cstddef>
#include <cstdint>

namespace berth::schema {

// Of one object as compact JSON, with aliases expanded. An API server takes no larger request.
inline constexpr size_t kMaxObjectBytes = 3 << 20;
inline constexpr int kMaxNesting = 100;
// What aliases may add to a text, beyond its own size.
inline constexpr size_t kMaxAliasBytes = 32 << 20;
inline constexpr size_t kMaxObjects = 1'000'000;
// Also bounds a Job's parallelism.
inline constexpr int kMaxReplicas = 150'000;
inline constexpr size_t kMaxResourcesInPod = 32;
inline constexpr size_t kMaxDeviceClaimsInPod = 64;
// These three are Kubernetes' own.
inline constexpr size_t kMaxDevicesInClaim = 32;
inline constexpr size_t kMaxConstraintsInClaim = 32;
inline constexpr size_t kMaxConsumersOfClaim = 256;
inline constexpr size_t kMaxNameBytes = 253;
inline constexpr int kMaxGroupNesting = 16;
// Further warnings about one text are only counted.
inline constexpr size_t kMaxWarnings = 100;
// The keys and values of one object's annotations together, as in Kubernetes.
inline constexpr size_t kMaxAnnotationsBytes = 256 << 10;
// The record that scheduling reads has only the key of a longer annotation. Its value stays in the manifest.
inline constexpr size_t kMaxKeptAnnotationBytes = 1024;

}  // namespace berth::schema
