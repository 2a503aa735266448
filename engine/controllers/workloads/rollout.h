// What `kubectl scale` and `kubectl rollout` do. Each `ref` is canonical, and names an object that is stored.
#pragma once

#include <variant>

#include "berth/scheduler.h"
#include "engine/state/state.h"
#include "schema/manifest/manifest.h"

namespace berth::workloads {

struct Scale {
  int replicas;
};
struct Pause {
  bool paused;
};
struct Restart {};
struct Undo {
  int64_t to_revision;
};
using Edit = std::variant<Scale, Pause, Restart, Undo>;

// The workload's manifest with that change.
absl::StatusOr<schema::Manifest> Edited(const state::State& state, const ObjectRef& ref, const Edit& edit);

absl::StatusOr<std::vector<Revision>> HistoryOf(const state::State& state, const ObjectRef& ref);
// `status` is what the controller gives the workload.
absl::StatusOr<RolloutStatus> JudgeRollout(const state::State& state, const ObjectRef& ref, const schema::Json& status);

}  // namespace berth::workloads
