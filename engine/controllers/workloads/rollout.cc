#include "engine/controllers/workloads/rollout.h"

#include <algorithm>

#include "engine/controllers/workloads/revisions.h"
#include "schema/base/scalars.h"
#include "schema/base/spelling.h"
#include "schema/base/status_macros.h"

namespace berth::workloads {
namespace {

using schema::Json;

constexpr std::string_view kChangeCause = "kubernetes.io/change-cause";

absl::Status CheckHasRollouts(const State& state, const ObjectRef& ref) {
  if (RevisionLabelOf(ref.kind).empty()) {
    return absl::InvalidArgumentError(
        Cat(Describe(ref), " has no rollouts; only a Deployment, a StatefulSet and a DaemonSet have"));
  }
  if (state.settings().workload_controllers) return absl::OkStatus();
  return absl::FailedPreconditionError("this store's host has turned the workload controllers off");
}

struct Editor {
  absl::Status operator()(const Scale& scale) const {
    if (!schema::IsOneOf(ref.kind, "Deployment StatefulSet ReplicaSet ReplicationController"))
      return absl::InvalidArgumentError(Cat(Describe(ref), " has no replicas to scale"));
    manifest["spec"]["replicas"] = scale.replicas;
    return absl::OkStatus();
  }

  absl::Status operator()(const Pause& pause) const {
    if (ref.kind != "Deployment")
      return absl::InvalidArgumentError(Cat(Describe(ref), " cannot be paused or resumed; only a Deployment can"));
    manifest["spec"].Erase("paused");
    if (pause.paused) manifest["spec"]["paused"] = true;
    return absl::OkStatus();
  }

  absl::Status operator()(const Restart& /*restart*/) const {
    BERTH_RETURN_IF_ERROR(CheckMayRoll());
    Json& stamp = manifest["spec"]["template"]["metadata"]["annotations"]["kubectl.kubernetes.io/restartedAt"];
    // It must differ from the last, even within a second or on a clock that has gone back.
    const int64_t last = schema::ParseTimestamp(stamp.text()).value_or(-1);
    stamp = schema::FormatTimestamp(std::max(state.wall_seconds(), last + 1));
    return absl::OkStatus();
  }

  absl::Status operator()(const Undo& undo) const {
    BERTH_RETURN_IF_ERROR(CheckMayRoll());
    BERTH_ASSIGN_OR_RETURN(const std::vector<Revision> history, HistoryOf(state, ref));
    const std::string_view present = View(state.FindObject(ManifestKeyOf(ref))->body<fb::Workload>().template_json());
    const Revision* chosen = nullptr;
    for (const Revision& revision : history) {
      // Under Recreate, a template has no revision until the old pods have gone.
      const bool earlier = &revision != &history.back() || !IsLatestNoted();
      if (undo.to_revision == 0 ? earlier : revision.number == undo.to_revision) chosen = &revision;
    }
    if (chosen == nullptr || chosen->template_json.empty()) {
      return absl::NotFoundError(Cat(Describe(ref), " has kept no ",
                                     undo.to_revision == 0 ? "earlier revision" : Cat("revision ", undo.to_revision)));
    }
    if (chosen->template_json == present) return absl::OkStatus();
    BERTH_ASSIGN_OR_RETURN(manifest["spec"]["template"], Json::Parse(chosen->template_json));
    if (!chosen->change_cause.empty()) {
      manifest["metadata"]["annotations"][kChangeCause] = chosen->change_cause;
    } else if (!manifest.At("metadata").At("annotations").is_null()) {
      manifest["metadata"]["annotations"].Erase(kChangeCause);
    }
    return absl::OkStatus();
  }

  bool IsLatestNoted() const {
    const std::string key = ManifestKeyOf(ref);
    const NoteReader notes(state, key, state.FindObject(key)->uid());
    return std::ranges::max(ReadRevisions(notes), {}, &RevisionNote::number).hash == notes.Get(kTemplateHash);
  }

  absl::Status CheckMayRoll() const {
    BERTH_RETURN_IF_ERROR(CheckHasRollouts(state, ref));
    if (!manifest.At("spec").At("paused").AsBool()) return absl::OkStatus();
    return absl::FailedPreconditionError(Cat(Describe(ref), " is paused; resume it first"));
  }

  const State& state;
  const ObjectRef& ref;
  Json& manifest;
};

RolloutStatus Waiting(std::string message) { return {RolloutStatus::State::kInProgress, std::move(message)}; }
RolloutStatus Done(std::string message) { return {RolloutStatus::State::kComplete, std::move(message)}; }

RolloutStatus JudgeDeployment(const std::string& name, int64_t wanted, const Json& status) {
  for (const Json& condition : status.At("conditions").items()) {
    if (condition.At("reason").text() == "ProgressDeadlineExceeded")
      return {RolloutStatus::State::kDeadlineExceeded, Cat("deployment \"", name, "\" exceeded its progress deadline")};
  }
  const int64_t updated = status.At("updatedReplicas").AsInt();
  const int64_t old = status.At("replicas").AsInt() - updated;
  const int64_t available = status.At("availableReplicas").AsInt();
  const std::string start = Cat("Waiting for deployment \"", name, "\" rollout to finish: ");
  if (updated < wanted) return Waiting(Cat(start, updated, " out of ", wanted, " new replicas have been updated..."));
  if (old > 0) return Waiting(Cat(start, old, " old replicas are pending termination..."));
  if (available < updated) return Waiting(Cat(start, available, " of ", updated, " updated replicas are available..."));
  return Done(Cat("deployment \"", name, "\" successfully rolled out"));
}

RolloutStatus JudgeDaemonSet(const std::string& name, const Json& status) {
  const int64_t wanted = status.At("desiredNumberScheduled").AsInt();
  const int64_t updated = status.At("updatedNumberScheduled").AsInt();
  const int64_t available = status.At("numberAvailable").AsInt();
  const std::string start = Cat("Waiting for daemon set \"", name, "\" rollout to finish: ");
  if (updated < wanted) return Waiting(Cat(start, updated, " out of ", wanted, " new pods have been updated..."));
  if (available < wanted) return Waiting(Cat(start, available, " of ", wanted, " updated pods are available..."));
  return Done(Cat("daemon set \"", name, "\" successfully rolled out"));
}

RolloutStatus JudgeStatefulSet(int64_t wanted, int64_t partition, const Json& status) {
  const int64_t lacking = wanted - status.At("availableReplicas").AsInt();
  const int64_t updated = status.At("updatedReplicas").AsInt();
  if (lacking > 0) return Waiting(Cat("Waiting for ", lacking, " pods to be ready..."));
  if (updated < wanted - partition) {
    return Waiting(Cat("Waiting for partitioned roll out to finish: ", updated, " out of ", wanted - partition,
                       " new pods have been updated..."));
  }
  return Done(Cat("partitioned roll out complete: ", updated, " new pods have been updated..."));
}

}  // namespace

absl::Status EditManifest(const State& state, const ObjectRef& ref, const Edit& edit, Json& manifest) {
  return std::visit(Editor{state, ref, manifest}, edit);
}

absl::StatusOr<std::vector<Revision>> HistoryOf(const State& state, const ObjectRef& ref) {
  BERTH_RETURN_IF_ERROR(CheckHasRollouts(state, ref));
  const std::string key = ManifestKeyOf(ref);
  const NoteReader notes(state, key, state.FindObject(key)->uid());
  std::vector<Revision> history;
  for (const RevisionNote& note : ReadRevisions(notes)) {
    history.push_back(
        {note.number, std::string(ChangeCauseOf(notes, note.hash)), std::string(TemplateOf(notes, note.hash))});
  }
  std::ranges::sort(history, {}, &Revision::number);
  return history;
}

absl::StatusOr<RolloutStatus> JudgeRollout(const State& state, const ObjectRef& ref, const Json& status) {
  BERTH_RETURN_IF_ERROR(CheckHasRollouts(state, ref));
  const auto& spec = state.FindObject(ManifestKeyOf(ref))->body<fb::Workload>();
  if (spec.on_delete())
    return absl::InvalidArgumentError(Cat(Describe(ref), " has the strategy OnDelete, and so no rollout to follow"));
  if (ref.kind == "DaemonSet") return JudgeDaemonSet(ref.name, status);
  const int64_t wanted = spec.replicas().value_or(1);
  return ref.kind == "Deployment" ? JudgeDeployment(ref.name, wanted, status)
                                  : JudgeStatefulSet(wanted, OrEmpty(spec.rollout()).partition(), status);
}

}  // namespace berth::workloads
