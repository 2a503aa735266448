// What `kubectl scale` and `kubectl rollout` do. Each `ref` is canonical, and names an object that is stored.
#pragma once

#include <variant>

#include "berth/scheduler.h"
#include "engine/state/state.h"
#include "schema/json/json.h"

namespace berth::workloads {

struct Scale {
  int64_t replicas;
};
struct Pause {
  bool paused;
};
struct Restart {};
struct Undo {
  int64_t to_revision;
};
using Edit = std::variant<Scale, Pause, Restart, Undo>;

// Only Undo needs the workload to be stored.
absl::Status EditManifest(const state::State& state, const ObjectRef& ref, const Edit& edit, schema::Json& manifest);

absl::StatusOr<std::vector<Revision>> HistoryOf(const state::State& state, const ObjectRef& ref);
// `status` is what the controller gives the workload.
absl::StatusOr<RolloutStatus> JudgeRollout(const state::State& state, const ObjectRef& ref, const schema::Json& status);

}  // namespace berth::workloads
