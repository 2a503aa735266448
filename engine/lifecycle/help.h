// Whether a change could help one waiting pod. A wrong yes costs an attempt; a wrong no would strand the pod.
#pragma once

#include <span>

#include "engine/state/state.h"

namespace berth::lifecycle {

// Past this many nodes or shapes, trying a pod is cheaper than asking whether to.
inline constexpr size_t kMaxExamined = 64;

enum class Help {
  kYes,
  kNo,
  // No, for a taint, label or name. So it is no for every pod of its WaitClass.
  kNotItsNode,
};

// A node helps if the pod now fits there, or would by preemption. So it does if another plugin now rejects the pod:
// an attempt must then store the events that this plugin waits for.
Help HelpOfNodes(const state::State& state, const cluster::Pod& pod, std::span<const cluster::NodeInfo* const> nodes);

// Whether the pod's affinity or spread counts a pod of one of these shapes, or the reverse.
bool CountsAny(const state::State& state, const cluster::Pod& pod, const std::vector<cluster::ShapePtr>& shapes);

// Whether it lacks an object, such as a claim. Then nothing helps but that object.
bool IsBlocked(const state::State& state, const cluster::Pod& pod);

// Whether one answer serves all pods of its shape. Nominations, claims and hosts' plugins can tell them apart.
bool IsTypical(const state::State& state, const cluster::Pod& pod);

}  // namespace berth::lifecycle
