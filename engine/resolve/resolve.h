// Makes a stored pod runnable, by the kubelet's rules. It changes nothing.
#pragma once

#include "berth/runnable.h"
#include "engine/state/state.h"

namespace berth::resolve {

// FailedPrecondition names all that keeps the pod from starting. No message has a Secret's value.
absl::StatusOr<RunnablePod> Resolve(const state::State& state, const cluster::Pod& pod, const ResolveOptions& options);

}  // namespace berth::resolve
