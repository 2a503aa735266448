// `berth scale` and `berth rollout`. Like `apply`, they change the workload and do not schedule.

#include <absl/strings/numbers.h>

#include <functional>

#include "schema/base/status_macros.h"
#include "schema/base/text.h"
#include "tools/cli/commands.h"
#include "tools/cli/input.h"
#include "tools/cli/open.h"
#include "tools/output/wording.h"

namespace berth::cli {
namespace {

// Each with its kind as in a manifest. It fails unless all are there.
template <typename SchedulerOrTarget>
absl::StatusOr<std::vector<ObjectRef>> Found(const SchedulerOrTarget& scheduler, std::vector<ObjectRef> workloads) {
  for (ObjectRef& workload : workloads) {
    BERTH_ASSIGN_OR_RETURN(const Object found, scheduler.Get(workload));
    workload = found.ref;
  }
  return workloads;
}

absl::StatusOr<std::vector<ObjectRef>> NamedWorkloads(const Arguments& arguments) {
  BERTH_ASSIGN_OR_RETURN(std::vector<ObjectRef> workloads, NamedObjects(arguments));
  if (workloads.empty()) return UsageError("name a workload, such as deployment/web");
  return workloads;
}

absl::Status LookAtEach(const Arguments& arguments,
                        const std::function<absl::Status(const Scheduler&, const ObjectRef&)>& look) {
  BERTH_ASSIGN_OR_RETURN(const std::vector<ObjectRef> named, NamedWorkloads(arguments));
  BERTH_ASSIGN_OR_RETURN(const auto scheduler, OpenScheduler(arguments, OpenMode::kReadOnly));
  BERTH_ASSIGN_OR_RETURN(const std::vector<ObjectRef> workloads, Found(*scheduler, named));
  for (const ObjectRef& workload : workloads) BERTH_RETURN_IF_ERROR(look(*scheduler, workload));
  return absl::OkStatus();
}

// All in one commit.
absl::Status ChangeEach(const Arguments& arguments, std::string_view done,
                        const std::function<void(Batch&, const ObjectRef&)>& change) {
  BERTH_ASSIGN_OR_RETURN(const std::vector<ObjectRef> named, NamedWorkloads(arguments));
  BERTH_ASSIGN_OR_RETURN(const auto target, OpenTarget(arguments, OpenMode::kMustExist));
  BERTH_ASSIGN_OR_RETURN(const std::vector<ObjectRef> workloads, Found(*target, named));
  Batch batch;
  for (const ObjectRef& workload : workloads) change(batch, workload);
  BERTH_RETURN_IF_ERROR(CommitAndWarn(*target, std::move(batch), arguments).status());
  for (const ObjectRef& workload : workloads) PrintLine(Cat(done, " ", workload.kind, " ", FullName(workload), "."));
  return absl::OkStatus();
}

absl::Status PrintRolloutStatus(const Scheduler& scheduler, const ObjectRef& workload) {
  BERTH_ASSIGN_OR_RETURN(const RolloutStatus status, scheduler.GetRolloutStatus(workload));
  if (status.state == RolloutStatus::State::kDeadlineExceeded) return absl::FailedPreconditionError(status.message);
  PrintLine(status.message);
  return status.state == RolloutStatus::State::kComplete ? absl::OkStatus()
                                                         : absl::FailedPreconditionError("the rollout is not complete");
}

absl::Status PrintRevisions(const Scheduler& scheduler, const ObjectRef& workload, int64_t only) {
  BERTH_ASSIGN_OR_RETURN(const std::vector<Revision> revisions, scheduler.ListRevisions(workload));
  Table table({"REVISION", "CHANGE-CAUSE"});
  for (const Revision& revision : revisions) {
    table.Add({Cat(revision.number), OrDash(revision.change_cause)});
    if (revision.number != only || revision.template_json.empty()) continue;
    BERTH_ASSIGN_OR_RETURN(const schema::Json pod_template, schema::Json::Parse(revision.template_json));
    PrintDocument(pod_template, Output::kYaml);
    return absl::OkStatus();
  }
  if (only != 0)
    return absl::NotFoundError(Cat(workload.kind, " ", FullName(workload), " has kept no revision ", only));
  table.Print();
  return absl::OkStatus();
}

}  // namespace

absl::Status RunScale(const Arguments& arguments) {
  int replicas = 0;
  if (!absl::SimpleAtoi(arguments.replicas, &replicas) || replicas < 0)
    return UsageError("--replicas is required, and must be a whole number of 0 or more");
  return ChangeEach(arguments, "Scaled", [&](Batch& batch, const ObjectRef& ref) { batch.Scale(ref, replicas); });
}

absl::Status RunRollout(const Arguments& arguments) {
  int64_t revision = 0;
  if (!absl::SimpleAtoi(arguments.revision, &revision) || revision < 0)
    return UsageError(Cat("\"", arguments.revision, "\" is not the number of a revision"));
  const std::string& verb = arguments.words.front();
  Arguments rest = arguments;
  rest.words.erase(rest.words.begin());
  if (verb == "status") return LookAtEach(rest, PrintRolloutStatus);
  if (verb == "history")
    return LookAtEach(rest, [&](const Scheduler& s, const ObjectRef& ref) { return PrintRevisions(s, ref, revision); });
  if (verb == "undo")
    return ChangeEach(rest, "Rolled back",
                      [&](Batch& batch, const ObjectRef& ref) { batch.UndoRollout(ref, revision); });
  if (verb == "restart")
    return ChangeEach(rest, "Restarted", [](Batch& batch, const ObjectRef& ref) { batch.RestartRollout(ref); });
  if (verb != "pause" && verb != "resume")
    return UsageError(Cat("\"", verb, "\" is not status, history, undo, restart, pause or resume"));
  const bool paused = verb == "pause";
  return ChangeEach(rest, paused ? "Paused" : "Resumed",
                    [&](Batch& batch, const ObjectRef& ref) { batch.PauseRollout(ref, paused); });
}

}  // namespace berth::cli
